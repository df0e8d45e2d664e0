/* Gathering scores into sets, and seeing whether only products need them. */
#include "schedule/attention.h"

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "graph/softmax.h"

/* The most nodes in the formula of a product's scores, and the most other values that it reads.
 * They count once for each way to them. Such a formula leaves a stage room for its factors. */
enum { MOST_VISITS = 192, MOST_LEAVES = 32 };

typedef struct node_facts {
    bool is_live, is_result;
    int set; /* of a score: a node that is nearer to the root of its set. Else CLBI_NO_NODE. */
    bool has_softmax, is_refused; /* of a root */
    int sum;                      /* of powers: the node that sums them, or 0 */
    bool has_product;             /* of a maximum or a sum: one has taken it */
    int columns;                  /* of a product: as in CLBI_NODE_ATTENTION */
    int nparts, parts[CLBI_MAX_ARITY - 1];
} node_facts;

typedef struct finder {
    clbi_graph *graph;
    int count; /* of its nodes */
    node_facts *facts;
    int64_t widest;
} finder;

static const clbi_node *node_at(const finder *f, int index)
{
    return &f->graph->nodes[index];
}

static int operand_of(const finder *f, int index, int k)
{
    return node_at(f, index)->operands[k];
}

static int64_t count_of(const finder *f, int index)
{
    return clbi_shape_count(clbi_graph_shape(f->graph, index));
}

static bool is_op(const finder *f, int index, clbi_op op)
{
    return node_at(f, index)->kind == CLBI_NODE_OP && node_at(f, index)->code == op;
}

static bool is_product(const finder *f, int index)
{
    const clbi_node *node = node_at(f, index);
    return node->kind == CLBI_NODE_REDUCE && node->code == CLB_OP_ADD &&
           clbi_dtype_kind(node->dtype) == CLBI_KIND_FLOAT &&
           is_op(f, node->operands[0], CLBI_OP_TERM);
}

/* Whether operand k may change along a dimension of its node. It looks at few nodes. */
static bool operand_moves(const finder *f, int index, int k, int dim, int *budget)
{
    const int operand = operand_of(f, index, k);
    const clbi_node *node = node_at(f, operand);
    dim = clbi_operand_dim(f->graph, index, k, dim);
    if (dim == CLBI_NEW_DIM || node->layout.shape.size[dim] == 1)
        return false;
    if (node->kind == CLBI_NODE_PARAMETER)
        return node->layout.stride[dim] != 0;
    bool moves = --*budget < 0 || (node->kind != CLBI_NODE_OP && node->kind != CLBI_NODE_CAST &&
                                   node->kind != CLBI_NODE_VIEW);
    for (int i = 0; i < node->noperands && !moves; i++)
        moves = operand_moves(f, operand, i, dim, budget);
    return moves;
}

static bool factor_moves(const finder *f, int terms, int side, int dim)
{
    return operand_moves(f, terms, side, dim, &(int){MOST_LEAVES});
}

/* Whether a factor is broadcast along a dimension. To be the same all along it is not enough: such
 * a value may be stored in full, and a loop tells the factors of a dot apart by their strides. */
static bool is_broadcast(const finder *f, int terms, int side, int dim)
{
    for (int node = terms;; side = 0) {
        dim = clbi_operand_dim(f->graph, node, side, dim);
        node = operand_of(f, node, side);
        if (dim == CLBI_NEW_DIM || clbi_graph_shape(f->graph, node)->size[dim] == 1)
            return true;
        if (node_at(f, node)->kind != CLBI_NODE_VIEW)
            return false;
    }
}

/* Sets */

static int set_of(const finder *f, int index)
{
    node_facts *facts = f->facts;
    while (facts[index].set != CLBI_NO_NODE && facts[index].set != index)
        index = facts[index].set = facts[facts[index].set].set;
    return facts[index].set;
}

static bool is_score(const finder *f, int index)
{
    return f->facts[index].set != CLBI_NO_NODE;
}

static bool is_accepted(const finder *f, int index)
{
    const int set = set_of(f, index);
    return set != CLBI_NO_NODE && f->facts[set].has_softmax && !f->facts[set].is_refused;
}

static void refuse(finder *f, int index)
{
    if (is_score(f, index))
        f->facts[set_of(f, index)].is_refused = true;
}

static bool is_thin_product(const finder *f, int index)
{
    const clbi_node *node = node_at(f, index);
    return is_product(f, index) && (node->reduced & (node->reduced - 1)) == 0 &&
           clbi_graph_shape(f->graph, node->operands[0])->size[clbi_keys_dim(node)] <= f->widest;
}

static bool is_elementwise(const finder *f, int index)
{
    const clbi_node *node = node_at(f, index);
    clbi_view view;
    return (node->kind == CLBI_NODE_OP && node->code != CLBI_OP_TERM) ||
           node->kind == CLBI_NODE_CAST || clbi_as_view(&view, f->graph, index) ||
           node->kind == CLBI_NODE_DETACH || node->kind == CLBI_NODE_STORE;
}

static bool is_shifted_power(const finder *f, int index)
{
    const int gap = operand_of(f, index, 0);
    return is_op(f, index, CLB_OP_EXP) && is_op(f, gap, CLB_OP_SUB) &&
           !is_score(f, operand_of(f, gap, 1)) &&
           count_of(f, operand_of(f, gap, 1)) < count_of(f, gap);
}

static void gather_sets(finder *f)
{
    for (int i = 0; i < f->count; i++) {
        if (!f->facts[i].is_live)
            continue;
        if (is_thin_product(f, i))
            f->facts[i].set = i;
        for (int k = 0; k < node_at(f, i)->noperands; k++) {
            const int set = set_of(f, operand_of(f, i, k));
            if (set == CLBI_NO_NODE || !is_elementwise(f, i))
                continue;
            if (is_score(f, i))
                f->facts[set_of(f, i)].set = set;
            f->facts[i].set = set;
        }
    }
    for (int i = 0; i < f->count; i++)
        if (is_score(f, i) && is_shifted_power(f, i))
            f->facts[set_of(f, i)].has_softmax = true;
}

/* The softmax of a product */

static bool is_zero(const finder *f, int index)
{
    const clbi_node *node = node_at(f, index);
    return node->kind == CLBI_NODE_NUMBER && node->code <= CLBI_CONSTANT &&
           clbi_number_to_double(node->constant) == 0;
}

/* The operand that a node is a multiple of, element for element; or -1. */
static int proportional_to(const finder *f, int index)
{
    const bool chooses = is_op(f, index, CLB_OP_WHERE) && is_zero(f, operand_of(f, index, 2));
    if (!chooses && !is_op(f, index, CLB_OP_MUL) && !is_op(f, index, CLB_OP_DIV))
        return clbi_only_permutes(f->graph, index) ? 0 : -1;
    return !is_score(f, operand_of(f, index, !chooses)) &&
                   count_of(f, operand_of(f, index, chooses)) == count_of(f, index)
               ? chooses
               : -1;
}

/* The powers of a softmax along the keys, of which a product's left factor is a multiple; or
 * CLBI_NO_NODE. */
static int powers_of(const finder *f, int product)
{
    int node = operand_of(f, product, 0), dim = clbi_keys_dim(node_at(f, product));
    for (int k = 0, depth = 0; k >= 0 && depth < MOST_VISITS; depth++) {
        dim = clbi_operand_dim(f->graph, node, k, dim);
        node = operand_of(f, node, k);
        k = proportional_to(f, node);
    }
    const int top = clbi_softmax_top(f->graph, node);
    return top != CLBI_NO_NODE && dim != CLBI_NEW_DIM &&
                   node_at(f, top)->reduced == (clbi_dims)1 << dim
               ? node
               : CLBI_NO_NODE;
}

/* The maximum and the sum have values only once the product has run. Until then nothing but the
 * powers may need them, and no other product may need the scores. */
static bool can_wait_for(const finder *f, int product, int powers)
{
    const int gap = operand_of(f, powers, 0), shift = operand_of(f, gap, 1);
    const int top = clbi_softmax_top(f->graph, powers);
    const int waiting[] = {top, operand_of(f, shift, 0), shift, f->facts[powers].sum};
    for (size_t w = 0; w < CLBI_COUNT(waiting); w++) {
        if (f->facts[waiting[w]].is_result)
            return false;
        for (int i = waiting[w] + 1; i < product; i++)
            for (int k = 0; f->facts[i].is_live && k < node_at(f, i)->noperands; k++)
                if (operand_of(f, i, k) == waiting[w] && i != waiting[1] && i != shift && i != gap)
                    return false;
    }
    for (int i = top; i < product; i++)
        for (int k = 0; k < 2 && f->facts[i].is_live && is_product(f, i); k++)
            if (set_of(f, operand_of(f, operand_of(f, i, 0), k)) == set_of(f, powers))
                return false;
    return true;
}

static void take_softmax(finder *f, int product)
{
    const int powers = powers_of(f, product), terms = operand_of(f, product, 0);
    if (powers == CLBI_NO_NODE)
        return;
    node_facts *facts = &f->facts[product];
    const clbi_shape *shape = clbi_graph_shape(f->graph, terms);
    const int64_t columns = facts->columns == CLBI_NEW_DIM ? 1 : shape->size[facts->columns];
    const int top = clbi_softmax_top(f->graph, powers), sum = f->facts[powers].sum;
    if (sum == 0 || sum > product || f->facts[top].has_product ||
        node_at(f, sum)->reduced != node_at(f, top)->reduced ||
        node_at(f, product)->reduced != (clbi_dims)1 << clbi_keys_dim(node_at(f, product)) ||
        count_of(f, terms) / columns != count_of(f, powers) || !can_wait_for(f, product, powers))
        return;
    f->facts[top].has_product = f->facts[sum].has_product = true;
    facts->parts[facts->nparts++] = top;
    facts->parts[facts->nparts++] = sum;
}

/* Products */

/* A walk from a product down to its dots. */
typedef struct walk {
    clb_dtype dtype;
    int visits, leaves, ndots;
    int dots[CLBI_MAX_DOTS];
    uint64_t paths[CLBI_MAX_DOTS]; /* the views on the way, which must be the same each time */
} walk;

static bool reach_dot(walk *w, const finder *f, int dot, int keys, uint64_t path)
{
    for (int i = 0; i < w->ndots; i++)
        if (w->dots[i] == dot)
            return w->paths[i] == path;
    const int terms = operand_of(f, dot, 0);
    if (w->ndots == CLBI_MAX_DOTS || node_at(f, dot)->dtype != w->dtype ||
        (!is_broadcast(f, terms, 0, keys) && !is_broadcast(f, terms, 1, keys)))
        return false;
    w->dots[w->ndots] = dot;
    w->paths[w->ndots++] = path;
    return true;
}

static bool reach_dots(walk *w, const finder *f, int index, int keys, uint64_t path)
{
    const clbi_node *node = node_at(f, index);
    if (!is_score(f, index))
        return node->kind == CLBI_NODE_NUMBER || ++w->leaves <= MOST_LEAVES;
    if (node->kind == CLBI_NODE_REDUCE)
        return reach_dot(w, f, index, keys, path);
    if (node->kind == CLBI_NODE_VIEW || node->kind == CLBI_NODE_RESHAPE)
        path = clbi_hash(path, &index, sizeof index);
    bool fits = ++w->visits <= MOST_VISITS;
    for (int k = 0; k < node->noperands && fits; k++)
        fits =
            reach_dots(w, f, node->operands[k], clbi_operand_dim(f->graph, index, k, keys), path);
    return fits;
}

/* Whether a stage can compute a product whose factor `side` is scores. */
static bool take_product(finder *f, int product, int side)
{
    const clbi_node *node = node_at(f, product);
    const int terms = node->operands[0];
    const clbi_shape *shape = clbi_graph_shape(f->graph, terms);
    node_facts *facts = &f->facts[product];
    facts->columns = CLBI_NEW_DIM;
    for (int d = 0; d < shape->rank; d++)
        if (shape->size[d] > 1 && !clbi_dims_has(node->reduced, d) &&
            !factor_moves(f, terms, side, d))
            facts->columns = d;
    walk w = {.dtype = node->dtype};
    const int keys = clbi_operand_dim(f->graph, terms, side, clbi_keys_dim(node));
    if (shape->rank + CLBI_ATTENTION_DIMS > CLBI_MAX_RANK ||
        (facts->columns != CLBI_NEW_DIM && shape->size[facts->columns] > f->widest) ||
        !reach_dots(&w, f, operand_of(f, terms, side), keys, CLBI_HASH_START))
        return false;

    /* In the graph's order, so that the stages of a gradient agree on it. */
    facts->nparts = w.ndots;
    for (int i = 0; i < w.ndots; i++)
        facts->parts[w.ndots > 1 && w.dots[i] > w.dots[!i]] = w.dots[i];
    if (side == 0)
        take_softmax(f, product);
    return true;
}

/* Which factor of a product is scores of an accepted set, or -1. */
static int scored_side(const finder *f, int product)
{
    for (int side = 0; side < 2 && f->facts[product].is_live && is_product(f, product); side++)
        if (is_accepted(f, operand_of(f, operand_of(f, product, 0), side)))
            return side;
    return -1;
}

/* Refuses the sets that a node needs, unless it is one of their own, a reduction or its terms. */
static void check_use(finder *f, int index)
{
    const clbi_node *node = node_at(f, index);
    for (int k = 0; k < node->noperands; k++) {
        const int operand = node->operands[k];
        if (is_op(f, operand, CLBI_OP_TERM) && !is_product(f, index)) {
            refuse(f, operand_of(f, operand, 0));
            refuse(f, operand_of(f, operand, 1));
        } else if (node->kind == CLBI_NODE_REDUCE && node->code == CLB_OP_ADD) {
            f->facts[operand].sum = index;
        } else if (node->kind != CLBI_NODE_REDUCE && !is_op(f, index, CLBI_OP_TERM) &&
                   !is_score(f, index)) {
            refuse(f, operand);
        }
    }
    if (f->facts[index].is_result)
        refuse(f, index);
}

static void check_sets(finder *f)
{
    for (int i = 0; i < f->count; i++)
        if (f->facts[i].is_live)
            check_use(f, i);
    for (int i = 0; i < f->count; i++) {
        for (int side = 0; side < 2 && f->facts[i].is_live && is_product(f, i); side++) {
            const int terms = operand_of(f, i, 0), scores = operand_of(f, terms, side);
            if (is_accepted(f, scores) &&
                (is_accepted(f, operand_of(f, terms, !side)) || !take_product(f, i, side)))
                refuse(f, scores);
        }
    }
    for (int i = 0; i < f->count; i++)
        if (f->facts[i].is_live && node_at(f, i)->kind == CLBI_NODE_REDUCE &&
            !f->facts[i].has_product)
            refuse(f, operand_of(f, i, 0));
    for (int i = 0; i < f->count; i++)
        if (scored_side(f, i) >= 0)
            refuse(f, i); /* it cannot be a dot as well */
}

/* The whole graph */

static void spread_life(finder *f)
{
    for (int i = f->count - 1; i >= 0; i--)
        for (int k = 0; f->facts[i].is_live && k < node_at(f, i)->noperands; k++)
            f->facts[operand_of(f, i, k)].is_live = true;
}

/* The gradient of the values needs the maximum and the sum, but not the product that finds them. */
static void find_live_nodes(finder *f, size_t nresults, const int *results)
{
    for (size_t i = 0; i < nresults + f->graph->nchecks; i++) {
        node_facts *facts =
            &f->facts[i < nresults ? results[i] : f->graph->checks[i - nresults].node];
        facts->is_live = facts->is_result = true;
    }
    spread_life(f);
    for (int i = 0; i < f->count; i++) {
        const int powers = is_product(f, i) ? powers_of(f, i) : CLBI_NO_NODE;
        f->facts[i].is_live |= powers != CLBI_NO_NODE && f->facts[powers].is_live;
    }
    spread_life(f);
}

static void mark_product(finder *f, int index)
{
    clbi_node *nodes = f->graph->nodes, *node = &nodes[index];
    const node_facts *facts = &f->facts[index];
    nodes[node->operands[0]].is_score = true;
    node->kind = CLBI_NODE_ATTENTION;
    node->code = facts->columns;
    for (int i = 0; i < facts->nparts; i++) {
        clbi_node *part = &nodes[facts->parts[i]];
        node->operands[node->noperands++] = facts->parts[i];
        if (!f->facts[facts->parts[i]].has_product)
            continue;
        part->kind = CLBI_NODE_BYPRODUCT;
        if (part->code == CLB_OP_ADD) /* the shift, too, has no value until the product has run */
            nodes[operand_of(f, operand_of(f, part->operands[0], 0), 1)].is_score = true;
    }
}

static bool mark_nodes(finder *f)
{
    bool found = false;
    for (int i = 0; i < f->count; i++) {
        clbi_node *node = &f->graph->nodes[i];
        if (scored_side(f, i) >= 0)
            mark_product(f, i);
        if (!is_accepted(f, i))
            continue;
        found = node->is_score = true;
        node->in_memory = false;
        if (node->kind == CLBI_NODE_REDUCE) {
            node->kind = CLBI_NODE_DOT;
            f->graph->nodes[node->operands[0]].is_score = true;
        }
    }
    return found;
}

clb_status clbi_find_attention(bool *found, clbi_graph *graph, size_t nresults, const int *results,
                               const clbi_policy *policy)
{
    finder f = {graph, (int)graph->nnodes, NULL, policy->widest_head};
    bool has_product = *found = false;
    for (int i = 0; i < f.count && !has_product; i++)
        has_product = is_product(&f, i);
    if (!has_product || policy->widest_head == 0 || policy->keeps_reductions)
        return CLB_OK;
    f.facts = clbi_alloc(graph->nnodes, sizeof *f.facts);
    if (!f.facts)
        return CLB_ERROR_NO_MEMORY;
    for (int i = 0; i < f.count; i++)
        f.facts[i].set = CLBI_NO_NODE;
    find_live_nodes(&f, nresults, results);
    gather_sets(&f);
    check_sets(&f);
    *found = mark_nodes(&f);
    clbi_free(f.facts);
    return CLB_OK;
}

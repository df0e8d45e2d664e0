/* Storing or computing again.
 *
 * A reduction, a scan or a sort must be stored, and so must a value whose layout was asked for. Any
 * other value is stored for one of six reasons: it ends a product, computing it again would cost
 * more, it is a costly constant, its stage would be too large, it lets other temporaries go, or a
 * loop's other iterations store it. Merging (merge.h) later joins many of these stages, so a store
 * that is chosen here often never reaches memory. schedule.c may yet store the terms of a
 * reduction, once it has seen that stage. */
#include "schedule/storage.h"

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "schedule/fused_expr.h"
#include "schedule/interleave.h"
#include "schedule/repeats.h"

#include <math.h>
#include <string.h>

enum {
    MAX_SITES = 8,
    /* A value may be far larger than any tensor of the call, as all pairs of points are. Fusing
     * promises that such a value takes no memory, but one of up to this size is harmless. */
    HARMLESS_BYTES = 64 << 20
};

/* One place where a node would be computed: a stage, and the views on the way down from it. */
typedef struct site {
    uint64_t path;
    double points;
    double slack; /* the time for each point that the stage would spend waiting for memory */
} site;

typedef struct node_facts {
    int nsites; /* past MAX_SITES, the last site stands for the rest */
    site sites[MAX_SITES];
    bool is_free;         /* it is a new result, so storing it costs nothing */
    bool was_cut;         /* off a stage that was too large */
    bool feeds_extreme;   /* the stage of a maximum or a minimum would compute it */
    bool varies;          /* it depends on an operand */
    bool in_each_call;    /* a stage that depends on one would compute it */
    bool follows_product; /* element by element, and nothing else needs what lies between */
    int nheld;            /* the temporaries that only this node needs */
    double held_bytes;
} node_facts;

typedef struct chooser {
    clbi_storage *storage;
    const clbi_graph *graph;
    const clbi_program *program;
    const int *results;
    const clbi_policy *policy;
    node_facts *facts;
    double room;         /* the most bytes of an optional temporary */
    double room_to_keep; /* what is left for constants */
} chooser;

static int64_t count_of(const chooser *c, int node)
{
    return clbi_shape_count(clbi_graph_shape(c->graph, node));
}

/* The points of the stage that stores a node. */
static int64_t points_of(const chooser *c, int index)
{
    const clbi_node *node = &c->graph->nodes[index];
    const bool walks_operand =
        node->reduced || clbi_node_scatters(node) || clbi_node_stores_slice(node);
    return count_of(c, walks_operand ? node->operands[0] : index);
}

static bool may_store(const chooser *c, int index)
{
    const clbi_node *node = &c->graph->nodes[index];
    return clbi_node_is_computed(node) && !node->is_score && !c->storage->stored[index] &&
           (c->facts[index].is_free || clbi_node_bytes(node) <= c->room);
}

static void store(chooser *c, int index)
{
    c->storage->stored[index] = c->storage->optional[index] = true;
}

/* Whether a patch is one of the first few parts to go into a constant, as those of a `cat` are. The
 * whole must then be written in any case. */
static bool fills_a_blank(const clbi_graph *graph, int node)
{
    enum { MOST_PARTS = 6 };
    for (int i = 0; i < MOST_PARTS && graph->nodes[node].kind == CLBI_NODE_UPDATE; i++)
        node = graph->nodes[node].operands[1];
    return graph->nodes[clbi_graph_viewed(graph, node)].kind == CLBI_NODE_NUMBER;
}

bool clbi_patch_is_masked(const clbi_graph *graph, int node, const clbi_policy *policy)
{
    enum { MOST_WASTE = 4 }; /* under a mask, every point pays for the part */
    const clbi_view *view = &graph->views[graph->nodes[node].code];
    for (int d = 0; d < view->shape.rank; d++)
        if (view->shape.size[d] > 1 && clbi_magnitude(view->step[d]) != 1)
            return false;
    const int64_t part = clbi_shape_count(&view->shape);
    return policy->takes_masks && part > 0 && !graph->nodes[node].over_blank &&
           (part * MOST_WASTE >= clbi_shape_count(clbi_graph_shape(graph, node)) ||
            fills_a_blank(graph, node));
}

static void store_what_must_be(chooser *c)
{
    clbi_storage *storage = c->storage;
    double largest = 0;
    for (size_t i = 0; i < clbi_program_outputs(c->program); i++) {
        const clbi_node *node = &c->graph->nodes[c->results[i]];
        storage->uses[c->results[i]]++;
        c->facts[c->results[i]].is_free = c->program->slots[c->program->narguments + i].bytes > 0;
        largest = fmax(largest, clbi_node_bytes(node));
    }
    for (int i = (int)c->graph->nnodes - 1; i >= 0; i--) {
        const clbi_node *node = &c->graph->nodes[i];
        storage->uses[i] += node->kind == CLBI_NODE_ATTENTION && storage->uses[i] == 0;
        if (storage->uses[i] == 0)
            continue;
        for (int k = 0; k < node->noperands; k++)
            storage->uses[node->operands[k]]++;
        storage->stored[i] =
            node->kind == CLBI_NODE_REDUCE || node->kind == CLBI_NODE_STORE ||
            node->kind == CLBI_NODE_ROW_SCAN || node->kind == CLBI_NODE_KEY_SORT ||
            node->kind == CLBI_NODE_SCATTER || node->kind == CLBI_NODE_WRITE ||
            node->kind == CLBI_NODE_SLICE_UPDATE || node->kind == CLBI_NODE_ATTENTION ||
            node->kind == CLBI_NODE_BYPRODUCT ||
            (clbi_node_is_patch(node) && !clbi_patch_is_masked(c->graph, i, c->policy));
        if (storage->stored[i] || node->kind == CLBI_NODE_PARAMETER)
            largest = fmax(largest, clbi_node_bytes(node));
    }
    /* Twice the largest, for the float32 values that come from tensors of a half type. */
    c->room = fmin(fmax(2 * largest, HARMLESS_BYTES), (double)c->policy->max_optional_bytes);
}

/* Computing again */

static void add_site(node_facts *facts, site added)
{
    for (int i = 0; i < facts->nsites && i < MAX_SITES; i++)
        if (facts->sites[i].path == added.path)
            return;
    if (facts->nsites < MAX_SITES)
        facts->sites[facts->nsites] = added;
    else
        facts->sites[MAX_SITES - 1].points += added.points;
    facts->nsites++;
}

static site site_of_stage(const chooser *c, int node, uint64_t path, int64_t points)
{
    clbi_fused_expr expr;
    clbi_fused_expr_measure(&expr, c->graph, c->storage->stored, node, points);
    const double bytes = expr.bytes + clbi_node_bytes(&c->graph->nodes[node]);
    return (site){path, (double)points, bytes * CLBI_BYTE_TIME / (double)clbi_max(points, 1)};
}

/* Such a cast is as quick as the load of its wider result would be, so its operand is the one to
 * store. A matrix unit also needs to see that a factor is of a half type. */
static bool only_widens(const chooser *c, int index)
{
    const clbi_node *node = &c->graph->nodes[index];
    return node->kind == CLBI_NODE_CAST &&
           clb_dtype_size(c->graph->nodes[node->operands[0]].dtype) < clb_dtype_size(node->dtype);
}

/* Compares what all sites would spend on a node's fused expression with what a stage of its own
 * would. */
static bool pays_to_store(const chooser *c, int index)
{
    const node_facts *facts = &c->facts[index];
    const double count = (double)count_of(c, index);
    if (count == 0 || (facts->nsites == 1 && facts->sites[0].points <= count))
        return false;
    if (facts->is_free)
        return true;
    if (only_widens(c, index))
        return false;
    clbi_fused_expr expr;
    clbi_fused_expr_measure(&expr, c->graph, c->storage->stored, index, count_of(c, index));
    const clbi_node *node = &c->graph->nodes[index];
    if (c->policy->has_quick_exp && node->kind == CLBI_NODE_OP && node->code == CLB_OP_EXP)
        expr.time -= clbi_op_time(CLB_OP_EXP, node->dtype) - 1;
    const double saved = expr.time - 1; /* a load takes the fused expression's place */
    const double bytes = clbi_node_bytes(node);
    if (facts->nsites > MAX_SITES && expr.code_size > MAX_SITES)
        return true;

    /* Copies of the fused expression in several sites also cost compiling, which outweighs a
     * launch. */
    double gain = facts->nsites == 1 ? -CLBI_LAUNCH_TIME : 0;
    gain -= count * expr.time + (expr.bytes + bytes) * CLBI_BYTE_TIME;
    for (int i = 0; i < facts->nsites && i < MAX_SITES; i++) {
        const site *s = &facts->sites[i];
        const double distinct = fmin(s->points, count);
        gain += distinct * saved + (s->points - distinct) * fmax(saved - s->slack, 0);
        gain -= distinct / count * fmax(bytes - expr.bytes, 0) * CLBI_BYTE_TIME;
    }
    return gain > 0;
}

/* Constants: see Note [Constants] in schedule/constants.h */

static void mark_what_varies(chooser *c)
{
    for (size_t i = 0; i < c->graph->nnodes; i++) {
        const clbi_node *node = &c->graph->nodes[i];
        c->facts[i].varies = node->kind == CLBI_NODE_PARAMETER ||
                             (node->kind == CLBI_NODE_NUMBER && node->code > CLBI_CONSTANT);
        for (int k = 0; k < node->noperands; k++)
            c->facts[i].varies |= c->facts[node->operands[k]].varies;
    }
}

/* It must save each call more than a launch would cost, since it is one more kernel to compile. */
static bool pays_to_keep(const chooser *c, int index)
{
    const node_facts *facts = &c->facts[index];
    const clbi_node *node = &c->graph->nodes[index];
    if (facts->varies || !facts->in_each_call || clbi_node_bytes(node) > c->room_to_keep)
        return false;
    clbi_fused_expr expr;
    clbi_fused_expr_measure(&expr, c->graph, c->storage->stored, index, count_of(c, index));
    double gain = -CLBI_LAUNCH_TIME;
    for (int i = 0; i < facts->nsites && i < MAX_SITES; i++) {
        const site *s = &facts->sites[i];
        const double distinct = fmin(s->points, (double)count_of(c, index));
        gain += s->points * fmax(expr.time - 1 - s->slack, 0);
        gain -= distinct * (double)clb_dtype_size(node->dtype) * CLBI_BYTE_TIME;
    }
    return gain > 0;
}

static void note_constants(chooser *c, int index, bool was_stored)
{
    const clbi_node *node = &c->graph->nodes[index];
    const node_facts *facts = &c->facts[index];
    const bool is_stored = c->storage->stored[index];
    if (!facts->varies && facts->in_each_call && is_stored && !was_stored)
        c->room_to_keep -= clbi_node_bytes(node) <= c->room_to_keep ? clbi_node_bytes(node) : 0;
    for (int k = 0; k < node->noperands; k++)
        c->facts[node->operands[k]].in_each_call |=
            facts->varies || (facts->in_each_call && !is_stored);
}

/* Sites */

/* How many terms of a product each element of one of its factors is in. */
static double uses_of_factor(const chooser *c, const clbi_node *term, int which)
{
    clbi_layout layout;
    clbi_graph_stretched_layout(&layout, c->graph, term->operands[which], &term->layout.shape);
    double uses = 1;
    for (int d = 0; d < layout.shape.rank; d++)
        uses *= layout.stride[d] == 0 ? (double)layout.shape.size[d] : 1;
    return uses;
}

/* The share of a node's points at which its stage computes an operand. It is 1, except that a
 * matrix product computes a factor once for each tile, and a pair is computed once for two points.
 */
static double share_computed(const chooser *c, const clbi_node *node, int which)
{
    if (c->policy->stores_pairs && clbi_node_interleaves(c->graph, node))
        return 0.5;
    enum { FEWEST_USES = 8 };
    const int reuse = c->policy->factor_reuse;
    if (reuse == 0 || node->kind != CLBI_NODE_OP || node->code != CLBI_OP_TERM)
        return 1;
    const double uses = uses_of_factor(c, node, which);
    if (fmin(uses, uses_of_factor(c, node, !which)) < FEWEST_USES)
        return 1;
    return ceil(uses / reuse) / uses;
}

/* Attention computes a factor once for many rows, and a stored mask would be as large as the
 * scores. So what it reads counts as computed just once. */
static void pass_sites_from_scores(chooser *c, const clbi_node *node)
{
    for (int k = 0; k < node->noperands; k++) {
        const int operand = clbi_graph_viewed(c->graph, node->operands[k]);
        add_site(&c->facts[operand], (site){.points = (double)count_of(c, operand)});
    }
}

static void pass_sites_down(chooser *c, int index)
{
    const clbi_node *node = &c->graph->nodes[index];
    const node_facts *facts = &c->facts[index];
    if (node->is_score) {
        pass_sites_from_scores(c, node);
        return;
    }
    for (int k = 0; k < node->noperands; k++) {
        const bool moves = k == 0 && (node->kind == CLBI_NODE_VIEW || clbi_node_is_slice(node) ||
                                      clbi_node_is_patch(node));
        for (int i = 0; i < facts->nsites && i < MAX_SITES; i++) {
            site below = facts->sites[i];
            below.points = floor(below.points * share_computed(c, node, k));
            if (moves)
                below.path =
                    clbi_hash(below.path, (int[]){node->code, node->slice}, 2 * sizeof(int));
            if (moves && clbi_node_is_patch(node) &&
                !clbi_patch_is_masked(c->graph, index, c->policy))
                below.points = (double)count_of(c, node->operands[0]);
            add_site(&c->facts[node->operands[k]], below);
        }
    }
}

/* Note [mixed devices]
 * argmax and the gradient of amax look for the elements that equal their maximum, and a user may
 * take the root of `amax(y) - y`. All need y to have the same bits in two stages. Devices of
 * different kinds round `sin` and its like differently, and a stream may give an element to one
 * device in the first stage and to another in the second. So there such a value is computed once.
 */
static bool must_be_computed_once(const chooser *c, int index)
{
    const clbi_node *node = &c->graph->nodes[index];
    const node_facts *facts = &c->facts[index];
    return c->policy->rounding_varies && facts->feeds_extreme && facts->nsites > 1 &&
           node->kind == CLBI_NODE_OP && clbi_op_bound(node->code, node->dtype).ulp > 0;
}

static void mark_what_feeds_an_extreme(chooser *c, int index)
{
    const clbi_node *node = &c->graph->nodes[index];
    const bool is_extreme = node->kind == CLBI_NODE_REDUCE &&
                            (node->code == CLB_OP_MAXIMUM || node->code == CLB_OP_MINIMUM);
    const bool passes_on = c->facts[index].feeds_extreme && !c->storage->stored[index];
    for (int k = 0; k < node->noperands; k++)
        c->facts[node->operands[k]].feeds_extreme |= is_extreme || passes_on;
}

/* Users decide before their operands, so that the last of the shared values is the one stored. */
static void store_what_is_costly(chooser *c)
{
    const int nnodes = (int)c->graph->nnodes;
    for (int i = 0; i < nnodes; i++)
        c->facts[i].nsites = 0;
    for (size_t i = 0; i < clbi_program_outputs(c->program); i++) {
        const int node = c->results[i];
        add_site(&c->facts[node], site_of_stage(c, node, (uint64_t)node, count_of(c, node)));
    }
    for (int i = nnodes - 1; i >= 0; i--) {
        if (c->storage->uses[i] == 0)
            continue;
        const bool was_stored = c->storage->stored[i];
        if (must_be_computed_once(c, i))
            c->storage->stored[i] = true;
        else if (may_store(c, i) && (pays_to_store(c, i) || pays_to_keep(c, i)))
            store(c, i);
        note_constants(c, i, was_stored);
        mark_what_feeds_an_extreme(c, i);
        if (c->storage->stored[i]) {
            c->facts[i].nsites = 1;
            c->facts[i].sites[0] = site_of_stage(c, i, (uint64_t)i, points_of(c, i));
        }
        pass_sites_down(c, i);
    }
}

/* Cutting large stages */

/* A stage that is too large is most often an unrolled loop. Cutting it before a node that is like
 * its last one makes the pieces equal, so that they share a kernel. */
static bool is_good_cut(const clbi_fused_expr *expr, const clbi_node *last)
{
    const clbi_node *next = &expr->graph->nodes[expr->frontier[expr->width - 1]];
    return expr->code_size >= CLBI_AMPLE_CODE_SIZE * expr->width && next->kind == last->kind &&
           next->code == last->code;
}

static void cut_if_too_large(chooser *c, int index)
{
    const bool *stored = c->storage->stored;
    clbi_fused_expr expr;
    clbi_fused_expr_measure(&expr, c->graph, stored, index, points_of(c, index));
    if (expr.width == 0 && !c->facts[index].was_cut)
        return;
    clbi_fused_expr_start(&expr, c->graph, stored, index, points_of(c, index));
    const clbi_node *last = &c->graph->nodes[index];
    if (!clbi_node_is_computed(last) && expr.width > 0)
        last = &c->graph->nodes[expr.frontier[expr.width - 1]];
    while (expr.width > 0 && !is_good_cut(&expr, last) && clbi_fused_expr_grow(&expr))
        continue;
    for (int i = 0; i < expr.width; i++) {
        c->facts[expr.frontier[i]].was_cut = true;
        /* A stage that needs only a small slice of a node should not pay for all of it. */
        if (may_store(c, expr.frontier[i]) && count_of(c, expr.frontier[i]) / 4 <= expr.points)
            store(c, expr.frontier[i]);
    }
}

static void cut_large_stages(chooser *c)
{
    for (size_t i = 0; i < clbi_program_outputs(c->program); i++)
        if (!c->storage->stored[c->results[i]])
            cut_if_too_large(c, c->results[i]);
    for (int i = (int)c->graph->nnodes - 1; i >= 0; i--)
        if (c->storage->stored[i])
            cut_if_too_large(c, i);
}

/* The last iteration of a loop often has fewer users than the others. */
static clb_status store_as_other_iterations_do(chooser *c)
{
    bool *odd = clbi_alloc(c->graph->nnodes, sizeof *odd);
    if (!odd)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status =
        clbi_find_odd_repeats(odd, c->graph, c->storage->stored, c->storage->uses);
    for (size_t i = 0; i < clbi_program_outputs(c->program); i++)
        odd[c->results[i]] = false; /* it is written out in any case */
    for (int i = 0; i < (int)c->graph->nnodes; i++)
        if (odd[i] && may_store(c, i))
            store(c, i);
    clbi_free(odd);
    return status;
}

/* A value that several stages need, and that alone needs a matrix product, takes the product's
 * place in memory: the product's stage computes it. A residual stream is the usual case. Each of
 * its users would otherwise add up the outputs of all the layers before. */
static void store_what_ends_a_product(chooser *c)
{
    const clbi_node *nodes = c->graph->nodes;
    for (int i = 0; i < (int)c->graph->nnodes; i++) {
        const clbi_node *node = &nodes[i], *first = &nodes[node->operands[0]];
        bool follows = node->kind == CLBI_NODE_REDUCE && first->kind == CLBI_NODE_OP &&
                       first->code == CLBI_OP_TERM;
        const bool passes_on = node->kind == CLBI_NODE_OP || node->kind == CLBI_NODE_CAST ||
                               node->kind == CLBI_NODE_VIEW;
        for (int k = 0; k < node->noperands && passes_on && !c->storage->stored[i]; k++) {
            const int operand = node->operands[k];
            follows |= c->facts[operand].follows_product && c->storage->uses[operand] == 1 &&
                       count_of(c, operand) == count_of(c, i);
        }
        c->facts[i].follows_product = follows;
        if (follows && c->storage->uses[i] > 1 && may_store(c, i))
            store(c, i);
    }
}

/* Letting temporaries go */

/* A gradient is often a long sum of large reductions. Storing each partial sum frees two of them.
 */
static void store_what_frees_memory(chooser *c)
{
    for (int i = 0; i < (int)c->graph->nnodes; i++) {
        const clbi_node *node = &c->graph->nodes[i];
        node_facts *facts = &c->facts[i];
        if (c->storage->uses[i] == 0)
            continue;
        for (int k = 0; k < node->noperands; k++) {
            if (c->storage->uses[node->operands[k]] > 1)
                continue;
            facts->nheld += c->facts[node->operands[k]].nheld;
            facts->held_bytes += c->facts[node->operands[k]].held_bytes;
        }
        if (may_store(c, i) && facts->nheld > 1 && facts->held_bytes >= 2 * clbi_node_bytes(node))
            store(c, i);
        if (c->storage->stored[i]) {
            facts->nheld = node->kind != CLBI_NODE_WRITE;
            facts->held_bytes = facts->nheld * clbi_node_bytes(node);
        }
    }
}

clb_status clbi_storage_choose(clbi_storage *storage, const clbi_graph *graph,
                               const clbi_program *program, const int *results,
                               const clbi_policy *policy)
{
    *storage = (clbi_storage){.uses = clbi_alloc(graph->nnodes, sizeof *storage->uses),
                              .stored = clbi_alloc(graph->nnodes, sizeof *storage->stored),
                              .optional = clbi_alloc(graph->nnodes, sizeof *storage->optional)};
    chooser c = {storage, graph, program, results,
                 policy,  NULL,  0,       (double)policy->max_constant_bytes};
    if (storage->uses && storage->stored && storage->optional)
        c.facts = clbi_alloc(graph->nnodes, sizeof *c.facts);
    if (!c.facts)
        return CLB_ERROR_NO_MEMORY;
    mark_what_varies(&c);
    store_what_must_be(&c);
    store_what_ends_a_product(&c);
    store_what_is_costly(&c);
    cut_large_stages(&c);
    store_what_frees_memory(&c);
    store_what_is_costly(&c); /* the new stages may share values */
    const clb_status status = store_as_other_iterations_do(&c);
    clbi_free(c.facts);
    return status;
}

void clbi_storage_destroy(clbi_storage *storage)
{
    clbi_free(storage->uses);
    clbi_free(storage->stored);
    clbi_free(storage->optional);
}

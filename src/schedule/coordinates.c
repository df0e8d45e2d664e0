/* Finding reductions of pairs, and building them again a coordinate at a time. */
#include "schedule/coordinates.h"

#include "base/memory.h"
#include "graph/builder.h"
#include "schedule/cost.h"

enum {
    FEWEST_POINTS = 1 << 17, /* that are worth the launches for the planes */
    FEWEST_USES = 4,         /* of each element that the pairs are computed from */
    MOST_REDUCED = 16,       /* coordinates, if the pairs are reduced too */
    MOST_STORED = 4,         /* if they are not; a contraction is better at more */
    MOST_KEPT = 3,
    /* For all coordinates, with a node counted for each use. A stage that grew too long would be
     * cut, and store numbers for each pair. */
    MOST_CODE_SIZE = 160,
};

typedef enum role {
    SHARED,     /* it is the same for all coordinates */
    SOURCE,     /* it is small, and has coordinates */
    ARITHMETIC, /* on pairs */
    UNSUITABLE
} role;

/* What the later nodes do with one. */
typedef struct uses {
    bool needs_memory; /* a reduction lies there, and users such as a reshape rely on that */
    bool is_reduced;
    bool is_wanted_whole; /* it goes into more than reductions that keep a few coordinates */
    bool is_swept_again;  /* it is broadcast into such a value, as the sum of a softmax is */
    int keeper;           /* the reduction of that kind that it goes into, NO_KEEPER or SEVERAL */
    bool is_written_out;
} uses;

enum { NO_KEEPER = 0, SEVERAL = -1 };

/* What the terms of a reduction are made of. */
typedef struct survey {
    const uses *later;
    int64_t points, pairs;
    int code_size;      /* of one coordinate */
    bool shares_work;   /* the coordinates use a value that is computed for each pair */
    bool is_kept_twice; /* so that each coordinate would be stored for both reductions */
} survey;

static role role_of(const clbi_graph *graph, int index, int64_t points)
{
    const clbi_node *node = &graph->nodes[index];
    const int last = node->layout.shape.rank - 1;
    if (last < 0 || node->layout.shape.size[last] == 1 ||
        (node->kind == CLBI_NODE_VIEW && graph->views[node->code].from[last] == CLBI_NEW_DIM))
        return SHARED;
    if (clbi_shape_count(&node->layout.shape) <= points / FEWEST_USES)
        return SOURCE;
    const bool is_op = node->kind == CLBI_NODE_OP && node->code != CLBI_OP_TERM;
    return is_op || node->kind == CLBI_NODE_CAST ? ARITHMETIC : UNSUITABLE;
}

static int code_size_of(const clbi_graph *graph, const clbi_node *node)
{
    if (node->kind != CLBI_NODE_OP)
        return 1;
    const int key = node->operands[clbi_op_key_operand(node->code)];
    return clbi_op_code_size(node->code, graph->nodes[key].dtype);
}

/* Whether a value is arithmetic on small sources, and short enough to repeat for each coordinate.
 */
static bool is_of_pairs(survey *terms, const clbi_graph *graph, int index)
{
    const clbi_node *node = &graph->nodes[index];
    const clbi_node *viewed = &graph->nodes[clbi_graph_viewed(graph, index)];
    const role own = role_of(graph, index, terms->points);
    terms->code_size += own == ARITHMETIC ? code_size_of(graph, node) : 1;
    terms->shares_work |= own == SHARED &&
                          (!viewed->in_memory || viewed->kind == CLBI_NODE_REDUCE) &&
                          clbi_shape_count(&viewed->layout.shape) >= terms->pairs;
    terms->is_kept_twice |= own == ARITHMETIC && terms->later[index].keeper == SEVERAL;
    if (own == UNSUITABLE || terms->code_size * (terms->points / terms->pairs) > MOST_CODE_SIZE)
        return false;
    for (int k = 0; own == ARITHMETIC && k < node->noperands; k++)
        if (!is_of_pairs(terms, graph, node->operands[k]))
            return false;
    return true;
}

static bool keeps_coordinates(const clbi_node *node)
{
    const int last = node->layout.shape.rank - 1;
    return node->kind == CLBI_NODE_REDUCE && !clbi_dims_has(node->reduced, last) &&
           node->layout.shape.size[last] <= MOST_KEPT;
}

static bool may_reduce_pairs(const clbi_graph *graph, const clbi_node *node)
{
    if (node->kind != CLBI_NODE_REDUCE)
        return false;
    const clbi_shape *shape = clbi_graph_shape(graph, node->operands[0]);
    const int64_t points = clbi_shape_count(shape);
    return points >= FEWEST_POINTS && role_of(graph, node->operands[0], points) == ARITHMETIC &&
           shape->size[shape->rank - 1] <= MOST_REDUCED && !shape->mark[shape->rank - 1];
}

static bool is_worth_writing_out(const clbi_graph *graph, const uses *later, int index)
{
    const clbi_node *node = &graph->nodes[index];
    if (!may_reduce_pairs(graph, node) || later[index].is_swept_again)
        return false;
    const clbi_shape *shape = clbi_graph_shape(graph, node->operands[0]);
    const int last = shape->rank - 1;
    const int64_t points = clbi_shape_count(shape);
    survey terms = {.later = later, .points = points, .pairs = points / shape->size[last]};
    if (!is_of_pairs(&terms, graph, node->operands[0]) || terms.is_kept_twice)
        return false;
    if (!clbi_dims_has(node->reduced, last))
        return keeps_coordinates(node) && terms.shares_work;
    return later[index].is_reduced || node->reduced != (clbi_dims)1 << last ||
           shape->size[last] <= MOST_STORED;
}

/* Building */

static int stored_in(clbi_graph_builder *s, int value, const clbi_layout *layout)
{
    clbi_node node = clbi_graph_derive(s->graph, CLBI_NODE_STORE, value);
    node.layout = *layout;
    node.in_memory = true;
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* A source with each coordinate in a plane of its own, from which whole vectors can be loaded. */
static int in_planes(clbi_graph_builder *s, int source)
{
    const clbi_node *node = &s->graph->nodes[source];
    clbi_shape shape = node->layout.shape;
    const int last = shape.rank - 1;
    const int64_t coordinates = shape.size[last], plane = clbi_shape_count(&shape) / coordinates;
    if (plane == 1 || (node->in_memory && node->layout.stride[last] >= plane))
        return source;
    clbi_layout planes;
    shape.size[last] = 1;
    clbi_layout_row_major(&planes, &shape);
    planes.shape.size[last] = coordinates;
    planes.stride[last] = plane;
    return stored_in(s, source, &planes);
}

static int coordinate_of(clbi_graph_builder *s, int index, int nth, int64_t points)
{
    const clbi_node node = s->graph->nodes[index];
    clbi_shape shape = node.layout.shape;
    const int last = shape.rank - 1;
    if (s->status != CLB_OK || last < 0 || shape.size[last] == 1)
        return index;
    const role own = role_of(s->graph, index, points);
    if (own != ARITHMETIC) {
        const int whole = own == SOURCE ? in_planes(s, index) : index;
        return s->status == CLB_OK ? clbi_build_range(s, whole, last, own == SHARED ? 0 : nth, 1)
                                   : index;
    }
    int operands[CLBI_MAX_ARITY] = {0};
    for (int k = 0; k < node.noperands; k++)
        operands[k] = coordinate_of(s, node.operands[k], nth, points);
    shape.size[last] = 1;
    return node.kind == CLBI_NODE_CAST
               ? CLBI_BUILD(s, clbi_graph_cast, operands[0], node.dtype)
               : CLBI_BUILD(s, clbi_graph_op, node.code, node.dtype, &shape, operands);
}

static int reduce_coordinates(clbi_graph_builder *s, const clbi_node *node)
{
    const clbi_shape shape = clbi_build_shape(s, node->operands[0]);
    const int64_t points = clbi_shape_count(&shape);
    int total = coordinate_of(s, node->operands[0], 0, points);
    for (int nth = 1; nth < shape.size[shape.rank - 1]; nth++) {
        const int term = coordinate_of(s, node->operands[0], nth, points);
        total = clbi_build_op(s, node->code, total, term);
    }
    return CLBI_BUILD(s, clbi_graph_reduce, total, node->code, node->reduced);
}

static int reduce_each_coordinate(clbi_graph_builder *s, const clbi_node *node)
{
    const clbi_shape shape = clbi_build_shape(s, node->operands[0]);
    const int last = shape.rank - 1;
    int totals[MOST_KEPT] = {0};
    for (int nth = 0; nth < shape.size[last]; nth++) {
        const int terms = coordinate_of(s, node->operands[0], nth, clbi_shape_count(&shape));
        totals[nth] = CLBI_BUILD(s, clbi_graph_reduce, terms, node->code, node->reduced);
    }
    const int position = CLBI_BUILD(s, clbi_graph_position, &shape, (clbi_dims)1 << last);
    int all = totals[0];
    for (int nth = 1; nth < shape.size[last]; nth++) {
        const int number = clbi_build_integer(s, nth);
        const int is_own = clbi_build_op(s, CLB_OP_EQ, position, number);
        all = clbi_build_where(s, is_own, totals[nth], all);
    }
    return all;
}

static bool shows_operand(const clbi_node *node)
{
    return node->kind == CLBI_NODE_VIEW || node->kind == CLBI_NODE_DETACH;
}

static int rebuild(clbi_graph_builder *s, clbi_node *node, size_t nth, const void *all_uses)
{
    const uses later = ((const uses *)all_uses)[nth];
    if (shows_operand(node))
        node->in_memory &= s->graph->nodes[node->operands[0]].in_memory;
    if (!later.is_written_out)
        return CLBI_BUILD(s, clbi_graph_add, node);
    const int value = clbi_dims_has(node->reduced, node->layout.shape.rank - 1)
                          ? reduce_coordinates(s, node)
                          : reduce_each_coordinate(s, node);
    const bool is_stored = later.needs_memory || s->graph->nodes[value].in_memory;
    return is_stored && s->status == CLB_OK ? stored_in(s, value, &node->layout) : value;
}

static void note_use(uses *operand, const clbi_node *user, uses later, bool broadcasts)
{
    const bool is_arithmetic = user->kind == CLBI_NODE_OP || user->kind == CLBI_NODE_CAST;
    const bool reduces = user->kind == CLBI_NODE_REDUCE, stores = user->kind == CLBI_NODE_STORE;
    if (is_arithmetic || shows_operand(user)) {
        operand->needs_memory |= !is_arithmetic && later.needs_memory;
        operand->is_reduced |= later.is_reduced;
        operand->is_wanted_whole |= later.is_wanted_whole;
        operand->is_swept_again |= broadcasts ? later.is_wanted_whole : later.is_swept_again;
    } else {
        operand->needs_memory |= !reduces && !stores;
        operand->is_reduced |= reduces || (stores && later.is_reduced);
        operand->is_wanted_whole |= !keeps_coordinates(user);
    }
    if (later.keeper != NO_KEEPER && (is_arithmetic || keeps_coordinates(user)))
        operand->keeper = operand->keeper == NO_KEEPER || operand->keeper == later.keeper
                              ? later.keeper
                              : SEVERAL;
}

static void find_uses(uses *of, const clbi_graph *graph, size_t nresults, const int *results)
{
    for (size_t i = 0; i < nresults; i++)
        of[results[i]].is_wanted_whole = true;
    for (int i = (int)graph->nnodes - 1; i >= 0; i--) {
        const clbi_node *node = &graph->nodes[i];
        if (keeps_coordinates(node))
            of[i].keeper = i;
        for (int k = 0; k < node->noperands; k++) {
            const int64_t count = clbi_shape_count(clbi_graph_shape(graph, node->operands[k]));
            note_use(&of[node->operands[k]], node, of[i],
                     clbi_shape_count(&node->layout.shape) > count);
        }
    }
    for (int i = 0; i < (int)graph->nnodes; i++)
        of[i].is_written_out = is_worth_writing_out(graph, of, i);
}

clb_status clbi_write_out_coordinates(clbi_graph *graph, size_t nresults, int *results)
{
    const size_t count = graph->nnodes;
    size_t first = 0;
    while (first < count && !may_reduce_pairs(graph, &graph->nodes[first]))
        first++;
    if (first == count)
        return CLB_OK;
    uses *later = clbi_alloc(count, sizeof *later);
    if (!later)
        return CLB_ERROR_NO_MEMORY;
    find_uses(later, graph, nresults, results);
    const clb_status status = clbi_graph_rebuild(graph, nresults, results, rebuild, later);
    clbi_free(later);
    return status;
}

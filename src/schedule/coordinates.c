/* Finding reductions of pairs, and building them again a coordinate at a time. */
#include "schedule/coordinates.h"

#include "base/memory.h"
#include "graph/builder.h"

enum {
    FEWEST_POINTS = 1 << 17, /* that are worth the launches for the planes */
    FEWEST_USES = 4,         /* of each element that the pairs are computed from */
    MOST_REDUCED = 16,       /* coordinates, if the pairs are reduced too */
    MOST_STORED = 4,         /* if they are not; a contraction is better at more */
    MOST_KEPT = 3,
    MOST_NODES = 160, /* for all coordinates, with a shared one counted for each use */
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
} uses;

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

/* Whether a value is arithmetic on small sources, of at most so many nodes. */
static bool is_of_pairs(int *budget, const clbi_graph *graph, int index, int64_t points)
{
    const role own = role_of(graph, index, points);
    if (own == UNSUITABLE || --*budget < 0)
        return false;
    for (int k = 0; own == ARITHMETIC && k < graph->nodes[index].noperands; k++)
        if (!is_of_pairs(budget, graph, graph->nodes[index].operands[k], points))
            return false;
    return true;
}

static bool reduces_pairs(const clbi_graph *graph, const clbi_node *node, bool is_reduced)
{
    if (node->kind != CLBI_NODE_REDUCE)
        return false;
    const clbi_shape *shape = clbi_graph_shape(graph, node->operands[0]);
    const int64_t points = clbi_shape_count(shape);
    if (points < FEWEST_POINTS || role_of(graph, node->operands[0], points) != ARITHMETIC)
        return false;
    const int last = shape->rank - 1;
    const int most =
        is_reduced || node->reduced != (clbi_dims)1 << last ? MOST_REDUCED : MOST_STORED;
    if (shape->mark[last] ||
        shape->size[last] > (clbi_dims_has(node->reduced, last) ? most : MOST_KEPT))
        return false;
    int budget = MOST_NODES / (int)shape->size[last];
    return is_of_pairs(&budget, graph, node->operands[0], points);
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
        return s->status == CLB_OK ? clbi_build_range(s, whole, last, own == SOURCE ? nth : 0, 1)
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

static int rebuild(clbi_graph_builder *s, clbi_node *node, uses later)
{
    if (shows_operand(node))
        node->in_memory &= s->graph->nodes[node->operands[0]].in_memory;
    if (!reduces_pairs(s->graph, node, later.is_reduced))
        return CLBI_BUILD(s, clbi_graph_add, node);
    const int value = clbi_dims_has(node->reduced, node->layout.shape.rank - 1)
                          ? reduce_coordinates(s, node)
                          : reduce_each_coordinate(s, node);
    const bool is_stored = later.needs_memory || s->graph->nodes[value].in_memory;
    return is_stored && s->status == CLB_OK ? stored_in(s, value, &node->layout) : value;
}

static void find_uses(uses *of, const clbi_graph *graph)
{
    for (int i = (int)graph->nnodes - 1; i >= 0; i--) {
        const clbi_node *node = &graph->nodes[i];
        const bool takes_any = node->kind == CLBI_NODE_OP || node->kind == CLBI_NODE_CAST ||
                               node->kind == CLBI_NODE_REDUCE || node->kind == CLBI_NODE_STORE;
        for (int k = 0; k < node->noperands; k++) {
            uses *operand = &of[node->operands[k]];
            operand->needs_memory |= shows_operand(node) ? of[i].needs_memory : !takes_any;
            operand->is_reduced |= node->kind == CLBI_NODE_REDUCE ||
                                   (of[i].is_reduced && (takes_any || shows_operand(node)));
        }
    }
}

clb_status clbi_write_out_coordinates(clbi_graph *graph, size_t nresults, int *results)
{
    const size_t count = graph->nnodes;
    size_t first = 0;
    while (first < count && !reduces_pairs(graph, &graph->nodes[first], true))
        first++;
    if (first == count)
        return CLB_OK;
    int *renamed = clbi_alloc(count, sizeof *renamed);
    uses *later = clbi_alloc(count, sizeof *later);
    clbi_graph_builder s = {graph, renamed && later ? CLB_OK : CLB_ERROR_NO_MEMORY, 0};
    if (s.status == CLB_OK) {
        find_uses(later, graph);
        clbi_node *nodes = clbi_graph_take_nodes(graph);
        for (size_t i = 0; i < count && s.status == CLB_OK; i++) {
            for (int k = 0; k < nodes[i].noperands; k++)
                nodes[i].operands[k] = renamed[nodes[i].operands[k]];
            renamed[i] = rebuild(&s, &nodes[i], later[i]);
        }
        for (size_t i = 0; i < nresults; i++)
            results[i] = renamed[results[i]];
        for (size_t i = 0; i < graph->nchecks; i++)
            graph->checks[i].node = renamed[graph->checks[i].node];
        clbi_free(nodes);
    }
    clbi_free(later);
    clbi_free(renamed);
    return s.status;
}

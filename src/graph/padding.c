/* Building the graph again without the marks of padded dimensions. See Note [Padding]. */
#include "graph/padding.h"

#include "base/memory.h"
#include "graph/builder.h"
#include "graph/indexing.h"
#include "graph/softmax.h"

#include <string.h>

/* Which nodes bear padding. Each test asks whether a node is right up to its lengths, if its
 * operands are right up to theirs. */

static const clbi_shape *operand_shape(const clbi_node *nodes, const clbi_node *node, int k)
{
    return &nodes[node->operands[k]].layout.shape;
}

static bool broadcasts_to(const clbi_shape *source, const clbi_shape *target)
{
    for (int s = source->rank - 1, d = target->rank - 1; s >= 0; s--, d--)
        if (source->size[s] != 1 && clbi_shape_mark(source, s) != clbi_shape_mark(target, d))
            return false;
    return true;
}

/* A view shows a padded dimension whole and in order, and may stretch to a new one. */
static bool view_keeps_marks(const clbi_view *view, const clbi_shape *source)
{
    clbi_dims hidden = clbi_shape_padded(source);
    for (int d = 0; d < view->shape.rank; d++) {
        const int from = view->from[d];
        if (from == CLBI_NEW_DIM)
            continue;
        const int mark = clbi_shape_mark(source, from);
        if (clbi_shape_mark(&view->shape, d) != mark ||
            (mark && (view->start[from] != 0 || view->step[d] != 1)))
            return false;
        hidden &= ~((clbi_dims)1 << from);
    }
    return hidden == 0;
}

/* The next padded dimension from `dim` on, or the rank. *outer gains the sizes on the way. */
static int next_padded(int64_t *outer, const clbi_shape *shape, int dim)
{
    for (; dim < shape->rank && !clbi_shape_mark(shape, dim); dim++)
        *outer *= shape->size[dim];
    return dim;
}

/* No padded dimension is split, joined or moved. */
static bool reshape_keeps_marks(const clbi_layout *a, const clbi_layout *b)
{
    int64_t outer[] = {1, 1};
    for (int i = 0, j = 0;; i++, j++) {
        i = next_padded(&outer[0], &a->shape, i);
        j = next_padded(&outer[1], &b->shape, j);
        if (i == a->shape.rank || j == b->shape.rank)
            return i == a->shape.rank && j == b->shape.rank;
        if (a->shape.mark[i] != b->shape.mark[j] || a->stride[i] != b->stride[j] ||
            outer[0] != outer[1])
            return false;
    }
}

/* Positions would count the padding of any dimension but the outermost. */
static bool position_skips_padding(const clbi_shape *shape)
{
    int64_t outer = 1;
    const int dim = next_padded(&outer, shape, 0);
    return outer == 1 && clbi_shape_padded(shape) == (clbi_dims)1 << dim;
}

static bool take_keeps_marks(const clbi_node *nodes, const clbi_node *node)
{
    clbi_shape row = *operand_shape(nodes, node, 0);
    const bool indexes_padding = clbi_shape_mark(&row, 0);
    row.size[0] = 1;
    return !indexes_padding && broadcasts_to(&row, &node->layout.shape) &&
           broadcasts_to(operand_shape(nodes, node, 1), &node->layout.shape);
}

static bool operands_broadcast(const clbi_node *nodes, const clbi_node *node)
{
    bool all = true;
    for (int k = 0; k < node->noperands; k++)
        all &= broadcasts_to(operand_shape(nodes, node, k), &node->layout.shape);
    return all;
}

static bool has_rule(const clbi_graph *graph, const clbi_node *nodes, const clbi_node *node)
{
    const clbi_shape *shape = &node->layout.shape;
    const clbi_shape *first = operand_shape(nodes, node, 0);
    switch (node->kind) {
    case CLBI_NODE_SLICE:
    case CLBI_NODE_SLICE_UPDATE:
        return true;
    case CLBI_NODE_CAST:
    case CLBI_NODE_OP:
    case CLBI_NODE_DETACH:
    case CLBI_NODE_STORE:
    case CLBI_NODE_SCAN:
        return operands_broadcast(nodes, node);
    case CLBI_NODE_SORT:
        return !(clbi_shape_padded(first) & node->reduced) && clbi_shape_same_sizes(first, shape);
    case CLBI_NODE_REDUCE:
        return broadcasts_to(shape, first);
    case CLBI_NODE_POSITION:
        return position_skips_padding(shape);
    case CLBI_NODE_TAKE:
        return take_keeps_marks(nodes, node);
    case CLBI_NODE_VIEW:
        return view_keeps_marks(&graph->views[node->code], first);
    case CLBI_NODE_UNVIEW:
    case CLBI_NODE_UPDATE:
        return view_keeps_marks(&graph->views[node->code], shape) &&
               clbi_shape_same_sizes(&graph->views[node->code].shape, first) &&
               (node->noperands == 1 ||
                clbi_shape_same_sizes(operand_shape(nodes, node, 1), shape));
    case CLBI_NODE_RESHAPE:
        return reshape_keeps_marks(&nodes[node->operands[0]].layout, &node->layout);
    default:
        return false;
    }
}

static bool bears_padding(const clbi_graph *graph, const clbi_node *node)
{
    const clbi_shape *shape = &node->layout.shape;
    clbi_dims padded = clbi_shape_padded(shape);
    for (int d = 0; d < shape->rank; d++)
        if (clbi_dims_has(padded, d) && shape->size[d] != graph->lengths[shape->mark[d]].bound)
            return false;
    for (int k = 0; k < node->noperands; k++)
        padded |= clbi_shape_padded(operand_shape(graph->nodes, node, k));
    return !padded || has_rule(graph, graph->nodes, node);
}

/* Masks */

static void remove_marks(clbi_shape *shape)
{
    memset(shape->mark, 0, sizeof shape->mark);
}

clbi_padding clbi_graph_take_marks(const clbi_graph *graph, clbi_shape *shape)
{
    clbi_padding padding = {.dims = clbi_shape_padded(shape)};
    for (int d = 0; d < shape->rank; d++)
        padding.lengths[d] = graph->lengths[clbi_shape_mark(shape, d)].entry;
    remove_marks(shape);
    return padding;
}

static int positions_along(clbi_graph_builder *s, const clbi_shape *shape, int dim, clb_dtype dtype)
{
    clbi_node node = {.kind = CLBI_NODE_POSITION, .dtype = dtype, .layout.shape.rank = shape->rank};
    for (int d = 0; d < shape->rank; d++)
        node.layout.shape.size[d] = d == dim ? shape->size[d] : 1;
    node.layout.stride[dim] = 1;
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

static int real_size(clbi_graph_builder *s, const clbi_shape *shape, int dim, clb_dtype dtype)
{
    const int mark = clbi_shape_mark(shape, dim);
    return CLBI_BUILD(s, clbi_graph_number, mark ? s->graph->lengths[mark].entry : CLBI_CONSTANT,
                      clb_operand_int(shape->size[dim]), dtype);
}

/* A mask that is false in the padding of `dims`, of which there is at least one. */
static int is_real(clbi_graph_builder *s, const clbi_shape *shape, clbi_dims dims)
{
    int mask = CLBI_NO_NODE;
    for (int d = 0; d < shape->rank; d++) {
        if (!clbi_dims_has(dims, d))
            continue;
        const clb_dtype dtype = shape->size[d] <= INT32_MAX ? CLB_INT32 : CLB_INT64;
        const int position = positions_along(s, shape, d, dtype);
        const int length = real_size(s, shape, d, dtype);
        const int below = clbi_build_op(s, CLB_OP_LT, position, length);
        mask = mask == CLBI_NO_NODE ? below : clbi_build_op(s, CLB_OP_LOGICAL_AND, mask, below);
    }
    return mask;
}

static int masked(clbi_graph_builder *s, int value, int mask, clb_operand filling)
{
    const int number =
        CLBI_BUILD(s, clbi_graph_number, CLBI_CONSTANT, filling, clbi_build_dtype(s, value));
    const clbi_shape shape = clbi_build_shape(s, value);
    clbi_shape joint = shape;
    if (s->status == CLB_OK)
        s->status = clbi_shape_broadcast(&joint, &shape, clbi_graph_shape(s->graph, mask));
    clbi_node node = {.kind = CLBI_NODE_OP,
                      .dtype = clbi_build_dtype(s, value),
                      .code = CLB_OP_WHERE,
                      .noperands = 3,
                      .operands = {mask, value, number}};
    /* It lies as the value does, whatever order the mask suggests. */
    clbi_graph_dense_layout(&node.layout, s->graph,
                            CLBI_BUILD(s, clbi_graph_expand, value, &joint));
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* The terms of a product are masked in both factors, so that it is still seen to be a product. */
static int masked_terms(clbi_graph_builder *s, int terms, int mask, clbi_op combine)
{
    clbi_node node = s->graph->nodes[terms];
    const clb_operand identity = clbi_reduction_identity(combine, node.dtype);
    if (node.kind != CLBI_NODE_OP || node.code != CLBI_OP_TERM || combine != CLB_OP_ADD)
        return masked(s, terms, mask, identity);
    for (int k = 0; k < node.noperands; k++)
        node.operands[k] = masked(s, node.operands[k], mask, identity);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* Building again */

static int as_view(clbi_graph_builder *s, const clbi_node *node)
{
    const clbi_view *view = &s->graph->slices[node->slice].view;
    clbi_node plain = *node;
    plain.kind = node->kind == CLBI_NODE_SLICE ? CLBI_NODE_VIEW : CLBI_NODE_UPDATE;
    plain.slice = 0;
    plain.code = CLBI_BUILD(s, clbi_graph_add_view, view);
    return CLBI_BUILD(s, clbi_graph_add, &plain);
}

/* The powers of attention's softmax take their scores as its maximum does, which has masked them.
 * So they are 0 in the padding, and keep the form of Note [late division]. */
static int masked_gap(clbi_graph_builder *s, int gap, int top)
{
    clbi_node node = s->graph->nodes[gap];
    node.operands[0] = s->graph->nodes[top].operands[0];
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

static bool sums_powers(const clbi_graph *graph, const clbi_node *sum)
{
    const int top = clbi_softmax_top(graph, sum->operands[0]);
    return sum->code == CLB_OP_ADD && top != CLBI_NO_NODE &&
           graph->nodes[top].reduced == sum->reduced;
}

/* `marked` is the graph with its marks, and `renamed` has the new numbers of the earlier nodes. */
static int rebuild(clbi_graph_builder *s, const clbi_graph *marked, size_t index,
                   const int *renamed)
{
    const clbi_node *old = marked->nodes;
    const int top = clbi_softmax_top(marked, (int)index);
    clbi_node node = old[index];
    remove_marks(&node.layout.shape);
    for (int k = 0; k < node.noperands; k++)
        node.operands[k] = renamed[node.operands[k]];
    if (node.kind == CLBI_NODE_DETACH)
        node.code = CLBI_NO_NODE;
    if (clbi_node_is_slice(&node) && clbi_slice_is_view(s->graph, &node))
        return as_view(s, &node);
    if (top != CLBI_NO_NODE) {
        node.operands[0] = masked_gap(s, node.operands[0], renamed[top]);
    } else if (node.kind == CLBI_NODE_REDUCE && !sums_powers(marked, &old[index])) {
        const clbi_shape *terms = operand_shape(old, &old[index], 0);
        const clbi_dims dims = clbi_shape_padded(terms) & node.reduced;
        if (dims)
            node.operands[0] =
                masked_terms(s, node.operands[0], is_real(s, terms, dims), node.code);
    } else if (node.kind == CLBI_NODE_TAKE) {
        const clbi_shape *indices = operand_shape(old, &old[index], 1);
        const clbi_dims dims = clbi_shape_padded(indices);
        if (dims)
            node.operands[1] =
                masked(s, node.operands[1], is_real(s, indices, dims), clb_operand_int(0));
    }
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* The view with the dimensions of a layout in its order, the slowest first. */
static clbi_view in_memory_order(const clbi_layout *layout)
{
    int order[CLBI_MAX_RANK];
    const int64_t *strides = layout->stride;
    clbi_memory_order(order, layout->shape.rank, layout->shape.size, 1, &strides);
    clbi_view view;
    clbi_view_begin(&view, &layout->shape);
    for (int d = layout->shape.rank - 1; d >= 0; d--)
        clbi_view_append(&view, &layout->shape, order[d]);
    return view;
}

/* Moves the real elements of a result together, in whole rows of the dimensions that lie inside
 * the padded ones. `marked` is its dense layout. */
static int without_gaps(clbi_graph_builder *s, int result, const clbi_layout *marked)
{
    clbi_view view = in_memory_order(marked);
    const clbi_shape shape = view.shape;
    if (!clbi_shape_padded(&shape) || clbi_shape_count(&shape) == 0 ||
        position_skips_padding(&shape))
        return result;
    clbi_shape rows = {.rank = 1, .size = {1}};
    int row = clbi_build_integer(s, 0);
    for (int d = 0; d < shape.rank; d++) {
        if (clbi_shape_padded(&shape) >> d == 0) {
            rows.size[rows.rank++] = shape.size[d];
            continue;
        }
        rows.size[0] *= shape.size[d];
        const int scaled = clbi_build_op(s, CLB_OP_MUL, row, real_size(s, &shape, d, CLB_INT64));
        row = clbi_build_op(s, CLB_OP_ADD, scaled, positions_along(s, &shape, d, CLB_INT64));
    }
    remove_marks(&view.shape);
    clbi_node node = {.kind = CLBI_NODE_NUMBER,
                      .dtype = clbi_build_dtype(s, result),
                      .code = CLBI_BLANK,
                      .constant = clb_operand_int(0)};
    const int blank = CLBI_BUILD(s, clbi_graph_add, &node);
    const int base = CLBI_BUILD(s, clbi_graph_expand, blank, &rows);
    const int values = CLBI_BUILD(s, clbi_graph_view, result, &view);
    const int mask = is_real(s, &shape, clbi_shape_padded(&shape));
    const int placed = CLBI_BUILD(s, clbi_graph_place, base, row, values, mask);
    node = clbi_graph_derive(s->graph, CLBI_NODE_RESHAPE, placed);
    node.in_memory = true;
    node.layout = *marked;
    remove_marks(&node.layout.shape);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* Without a slice, as in zeros(n), padding would cost memory and gain little. */
static bool can_remove_marks(const clbi_graph *graph)
{
    bool has_reason = graph->nlengths == 0;
    for (size_t i = 1; i <= graph->nslices; i++)
        for (int d = 0; d < graph->slices[i].view.shape.rank; d++)
            has_reason |= graph->slices[i].count[d] != CLBI_CONSTANT;
    for (size_t i = 0; i < graph->nnodes && graph->nlengths > 0; i++)
        if (!bears_padding(graph, &graph->nodes[i]))
            return false;
    return has_reason;
}

clb_status clbi_graph_remove_marks(clbi_graph *graph, size_t nresults, int *results)
{
    if (!can_remove_marks(graph))
        return clbi_refuse_change();
    if (graph->nslices == 0)
        return CLB_OK;
    const clbi_graph old = *graph;
    int *renamed = clbi_alloc(old.nnodes, sizeof *renamed);
    if (!renamed)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < graph->nviews; i++)
        remove_marks(&graph->views[i].shape);
    for (size_t i = 1; i <= graph->nslices; i++)
        remove_marks(&graph->slices[i].view.shape);
    (void)clbi_graph_take_nodes(graph);
    clbi_graph_builder s = {.graph = graph};
    for (size_t i = 0; i < old.nnodes && s.status == CLB_OK; i++)
        renamed[i] = rebuild(&s, &old, i, renamed);
    for (size_t i = 0; i < nresults && s.status == CLB_OK; i++) {
        clbi_layout marked;
        clbi_graph_dense_layout(&marked, &old, results[i]);
        results[i] = without_gaps(&s, renamed[results[i]], &marked);
    }
    for (size_t i = 0; i < graph->nchecks; i++)
        graph->checks[i].node = renamed[graph->checks[i].node];
    clbi_free(old.nodes);
    clbi_free(renamed);
    return s.status;
}

/* Finding a softmax of scores, and building it again in two factors. */
#include "graph/softmax.h"

#include "graph/builder.h"

#include <float.h>

static bool is_op(const clbi_graph *graph, int node, clbi_op op)
{
    return graph->nodes[node].kind == CLBI_NODE_OP && graph->nodes[node].code == op;
}

static bool is_reduction(const clbi_graph *graph, int node, clbi_op combine, int operand)
{
    const clbi_node *own = &graph->nodes[node];
    return own->kind == CLBI_NODE_REDUCE && own->code == combine && own->operands[0] == operand;
}

static int operand_of(const clbi_graph *graph, int node, int k)
{
    return graph->nodes[node].operands[k];
}

static int undetached(const clbi_graph *graph, int node)
{
    return graph->nodes[node].kind == CLBI_NODE_DETACH ? operand_of(graph, node, 0) : node;
}

static double lowest_of(clb_dtype dtype)
{
    return dtype == CLB_FLOAT64 ? -DBL_MAX : -FLT_MAX;
}

/* Whether the node is a true reshape. Diagonals and windows have that kind too. */
static bool is_reshape(const clbi_graph *graph, int index)
{
    const clbi_node *node = &graph->nodes[index];
    const clbi_layout *source = &graph->nodes[node->operands[0]].layout;
    clbi_layout reshaped;
    return node->kind == CLBI_NODE_RESHAPE &&
           clbi_shape_count(&node->layout.shape) == clbi_shape_count(&source->shape) &&
           clbi_layout_reshape(&reshaped, source, &node->layout.shape) &&
           clbi_layouts_agree(&reshaped, &node->layout);
}

bool clbi_as_view(clbi_view *view, const clbi_graph *graph, int index)
{
    const clbi_node *node = &graph->nodes[index];
    if (node->kind == CLBI_NODE_VIEW)
        *view = graph->views[node->code];
    return node->kind == CLBI_NODE_VIEW ||
           (is_reshape(graph, index) &&
            clbi_view_split(view, clbi_graph_shape(graph, node->operands[0]), &node->layout.shape));
}

int clbi_operand_dim(const clbi_graph *graph, int node, int operand, int dim)
{
    const clbi_shape *own = clbi_graph_shape(graph, node);
    const clbi_shape *source = clbi_graph_shape(graph, operand_of(graph, node, operand));
    clbi_view view;
    if (!clbi_as_view(&view, graph, node))
        clbi_view_broadcast(&view, source, own);
    return dim == CLBI_NEW_DIM ? dim : view.from[dim];
}

bool clbi_only_permutes(const clbi_graph *graph, int node)
{
    clbi_view view;
    if (!clbi_as_view(&view, graph, node))
        return false;
    const clbi_shape *source = clbi_graph_shape(graph, operand_of(graph, node, 0));
    for (int d = 0; d < view.shape.rank; d++)
        if (view.shape.size[d] > 1 &&
            (view.step[d] != 1 || view.shape.size[d] != source->size[view.from[d]]))
            return false;
    return clbi_shape_count(&view.shape) == clbi_shape_count(source);
}

int clbi_softmax_top(const clbi_graph *graph, int powers)
{
    const int gap = operand_of(graph, powers, 0), shift = operand_of(graph, gap, 1);
    if (!is_op(graph, powers, CLB_OP_EXP) || !is_op(graph, gap, CLB_OP_SUB) ||
        !is_op(graph, shift, CLB_OP_CLAMP_MIN))
        return CLBI_NO_NODE;
    const clbi_node *bound = &graph->nodes[operand_of(graph, shift, 1)];
    const int top = undetached(graph, operand_of(graph, shift, 0));
    const bool is_lowest = bound->kind == CLBI_NODE_NUMBER && bound->code <= CLBI_CONSTANT &&
                           clbi_number_to_double(bound->constant) == lowest_of(bound->dtype);
    return is_lowest && is_reduction(graph, top, CLB_OP_MAXIMUM, operand_of(graph, gap, 0))
               ? top
               : CLBI_NO_NODE;
}

/* Finding */

/* Whether the node is arithmetic on a matrix product that is as large. It looks at few nodes. */
static bool comes_of_product(const clbi_graph *graph, int index, int64_t count, int *budget)
{
    const clbi_node *node = &graph->nodes[index];
    if (--*budget < 0 || clbi_shape_count(&node->layout.shape) != count)
        return false;
    if (node->kind == CLBI_NODE_REDUCE)
        return is_op(graph, node->operands[0], CLBI_OP_TERM);
    for (int k = 0; k < node->noperands; k++)
        if (comes_of_product(graph, node->operands[k], count, budget))
            return true;
    return false;
}

/* Whether the node is powers / sum(powers), or the same with a reciprocal. */
static bool is_softmax(clbi_softmax *softmax, const clbi_graph *graph, int node, int dim)
{
    const int powers = operand_of(graph, node, 0);
    int total = operand_of(graph, node, 1);
    if (is_op(graph, node, CLB_OP_MUL) && is_op(graph, total, CLB_OP_RECIPROCAL))
        total = operand_of(graph, total, 0);
    else if (!is_op(graph, node, CLB_OP_DIV))
        return false;
    const int gap = operand_of(graph, powers, 0), scores = operand_of(graph, gap, 0);
    const int top = undetached(graph, operand_of(graph, gap, 1));
    const clbi_dims along = (clbi_dims)1 << dim;
    int budget = 64;
    softmax->scores = scores;
    softmax->dim = dim;
    return is_op(graph, powers, CLB_OP_EXP) && is_op(graph, gap, CLB_OP_SUB) &&
           is_reduction(graph, top, CLB_OP_MAXIMUM, scores) && graph->nodes[top].reduced == along &&
           is_reduction(graph, total, CLB_OP_ADD, powers) && graph->nodes[total].reduced == along &&
           comes_of_product(graph, scores, clbi_shape_count(clbi_graph_shape(graph, scores)),
                            &budget);
}

/* Whether the node has the values of its operand, but for rounding, and passes gradients on. */
static bool is_copy(const clbi_graph *graph, int index)
{
    const clbi_node *node = &graph->nodes[index];
    return node->kind == CLBI_NODE_STORE ||
           (node->kind == CLBI_NODE_DETACH && node->code == node->operands[0]) ||
           (node->kind == CLBI_NODE_CAST && clbi_dtype_kind(node->dtype) == CLBI_KIND_FLOAT);
}

/* A `where` is no link: it could hide the NaN of a row that the division will bring back. */
static bool follow_links(clbi_softmax *softmax, const clbi_graph *graph, int node, int dim,
                         clb_dtype dtype, int *budget)
{
    while (is_copy(graph, node))
        node = operand_of(graph, node, 0);
    const bool computes = graph->nodes[node].kind == CLBI_NODE_OP;
    if (--*budget < 0 || dim == CLBI_NEW_DIM || (computes && graph->nodes[node].dtype != dtype))
        return false;
    if (is_softmax(softmax, graph, node, dim))
        return true;
    const int ways = is_op(graph, node, CLB_OP_MUL)
                         ? 2
                         : is_op(graph, node, CLB_OP_DIV) || clbi_only_permutes(graph, node);
    const int nth = softmax->nlinks;
    for (int k = 0; k < ways && nth < CLBI_MAX_SOFTMAX_LINKS; k++) {
        const int operand = operand_of(graph, node, k);
        softmax->nlinks = nth + 1;
        softmax->links[nth].node = node;
        softmax->links[nth].operand = k;
        softmax->links[nth].dim = dim;
        if ((!computes || clbi_shape_same_sizes(clbi_graph_shape(graph, operand),
                                                clbi_graph_shape(graph, node))) &&
            follow_links(softmax, graph, operand, clbi_operand_dim(graph, node, k, dim), dtype,
                         budget))
            return true;
    }
    return false;
}

bool clbi_softmax_find(clbi_softmax *softmax, const clbi_graph *graph, int node, clb_dtype dtype)
{
    int budget = 4 * CLBI_MAX_SOFTMAX_LINKS;
    softmax->nlinks = 0;
    return follow_links(softmax, graph, node, clbi_graph_shape(graph, node)->rank - 1, dtype,
                        &budget);
}

/* Building */

clb_status clbi_softmax_powers(int *out, clbi_graph *graph, clbi_softmax *softmax)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_dims along = (clbi_dims)1 << softmax->dim;
    const clb_dtype dtype = clbi_build_dtype(&s, softmax->scores);
    const int lowest = CLBI_BUILD(&s, clbi_graph_number, CLBI_CONSTANT,
                                  clb_operand_float(lowest_of(dtype)), dtype);
    const int top = CLBI_BUILD(&s, clbi_graph_reduce, softmax->scores, CLB_OP_MAXIMUM, along);
    const int detached = CLBI_BUILD(&s, clbi_graph_detach, top);
    const int shift = clbi_build_op(&s, CLB_OP_CLAMP_MIN, detached, lowest);
    const int gap = clbi_build_op(&s, CLB_OP_SUB, softmax->scores, shift);
    int powers = clbi_build_op(&s, CLB_OP_EXP, gap, 0);
    softmax->total = CLBI_BUILD(&s, clbi_graph_reduce, powers, CLB_OP_ADD, along);
    for (int i = softmax->nlinks; i-- > 0;) {
        const clbi_node *link = &graph->nodes[softmax->links[i].node];
        clbi_view view;
        powers =
            clbi_as_view(&view, graph, softmax->links[i].node)
                ? CLBI_BUILD(&s, clbi_graph_view, powers, &view)
                : clbi_build_op(&s, link->code, powers, link->operands[!softmax->links[i].operand]);
    }
    return clbi_build_finish(out, &s, powers);
}

clb_status clbi_softmax_scale(int *out, clbi_graph *graph, const clbi_softmax *softmax)
{
    clbi_graph_builder s = {.graph = graph};
    int scale = clbi_build_op(&s, CLB_OP_RECIPROCAL, softmax->total, 0);
    for (int i = softmax->nlinks; i-- > 0;) {
        clbi_view view;
        if (!clbi_as_view(&view, graph, softmax->links[i].node))
            continue;
        view.shape.size[softmax->links[i].dim] = 1;
        scale = CLBI_BUILD(&s, clbi_graph_view, scale, &view);
    }
    return clbi_build_finish(out, &s, scale);
}

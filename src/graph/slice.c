/* The nodes that read and write slices. See Note [Padding]. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "graph/padding.h"

#include <string.h>

void clbi_slice_of_view(clbi_slice *slice, const clbi_view *view)
{
    slice->view = *view;
    for (int d = 0; d < CLBI_MAX_RANK; d++)
        slice->shift[d] = slice->count[d] = CLBI_CONSTANT;
}

static bool slices_equal(const clbi_slice *a, const clbi_slice *b)
{
    return memcmp(a->shift, b->shift, sizeof a->shift) == 0 &&
           memcmp(a->count, b->count, sizeof a->count) == 0 && clbi_views_equal(&a->view, &b->view);
}

clb_status clbi_graph_add_slice(int *index, clbi_graph *graph, const clbi_slice *slice)
{
    enum { MOST_COMPARED = 64 }; /* a slice that is not found only costs some sharing */
    const int count = (int)graph->nslices;
    for (*index = count; *index > 0 && *index > count - MOST_COMPARED; --*index)
        if (slices_equal(&graph->slices[*index], slice))
            return CLB_OK;
    CLB_TRY(CLBI_RESERVE(graph->slices, graph->slice_capacity, graph->nslices + 2));
    *index = (int)++graph->nslices;
    graph->slices[*index] = *slice;
    return CLB_OK;
}

bool clbi_slice_overruns(const clbi_slice *slice, int dim, const clbi_shape *source)
{
    if (slice->count[dim] == CLBI_CONSTANT)
        return false;
    const int from = slice->view.from[dim];
    int64_t first, last;
    clbi_view_range(&first, &last, &slice->view, from);
    return slice->shift[from] != CLBI_CONSTANT || last >= source->size[from];
}

void clbi_slice_reach(clbi_layout *reach, const clbi_slice *slice, const clbi_layout *source)
{
    clbi_view box;
    clbi_view_identity(&box, &source->shape);
    for (int d = 0; d < box.source_rank; d++) {
        int64_t first, last;
        clbi_view_range(&first, &last, &slice->view, d);
        if (slice->shift[d] != CLBI_CONSTANT)
            continue;
        box.start[d] = first;
        box.shape.size[d] = clbi_min(last + 1, source->shape.size[d]) - first;
    }
    clbi_view_apply(reach, &box, source);
}

/* Whether the same strides reach it in every call, padding and all. */
static bool stays_in_place(const clbi_slice *slice, const clbi_shape *source)
{
    bool stays = true;
    for (int d = 0; d < source->rank; d++)
        stays &= slice->shift[d] == CLBI_CONSTANT;
    for (int d = 0; d < slice->view.shape.rank; d++)
        stays &= !clbi_slice_overruns(slice, d, source);
    return stays;
}

bool clbi_slice_is_view(const clbi_graph *graph, const clbi_node *node)
{
    const clbi_slice *slice = &graph->slices[node->slice];
    if (node->kind == CLBI_NODE_SLICE)
        return stays_in_place(slice, clbi_graph_shape(graph, node->operands[0]));
    bool is_view = stays_in_place(slice, &node->layout.shape);
    for (int d = 0; d < slice->view.shape.rank; d++)
        is_view &= slice->count[d] == CLBI_CONSTANT; /* padding must not be written */
    return is_view;
}

clb_status clbi_graph_slice(int *out, clbi_graph *graph, int operand, int slice)
{
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_SLICE, operand);
    node.slice = slice;
    const bool is_view = clbi_slice_is_view(graph, &node);
    node.in_memory = graph->nodes[operand].in_memory && is_view;
    clbi_view_apply(&node.layout, &graph->slices[slice].view, &node.layout);
    if (!is_view) /* like any value that may be stored, it has the layout that it would get */
        clbi_layout_like(&node.layout, &node.layout.shape, &node.layout);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_update_slice(int *out, clbi_graph *graph, int base, int slice, int value)
{
    const clbi_shape *part = &graph->slices[slice].view.shape;
    if (!clbi_shape_same_sizes(part, clbi_graph_shape(graph, value)))
        return clbi_refuse_change();
    *out = base;
    if (clbi_shape_count(part) == 0)
        return CLB_OK;
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_SLICE_UPDATE, value);
    node.slice = slice;
    node.operands[node.noperands++] = base;
    clbi_graph_dense_layout(&node.layout, graph, base);
    return clbi_graph_add(out, graph, &node);
}

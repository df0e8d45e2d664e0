/* Offsets and lengths that change from call to call.
 *
 * Note [Padding]
 * Every shape in a graph is fixed. A dimension whose length changes, as that of K[:, :n] does, has
 * the size of a bound, and a mark that names the real length (clbi_shape). The elements past that
 * length are padding, and may hold anything. Most nodes need not know: if their operands are right
 * up to the length, so are they. Gradients are taken as if there were no padding.
 *
 * Only a slice starts or ends such a dimension, and only a slice has an offset that changes. Slices
 * are nodes of their own kinds, so that nothing takes them for views whose place it knows.
 *
 * clbi_graph_remove_marks then makes an ordinary graph, in which the lengths are plain numbers. It
 * has a rule for each kind of node that can bear padding, and refuses any other. The caller then
 * starts again, with the lengths as guards. */
#ifndef CLBI_GRAPH_PADDING_H
#define CLBI_GRAPH_PADDING_H

#include "graph/graph.h"

/* The user never sees this failure. */
static inline clb_status clbi_refuse_change(void)
{
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "this needs an offset or a length that never changes");
}

/* The slice that shows all that a view does, before any of its numbers is made to change. */
void clbi_slice_of_view(clbi_slice *slice, const clbi_view *view);

/* Gives the index of a slice in graph->slices. */
clb_status clbi_graph_add_slice(int *index, clbi_graph *graph, const clbi_slice *slice);

clb_status clbi_graph_slice(int *out, clbi_graph *graph, int operand, int slice);

/* `base`, with `value`, which has its dtype, in the elements that the slice shows. */
clb_status clbi_graph_update_slice(int *out, clbi_graph *graph, int base, int slice, int value);

/* Whether the padding of a slice's dimension may lie outside the source. */
bool clbi_slice_overruns(const clbi_slice *slice, int dim, const clbi_shape *source);

/* A part of `source` that holds the slice in every call. */
void clbi_slice_reach(clbi_layout *reach, const clbi_slice *slice, const clbi_layout *source);

/* Whether a node of either kind does just what its slice's view would. */
bool clbi_slice_is_view(const clbi_graph *graph, const clbi_node *node);

/* Removes the marks from the shape of a result. */
clbi_padding clbi_graph_take_marks(const clbi_graph *graph, clbi_shape *shape);

/* It renumbers the nodes, and so changes `results`. A result keeps its padded shape, but its real
 * elements lie densely at its start. */
clb_status clbi_graph_remove_marks(clbi_graph *graph, size_t nresults, int *results);

#endif

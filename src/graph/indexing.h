/* The primitives that reach elements by their indices. Like those of graph.h, each yields a node.
 *
 * They are few and narrow. The library (src/lang/library) builds PyTorch's many forms of indexing
 * from them, with views and arithmetic on the indices. */
#ifndef CLBI_GRAPH_INDEXING_H
#define CLBI_GRAPH_INDEXING_H

#include "graph/graph.h"

/* A user's integer indices into a dimension of `size`, as int64 in [0, size). With `wraps`,
 * negative ones count from the end. One that is out of range becomes 0, and makes the call fail
 * later. */
clb_status clbi_graph_check_index(int *out, clbi_graph *graph, int index, int64_t size, bool wraps);

/* Adds a check like that of an index, which fails unless all of these bools are true. */
clb_status clbi_graph_check_weights(clbi_graph *graph, int suffice);

/* source[index]: the index's shape, and then the source's without its first dimension. The index is
 * int64, and is trusted to be in range. */
clb_status clbi_graph_take(int *out, clbi_graph *graph, int source, int index);

/* The same, where index[i][j] is i * step + j * gap, for i below `count` and j below `size`. */
clb_status clbi_graph_windows(int *out, clbi_graph *graph, int source, int64_t count, int64_t step,
                              int64_t size, int64_t gap);

/* The row-major offsets of the elements that a trusted index picks along `dim`, in a tensor that
 * has `size` there and is otherwise of the index's shape. Each line of them stays within a line of
 * that tensor. So that a scatter can make use of this, the position of the lines has `dim` + 1 as
 * its code. */
clb_status clbi_graph_offsets_along(int *out, clbi_graph *graph, int index, int dim, int64_t size);

/* The index from which that made a node, and its dimension; or CLBI_NO_NODE. */
int clbi_graph_index_along(int *dim, const clbi_graph *graph, int offsets);

/* `diagonal`, which is the main one of `matrices` and passes on their gradient. If those lie in
 * memory, it is read there by one stride. */
clb_status clbi_graph_diagonal(int *out, clbi_graph *graph, int matrices, int diagonal);

/* `base`, with source[i] combined into base[index[i]] for each i. The index has one dimension and
 * is trusted as above. The source has the base's dtype, and its shape but for the first dimension.
 * `combine` is that of a reduction, or CLB_OP_COPY, for which the last of equal indices wins. Only
 * CLB_OP_ADD and CLB_OP_COPY have gradients. */
clb_status clbi_graph_put(int *out, clbi_graph *graph, int base, int index, int source,
                          clbi_op combine);

/* `base`, with source[i] in base[index[i]] where mask[i] is true. The index and the mask broadcast
 * to the source, and the indices under the mask are trusted to be in range and distinct. It has no
 * gradient. */
clb_status clbi_graph_place(int *out, clbi_graph *graph, int base, int index, int source, int mask);

/* `base`, with `value` in the elements that a view shows. The view stretches nothing, and the value
 * has its shape and the base's dtype. */
clb_status clbi_graph_update(int *out, clbi_graph *graph, int base, const clbi_view *view,
                             int value);

/* The running sum, product, maximum or minimum along a dimension, in the operand's dtype. Only the
 * sum has a gradient everywhere; that of the product holds where no element is 0. */
clb_status clbi_graph_scan(int *out, clbi_graph *graph, int operand, clbi_op combine, int dim);

/* The int64 indices that sort along a dimension. The sort is stable, and NaN is the largest. */
clb_status clbi_graph_argsort(int *out, clbi_graph *graph, int operand, int dim, bool descending);

/* A part of that order in each row of a matrix: its first `count` places; or, unless `rank` is
 * CLBI_NO_NODE, the one place of that rank, with a count of 1. The rank is an int64 that broadcasts
 * to a column, and is trusted to be in range. */
clb_status clbi_graph_select(int *out, clbi_graph *graph, int matrix, int64_t count, int rank,
                             bool descending);

/* The first node's value, with the gradient of the second, which has its shape and dtype. The
 * second is computed only as far as a gradient needs it. */
clb_status clbi_graph_with_gradient(int *out, clbi_graph *graph, int value, int surrogate);

#endif

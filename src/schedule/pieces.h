/* How decompose.c rewrites each kind of whole node. The node's operands are rewritten already. */
#ifndef CLBI_SCHEDULE_PIECES_H
#define CLBI_SCHEDULE_PIECES_H

#include "graph/builder.h"
#include "graph/indexing.h"
#include "schedule/program.h"

/* The stable order of indices that are below `size`, along the last dimension. */
int clbi_build_index_order(clbi_graph_builder *s, int index, int64_t size);

int clbi_decompose_sort(clbi_graph_builder *s, const clbi_node *whole, const clbi_policy *policy);
int clbi_decompose_put(clbi_graph_builder *s, const clbi_node *whole, const clbi_policy *policy);

/* Whether a put changes so little of its base that it is best to store only that. */
bool clbi_put_is_sparse(const clbi_graph *graph, const clbi_node *put, const clbi_policy *policy);

/* The operands of clbi_graph_place. */
typedef struct clbi_placement {
    int values, index, mask;
} clbi_placement;

/* The rows that a put changes, and their new values. The source may be of the widened dtype. */
clbi_placement clbi_build_placement(clbi_graph_builder *s, int base, int index, int source,
                                    clbi_op combine, const clbi_policy *policy);

/* A scan that may start afresh at marked elements. `restarts` is a bool of the operand's rank that
 * broadcasts to it, or CLBI_NO_NODE. */
typedef struct clbi_scan {
    int operand, restarts;
    clbi_op combine;
    int dim;
} clbi_scan;

int clbi_decompose_scan(clbi_graph_builder *s, clbi_scan scan, const clbi_policy *policy);

/* Cuts dimension `dim` into segments of `length`, and fills up the last. That dimension then counts
 * segments, and the one after it runs along each. */
int clbi_build_segments(clbi_graph_builder *s, int node, int dim, int64_t length,
                        clb_operand filler);

/* The same as a view, so that the node need not be stored. */
int clbi_build_split(clbi_graph_builder *s, int node, int dim, int64_t length, clb_operand filler);

/* For each element along a dimension, the one before it; and `filler` for the first. */
int clbi_build_previous(clbi_graph_builder *s, int node, int dim, clb_operand filler);

#endif

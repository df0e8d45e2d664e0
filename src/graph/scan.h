/* Scans that start afresh at marked elements, on which combining by indices is built. */
#ifndef CLBI_GRAPH_SCAN_H
#define CLBI_GRAPH_SCAN_H

#include "graph/builder.h"

/* `restarts` is a bool of the operand's rank that broadcasts to it, or CLBI_NO_NODE. The operand
 * has no half type. */
int clbi_build_scan(clbi_graph_builder *s, int operand, int restarts, clbi_op combine, int dim);

/* Cuts dimension `dim` into segments of `length`, and fills up the last. That dimension then counts
 * segments, and the one after it runs along each. */
int clbi_build_segments(clbi_graph_builder *s, int node, int dim, int64_t length,
                        clb_operand filler);

#endif

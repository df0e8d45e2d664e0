/* Stages that store two values side by side, as the parts of a complex128 are.
 *
 * Such a stage has a dimension of size 2, along which it only chooses between two formulas. At each
 * point it computes both and drops one. Without that dimension it stores both, and a CPU's loops
 * interleave the two vectors in registers. A `stack` or a `cat` along a short dimension loses
 * that dimension too, and with it its masks. */
#ifndef CLBI_SCHEDULE_INTERLEAVE_H
#define CLBI_SCHEDULE_INTERLEAVE_H

#include "graph/graph.h"
#include "schedule/builder.h"

/* Whether a node is such a choice, as clbi_graph_interleave makes. */
bool clbi_node_interleaves(const clbi_graph *graph, const clbi_node *node);

/* Unrolls that dimension, if the stage has one. Each store becomes several in a row. */
clb_status clbi_unroll_interleaving(clbi_stage *stage, clbi_builder *builder);

#endif

/* Stages that store two values side by side, as the parts of a complex128 are.
 *
 * Such a stage has a dimension of size 2, along which it only chooses between two formulas. At each
 * point it computes both and drops one. Without that dimension it stores both, and a CPU's loops
 * interleave the two vectors in registers. */
#ifndef CLBI_SCHEDULE_INTERLEAVE_H
#define CLBI_SCHEDULE_INTERLEAVE_H

#include "graph/graph.h"
#include "schedule/builder.h"

/* Whether a node is such a choice, as clbi_graph_interleave makes. */
bool clbi_node_interleaves(const clbi_graph *graph, const clbi_node *node);

/* Unrolls that dimension, if the stage has one. Each store becomes two that follow each other. */
clb_status clbi_unroll_pairs(clbi_stage *stage, clbi_builder *builder);

#endif

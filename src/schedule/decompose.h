/* The graph has each scan, sort and scatter as one node. This rewrites them in the pieces that the
 * back end's loops take. */
#ifndef CLBI_SCHEDULE_DECOMPOSE_H
#define CLBI_SCHEDULE_DECOMPOSE_H

#include "graph/graph.h"
#include "schedule/program.h"

/* It renumbers the nodes, and updates `results` and the graph's checks to match. The graph can no
 * longer be differentiated. */
clb_status clbi_decompose(clbi_graph *graph, size_t nresults, int *results,
                          const clbi_policy *policy);

#endif

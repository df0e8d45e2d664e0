/* Finding the nodes that play one part in each iteration of a user's loop. */
#ifndef CLBI_SCHEDULE_REPEATS_H
#define CLBI_SCHEDULE_REPEATS_H

#include "graph/graph.h"

/* Sets odd[i] if node i is not stored, though it is in every other of several iterations. Storing
 * it too lets its iteration share the others' kernels. Only nodes with `uses` count. */
clb_status clbi_find_odd_repeats(bool *odd, const clbi_graph *graph, const bool *stored,
                                 const int *uses);

#endif

/* Scheduling: from the typed graph to stages. */
#ifndef CLBI_SCHEDULE_SCHEDULE_H
#define CLBI_SCHEDULE_SCHEDULE_H

#include "graph/graph.h"
#include "schedule/program.h"

/* Adds the stages and the temporaries that compute these nodes into the program's results.
 * It rewrites the graph and the list as it goes. */
clb_status clbi_schedule(clbi_program *program, clbi_graph *graph, int *results,
                         const clbi_policy *policy);

#endif

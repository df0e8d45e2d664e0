/* Scheduling: which nodes of the graph are written to memory, and by which stages. */
#ifndef CLBI_SCHEDULE_SCHEDULE_H
#define CLBI_SCHEDULE_SCHEDULE_H

#include "graph/graph.h"
#include "schedule/program.h"

/* Adds the passes and temporaries that put node results[i] into the program's result slot i. */
clb_status clbi_schedule(clbi_program *program, const clbi_graph *graph, const int *results);

/* The size of a dense slot; SIZE_MAX, which no allocation grants, if size_t cannot hold it. */
size_t clbi_slot_bytes(const clbi_slot *slot);

#endif

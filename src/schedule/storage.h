/* Choosing the nodes that get a stage of their own, which stores them. Every other node is computed
 * again by each stage that needs it. */
#ifndef CLBI_SCHEDULE_STORAGE_H
#define CLBI_SCHEDULE_STORAGE_H

#include "graph/graph.h"
#include "schedule/program.h"

typedef struct clbi_storage {
    int *uses; /* for each node, by results and by nodes that are used; 0 in a dead node */
    bool *stored;
    bool *optional; /* it is stored only to save time */
} clbi_storage;

/* The caller destroys `storage`, whether or not this succeeds. */
clb_status clbi_storage_choose(clbi_storage *storage, const clbi_graph *graph,
                               const clbi_program *program, const int *results,
                               const clbi_policy *policy);
void clbi_storage_destroy(clbi_storage *storage);

/* Whether a patch can be computed where it is needed, under a mask. If not, it
 * is stored, and its stage walks only the elements that change. */
bool clbi_patch_is_masked(const clbi_graph *graph, int node, const clbi_policy *policy);

#endif

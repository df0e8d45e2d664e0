/* Fusing: gathering all the arithmetic between some nodes and memory into one stage.
 *
 * The walk carries an index map from the stage's space down to each node. A broadcast or a view
 * only changes that map, and at memory the map becomes strides. That is why neither costs a pass.
 */
#ifndef CLBI_SCHEDULE_FUSE_H
#define CLBI_SCHEDULE_FUSE_H

#include "graph/graph.h"
#include "schedule/program.h"

/* Where a value lies. */
typedef struct clbi_place {
    int slot; /* CLBI_NO_SLOT if nowhere */
    clbi_layout layout;
} clbi_place;

typedef struct clbi_output {
    int node; /* CLBI_NO_NODE for zeros */
    clbi_place place;
} clbi_output;

/* Scratch memory, reused from stage to stage. */
typedef struct clbi_fuser clbi_fuser;

/* places[i] is where node i lies once it is stored. The caller keeps it up to date. */
clb_status clbi_fuser_create(clbi_fuser **out, clbi_program *program, const clbi_graph *graph,
                             const clbi_place *places);
void clbi_fuser_destroy(clbi_fuser *fuser);

enum { CLBI_MAX_STAGE_OUTPUTS = 32 };

/* Appends a pass that writes `outputs`, whose nodes have one shape, or that reduces the one output
 * as `reduction` says, if that is not NULL. If it does not fit one stage, nothing is appended, and
 * *obstacle is a node to store first; otherwise *obstacle is CLBI_NO_NODE. */
clb_status clbi_fuse(int *obstacle, clbi_fuser *fuser, size_t noutputs, const clbi_output *outputs,
                     const clbi_node *reduction);

#endif

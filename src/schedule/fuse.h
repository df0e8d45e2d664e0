/* Fusing: turning all the arithmetic between a node and memory into the steps of one plain stage.
 *
 * The walk carries an index map from the stage's space down to each node. A broadcast or a view
 * only changes that map, and at memory the map becomes strides. That is why neither costs a pass.
 */
#ifndef CLBI_SCHEDULE_FUSE_H
#define CLBI_SCHEDULE_FUSE_H

#include "graph/graph.h"
#include "schedule/builder.h"
#include "schedule/program.h"

/* What a stage is to write. */
typedef struct clbi_goal {
    int node; /* CLBI_NO_NODE for zeros */
    int slot;
    clbi_layout layout;
    bool adds; /* to what the slot holds */
} clbi_goal;

/* Scratch memory, reused from stage to stage. */
typedef struct clbi_fuser clbi_fuser;

/* slots[i] is the slot that is set aside for node i, with the node's layout. homes[i] is the same
 * once an earlier stage has put it there; until then it is CLBI_NO_SLOT. The caller keeps both up
 * to date. */
clb_status clbi_fuser_create(clbi_fuser **out, clbi_builder *builder, const clbi_program *program,
                             const clbi_graph *graph, const int *slots, const int *homes);
void clbi_fuser_destroy(clbi_fuser *fuser);

/* Leaves the stage in the builder, which is full if it does not fit. */
clb_status clbi_fuse(clbi_fuser *fuser, const clbi_goal *goal);

#endif

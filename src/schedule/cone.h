/* A node's cone: the arithmetic between it and memory, which a stage that needs the node runs.
 *
 * The walk takes in one node at a time, the latest first. So every user of a node within the cone
 * has been taken in before the node is, and the frontier is always a clean place to cut. */
#ifndef CLBI_SCHEDULE_CONE_H
#define CLBI_SCHEDULE_CONE_H

#include "graph/graph.h"
#include "schedule/cost.h"

enum { CLBI_MAX_CONE_LOADS = CLBI_MAX_STAGE_OPERANDS / 2 };

typedef struct clbi_cone {
    const clbi_graph *graph;
    const bool *stored; /* for each node */
    int64_t points;

    /* Of what has been taken in. */
    int bulk;
    int time;     /* for each point, the loads included */
    double bytes; /* that the loads read */
    int nloads;
    int loads[CLBI_MAX_CONE_LOADS];

    /* The computed nodes that it needs and has not taken in, the latest last. */
    int width;
    int frontier[CLBI_MAX_CONE_LOADS];
} clbi_cone;

/* Takes in `node`, stored or not, for a stage of so many points. */
void clbi_cone_start(clbi_cone *cone, const clbi_graph *graph, const bool *stored, int node,
                     int64_t points);

/* Takes in the latest node of the frontier. False if there is none, or if the cone might then be
 * too large for a stage. */
bool clbi_cone_grow(clbi_cone *cone);

/* Starts, and grows as far as it can. The cone is whole if its frontier is then empty. */
void clbi_cone_measure(clbi_cone *cone, const clbi_graph *graph, const bool *stored, int node,
                       int64_t points);

/* A patch changes the elements that a view shows, and leaves the rest as they were. */
static inline bool clbi_node_is_patch(const clbi_node *node)
{
    return node->kind == CLBI_NODE_UNVIEW || node->kind == CLBI_NODE_UPDATE;
}

/* Whether a node is arithmetic, which may be stored or computed where it is needed. */
static inline bool clbi_node_is_computed(const clbi_node *node)
{
    return node->kind == CLBI_NODE_OP || node->kind == CLBI_NODE_CAST ||
           node->kind == CLBI_NODE_TAKE || clbi_node_is_patch(node);
}

static inline double clbi_node_bytes(const clbi_node *node)
{
    return (double)clbi_shape_count(&node->layout.shape) * (double)clb_dtype_size(node->dtype);
}

#endif

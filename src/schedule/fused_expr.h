/* A node's fused expression: the arithmetic between it and memory, which a stage that needs the
 * node runs.
 *
 * The walk takes in one node at a time, the latest first. So every user of a node within the fused
 * expression has been taken in before the node is, and the frontier is always a clean place to
 * cut. */
#ifndef CLBI_SCHEDULE_FUSED_EXPR_H
#define CLBI_SCHEDULE_FUSED_EXPR_H

#include "graph/graph.h"
#include "schedule/cost.h"

enum { CLBI_MAX_EXPR_LOADS = CLBI_MAX_STAGE_OPERANDS / 2 };

typedef struct clbi_fused_expr {
    const clbi_graph *graph;
    const bool *stored; /* for each node */
    int64_t points;

    /* Of what has been taken in. */
    int code_size;
    int time;     /* for each point, the loads included */
    double bytes; /* that the loads read */
    int nloads;
    int loads[CLBI_MAX_EXPR_LOADS];

    /* The computed nodes that it needs and has not taken in, the latest last. */
    int width;
    int frontier[CLBI_MAX_EXPR_LOADS];
} clbi_fused_expr;

/* Takes in `node`, stored or not, for a stage of so many points. */
void clbi_fused_expr_start(clbi_fused_expr *expr, const clbi_graph *graph, const bool *stored,
                           int node, int64_t points);

/* Takes in the latest node of the frontier. False if there is none, or if the fused expression
 * might then be too large for a stage. */
bool clbi_fused_expr_grow(clbi_fused_expr *expr);

/* Starts, and grows as far as it can. The fused expression is whole if its frontier is then
 * empty. */
void clbi_fused_expr_measure(clbi_fused_expr *expr, const clbi_graph *graph, const bool *stored,
                             int node, int64_t points);

/* A patch changes the elements that a view shows, and leaves the rest as they were. */
static inline bool clbi_node_is_patch(const clbi_node *node)
{
    return node->kind == CLBI_NODE_UNVIEW || node->kind == CLBI_NODE_UPDATE;
}

/* Whether its stage stores the first operand at the indices of the third. */
static inline bool clbi_node_scatters(const clbi_node *node)
{
    return node->kind == CLBI_NODE_SCATTER ||
           (node->kind == CLBI_NODE_WRITE && node->noperands > 2 && !node->slice);
}

/* Whether a node is arithmetic, which may be stored or computed where it is needed. */
static inline bool clbi_node_is_computed(const clbi_node *node)
{
    return node->kind == CLBI_NODE_OP || node->kind == CLBI_NODE_CAST ||
           node->kind == CLBI_NODE_TAKE || node->kind == CLBI_NODE_DOT || clbi_node_is_patch(node);
}

static inline double clbi_node_bytes(const clbi_node *node)
{
    return (double)clbi_shape_count(&node->layout.shape) * (double)clb_dtype_size(node->dtype);
}

#endif

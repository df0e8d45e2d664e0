/* The graph builder: a short way to build a formula of many nodes in C.
 *
 * These take and give nodes directly. After a failure they add nothing and give node 0, and the
 * builder keeps the status, so that it need be checked only at the end. Give each call a statement
 * of its own: C does not say in which order the arguments of a call are evaluated. */
#ifndef CLBI_GRAPH_BUILDER_H
#define CLBI_GRAPH_BUILDER_H

#include "graph/graph.h"

typedef struct clbi_graph_builder {
    clbi_graph *graph;
    clb_status status;
    int made; /* where a call of graph.h puts its node; see CLBI_BUILD */
} clbi_graph_builder;

/* Calls one of the functions of graph.h, with all but its first two arguments. */
#define CLBI_BUILD(s, function, ...)                                                               \
    clbi_build_keep(s, (s)->status == CLB_OK ? function(&(s)->made, (s)->graph, __VA_ARGS__)       \
                                             : (s)->status)

static inline int clbi_build_keep(clbi_graph_builder *s, clb_status status)
{
    s->status = status;
    return status == CLB_OK ? s->made : 0;
}

static inline clb_status clbi_build_finish(int *out, const clbi_graph_builder *s, int node)
{
    *out = node;
    return s->status;
}

static inline clb_dtype clbi_build_dtype(const clbi_graph_builder *s, int node)
{
    return s->graph->nodes[node].dtype;
}

static inline clbi_shape clbi_build_shape(const clbi_graph_builder *s, int node)
{
    return *clbi_graph_shape(s->graph, node);
}

int clbi_build_integer(clbi_graph_builder *s, int64_t value);
int clbi_build_full(clbi_graph_builder *s, const clbi_shape *shape, clb_operand value,
                    clb_dtype dtype);

/* Ops on operands of one dtype, which is no half type, that broadcast. */
int clbi_build_op(clbi_graph_builder *s, clbi_op op, int a, int b);
int clbi_build_where(clbi_graph_builder *s, int condition, int a, int b);

/* Elements [start, start + length) of one dimension. */
clbi_view clbi_view_of_range(const clbi_shape *shape, int dim, int64_t start, int64_t length);
int clbi_build_range(clbi_graph_builder *s, int node, int dim, int64_t start, int64_t length);

/* Adds dimensions of size 1 at the end, up to `rank`. */
int clbi_build_pad_rank(clbi_graph_builder *s, int node, int rank);

/* Gives the node that replaces the graph's nth, whose operands are already the new ones. */
typedef int clbi_node_rebuilder(clbi_graph_builder *s, clbi_node *node, size_t nth,
                                const void *context);

/* Builds a graph again, node by node, and renumbers its results and its checks. */
clb_status clbi_graph_rebuild(clbi_graph *graph, size_t nresults, int *results,
                              clbi_node_rebuilder *rebuild, const void *context);

#endif

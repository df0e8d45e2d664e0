/* The weights of attention, in the form that a loop can take a few keys at a time.
 *
 * Note [late division]
 * softmax(scores) @ v is built as
 *
 *     top = scores.amax(-1).detach()
 *     powers = exp(scores - top.clamp_min(lowest))
 *     total = powers.sum(-1)
 *     (powers @ v) * (1 / total)
 *
 * in that order, where `lowest` is the lowest finite number. The product then waits for no sum, and
 * the ordinary rules differentiate it into three more products, none of which needs a sum over the
 * scores either. So attention needs no node and no derivative of its own: schedule/attention.h
 * finds those products. A row that is all -inf still gives NaN, as 0 * (1 / 0). */
#ifndef CLBI_GRAPH_SOFTMAX_H
#define CLBI_GRAPH_SOFTMAX_H

#include "graph/graph.h"

enum { CLBI_MAX_SOFTMAX_LINKS = 16 };

/* A softmax of a matrix product, and the views and the factors, such as dropout's, after it. */
typedef struct clbi_softmax {
    int scores, dim;
    int nlinks;
    struct {
        int node, operand;           /* which leads to the softmax */
        int dim;                     /* of the node, along which the softmax lies */
    } links[CLBI_MAX_SOFTMAX_LINKS]; /* the last one first */
    int total;
} clbi_softmax;

/* Whether a node is one, along its last dimension and computed in `dtype`. */
bool clbi_softmax_find(clbi_softmax *softmax, const clbi_graph *graph, int node, clb_dtype dtype);

/* Two nodes in that dtype whose product it is. The second is the same along the last dimension. */
clb_status clbi_softmax_powers(int *out, clbi_graph *graph, clbi_softmax *softmax);
clb_status clbi_softmax_scale(int *out, clbi_graph *graph, const clbi_softmax *softmax);

/* The maximum that `powers` is taken around, if it has the form above, and else CLBI_NO_NODE. */
int clbi_softmax_top(const clbi_graph *graph, int powers);

/* A view, or a reshape that only splits dimensions as one. False for any other node. */
bool clbi_as_view(clbi_view *view, const clbi_graph *graph, int index);

/* The dimension of an operand along which dimension `dim` of the node lies, or CLBI_NEW_DIM. The
 * node is arithmetic, a view, a copy, or a reshape that only splits dimensions. */
int clbi_operand_dim(const clbi_graph *graph, int node, int operand, int dim);

/* Whether the node shows each element of its first operand once, and each dimension in order. */
bool clbi_only_permutes(const clbi_graph *graph, int node);

#endif

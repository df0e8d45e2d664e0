/* Finding the matrix products whose values need never be stored.
 *
 * Note [scores]
 * Attention multiplies two thin matrices into a large one, computes on that element by element, and
 * multiplies it by a third thin matrix. So does each of its gradients. All the values that come of
 * the first products in that way are one set of scores. If only such second products need a set,
 * each gets a stage that computes the scores again: see Note [attention] in stage.h. A maximum and
 * a sum of scores may go with a product, in the form of Note [late division] in graph/softmax.h.
 *
 * If anything else needs them, as when the weights are a result, or a mask has a gradient, the
 * nodes stay as they are. So they do in a set without the exp(x - c) of a softmax, such as the
 * hidden layer of a perceptron, whose matrices are not thin. */
#ifndef CLBI_SCHEDULE_ATTENTION_H
#define CLBI_SCHEDULE_ATTENTION_H

#include "graph/graph.h"
#include "schedule/program.h"

/* Gives the nodes of attention their kinds, in place. If it found any, the graph must then be built
 * again, as decompose.c does. */
clb_status clbi_find_attention(bool *found, clbi_graph *graph, size_t nresults, const int *results,
                               const clbi_policy *policy);

/* The dimension of its terms along which an attention node's keys lie. */
static inline int clbi_keys_dim(const clbi_node *node)
{
    int dim = 0;
    while (node->reduced >> dim > 1)
        dim++;
    return dim;
}

#endif

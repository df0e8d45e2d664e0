/* Reverse-mode differentiation of the typed graph, into more nodes of the same graph. */
#ifndef CLBI_GRAPH_GRADIENT_H
#define CLBI_GRAPH_GRADIENT_H

#include "graph/value.h"

/* The value, as a function of the operands whose gradients a rule gives. */
clb_status clbi_graph_with_rule(int *out, clbi_graph *graph, int value,
                                const clbi_gradient_rule *rule, int noperands, const int *operands);

/* The value as a new node, which equals no other and passes no gradient on. */
clb_status clbi_graph_variable(int *out, clbi_graph *graph, int value);

/* Gives the gradient of each operand of an op, a reduction or a rule, or None for an operand
 * without one. The rules are written in the language, so the caller supplies the function that runs
 * them. */
typedef struct clbi_derivative {
    clb_status (*run)(clbi_value *gradients, clbi_graph *graph, int node, int upstream,
                      void *context);
    void *context;
} clbi_derivative;

/* gradients[i] gets the gradient of wrt[i], a float parameter or variable, given one upstream value
 * for each of the tensors in `results`. */
clb_status clbi_differentiate(clbi_value *gradients, clbi_graph *graph, clbi_derivative derivative,
                              size_t nwrt, const clbi_value *wrt, size_t nresults,
                              const clbi_value *results, const clbi_value *upstream);

#endif

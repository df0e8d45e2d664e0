/* The rules for derivatives, which are written in the language. */
#ifndef CLBI_LANG_FORMULA_H
#define CLBI_LANG_FORMULA_H

#include "graph/value.h"

/* The clbi_derivative of graph/gradient.h, whose context is the call's guards. */
clb_status clbi_formula_derivative(clbi_value *gradients, clbi_graph *graph, int index,
                                   int upstream, void *guards);

/* A clbi_complex_formula, whose `user` is the call's guards. */
clb_status clbi_formula_complex(clbi_value results[2], void *user, clbi_graph *graph, clbi_op op,
                                int count, const int *operands);

#endif

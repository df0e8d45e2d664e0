/* Formulas: the composites and derivative rules that the library writes in its own language. */
#ifndef CLBI_LANG_FORMULA_H
#define CLBI_LANG_FORMULA_H

#include "graph/value.h"

/* Lowers a formula over the named arguments. Its reductions are sum, prod, amax and amin; they
 * reduce `dims`, keep them, and do not widen. `text` must be a static string. `results` has room
 * for CLBI_MAX_ARITY values; any that the formula does not yield are None. */
clb_status clbi_formula_apply(clbi_value *results, clbi_graph *graph, const char *text,
                              clbi_dims dims, size_t count, const char *const *names,
                              const clbi_value *arguments);

/* The clbi_derivative of graph/gradient.h. */
clb_status clbi_formula_derivative(clbi_value *gradients, clbi_graph *graph, int index,
                                   int upstream);

#endif

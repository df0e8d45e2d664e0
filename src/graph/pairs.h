/* Building the graph again, with pairs of real nodes in place of the complex ones.
 *
 * Arithmetic works on the two parts. Whatever moves elements, as a load, a store or a gather does,
 * works on *words*, which hold both, so that they travel together. The word of a complex64 is one
 * uint64. That of a complex128 is two float64 in one more dimension. See Note [Complex]. */
#ifndef CLBI_GRAPH_PAIRS_H
#define CLBI_GRAPH_PAIRS_H

#include "graph/value.h"

/* Runs the formula of an op on real nodes, of which each complex operand has two. So has a complex
 * result. The formulas are written in the language, so the caller supplies this. */
typedef clb_status (*clbi_complex_formula)(clbi_value results[2], void *user, clbi_graph *graph,
                                           clbi_op op, int count, const int *operands);

bool clbi_graph_has_complex(const clbi_graph *graph);

/* Changes the dtype and the layout of a complex tensor to those of its words. */
clb_status clbi_as_words(clb_dtype *dtype, clbi_layout *layout);

/* It renumbers the nodes, and so changes `results`. Complex ones and parameters become words. */
clb_status clbi_graph_make_real(clbi_graph *graph, size_t nresults, int *results,
                                clbi_complex_formula formula, void *user);

#endif

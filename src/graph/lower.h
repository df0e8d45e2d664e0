/* Lowering: from a parsed expression and its operands to the typed graph. */
#ifndef CLBI_GRAPH_LOWER_H
#define CLBI_GRAPH_LOWER_H

#include "graph/value.h"
#include "syntax/expr.h"

/* `results` and `arguments` have as many entries as `e` has results and parameters. */
clb_status clbi_lower(clbi_value *results, const clbi_lowering *lowering, const clb_expr *e,
                      const clbi_value *arguments);

#endif

/* What can be told of a text before it meets any operand. */
#ifndef CLBI_LANG_REVIEW_H
#define CLBI_LANG_REVIEW_H

#include "lang/syntax/expr.h"

/* Refuses the names and the functions that cannot exist, and sets `is_classic`. In a classic text
 * it marks the locals that no result uses. */
clb_status clbi_review(clb_expr *e);

/* The number of results, or 0 if it depends on the operands. The text has been reviewed. */
clb_status clbi_foresee_results(size_t *count, const clb_expr *e);

#endif

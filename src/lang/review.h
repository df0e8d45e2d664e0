/* What can be told of a text before it meets any operand. */
#ifndef CLBI_LANG_REVIEW_H
#define CLBI_LANG_REVIEW_H

#include "lang/syntax/expr.h"

/* Refuses the names and the functions that cannot exist. */
clb_status clbi_review(const clb_expr *e);

#endif

/* The number of a text's results, where its syntax alone shows that. */
#ifndef CLBI_LANG_RESULT_COUNT_H
#define CLBI_LANG_RESULT_COUNT_H

#include "lang/syntax/expr.h"

/* 0 if it takes operands to tell. The text has been reviewed, and not yet handed out. */
size_t clbi_evident_result_count(clb_expr *e);

#endif

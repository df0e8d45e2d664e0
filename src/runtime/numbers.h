/* Arithmetic among plain numbers, as in `x * (1 - rate)`. The host does it on each call, with
 * Python's meaning: in double, or in exact integers. */
#ifndef CLBI_RUNTIME_NUMBERS_H
#define CLBI_RUNTIME_NUMBERS_H

#include "syntax/expr.h"

/* Given the parameters' operands in the first of `numbers`, fills in the rest: each node's value if
 * it is a plain number, or else an operand of the tensor kind. */
clb_status clbi_numbers_fold(clb_operand *numbers, const clb_expr *e);

#endif

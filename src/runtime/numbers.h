/* Arithmetic among plain numbers, as in `x * (1 - rate)`. The host does it on each call, with
 * Python's meaning: in double, or in exact integers. */
#ifndef CLBI_RUNTIME_NUMBERS_H
#define CLBI_RUNTIME_NUMBERS_H

#include "lang/interpreter/guards.h"

/* The clbi_calculator with which guards are recorded and checked. */
clb_status clbi_numbers_calculate(clbi_plain *result, clbi_bigint *room,
                                  clbi_calculation calculation, const clbi_plain *operands);

#endif

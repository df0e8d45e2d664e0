/* Comparing a device's values with the reference's, and counting the mismatches. */
#ifndef CLBI_CHECK_COMPARE_H
#define CLBI_CHECK_COMPARE_H

#include "backend/reference/reference.h"
#include <clbroadcast/expr.h>

typedef struct clbi_judge {
    clb_check_report report;
    bool keeps_subnormals;
} clbi_judge;

/* An op or a cast at one point, given the values of the steps before it. */
void clbi_judge_step(clbi_judge *judge, const clbi_stage *stage, const clbi_step *step,
                     const clbi_bits *values, clbi_bits actual, int64_t index);

/* A value that has only one right answer. `op` is a static string. */
void clbi_judge_exact(clbi_judge *judge, const char *op, clb_dtype dtype, clbi_bits actual,
                      clbi_bits expected, int64_t index);

/* Notes that the last term was a CLBI_OP_TERM of these factors, and may have been left unrounded.
 */
void clbi_accumulator_allow_fusing(clbi_accumulator *acc, clb_dtype dtype, clbi_bits a,
                                   clbi_bits b);

void clbi_judge_reduction(clbi_judge *judge, const clbi_step *reduction,
                          const clbi_accumulator *acc, clbi_bits actual, int64_t index);

#endif

/* The reference's ops on one element, by kind. */
#ifndef CLBI_BACKEND_REFERENCE_ELEMENT_H
#define CLBI_BACKEND_REFERENCE_ELEMENT_H

#include "ops/op.h"

/* An op whose operands and result are bools or integers. */
clbi_bits clbi_reference_integer_op(clbi_op op, clb_dtype dtype, const clbi_bits *operands);

/* How an op's intermediate values round. */
typedef struct clbi_precision {
    clb_dtype dtype;
    bool flushes; /* a float32 subnormal becomes zero */
} clbi_precision;

/* The value, not yet rounded, of an op that takes and gives float32 or float64. */
long double clbi_reference_real_op(clbi_op op, clbi_precision precision, const double *operands);

/* The same for the error, gamma and Bessel functions, in which nothing rounds on the way. */
long double clbi_reference_special_op(clbi_op op, long double x);

/* The operands of a float op as doubles; a condition or a mask is 0 or 1. */
void clbi_reference_decode(double *values, clbi_op op, clb_dtype dtype, const clbi_bits *operands);

/* The nearest float32 or float64. */
static inline double clbi_reference_round(long double value, clb_dtype dtype)
{
    return dtype == CLB_FLOAT32 ? (double)(float)value : (double)value;
}

#endif

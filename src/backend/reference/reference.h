/* The plain C back end, against which devices are checked. It is slow, and meant to be obvious. */
#ifndef CLBI_BACKEND_REFERENCE_REFERENCE_H
#define CLBI_BACKEND_REFERENCE_REFERENCE_H

#include "backend/backend.h"

/* It has no limit on memory of its own, and reports the largest size that a C object can have. */
extern const clb_device_info clbi_reference_device;

clb_status clbi_reference_create(clbi_backend **out, const clb_context_options *options);

/* The same, at the start of memory from clbi_alloc, which the back end then owns. */
void clbi_reference_start(clbi_backend *backend, const clb_context_options *options);

/* One op on one element. `dtype` is the op's key dtype (see clbi_op_key_operand). Floats are
 * computed in more precision and rounded once. */
clbi_bits clbi_reference_op(clbi_op op, clb_dtype dtype, const clbi_bits *operands);

/* Between any two dtypes. */
clbi_bits clbi_reference_cast(clbi_bits value, clb_dtype from, clb_dtype to);

/* The terms of one row of a reduction, or of a scan so far. Start from {0}. */
typedef struct clbi_accumulator {
    int64_t count;
    bool is_blas_like; /* its terms are those of CLBI_OP_TERM */
    clbi_bits exact;   /* where the order makes no difference */
    long double value; /* of a sum or a product of floats */
    long double lost;  /* a sum's compensation; the product of the factors below 1 */
    long double scale; /* the sum of the magnitudes; the product of the factors above 1 */
} clbi_accumulator;

void clbi_accumulator_add(clbi_accumulator *acc, clbi_op combine, clb_dtype dtype, clbi_bits term);

/* Whether the order of the terms can change the result, as in a sum or a product of floats. */
bool clbi_depends_on_order(clbi_op combine, clb_dtype dtype);

/* Whether `actual`, a device's result of one op on one element, is within the op's bound. NaNs
 * equal each other, and the sign of a zero counts except where an op picks between equal values.
 * Without `keeps_subnormals`, a subnormal float32 operand, term or result may count as zero.
 *
 * *expected receives the reference's result. *error_ulp receives the distance from the exact value:
 * 0 if `actual` is *expected, infinite if there is no measure, and no more than the op's bound in
 * ULP if it is accepted. */
bool clbi_reference_accepts(double *error_ulp, clbi_op op, clb_dtype key_dtype,
                            clb_dtype result_dtype, const clbi_bits *operands, clbi_bits actual,
                            bool keeps_subnormals, clbi_bits *expected);

#endif

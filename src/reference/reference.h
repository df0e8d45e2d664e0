/* The plain C back end, against which devices are checked. It is slow, and meant to be obvious. */
#ifndef CLBI_REFERENCE_REFERENCE_H
#define CLBI_REFERENCE_REFERENCE_H

#include "backend/backend.h"

clb_status clbi_reference_create(clbi_backend **out, const clb_context_options *options);

/* One op on one element. `dtype` is the op's key dtype (see clbi_op_key_operand). Floats are
 * computed in more precision and rounded once. */
clbi_bits clbi_reference_op(clbi_op op, clb_dtype dtype, const clbi_bits *operands);

/* Between any two dtypes. */
clbi_bits clbi_reference_cast(clbi_bits value, clb_dtype from, clb_dtype to);

#endif

/* Sections: the typed functions of kernels/ops/ and kernels/access/ that a kernel calls.
 *
 * They work on vectors of LANES elements, where LANES is 4, 8 or 16. An element has the type that
 * memory holds: uchar 0 or 1 for bool, ushort for a half type. kernels/ops/common.cl has the
 * format.
 */
#ifndef CLBI_CODEGEN_SECTIONS_H
#define CLBI_CODEGEN_SECTIONS_H

#include "base/text.h"
#include "ops/dtype.h"

/* The function NAME_DTYPE, such as add_float32; or, if `target` differs, cast_DTYPE_TARGET. */
typedef struct clbi_section {
    const char *name;
    clb_dtype dtype;
    clb_dtype target;
} clbi_section;

/* The OpenCL C type of one element, such as "float", and the unsigned type of the same size. */
const char *clbi_opencl_type(clb_dtype dtype);
const char *clbi_opencl_unsigned_type(clb_dtype dtype);

/* Appends these functions and all that they call, once each, and each after those that it calls. */
clb_status clbi_sections_append(clbi_text *source, size_t count, const clbi_section *wanted);

#endif

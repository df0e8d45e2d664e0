/* Sections: the typed functions of kernels/ops/ and kernels/access/ that a kernel calls.
 *
 * They work on vectors of WIDTH elements, where WIDTH is 4, 8 or 16. An element has the type that
 * memory holds: uchar 0 or 1 for bool, ushort for a half type. kernels/ops/common.cl has the
 * format.
 */
#ifndef CLBI_CODEGEN_SECTIONS_H
#define CLBI_CODEGEN_SECTIONS_H

#include "base/text.h"
#include "ops/dtype.h"

/* The OpenCL C type of one element, such as "float", and the unsigned type of the same size. */
const char *clbi_opencl_type(clb_dtype dtype);
const char *clbi_opencl_unsigned_type(clb_dtype dtype);

/* Appends the functions that `code` calls, and all that those call: once each, and each after those
 * that it calls. A call is a name that ends in a dtype, as in add_float32(x) or
 * cast_int8_bool(x). */
clb_status clbi_sections_append(clbi_text *source, const char *code);

#endif

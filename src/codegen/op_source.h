/* The OpenCL C functions that a stage's steps call, taken from kernels/ops/.
 *
 * They work on vectors of LANES elements, where LANES is 4, 8 or 16 and kernels/prelude.cl comes
 * first. An element has the type that memory holds: uchar 0 or 1 for bool, ushort for a half type.
 */
#ifndef CLBI_CODEGEN_OP_SOURCE_H
#define CLBI_CODEGEN_OP_SOURCE_H

#include "base/text.h"
#include "schedule/stage.h"

/* The OpenCL C type of one element, such as "float". */
const char *clbi_opencl_type(clb_dtype dtype);

/* Appends, once each, what the stage needs: OPNAME_DTYPE(operands...) for each op, such as
 * add_float32, and cast_FROM_TO(x) for each cast. For a reduction that includes the op that
 * combines, and the cast to the output's dtype if it differs. */
clb_status clbi_op_source_append(clbi_text *source, const clbi_stage *stage);

#endif

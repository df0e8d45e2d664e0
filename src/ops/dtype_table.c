/* What each dtype is. This needs nothing else of the library, so the companion library and the
 * command compile it too. */
#include "ops/dtype.h"

#define INTEGER CLBI_KIND_INTEGER
#define FLOAT CLBI_KIND_FLOAT
#define COMPLEX CLBI_KIND_COMPLEX

// clang-format off
const clbi_dtype_info clbi_dtypes[CLBI_DTYPE_COUNT] = {
    [CLB_BOOL]     = {"bool",     NULL,     "b1", "BOOL", 6, 1, CLBI_KIND_BOOL, false, 0, 0},
    [CLB_UINT8]    = {"uint8",    "byte",   "u1", "U8",   1, 1, INTEGER, false,  0,     0},
    [CLB_UINT16]   = {"uint16",   NULL,     "u2", "U16",  1, 2, INTEGER, false,  0,     0},
    [CLB_UINT32]   = {"uint32",   NULL,     "u4", "U32",  1, 4, INTEGER, false,  0,     0},
    [CLB_UINT64]   = {"uint64",   NULL,     "u8", "U64",  1, 8, INTEGER, false,  0,     0},
    [CLB_INT8]     = {"int8",     "char",   "i1", "I8",   0, 1, INTEGER, true,   0,     0},
    [CLB_INT16]    = {"int16",    "short",  "i2", "I16",  0, 2, INTEGER, true,   0,     0},
    [CLB_INT32]    = {"int32",    "int",    "i4", "I32",  0, 4, INTEGER, true,   0,     0},
    [CLB_INT64]    = {"int64",    "long",   "i8", "I64",  0, 8, INTEGER, true,   0,     0},
    [CLB_FLOAT16]  = {"float16",  "half",   "f2", "F16",  2, 2, FLOAT,   true,  10,   -14},
    [CLB_BFLOAT16] = {"bfloat16", NULL,     NULL, "BF16", 4, 2, FLOAT,   true,   7,  -126},
    [CLB_FLOAT32]  = {"float32",  "float",  "f4", "F32",  2, 4, FLOAT,   true,  23,  -126},
    [CLB_FLOAT64]  = {"float64",  "double", "f8", "F64",  2, 8, FLOAT,   true,  52, -1022},
    [CLB_COMPLEX64]  = {"complex64",  "cfloat",  "c8",  "C64", 5,  8, COMPLEX, true, 23,  -126},
    [CLB_COMPLEX128] = {"complex128", "cdouble", "c16", NULL,  5, 16, COMPLEX, true, 52, -1022},
};
// clang-format on

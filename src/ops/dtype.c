/* The dtypes' names and sizes, and promotion between two of them. */
#include "ops/dtype.h"

#include "base/error.h"
#include <float.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[CLBI_DTYPE_COUNT] = {
    [CLB_BOOL] = {"bool", 1},         [CLB_UINT8] = {"uint8", 1},
    [CLB_UINT16] = {"uint16", 2},     [CLB_UINT32] = {"uint32", 4},
    [CLB_UINT64] = {"uint64", 8},     [CLB_INT8] = {"int8", 1},
    [CLB_INT16] = {"int16", 2},       [CLB_INT32] = {"int32", 4},
    [CLB_INT64] = {"int64", 8},       [CLB_FLOAT16] = {"float16", 2},
    [CLB_BFLOAT16] = {"bfloat16", 2}, [CLB_FLOAT32] = {"float32", 4},
    [CLB_FLOAT64] = {"float64", 8},
};

static bool is_dtype(clb_dtype dtype)
{
    return (unsigned)dtype < CLBI_DTYPE_COUNT;
}

const char *clb_dtype_name(clb_dtype dtype)
{
    return is_dtype(dtype) ? dtypes[dtype].name : NULL;
}

size_t clb_dtype_size(clb_dtype dtype)
{
    return is_dtype(dtype) ? dtypes[dtype].size : 0;
}

clb_status clb_dtype_from_name(clb_dtype *dtype, const char *name)
{
    CLBI_REQUIRE(dtype);
    CLBI_REQUIRE(name);
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++) {
        if (strcmp(name, dtypes[i].name) == 0) {
            *dtype = (clb_dtype)i;
            return CLB_OK;
        }
    }
    return CLBI_FAIL(CLB_ERROR_DTYPE,
                     "`%.64s` is no dtype; there are bool, uint8 to uint64, int8 to int64, "
                     "float16, bfloat16, float32 and float64",
                     name);
}

clb_status clbi_dtype_check(clb_dtype dtype)
{
    if (!is_dtype(dtype))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no dtype", (int)dtype);
    return CLB_OK;
}

double clbi_dtype_largest(clb_dtype dtype)
{
    if (clbi_dtype_is_half(dtype))
        return dtype == CLB_FLOAT16 ? 0x1.FFCp15 : 0x1.FEp127;
    return dtype == CLB_FLOAT32 ? FLT_MAX : DBL_MAX;
}

/* The enum runs by kind, with the unsigned integers before the signed ones, and then by size. */
clb_status clbi_dtype_promote(clb_dtype *result, clb_dtype a, clb_dtype b)
{
    const clb_dtype low = a < b ? a : b;
    const clb_dtype high = a < b ? b : a;
    const bool signs_mix =
        low != CLB_BOOL && !clbi_dtype_is_signed_integer(low) && clbi_dtype_is_signed_integer(high);
    if (signs_mix && low == CLB_UINT64)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "no dtype holds both uint64 and %s; cast one of them",
                         dtypes[high].name);

    if (signs_mix && dtypes[low].size >= dtypes[high].size)
        *result = (clb_dtype)(CLB_INT16 + (low - CLB_UINT8));
    else if (low == CLB_FLOAT16 && high == CLB_BFLOAT16)
        *result = CLB_FLOAT32;
    else
        *result = high;
    return CLB_OK;
}

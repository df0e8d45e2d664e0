/* Looking dtypes up, and promotion between two of them. */
#include "ops/dtype.h"

#include "base/error.h"
#include <math.h>
#include <string.h>

static bool is_dtype(clb_dtype dtype)
{
    return (unsigned)dtype < CLBI_DTYPE_COUNT;
}

const char *clb_dtype_name(clb_dtype dtype)
{
    return is_dtype(dtype) ? clbi_dtypes[dtype].name : NULL;
}

size_t clb_dtype_size(clb_dtype dtype)
{
    return is_dtype(dtype) ? clbi_dtypes[dtype].size : 0;
}

clb_status clb_dtype_from_name(clb_dtype *dtype, const char *name)
{
    CLBI_REQUIRE(dtype);
    CLBI_REQUIRE(name);
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++) {
        if (strcmp(name, clbi_dtypes[i].name) == 0) {
            *dtype = (clb_dtype)i;
            return CLB_OK;
        }
    }
    return CLBI_FAIL(CLB_ERROR_DTYPE,
                     "`%.64s` is no dtype; there are bool, uint8 to uint64, int8 to int64, "
                     "float16, bfloat16, float32, float64, complex64 and complex128",
                     name);
}

clb_status clbi_dtype_check(clb_dtype dtype)
{
    if (!is_dtype(dtype))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no dtype", (int)dtype);
    return CLB_OK;
}

clb_status clbi_refuse_complex(const char *function)
{
    return CLBI_FAIL(CLB_ERROR_DTYPE,
                     "%s does not take complex numbers; pass z.real, z.imag or z.abs()", function);
}

double clbi_dtype_largest(clb_dtype dtype)
{
    const clbi_dtype_info *info = &clbi_dtypes[dtype];
    return ldexp(2 - ldexp(1, -info->fraction_bits), 1 - info->min_exponent);
}

/* Whether promotion may take `narrow` to `wide`. A higher kind takes any dtype of a lower one. */
static bool holds(const clbi_dtype_info *wide, const clbi_dtype_info *narrow)
{
    if (wide->kind != narrow->kind)
        return wide->kind > narrow->kind;
    return wide == narrow || (wide->size > narrow->size && wide->is_signed >= narrow->is_signed);
}

/* The smallest dtype of the higher kind that holds both. */
clb_status clbi_dtype_promote(clb_dtype *result, clb_dtype a, clb_dtype b)
{
    const clbi_dtype_info *x = &clbi_dtypes[a];
    const clbi_dtype_info *y = &clbi_dtypes[b];
    *result = holds(x, y) ? a : b;
    if (clbi_dtype_is_complex(*result) && (a == CLB_FLOAT64 || b == CLB_FLOAT64))
        *result = CLB_COMPLEX128;
    if (holds(x, y) || holds(y, x))
        return CLB_OK;
    for (*result = 0; is_dtype(*result); ++*result) /* within a kind, the table runs by size */
        if (clbi_dtypes[*result].kind == x->kind && holds(&clbi_dtypes[*result], x) &&
            holds(&clbi_dtypes[*result], y))
            return CLB_OK;
    *result = a;
    return CLBI_FAIL(CLB_ERROR_DTYPE, "no dtype holds both uint64 and %s; cast one of them",
                     x->is_signed ? x->name : y->name);
}

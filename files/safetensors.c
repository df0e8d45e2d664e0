/* What reading and writing safetensors files share. */
#include "safetensors.h"

#include "failure.h"

#include <string.h>

static const clbi_safetensors_dtype dtypes[] = {
    {"BOOL", 1, true, CLB_BOOL},
    {"U8", 1, true, CLB_UINT8},
    {"U16", 2, true, CLB_UINT16},
    {"U32", 4, true, CLB_UINT32},
    {"U64", 8, true, CLB_UINT64},
    {"I8", 1, true, CLB_INT8},
    {"I16", 2, true, CLB_INT16},
    {"I32", 4, true, CLB_INT32},
    {"I64", 8, true, CLB_INT64},
    {"F16", 2, true, CLB_FLOAT16},
    {"BF16", 2, true, CLB_BFLOAT16},
    {"F32", 4, true, CLB_FLOAT32},
    {"F64", 8, true, CLB_FLOAT64},
    {"F8_E4M3", .size = 1},
    {"F8_E5M2", .size = 1},
    {"F8_E8M0", .size = 1},
    {"C64", .size = 8},
};

enum { DTYPE_COUNT = sizeof dtypes / sizeof *dtypes };

const clbi_safetensors_dtype *clbi_safetensors_dtype_named(const char *name)
{
    for (size_t i = 0; i < DTYPE_COUNT; i++)
        if (strcmp(dtypes[i].name, name) == 0)
            return &dtypes[i];
    return NULL;
}

const char *clbi_safetensors_dtype_name(clb_dtype dtype)
{
    for (size_t i = 0; i < DTYPE_COUNT; i++)
        if (dtypes[i].is_supported && dtypes[i].dtype == dtype)
            return dtypes[i].name;
    return NULL;
}

uint64_t clbi_safetensors_length(const char start[SAFETENSORS_LENGTH_BYTES])
{
    uint64_t length = 0;
    for (size_t i = SAFETENSORS_LENGTH_BYTES; i-- > 0;)
        length = length << 8 | (unsigned char)start[i];
    return length;
}

clb_status clbi_safetensors_check_byte_order(const char *path)
{
    const uint16_t one = 1;
    if (*(const unsigned char *)&one == 1)
        return CLB_OK;
    return FAIL(CLB_ERROR_UNSUPPORTED, "cannot use %s: safetensors needs a little-endian machine",
                path);
}

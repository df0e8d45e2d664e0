/* What reading and writing safetensors files share. */
#include "safetensors.h"

#include "failure.h"
#include "ops/dtype.h"

#include <string.h>

/* The format's other dtypes. Their tensors cannot be loaded, but their lengths are checked. */
static const struct {
    const char *name;
    size_t bits;
} foreign[] = {
    {"F4", 4},      {"F6_E2M3", 6},     {"F6_E3M2", 6},     {"F8_E4M3", 8}, {"F8_E5M2", 8},
    {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8}, {"C64", 64},
};

bool clbi_safetensors_dtype_named(clb_dtype *dtype, const char *name)
{
    for (*dtype = 0; *dtype < (int)CLBI_DTYPE_COUNT; ++*dtype)
        if (clbi_dtypes[*dtype].safetensors && strcmp(clbi_dtypes[*dtype].safetensors, name) == 0)
            return true;
    return false;
}

size_t clbi_safetensors_dtype_bits(const char *name)
{
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        if (strcmp(foreign[i].name, name) == 0)
            return foreign[i].bits;
    clb_dtype dtype;
    return clbi_safetensors_dtype_named(&dtype, name) ? 8 * clb_dtype_size(dtype) : 0;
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

/* Public structs that start with `struct_size`. */
#include "base/versioned.h"

#include <string.h>

enum { LARGEST_STRUCT = 4096 };

static clb_status read_size(size_t *size, const void *theirs)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "struct_size is %zu: set it to the struct's sizeof",
                         *size);
    return CLB_OK;
}

clb_status clbi_versioned_read(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return CLB_OK;
    size_t their_size;
    CLB_TRY(read_size(&their_size, theirs));
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "an option is set that clbroadcast %s lacks",
                             clb_version());
    memcpy(ours, theirs, their_size < size ? their_size : size);
    return CLB_OK;
}

clb_status clbi_versioned_write(void *theirs, const void *ours, size_t size)
{
    size_t their_size;
    CLB_TRY(read_size(&their_size, theirs));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, their_size < size ? their_size : size);
    memcpy(theirs, &their_size, sizeof their_size);
    return CLB_OK;
}

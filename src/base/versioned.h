/* Public structs that start with `struct_size`, and may be older or newer than the library. */
#ifndef CLBI_BASE_VERSIONED_H
#define CLBI_BASE_VERSIONED_H

#include "base/error.h"

/* Copies the caller's options, which may be NULL, over a zeroed struct of the library's size. A
 * member that this version does not know must be zero. */
clb_status clbi_versioned_read(void *ours, size_t size, const void *theirs);

/* Fills as much of the caller's struct as it has room for. Its `struct_size` stays. */
clb_status clbi_versioned_write(void *theirs, const void *ours, size_t size);

#endif

/* Host memory. Everything the library allocates goes through here. */
#ifndef CLBI_BASE_MEMORY_H
#define CLBI_BASE_MEMORY_H

#include "base/error.h"

#define CLBI_COUNT(array) (sizeof(array) / sizeof *(array))

/* Zeroed memory for `count` items, which may be none. On failure it sets the error message and
 * returns NULL; the caller returns CLB_ERROR_NO_MEMORY. */
void *clbi_alloc(size_t count, size_t size);

/* A copy of `count` items; it fails like clbi_alloc. */
void *clbi_duplicate(const void *items, size_t count, size_t size);

void clbi_free(void *memory);

/* Grows the array that `array_pointer` points to, if need be, so that it holds `needed` items. New
 * items are not zeroed. A failure leaves the array as it was. */
clb_status clbi_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t size);

#define CLBI_RESERVE(array, capacity, needed)                                                      \
    clbi_reserve(&(array), &(capacity), needed, sizeof *(array))

/* Reverses the byte order of each item. */
void clbi_swap_bytes(void *data, size_t bytes, size_t item_bytes);

#endif

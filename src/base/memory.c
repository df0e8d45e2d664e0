/* Host memory. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void *resize(void *memory, size_t count, size_t size)
{
    void *resized = NULL;
    if (size == 0 || count <= PTRDIFF_MAX / size)
        resized = realloc(memory, count && size ? count * size : 1);
    if (!resized)
        clbi_error_set("out of host memory for %zu items of %zu bytes", count, size);
    return resized;
}

void *clbi_alloc(size_t count, size_t size)
{
    void *memory = resize(NULL, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *clbi_duplicate(const void *items, size_t count, size_t size)
{
    void *memory = resize(NULL, count, size);
    return memory && count ? memcpy(memory, items, count * size) : memory;
}

void clbi_free(void *memory)
{
    free(memory);
}

clb_status clbi_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return CLB_OK;
    size_t count = *capacity + *capacity / 2 + 8;
    if (count < needed)
        count = needed;
    void *array;
    memcpy(&array, array_pointer, sizeof array);
    array = resize(array, count, size);
    if (!array)
        return CLB_ERROR_NO_MEMORY;
    memcpy(array_pointer, &array, sizeof array);
    *capacity = count;
    return CLB_OK;
}

void clbi_swap_bytes(void *data, size_t bytes, size_t item_bytes)
{
    for (char *item = data; item < (char *)data + bytes; item += item_bytes) {
        for (char *low = item, *high = item + item_bytes - 1; low < high; low++, high--) {
            const char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

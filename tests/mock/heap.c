/* The mock's side of host memory. */
#include "mock/mock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_long live; /* the driver's threads free the pages behind buffers */

long mock_live_blocks(void)
{
    return live;
}

bool mock_fault_fires(mock_fault *fault)
{
    if (fault->countdown > 0 && --fault->countdown == 0) {
        fault->fired = true;
        return true;
    }
    return fault->fired && fault->lasting;
}

static void *counted(void *block)
{
    live += block != NULL;
    return block;
}

WRAP(malloc, void *, size_t bytes)
{
    return mock_fault_fires(&mock.allocation) ? NULL : counted(__real_malloc(bytes));
}

WRAP(calloc, void *, size_t count, size_t size)
{
    return mock_fault_fires(&mock.allocation) ? NULL : counted(__real_calloc(count, size));
}

WRAP(realloc, void *, void *block, size_t bytes)
{
    if (mock_fault_fires(&mock.allocation))
        return NULL;
    return block ? __real_realloc(block, bytes) : counted(__real_realloc(NULL, bytes));
}

WRAP(free, void, void *block)
{
    live -= block != NULL;
    __real_free(block);
}

WRAP(mmap, void *, void *at, size_t bytes, int access, int flags, int file, off_t offset)
{
    if (mock_fault_fires(&mock.allocation))
        return MAP_FAILED;
    void *mapping = __real_mmap(at, bytes, access, flags, file, offset);
    live += mapping != MAP_FAILED;
    return mapping;
}

WRAP(munmap, int, void *mapping, size_t bytes)
{
    live--;
    return __real_munmap(mapping, bytes);
}

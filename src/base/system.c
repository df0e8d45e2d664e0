/* Whole pages of memory and the clock, on Windows and on POSIX. */
#include "base/system.h"

#include "base/memory.h"

#ifdef _WIN32
#include <windows.h>

static void *map(size_t bytes)
{
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

static void unmap(void *mapping, size_t bytes)
{
    (void)bytes;
    (void)VirtualFree(mapping, 0, MEM_RELEASE);
}

uint64_t clbi_microseconds(void)
{
    return GetTickCount64() * 1000;
}

#else
#include <sys/mman.h>
#include <time.h>

static void *map(size_t bytes)
{
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

static void unmap(void *mapping, size_t bytes)
{
    (void)munmap(mapping, bytes);
}

uint64_t clbi_microseconds(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

#endif

clbi_pages *clbi_pages_allocate(size_t bytes)
{
    clbi_pages *pages = clbi_alloc(1, sizeof *pages);
    if (!pages)
        return NULL;
    /* The slack that alignment needs is never touched, so it costs addresses only. */
    pages->mapping_bytes = bytes + CLBI_HUGE_PAGE_BYTES;
    pages->mapping = pages->mapping_bytes > bytes ? map(pages->mapping_bytes) : NULL;
    if (!pages->mapping) {
        clbi_free(pages);
        return NULL;
    }
    pages->data = (char *)pages->mapping + (0 - (uintptr_t)pages->mapping) % CLBI_HUGE_PAGE_BYTES;
#ifdef MADV_HUGEPAGE
    (void)madvise(pages->data, bytes, MADV_HUGEPAGE);
#endif
    return pages;
}

void clbi_pages_free(clbi_pages *pages)
{
    unmap(pages->mapping, pages->mapping_bytes);
    clbi_free(pages);
}

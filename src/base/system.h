/* Whole pages of memory and the clock, on Windows and on POSIX. */
#ifndef CLBI_BASE_SYSTEM_H
#define CLBI_BASE_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

enum { CLBI_HUGE_PAGE_BYTES = 2 << 20 };

typedef struct clbi_pages {
    void *data; /* aligned to a huge page */
    void *mapping;
    size_t mapping_bytes;
} clbi_pages;

/* Memory straight from the system, in huge pages where it has them. NULL if there is none. */
clbi_pages *clbi_pages_allocate(size_t bytes);
void clbi_pages_free(clbi_pages *pages);

/* Since some fixed moment. It never goes back. */
uint64_t clbi_microseconds(void);

#endif

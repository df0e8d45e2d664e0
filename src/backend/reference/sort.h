/* Sorting on the host. */
#ifndef CLBI_BACKEND_REFERENCE_SORT_H
#define CLBI_BACKEND_REFERENCE_SORT_H

#include <stdint.h>

/* Fills `order` with the indices of the keys, sorted. */
void clbi_reference_sort(int64_t *order, const int64_t *keys, int64_t count);

#endif

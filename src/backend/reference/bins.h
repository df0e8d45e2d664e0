/* The bins of a store that accumulates: see Note [bins] in schedule/stage.h. */
#ifndef CLBI_BACKEND_REFERENCE_BINS_H
#define CLBI_BACKEND_REFERENCE_BINS_H

#include "schedule/stage.h"

typedef struct clbi_bin {
    clbi_bits value; /* a float64, in a sum of floats */
    double lost;
} clbi_bin;

/* One for each element of the access's span, whose contents before the stage are `elements`. The
 * caller frees them. NULL if there is no memory. */
clbi_bin *clbi_bins_create(const clbi_access *access, const void *elements);

void clbi_bin_add(clbi_bin *bin, const clbi_access *access, clbi_bits term);
clbi_bits clbi_bin_outcome(const clbi_bin *bin, const clbi_access *access);

#endif

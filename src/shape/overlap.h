/* Whether strided regions of one address space share bytes. */
#ifndef CLBI_SHAPE_OVERLAP_H
#define CLBI_SHAPE_OVERLAP_H

#include "shape/layout.h"

typedef struct clbi_region {
    int rank;
    const int64_t *size;
    const int64_t *stride; /* in elements */
    int64_t element_bytes;
    int64_t first_byte; /* the address of element (0, 0, ...) */
} clbi_region;

/* False only if the regions share no byte. The search is bounded, and says true when it gives up.
 */
bool clbi_regions_overlap(const clbi_region *a, const clbi_region *b);

/* The same for two layouts of one dtype in one buffer. */
bool clbi_layouts_overlap(const clbi_layout *a, const clbi_layout *b);

/* Whether both have the same sizes and put every element on the same bytes. */
bool clbi_regions_identical(const clbi_region *a, const clbi_region *b);

/* False only if all elements are distinct; bounded in the same way. */
bool clbi_layout_overlaps_itself(const clbi_layout *layout);

#endif

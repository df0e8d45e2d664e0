/* Finding the masks that hide a score, so that a loop can skip the tiles that they empty. */
#ifndef CLBI_LOOPS_COMMON_HIDING_H
#define CLBI_LOOPS_COMMON_HIDING_H

#include "plan/plan.h"

/* What is known of a step's value, as if all that is unknown were finite. */
typedef enum clbi_known {
    CLBI_IS_UNKNOWN,
    CLBI_IS_MINUS_INFINITY,
    CLBI_IS_ZERO,
    CLBI_IS_POSITIVE
} clbi_known;

/* Sets `hides` for each mask that needs no dot and of which one value gives all the `steps` the
 * value `hidden`. */
void clbi_find_hiding_masks(clbi_plan *plan, int count, const int *steps, clbi_known hidden);

#endif

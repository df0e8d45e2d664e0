/* What the loops for contractions share. See Note [contractions] in plan/contraction.h. */
#ifndef CLBI_LOOPS_COMMON_CONTRACTION_H
#define CLBI_LOOPS_COMMON_CONTRACTION_H

#include "plan/contraction.h"

/* The smallest piece of the result that a loop computes. */
typedef struct clbi_product_unit {
    int width; /* of its vectors */
    int columns, lines;
    double cost; /* of its arithmetic, where 1 is that of a CPU */
} clbi_product_unit;

/* Whether the stage is a contraction that is worth such a loop. If so, the columns and the lines
 * become the first two dimensions, and the factors and the steps are planned. */
bool clbi_contraction_orient(clbi_plan *plan, clbi_product_unit unit);

/* From here on, the first two sizes count tiles, and a unit of work is a tile. */
void clbi_contraction_cut(clbi_plan *plan, int64_t columns, int64_t lines);

#endif

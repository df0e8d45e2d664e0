/* What the loops for contractions share. See Note [contractions] in plan/contraction.h. */
#ifndef CLBI_LOOPS_COMMON_CONTRACTION_H
#define CLBI_LOOPS_COMMON_CONTRACTION_H

#include "plan/contraction.h"

/* The smallest piece of the result that a loop computes. */
typedef struct clbi_product_unit {
    int width; /* of its vectors */
    int columns, lines;
    double cost;         /* of its arithmetic, where 1 is that of a CPU */
    bool reads_in_place; /* it need not pack a left factor that is a plain load */
    bool turns_result;   /* it can lay the result's vectors along the lines */
} clbi_product_unit;

/* Whether the stage is a contraction that is worth such a loop. If so, the dimensions are put in
 * their groups, and the factors and the steps are planned. work.extent then counts the columns and
 * the lines. */
bool clbi_contraction_orient(clbi_plan *plan, clbi_product_unit unit);

/* How many tiles of this size all planes have. */
int64_t clbi_contraction_tiles(const clbi_plan *plan, int64_t columns, int64_t lines);

#endif

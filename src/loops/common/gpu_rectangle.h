/* What the GPU-shaped loops over rows share. A work-group is a rectangle: `chunk` work-items across
 * the rows, and the rest down them. Units of work are vectors, or points if those are striped. */
#ifndef CLBI_LOOPS_COMMON_GPU_RECTANGLE_H
#define CLBI_LOOPS_COMMON_GPU_RECTANGLE_H

#include "loops/common/gpu.h"

typedef struct clbi_rectangle {
    int64_t group_size;
    int64_t bytes_for_row; /* of local memory, for each row that a work-item has */
    int64_t batch;         /* the vectors that it loads at once */
    int64_t most_held;     /* the most that it can keep in registers through all sweeps, or 0 */
} clbi_rectangle;

/* For a plan whose vectors are arranged, plans all but the sweeps. */
void clbi_rectangle_plan(clbi_plan *plan, clbi_rectangle wanted);

/* How often a work-item would go round its loop for a whole row. */
int64_t clbi_rectangle_iterations(const clbi_plan *plan);

#endif

/* What the GPU-shaped loops over rows share. A work-group is a rectangle: `chunk` work-items across
 * the rows, and the rest down them. Units of work are vectors, or points if those are striped. */
#ifndef CLBI_LOOPS_COMMON_GPU_RECTANGLE_H
#define CLBI_LOOPS_COMMON_GPU_RECTANGLE_H

#include "loops/common/gpu.h"

/* Plans all but the sweeps. A work-item needs so much local memory for each row that it has. */
void clbi_rectangle_plan(clbi_plan *plan, int64_t group_size, int64_t bytes_for_row);

/* How often a work-item would go round its loop for a whole row. */
int64_t clbi_rectangle_iterations(const clbi_plan *plan);

#endif

/* What the GPU-shaped loops share. */
#ifndef CLBI_LOOPS_COMMON_GPU_H
#define CLBI_LOOPS_COMMON_GPU_H

#include "plan/plan.h"

/* Some drivers end a work-item's loop if it has more iterations, or time it out. */
enum { CLBI_GPU_MOST_ITERATIONS = 2048 };

/* Sets the largest work-group that the device takes, up to `wanted`, which is a power of two, if
 * each work-item needs so many bytes of local memory. */
void clbi_gpu_size_group(clbi_plan *plan, int64_t wanted, int64_t bytes_for_item);

/* Sets `wide`. It comes after any split, and before any size counts vectors or tiles. */
void clbi_gpu_choose_indices(clbi_plan *plan);

#endif

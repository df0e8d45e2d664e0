/* What the GPU-shaped loops share. */
#ifndef CLBI_LOOPS_COMMON_GPU_H
#define CLBI_LOOPS_COMMON_GPU_H

#include "plan/plan.h"

enum {
    CLBI_GPU_GROUPS_PER_UNIT = 8,   /* enough in flight to hide the latency of memory */
    CLBI_GPU_MOST_ITERATIONS = 2048 /* of a work-item's loop: some drivers end a longer one */
};

/* Sets the largest work-group that the device takes, up to `wanted`, which is a power of two, if
 * each work-item needs so many bytes of local memory. */
void clbi_gpu_size_group(clbi_plan *plan, int64_t wanted, int64_t bytes_for_item);

/* How many vectors a work-item should load before it uses the first, up to `wanted`, a power of
 * two. Registers and the length of the code limit it. The sweeps must be planned. */
int64_t clbi_gpu_batch(const clbi_plan *plan, int64_t wanted);

/* Defines what common/matrix_unit.cl needs, for a dtype that clbi_target_matrix_unit allows. */
void clbi_gpu_use_matrix_unit(clbi_plan *plan, clb_dtype dtype);

/* Sets `wide`. It comes after any split, and before any size counts vectors or tiles. */
void clbi_gpu_choose_indices(clbi_plan *plan);

#endif

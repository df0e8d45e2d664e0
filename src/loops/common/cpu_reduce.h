/* What the CPU-shaped loops for reductions share. Their unit of work is a row. */
#ifndef CLBI_LOOPS_COMMON_CPU_REDUCE_H
#define CLBI_LOOPS_COMMON_CPU_REDUCE_H

#include "loops/common/cpu.h"

enum {
    CLBI_CPU_FIRST_LEVEL = 4096, /* points that stay in the first-level cache between two sweeps */
    CLBI_CPU_SWEEP_BUFFER = 32768, /* elements of a value that is kept between sweeps */
    CLBI_CPU_PLAIN_VECTORS = 32    /* that may be added one after another, with no compensation */
};

/* Once `vector_dim` is chosen: sets the width, the vector strides, and the count and depth. */
void clbi_cpu_start_reduction(clbi_plan *plan);

/* Once the chunk is chosen: splits the rows if they are too few, and finishes the plan. */
void clbi_cpu_finish_reduction(clbi_plan *plan, bool short_rows);

#endif

/* The table of loops. In each family the special ones come before the general ones. */
#include "loops/loop.h"

#define EACH_LOOP(X)                                                                               \
    X(cpu_attention)                                                                               \
    X(cpu_thin)                                                                                    \
    X(cpu_contraction)                                                                             \
    X(cpu_windows)                                                                                 \
    X(cpu_rows)                                                                                    \
    X(cpu_columns)                                                                                 \
    X(cpu_sort)                                                                                    \
    X(cpu_bins)                                                                                    \
    X(cpu_scan)                                                                                    \
    X(cpu_tiles)                                                                                   \
    X(cpu_runs)                                                                                    \
    X(gpu_attention)                                                                               \
    X(gpu_bins)                                                                                    \
    X(gpu_select)                                                                                  \
    X(gpu_radix)                                                                                   \
    X(gpu_sort)                                                                                    \
    X(gpu_thin)                                                                                    \
    X(gpu_matrix_unit)                                                                             \
    X(gpu_contraction)                                                                             \
    X(gpu_reduce)                                                                                  \
    X(gpu_scan)                                                                                    \
    X(gpu_tiles)                                                                                   \
    X(gpu_flat)

#define DECLARE(name) extern const clbi_loop clbi_##name;
EACH_LOOP(DECLARE)

#define ENTRY(name) &clbi_##name,
const clbi_loop *const clbi_loops[] = {EACH_LOOP(ENTRY) NULL};

_Static_assert(CLBI_COUNT(clbi_loops) <= sizeof clbi_portable_target.tuned, "too many loops");

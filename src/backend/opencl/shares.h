/* The counts by which a CPU's threads divide a launch.
 *
 * Note [shares]
 * PoCL gives the first work-groups to whichever thread wakes first. A core would then often be
 * given memory that another core has in its cache, from the launch before. So each thread owns a
 * share: the same part of every launch. A work-item ignores its own number, and runs the groups of
 * its thread's share. Then it helps with the others'. Which thread runs a group changes no result.
 *
 * The kernels reach these counts by their address, so this is only for a driver that runs them in
 * this process. The queue runs in order, so one launch at a time uses them. */
#ifndef CLBI_BACKEND_OPENCL_SHARES_H
#define CLBI_BACKEND_OPENCL_SHARES_H

#include <stdint.h>

enum { CLBI_MOST_SHARES = 256 };

/* As in kernels/loops/common/cpu_shares.cl. The host sets `cores`, and the rest starts as zeros.
 * The unused words keep what different threads write in different cache lines. */
typedef struct clbi_shares {
    uint32_t cores, owner[CLBI_MOST_SHARES], unused[15];
    uint32_t is_spent, finished, more_unused[30];
    uint32_t taken[CLBI_MOST_SHARES][32];
} clbi_shares;

#endif

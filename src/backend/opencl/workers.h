/* Giving each of PoCL's worker threads a core of its own.
 *
 * They sleep between launches, and some schedulers then wake them all on one core, which takes away
 * all parallelism from work of a few milliseconds. PoCL binds them itself under POCL_AFFINITY=1,
 * but a library cannot safely set a variable, and PoCL ignores the cores that the process is
 * allowed. */
#ifndef CLBI_BACKEND_OPENCL_WORKERS_H
#define CLBI_BACKEND_OPENCL_WORKERS_H

#include "backend/opencl/device.h"

/* It acts once in a process, if there is one worker for each allowed core and the user has not set
 * POCL_AFFINITY. A failure only leaves the threads as they were. */
void clbi_workers_bind(cl_context context, const clbi_device *device);

#endif

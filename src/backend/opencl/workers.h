/* Giving each of PoCL's worker threads a core of its own.
 *
 * The workers sleep between launches. Some schedulers then wake them all on one core, so that a
 * short kernel runs with no parallelism. PoCL can bind them itself, under POCL_AFFINITY=1. But a
 * library cannot safely set an environment variable, and PoCL would ignore the process's own set of
 * allowed cores.
 *
 * One worker then shares the caller's core. Each launch wakes it while the caller holds PoCL's
 * locks, so if it took the core at once it could only hand it back. It waits its turn instead. */
#ifndef CLBI_BACKEND_OPENCL_WORKERS_H
#define CLBI_BACKEND_OPENCL_WORKERS_H

#include "backend/opencl/device.h"

/* It acts once in a process, if there is one worker for each allowed core and the user has not set
 * POCL_AFFINITY. A failure only leaves the threads as they were. */
void clbi_workers_bind(cl_context context, const clbi_device *device);

#endif

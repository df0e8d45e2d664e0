/* A native kernel is a function of ours that runs on one of the driver's threads. */
#include "backend/opencl/workers.h"

#include "base/affinity.h"
#include "base/system.h"

#include <stdlib.h>

static atomic_int arrived;

/* It spins until every worker has started one, so that no worker runs two of them. */
static void CL_CALLBACK take_a_core(void *workers)
{
    enum { TIMEOUT = 20000 /* microseconds */ };
    clbi_bind_to_core(atomic_fetch_add(&arrived, 1));
    clbi_wake_without_preempting();
    const uint64_t start = clbi_microseconds();
    while (arrived < *(const int *)workers && clbi_microseconds() - start < TIMEOUT)
        continue;
}

void clbi_workers_bind(cl_context context, const clbi_device *device)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    int workers = (int)device->compute_units;
    if (!clbi_device_is_pocl(device) || getenv("POCL_AFFINITY") ||
        clbi_device_type(device) != CLB_DEVICE_CPU || workers < 2 ||
        workers != clbi_count_allowed_cores() || atomic_flag_test_and_set(&done))
        return;
    cl_command_queue queue =
        clCreateCommandQueue(context, device->id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!queue)
        return;
    for (int i = 0; i < workers; i++)
        (void)clEnqueueNativeKernel(queue, take_a_core, &workers, sizeof workers, 0, NULL, NULL, 0,
                                    NULL, NULL);
    (void)clFinish(queue);
    (void)clReleaseCommandQueue(queue);
}

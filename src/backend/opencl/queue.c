/* The command queue: launches and waits. */
#include "backend/opencl/queue.h"

#include "backend/opencl/compiler.h"
#include "backend/opencl/exit.h"
#include "backend/opencl/pool.h"

enum {
    CHECKPOINT_PERIOD = 512, /* at most twice as many launches are ever queued */
    WORTH_A_FLUSH = 1 << 15  /* work-items */
};

clb_status clbi_queue_open(clbi_opencl *cl, cl_command_queue theirs)
{
    cl_int code = CL_SUCCESS;
    if (theirs) {
        CLB_TRY(clbi_opencl_check("clRetainCommandQueue", clRetainCommandQueue(theirs)));
        cl->queue = theirs;
    } else {
        cl->queue = clCreateCommandQueue(cl->context, cl->device, 0, &code);
        CLB_TRY(clbi_opencl_check("clCreateCommandQueue", code));
    }
    clbi_exit_watch(cl);
    return CLB_OK;
}

void clbi_queue_close(clbi_opencl *cl)
{
    if (!cl->queue)
        return;
    clbi_exit_forget(cl);
    if (cl->checkpoint)
        (void)clReleaseEvent(cl->checkpoint);
    if (cl->upload_queue)
        (void)clReleaseCommandQueue(cl->upload_queue);
    (void)clReleaseCommandQueue(cl->queue);
}

/* Waiting for a launch one period back bounds the queue, and never lets the device run dry. */
static clb_status pass_checkpoint(clbi_opencl *cl)
{
    cl_event event = cl->checkpoint;
    if (!event)
        return CLB_OK;
    cl->checkpoint = NULL;
    cl_int code = clFlush(cl->queue);
    if (code == CL_SUCCESS)
        code = clWaitForEvents(1, &event);
    (void)clReleaseEvent(event);
    return clbi_opencl_check("clWaitForEvents", code);
}

clb_status clbi_opencl_enqueue(clbi_opencl *cl, cl_kernel kernel, size_t global, size_t local)
{
    cl_event *event = NULL;
    if (cl->base.stats.kernels_launched % CHECKPOINT_PERIOD == CHECKPOINT_PERIOD - 1) {
        CLB_TRY(pass_checkpoint(cl));
        event = &cl->checkpoint;
    }
    cl_int code =
        clEnqueueNDRangeKernel(cl->queue, kernel, 1, NULL, &global, &local, 0, NULL, event);
    if (clbi_pool_reclaim_after(cl, code))
        code = clEnqueueNDRangeKernel(cl->queue, kernel, 1, NULL, &global, &local, 0, NULL, event);
    CLB_TRY(clbi_opencl_check("clEnqueueNDRangeKernel", code));
    cl->base.stats.kernels_launched++;
    /* A GPU's driver may hold work back until a flush. A failure shows at the next wait. */
    if (global >= WORTH_A_FLUSH || event)
        (void)clFlush(cl->queue);
    return CLB_OK;
}

clb_status clbi_queue_sync(clbi_backend *backend)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    CLB_TRY(clbi_opencl_check("clFinish", clbi_opencl_finish(cl, cl->queue)));
    clbi_compiler_save(cl);
    return CLB_OK;
}

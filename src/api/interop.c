/* Sharing queues, events and the library's buffers with the user's OpenCL code. Tensors over the
 * user's own buffers are in wrap.c. */
#include "backend/opencl/device.h"
#include "runtime/tensor.h"

#include <clbroadcast/opencl.h>

static clb_status ask(void *answer, size_t bytes, cl_command_queue queue,
                      cl_command_queue_info question)
{
    return clbi_opencl_check("clGetCommandQueueInfo",
                             clGetCommandQueueInfo(queue, question, bytes, answer, NULL));
}

clb_status clb_opencl_adopt_queue(clb_context **out, cl_command_queue queue,
                                  const clb_context_options *options)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(queue);
    CLB_TRY(clbi_opencl_claim());
    clb_context_options ours;
    CLB_TRY(clbi_context_read_options(&ours, options));
    cl_command_queue_properties properties = 0;
    CLB_TRY(ask(&properties, sizeof properties, queue, CL_QUEUE_PROPERTIES));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "the queue runs out of order: adopt an in-order one, and join the two "
                         "with clb_opencl_wait and clb_opencl_signal");
    cl_device_id id = NULL;
    CLB_TRY(ask(&id, sizeof(cl_device_id), queue, CL_QUEUE_DEVICE));
    clbi_device device;
    CLB_TRY(clbi_device_describe(&device, id));
    CLB_TRY(clbi_device_find_index(&device));
    clbi_backend *backend;
    CLB_TRY(clbi_opencl_create(&backend, &device, queue, &ours));
    return clbi_context_wrap(out, backend, ours.strict);
}

static const clbi_opencl *objects_of(const clb_context *ctx)
{
    static const clbi_opencl none;
    const clbi_opencl *cl =
        ctx && !clbi_context_is_inherited(ctx) ? clbi_opencl_of(ctx->backend) : NULL;
    return cl ? cl : &none;
}

cl_context clb_opencl_context(const clb_context *ctx)
{
    return objects_of(ctx)->context;
}

cl_device_id clb_opencl_device(const clb_context *ctx)
{
    return objects_of(ctx)->device;
}

cl_command_queue clb_opencl_queue(const clb_context *ctx)
{
    return objects_of(ctx)->queue;
}

clb_status clb_opencl_lend_buffer(cl_mem *buffer, clb_tensor *t)
{
    CLBI_REQUIRE_OUT(buffer);
    CLBI_REQUIRE(t);
    clbi_opencl *cl;
    CLB_TRY(clbi_opencl_require(&cl, t->ctx->backend));
    CLB_TRY(clbi_tensor_check_readable(t));
    clbi_opencl_buffer *ours = (clbi_opencl_buffer *)t->buffer;
    if (!ours)
        return CLB_OK;
    CLB_TRY(clbi_index_errors_lend(&t->ctx->index_errors, t));
    clbi_lock_acquire(&t->ctx->lock);
    const clb_status status = clbi_host_copy_lend(&t->ctx->host_copies, t->buffer);
    clbi_lock_release(&t->ctx->lock);
    CLB_TRY(status);
    *buffer = ours->memory;
    return CLB_OK;
}

static clb_status check_event(const clbi_opencl *cl, cl_event event, size_t index)
{
    cl_context context = NULL;
    if (event)
        CLB_TRY(clbi_opencl_check(
            "clGetEventInfo",
            clGetEventInfo(event, CL_EVENT_CONTEXT, sizeof(cl_context), &context, NULL)));
    if (context != cl->context)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "event %zu %s", index,
                         event ? "belongs to another OpenCL context" : "is NULL");
    return CLB_OK;
}

clb_status clb_opencl_wait(clb_context *ctx, size_t nevents, const cl_event *events)
{
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_check_process(ctx));
    clbi_opencl *cl;
    CLB_TRY(clbi_opencl_require(&cl, ctx->backend));
    if (nevents == 0)
        return CLB_OK;
    CLBI_REQUIRE(events);
    if (nevents > CL_UINT_MAX)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "%zu events are more than OpenCL can count", nevents);
    for (size_t i = 0; i < nevents; i++)
        CLB_TRY(check_event(cl, events[i], i));
    return clbi_opencl_check(
        "clEnqueueBarrierWithWaitList",
        clEnqueueBarrierWithWaitList(cl->queue, (cl_uint)nevents, events, NULL));
}

clb_status clb_opencl_signal(cl_event *out, clb_context *ctx)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(ctx);
    CLB_TRY(clbi_context_check_process(ctx));
    clbi_opencl *cl;
    CLB_TRY(clbi_opencl_require(&cl, ctx->backend));
    cl_event event = NULL;
    CLB_TRY(clbi_opencl_check("clEnqueueMarkerWithWaitList",
                              clEnqueueMarkerWithWaitList(cl->queue, 0, NULL, &event)));
    /* Another queue may wait for the event only once this one has been flushed. */
    const clb_status status = clbi_opencl_check("clFlush", clFlush(cl->queue));
    if (status == CLB_OK)
        *out = event;
    else
        (void)clReleaseEvent(event);
    return status;
}

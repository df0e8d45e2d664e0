/* Setting a kernel's arguments, and queueing it. */
#include "backend/opencl/launch.h"

#include "backend/opencl/task.h"
#include "base/arithmetic.h"

#include <string.h>

static clb_status set_argument(clbi_kernel *kernel, cl_uint index, size_t size, const void *value)
{
    return clbi_opencl_check("clSetKernelArg", clSetKernelArg(kernel->handle, index, size, value));
}

static clb_status set_buffer(clbi_kernel *kernel, cl_uint index, const clbi_buffer *base)
{
    const clbi_opencl_buffer *buffer = (const clbi_opencl_buffer *)base;
    if (kernel->argument_serials[index] == buffer->serial)
        return CLB_OK;
    kernel->argument_serials[index] = 0;
    CLB_TRY(set_argument(kernel, index, sizeof(cl_mem), &buffer->memory));
    kernel->argument_serials[index] = buffer->serial;
    return CLB_OK;
}

static size_t metadata_bytes(const clbi_task *task)
{
    return task->layout.nwords * sizeof(int64_t);
}

static clb_status enqueue_groups(clbi_opencl *cl, const clbi_task *task, int64_t groups)
{
    return clbi_opencl_enqueue(cl, task->kernel->handle, (size_t)(groups * task->group_size),
                               (size_t)task->group_size);
}

static clb_status enqueue_with_buffer(clbi_opencl *cl, const clbi_task *task,
                                      const clbi_task_launch *launch, int64_t groups)
{
    cl_int code;
    cl_mem memory = clCreateBuffer(cl->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   metadata_bytes(task), launch->metadata, &code);
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    clb_status status =
        set_argument(task->kernel, (cl_uint)launch->planned.nbuffers, sizeof(cl_mem), &memory);
    if (status == CLB_OK)
        status = enqueue_groups(cl, task, groups);
    (void)clReleaseMemObject(memory); /* the queued launch keeps it */
    return status;
}

static clb_status enqueue(clbi_opencl *cl, const clbi_task *task, const clbi_task_launch *launch,
                          int64_t groups)
{
    clbi_kernel *kernel = task->kernel;
    if (task->metadata_in_buffer)
        return enqueue_with_buffer(cl, task, launch, groups);
    if (kernel->metadata_serial != launch->serial) {
        kernel->metadata_serial = 0;
        CLB_TRY(set_argument(kernel, (cl_uint)launch->planned.nbuffers, metadata_bytes(task),
                             launch->metadata));
        kernel->metadata_serial = launch->serial;
    }
    return enqueue_groups(cl, task, groups);
}

static void set_word(clbi_task *task, clbi_task_launch *launch, size_t word, int64_t value)
{
    if (launch->metadata[word] != value)
        task->kernel->metadata_serial = 0;
    launch->metadata[word] = value;
}

/* In place, each line is in the cache already, having just been read. */
static bool works_in_place(const clbi_stage *stage, const clbi_binding *operands)
{
    for (size_t output = stage->ninputs; output < stage->noperands; output++)
        for (size_t input = 0; input < stage->ninputs; input++)
            if (operands[input].buffer == operands[output].buffer)
                return true;
    return false;
}

static clb_status run_launch(clbi_opencl *cl, clbi_task *task, clbi_task_launch *launch,
                             const clbi_binding *operands, const clbi_bits *numbers)
{
    const clbi_launch *planned = &launch->planned;
    for (size_t i = 0; i < planned->nbuffers; i++)
        CLB_TRY(set_buffer(task->kernel, (cl_uint)i, operands[planned->buffers[i]].buffer));
    for (size_t k = 0; k < task->stage->noperands; k++)
        set_word(task, launch, k, operands[k].offset);
    for (size_t i = 0; i < task->stage->nnumbers; i++)
        set_word(task, launch, task->layout.numbers + i, (int64_t)numbers[i]);
    set_word(task, launch, task->layout.bypass,
             planned->work.bypass && !works_in_place(task->stage, operands));
    for (int64_t first = 0; first < planned->groups; first += launch->range_length) {
        if (first > 0) /* a driver's watchdog times all that it is handed at once */
            (void)clFlush(cl->queue);
        set_word(task, launch, task->layout.first_group, first);
        CLB_TRY(enqueue(cl, task, launch, clbi_min(launch->range_length, planned->groups - first)));
    }
    return CLB_OK;
}

static clb_status run_launches(clbi_opencl *cl, clbi_task *task, const clbi_binding *operands,
                               const clbi_bits *numbers)
{
    for (int i = 0; i < task->nlaunches; i++)
        CLB_TRY(run_launch(cl, task, &task->launches[i], operands, numbers));
    return CLB_OK;
}

static clb_status run_split(clbi_opencl *cl, clbi_task *task, const clbi_binding *slots,
                            const clbi_bits *numbers)
{
    clbi_binding own_operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_bits own_numbers[CLBI_MAX_STAGE_STEPS];
    clbi_bind_derived(own_operands, own_numbers, &task->head, slots, numbers);
    CLB_TRY(run_launches(cl, task, own_operands, own_numbers));
    clbi_bind_derived(own_operands, own_numbers, &task->tail, slots, numbers);
    return clbi_opencl_run(&cl->base, task->next, own_operands, own_numbers);
}

/* The slots are the given stage's operands, and then the temporaries. */
static clb_status run_with_temporaries(clbi_opencl *cl, clbi_task *task,
                                       const clbi_binding *operands, const clbi_bits *numbers)
{
    clbi_backend *backend = &cl->base;
    clbi_binding slots[CLBI_MAX_STAGE_OPERANDS + CLBI_MAX_STAGE_REDUCTIONS] = {{0}};
    clbi_binding *temporaries = slots + task->noperands;
    memcpy(slots, operands, task->noperands * sizeof *slots);
    clb_status status = CLB_OK;
    for (size_t i = 0; i < task->ntemporaries && status == CLB_OK; i++)
        status =
            backend->calls->allocate(&temporaries[i].buffer, backend, task->temporary_bytes[i]);
    if (status == CLB_OK)
        status = (task->next ? run_split : run_launches)(cl, task, slots, numbers);
    for (size_t i = 0; i < task->ntemporaries && temporaries[i].buffer; i++)
        backend->calls->release(backend, temporaries[i].buffer);
    return status;
}

clb_status clbi_opencl_run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                           const clbi_bits *numbers)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    return task->ntemporaries > 0 ? run_with_temporaries(cl, task, operands, numbers)
                                  : run_launches(cl, task, operands, numbers);
}

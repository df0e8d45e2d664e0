/* Setting a kernel's arguments, and queueing it. */
#include "backend/opencl/launch.h"

#include "backend/opencl/sort.h"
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
    return task->layout.nwords * sizeof *task->metadata;
}

static clb_status enqueue_with_buffer(clbi_opencl *cl, const clbi_task *task, cl_uint index,
                                      int64_t groups)
{
    cl_int code;
    cl_mem memory = clCreateBuffer(cl->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   metadata_bytes(task), task->metadata, &code);
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    clb_status status = set_argument(task->kernel, index, sizeof(cl_mem), &memory);
    if (status == CLB_OK)
        status = clbi_opencl_enqueue(cl, task->kernel->handle, (size_t)(groups * task->group_size),
                                     (size_t)task->group_size);
    (void)clReleaseMemObject(memory); /* the queued launch keeps it */
    return status;
}

/* `index` is that of the metadata among the kernel's arguments. */
static clb_status enqueue(clbi_opencl *cl, const clbi_task *task, cl_uint index, int64_t groups)
{
    clbi_kernel *kernel = task->kernel;
    if (task->metadata_in_buffer)
        return enqueue_with_buffer(cl, task, index, groups);
    if (kernel->metadata_serial != task->serial) {
        kernel->metadata_serial = 0;
        CLB_TRY(set_argument(kernel, index, metadata_bytes(task), task->metadata));
        kernel->metadata_serial = task->serial;
    }
    return clbi_opencl_enqueue(cl, kernel->handle, (size_t)(groups * task->group_size),
                               (size_t)task->group_size);
}

static void set_word(clbi_task *task, size_t word, int64_t value)
{
    if (task->metadata[word] != value)
        task->kernel->metadata_serial = 0;
    task->metadata[word] = value;
}

/* In place, each line is in the cache already, having just been read. */
static bool should_bypass(const clbi_task *task, const clbi_binding *operands)
{
    const clbi_stage *stage = task->stage;
    bool bypass = task->may_bypass;
    for (size_t output = stage->ninputs; output < stage->noperands && bypass; output++)
        for (size_t input = 0; input < stage->ninputs; input++)
            bypass &= operands[input].buffer != operands[output].buffer;
    return bypass;
}

static clb_status launch(clbi_opencl *cl, clbi_task *task, const clbi_binding *operands,
                         const clbi_bits *numbers)
{
    cl_uint index = 0;
    for (size_t k = 0; k < task->stage->noperands; k++) {
        set_word(task, k, operands[k].offset);
        if (operands[k].buffer)
            CLB_TRY(set_buffer(task->kernel, index++, operands[k].buffer));
    }
    for (size_t i = 0; i < task->stage->nnumbers; i++)
        set_word(task, task->layout.numbers + i, (int64_t)numbers[i]);
    set_word(task, task->layout.bypass, should_bypass(task, operands));
    for (int64_t first = 0; first < task->groups; first += task->range_length) {
        if (first > 0) /* a driver's watchdog times all that it is handed at once */
            (void)clFlush(cl->queue);
        set_word(task, task->layout.first_group, first);
        CLB_TRY(enqueue(cl, task, index, clbi_min(task->range_length, task->groups - first)));
    }
    return CLB_OK;
}

/* `slots` holds the given stage's operands, and then the partial results. */
static clb_status launch_split(clbi_opencl *cl, clbi_task *task, const clbi_binding *slots,
                               const clbi_bits *numbers)
{
    clbi_binding own_operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_bits own_numbers[CLBI_MAX_STAGE_STEPS];
    clbi_bind_derived(own_operands, own_numbers, &task->head, slots, numbers);
    CLB_TRY(launch(cl, task, own_operands, own_numbers));
    clbi_bind_derived(own_operands, own_numbers, &task->tail, slots, numbers);
    return clbi_opencl_run(&cl->base, task->next, own_operands, own_numbers);
}

static clb_status run_split(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                            const clbi_bits *numbers)
{
    clbi_binding slots[CLBI_MAX_STAGE_OPERANDS + CLBI_MAX_STAGE_REDUCTIONS] = {{0}};
    memcpy(slots, operands, task->noperands * sizeof *slots);
    clb_status status = CLB_OK;
    for (size_t k = task->head.ninputs; k < task->head.noperands && status == CLB_OK; k++) {
        const clbi_access *output = &task->head.operands[k];
        if ((size_t)output->slot >= task->noperands)
            status = backend->calls->allocate(&slots[output->slot].buffer, backend,
                                              task->partials * clb_dtype_size(output->dtype));
    }
    if (status == CLB_OK)
        status = launch_split((clbi_opencl *)backend, task, slots, numbers);
    for (size_t k = task->noperands; k < task->noperands + CLBI_MAX_STAGE_REDUCTIONS; k++)
        if (slots[k].buffer)
            backend->calls->release(backend, slots[k].buffer);
    return status;
}

clb_status clbi_opencl_run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                           const clbi_bits *numbers)
{
    if (clbi_stage_sorts(task->stage))
        return clbi_opencl_sort((clbi_opencl *)backend, task, operands);
    return task->next ? run_split(backend, task, operands, numbers)
                      : launch((clbi_opencl *)backend, task, operands, numbers);
}

/* Tasks: a designed launch with its kernel, ready to be queued again and again. */
#include "backend/opencl/task.h"

#include "backend/opencl/design.h"
#include "backend/opencl/kernel_cache.h"
#include "base/memory.h"

#include <string.h>

struct clbi_task {
    clbi_kernel *kernel;
    size_t global_size, local_size;
    size_t ninputs, noperands, nnumbers;
    bool metadata_in_buffer;
    bool may_stream;
    size_t stream_word;
    size_t nwords;
    int64_t *metadata;

    size_t partial_bytes; /* of a split reduction, which `finish` completes */
    clbi_task *finish;
};

/* A kernel's limit on its work-groups is known only once it is built, and may call for a new plan.
 */
static clb_status design_and_build(clbi_task *task, clbi_design *design, clbi_opencl *cl,
                                   const clbi_stage *stage)
{
    for (size_t limit = cl->traits.max_group_size;; limit = task->kernel->max_group_size) {
        CLB_TRY(clbi_design_make(design, cl, stage, limit));
        clbi_kernel_give_back(task->kernel);
        CLB_TRY(clbi_kernel_acquire(&task->kernel, cl, &design->stage, &design->form));
        const size_t group_size = (size_t)design->plan.group_size;
        if (group_size == 1 || group_size <= task->kernel->max_group_size)
            return CLB_OK;
    }
}

static clb_status fill_task(clbi_task *task, clbi_design *design, clbi_opencl *cl,
                            const clbi_stage *stage)
{
    CLB_TRY(design_and_build(task, design, cl, stage));
    const clbi_plan *plan = &design->plan;
    task->local_size = (size_t)plan->group_size;
    task->global_size = (size_t)plan->groups * task->local_size;
    task->ninputs = plan->ninputs;
    task->noperands = plan->noperands;
    task->nnumbers = stage->nnumbers;
    task->metadata_in_buffer = design->form.metadata_in_buffer;
    task->may_stream = plan->work.stream;
    task->nwords = design->metadata_words;
    task->metadata = clbi_alloc(task->nwords, sizeof *task->metadata);
    if (!task->metadata)
        return CLB_ERROR_NO_MEMORY;
    clbi_design_pack(task->metadata, &task->stream_word, design);
    task->stream_word += offsetof(clbi_work, stream) / sizeof(int64_t);
    task->partial_bytes = design->partial_bytes;
    return task->partial_bytes ? clbi_opencl_prepare(&task->finish, &cl->base, &design->finish)
                               : CLB_OK;
}

clb_status clbi_opencl_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage)
{
    clbi_task *task = clbi_alloc(1, sizeof *task);
    clbi_design *design = task ? clbi_alloc(1, sizeof *design) : NULL;
    const clb_status status =
        design ? fill_task(task, design, (clbi_opencl *)backend, stage) : CLB_ERROR_NO_MEMORY;
    clbi_free(design);
    if (status != CLB_OK)
        clbi_opencl_discard(backend, task);
    *out = status == CLB_OK ? task : NULL;
    return status;
}

void clbi_opencl_discard(clbi_backend *backend, clbi_task *task)
{
    if (!task)
        return;
    clbi_opencl_discard(backend, task->finish);
    if (task->kernel && task->kernel->metadata_owner == task)
        task->kernel->metadata_owner = NULL;
    clbi_kernel_give_back(task->kernel);
    clbi_free(task->metadata);
    clbi_free(task);
}

bool clbi_opencl_accepts_chain(void *backend, const clbi_stage *stage)
{
    const clbi_opencl *cl = backend;
    clbi_plan plan;
    clbi_design_plan(&plan, cl, stage, cl->traits.max_group_size);
    return plan.form.loop == CLBI_LOOP_CPU_SWEEPS;
}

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

static clb_status enqueue_with_buffer(clbi_opencl *cl, const clbi_task *task, cl_uint index)
{
    cl_int code;
    cl_mem memory = clCreateBuffer(cl->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   task->nwords * sizeof *task->metadata, task->metadata, &code);
    CLB_TRY(clbi_opencl_check("clCreateBuffer", code));
    clb_status status = set_argument(task->kernel, index, sizeof(cl_mem), &memory);
    if (status == CLB_OK)
        status = clbi_opencl_enqueue(cl, task->kernel->handle, task->global_size, task->local_size);
    (void)clReleaseMemObject(memory); /* the queued launch keeps it */
    return status;
}

/* `index` is that of the metadata among the kernel's arguments. */
static clb_status enqueue(clbi_opencl *cl, const clbi_task *task, cl_uint index)
{
    clbi_kernel *kernel = task->kernel;
    if (task->metadata_in_buffer)
        return enqueue_with_buffer(cl, task, index);
    if (kernel->metadata_owner != task) {
        kernel->metadata_owner = NULL;
        CLB_TRY(set_argument(kernel, index, task->nwords * sizeof *task->metadata, task->metadata));
        kernel->metadata_owner = task;
    }
    return clbi_opencl_enqueue(cl, kernel->handle, task->global_size, task->local_size);
}

static void set_word(clbi_task *task, size_t word, int64_t value)
{
    if (task->metadata[word] != value)
        task->kernel->metadata_owner = NULL;
    task->metadata[word] = value;
}

static clb_status launch(clbi_opencl *cl, clbi_task *task, const clbi_binding *operands,
                         const clbi_bits *numbers)
{
    /* In place, each line is in the cache already, having just been read. */
    bool stream = task->may_stream;
    cl_uint index = 0;
    for (size_t i = 0; i < task->noperands; i++) {
        set_word(task, i, operands[i].offset);
        if (operands[i].buffer)
            CLB_TRY(set_buffer(task->kernel, index++, operands[i].buffer));
        stream &= i >= task->ninputs || operands[i].buffer != operands[task->ninputs].buffer;
    }
    for (size_t i = 0; i < task->nnumbers; i++)
        set_word(task, task->noperands + i, (int64_t)numbers[i]);
    set_word(task, task->stream_word, stream);
    return enqueue(cl, task, index);
}

clb_status clbi_opencl_run(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                           const clbi_bits *numbers)
{
    clbi_opencl *cl = (clbi_opencl *)backend;
    if (!task->finish)
        return launch(cl, task, operands, numbers);

    clbi_binding bindings[CLBI_MAX_STAGE_OPERANDS] = {{0}};
    memcpy(bindings, operands, task->ninputs * sizeof *bindings);
    clbi_buffer *partials = NULL;
    CLB_TRY(backend->calls->allocate(&partials, backend, task->partial_bytes));
    bindings[task->ninputs] = (clbi_binding){partials, 0};
    clb_status status = launch(cl, task, bindings, numbers);
    if (status == CLB_OK) {
        bindings[0] = (clbi_binding){partials, 0};
        bindings[1] = operands[task->ninputs];
        status = clbi_opencl_run(backend, task->finish, bindings, numbers);
    }
    backend->calls->release(backend, partials);
    return status;
}

clb_status clbi_opencl_explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                               bool with_source)
{
    const clbi_opencl *cl = (const clbi_opencl *)backend;
    clbi_design *design = clbi_alloc(1, sizeof *design);
    if (!design)
        return CLB_ERROR_NO_MEMORY;
    clb_status status = clbi_design_make(design, cl, stage, cl->traits.max_group_size);
    if (status == CLB_OK)
        clbi_design_describe(text, design);
    if (status == CLB_OK && with_source) {
        clbi_text_add(text, "/* ---- kernel source ---- */\n");
        status = clbi_source_append(text, &design->stage, &design->form);
        clbi_text_add(text, "/* ---- end of kernel source ---- */\n");
    }
    if (status == CLB_OK && design->partial_bytes)
        status = clbi_opencl_explain(text, backend, &design->finish, with_source);
    clbi_free(design);
    return status;
}

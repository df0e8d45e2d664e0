/* The launches of a sort. Keys and their order go back and forth between two pairs of buffers. */
#include "backend/opencl/sort.h"

#include "base/arithmetic.h"
#include "plan/ranges.h"
#include "schedule/cost.h"

/* Their product keeps a work-item below the 65,535 turns at which llvmpipe ends its loops. */
enum { CPU_FIRST_RUN = 16, CPU_SHARE = 2048 };

/* As in sort.cl. */
typedef struct pass {
    int64_t offset, length, half_run, chunk, chunks, chunks_in_row, chunks_for_group, first_group;
} pass;

/* The keys that a work-group takes. */
static int64_t share_of(const clbi_opencl *cl, const clbi_task *task)
{
    return cl->target.cpu_loops ? CPU_SHARE : CLBI_GPU_SORTED_KEYS * task->group_size;
}

static int64_t first_run(const clbi_opencl *cl, const clbi_task *task)
{
    return cl->target.cpu_loops ? CPU_FIRST_RUN : share_of(cl, task);
}

static clb_status launch_ranges(clbi_opencl *cl, const clbi_task *task, pass p)
{
    enum { KEY_TIME = 32 * CLBI_BYTE_TIME }; /* a key and its index, read and written */
    const int64_t size = task->group_size;
    const int64_t groups = clbi_ceil_div(p.chunks, p.chunks_for_group);
    const int64_t length = clbi_range_length(&cl->target, groups, size,
                                             KEY_TIME * (double)clbi_stage_points(task->stage));
    cl_kernel kernel = task->kernel->handle;
    for (int64_t first = 0; first < groups; first += length) {
        if (first > 0) /* as in launch.c */
            (void)clFlush(cl->queue);
        p.first_group = first;
        CLB_TRY(clbi_opencl_check("clSetKernelArg", clSetKernelArg(kernel, 4, sizeof p, &p)));
        CLB_TRY(clbi_opencl_enqueue(cl, kernel, (size_t)(clbi_min(length, groups - first) * size),
                                    (size_t)size));
    }
    return CLB_OK;
}

/* `buffers` are the keys and the order to read, and then those to write. */
static clb_status launch(clbi_opencl *cl, const clbi_task *task, clbi_buffer *const buffers[4],
                         int64_t offset, int64_t half_run)
{
    const clbi_stage *stage = task->stage;
    const int64_t share = share_of(cl, task);
    pass p = {
        .offset = offset, .length = clbi_stage_count(stage, stage->ordered), .half_run = half_run};
    p.chunk =
        half_run == 0 ? clbi_min(first_run(cl, task), p.length) : clbi_min(2 * half_run, share);
    p.chunks_in_row = clbi_ceil_div(p.length, p.chunk);
    p.chunks = p.chunks_in_row * clbi_stage_count(stage, ~stage->ordered);
    p.chunks_for_group = share / p.chunk;

    cl_kernel kernel = task->kernel->handle;
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; i < 4 && code == CL_SUCCESS; i++)
        code =
            clSetKernelArg(kernel, i, sizeof(cl_mem), &((clbi_opencl_buffer *)buffers[i])->memory);
    if (code == CL_SUCCESS && !cl->target.cpu_loops) /* the tile in local memory */
        code = clSetKernelArg(kernel, 5, (size_t)share * sizeof(int64_t), NULL);
    CLB_TRY(clbi_opencl_check("clSetKernelArg", code));
    return launch_ranges(cl, task, p);
}

/* `spare` holds two buffers for keys and one for the order. The last launch must write the output.
 */
static clb_status sort_with(clbi_opencl *cl, const clbi_task *task, const clbi_binding *operands,
                            clbi_buffer *const spare[3])
{
    const int64_t length = clbi_stage_count(task->stage, task->stage->ordered);
    int side = 0;
    for (int64_t run = first_run(cl, task); run < length; run *= 2)
        side = !side;
    clbi_buffer *const orders[] = {operands[1].buffer, spare[2]};
    clbi_buffer *const first[] = {operands[0].buffer, orders[!side], spare[side], orders[side]};
    CLB_TRY(launch(cl, task, first, operands[0].offset, 0));
    for (int64_t run = first_run(cl, task); run < length; run *= 2, side = !side) {
        clbi_buffer *const next[] = {spare[side], orders[side], spare[!side], orders[!side]};
        CLB_TRY(launch(cl, task, next, 0, run));
    }
    return CLB_OK;
}

clb_status clbi_opencl_sort(clbi_opencl *cl, const clbi_task *task, const clbi_binding *operands)
{
    clbi_backend *backend = &cl->base;
    const size_t bytes = (size_t)clbi_stage_points(task->stage) * sizeof(int64_t);
    clbi_buffer *spare[3] = {NULL};
    clb_status status = CLB_OK;
    for (int i = 0; i < 3 && status == CLB_OK; i++)
        status = backend->calls->allocate(&spare[i], backend, bytes);
    if (status == CLB_OK)
        status = sort_with(cl, task, operands, spare);
    for (int i = 0; i < 3 && spare[i]; i++)
        backend->calls->release(backend, spare[i]);
    return status;
}

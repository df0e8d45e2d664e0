/* Making a task: planning a stage for the device, and getting its kernel. */
#include "backend/opencl/task.h"

#include "base/memory.h"
#include "codegen/source.h"
#include "plan/ranges.h"
#include "schedule/split.h"

static atomic_uint_least64_t last_serial;

/* What planning needs for a while, and is too large for the stack. */
typedef struct workspace {
    clbi_plan plan;
    clbi_builder builder;
} workspace;

double clbi_opencl_overhead(const void *backend, const clbi_stage *stage)
{
    return clbi_plan_overhead(stage, &((const clbi_opencl *)backend)->target);
}

/* Plans the stage whole or, if the device needs more work-items, its head. Then it makes the tail.
 */
static clb_status plan_task(clbi_task *task, workspace *work, const clbi_opencl *cl,
                            const clbi_target *target, const clbi_stage *stage)
{
    if (!cl->base.device.has_float64 && clbi_stage_uses_dtype(stage, CLB_FLOAT64))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%s has no float64: use float32 data, or another device",
                         cl->base.device.name);
    clbi_stage_destroy(&task->head);
    clbi_stage_destroy(&task->tail);
    if (stage->inner && stage->nsweeps == 1) {
        CLB_TRY(clbi_split_head(&task->head, &work->builder, stage));
        clbi_plan_make(&work->plan, &task->head, target, true);
        if (work->plan.work.parts > 1)
            return clbi_split_tail(&task->tail, &work->builder, stage, work->plan.work.parts);
        clbi_stage_destroy(&task->head);
    }
    clbi_plan_make(&work->plan, stage, target, false);
    return CLB_OK;
}

/* A kernel's limit on its work-groups is known only once it is built, and may call for a new plan.
 */
static clb_status plan_and_build(clbi_task *task, workspace *work, clbi_opencl *cl,
                                 const clbi_stage *stage)
{
    for (clbi_target target = cl->target;;) {
        CLB_TRY(plan_task(task, work, cl, &target, stage));
        clbi_kernel_give_back(cl, task->kernel);
        CLB_TRY(clbi_kernel_acquire(&task->kernel, cl, &work->plan));
        target.max_group_size = (int64_t)task->kernel->max_group_size;
        if (work->plan.group_size == 1 || work->plan.group_size <= target.max_group_size)
            return CLB_OK;
    }
}

static clb_status fill_task(clbi_task *task, workspace *work, clbi_opencl *cl,
                            const clbi_stage *stage)
{
    CLB_TRY(plan_and_build(task, work, cl, stage));
    const clbi_plan *plan = &work->plan;
    task->stage = plan->stage;
    task->serial = atomic_fetch_add(&last_serial, 1) + 1;
    task->groups = plan->groups;
    task->group_size = plan->group_size;
    task->range_length = clbi_plan_range_length(plan, &cl->target);
    task->metadata_in_buffer = plan->metadata_in_buffer;
    task->may_bypass = plan->work.bypass;
    task->layout = clbi_metadata_layout_of(plan);
    task->metadata = clbi_alloc(task->layout.nwords, sizeof *task->metadata);
    if (!task->metadata)
        return CLB_ERROR_NO_MEMORY;
    clbi_metadata_write(task->metadata, plan);
    if (plan->work.parts == 1)
        return CLB_OK;
    task->noperands = stage->noperands;
    task->partials = (size_t)(plan->work.parts * plan->work.part_stride);
    return clbi_opencl_prepare(&task->next, &cl->base, &task->tail);
}

clb_status clbi_opencl_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage)
{
    clbi_task *task = clbi_alloc(1, sizeof *task);
    workspace *work = task ? clbi_alloc(1, sizeof *work) : NULL;
    const clb_status status =
        work ? fill_task(task, work, (clbi_opencl *)backend, stage) : CLB_ERROR_NO_MEMORY;
    clbi_free(work);
    if (status != CLB_OK)
        clbi_opencl_discard(backend, task);
    *out = status == CLB_OK ? task : NULL;
    return status;
}

void clbi_opencl_discard(clbi_backend *backend, clbi_task *task)
{
    if (!task)
        return;
    clbi_opencl_discard(backend, task->next);
    clbi_kernel_give_back((clbi_opencl *)backend, task->kernel);
    clbi_stage_destroy(&task->head);
    clbi_stage_destroy(&task->tail);
    clbi_free(task->metadata);
    clbi_free(task);
}

static clb_status explain_plan(clbi_text *text, const clbi_plan *plan, bool with_source)
{
    clbi_plan_describe(text, plan);
    if (!with_source)
        return CLB_OK;
    clbi_text_add(text, "/* ---- kernel source ---- */\n");
    CLB_TRY(clbi_source_append(text, plan));
    clbi_text_add(text, "/* ---- end of kernel source ---- */\n");
    return CLB_OK;
}

clb_status clbi_opencl_explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                               bool with_source)
{
    const clbi_opencl *cl = (const clbi_opencl *)backend;
    workspace *work = clbi_alloc(1, sizeof *work);
    if (!work)
        return CLB_ERROR_NO_MEMORY;
    clbi_task task = {0};
    clb_status status = plan_task(&task, work, cl, &cl->target, stage);
    if (status == CLB_OK)
        status = explain_plan(text, &work->plan, with_source);
    if (status == CLB_OK && work->plan.work.parts > 1)
        status = clbi_opencl_explain(text, backend, &task.tail, with_source);
    clbi_stage_destroy(&task.head);
    clbi_stage_destroy(&task.tail);
    clbi_free(work);
    return status;
}

/* Making a task: planning a stage for the device, and getting its kernel. */
#include "backend/opencl/task.h"

#include "loops/planner.h"
#include "plan/ranges.h"

static atomic_uint_least64_t last_serial;

/* What planning needs for a while, and is too large for the stack. */
typedef struct workspace {
    clbi_target target;
    clbi_split_plan split;
    clbi_saved_error message;
} workspace;

static clb_status check_dtypes(const clbi_backend *backend, const clbi_stage *stage)
{
    if (!backend->device.has_float64 && clbi_stage_uses_dtype(stage, CLB_FLOAT64))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%s has no float64: use float32 data, or another device",
                         backend->device.name);
    return CLB_OK;
}

/* Two things are known only once a kernel is built, and call for a new plan: its own limit on its
 * work-groups, and whether the driver takes it at all. Some say that they lack the resources. */
static clb_status plan_and_build(clbi_task *task, workspace *work, clbi_opencl *cl,
                                 const clbi_stage *stage)
{
    const clbi_plan *plan = &work->split.plan;
    clbi_target *target = &work->target;
    clbi_error_save(&work->message);
    for (*target = cl->target;;) {
        CLB_TRY(clbi_plan_or_split(&work->split, stage, target));
        clbi_kernel_give_back(cl, task->kernel);
        const clb_status status = clbi_kernel_acquire(&task->kernel, cl, plan);
        if ((status == CLB_ERROR_COMPILE || status == CLB_ERROR_DEVICE) &&
            clbi_target_has_plainer_form(target)) {
            target->is_plain = true;
            atomic_fetch_add(&cl->base.stages_planned_plainly, 1);
            clbi_error_restore(&work->message);
            continue;
        }
        CLB_TRY(status);
        target->max_group_size = (int64_t)task->kernel->max_group_size;
        if (plan->group_size == 1 || plan->group_size <= target->max_group_size)
            return CLB_OK;
    }
}

static clb_status add_launches(clbi_task *task, clbi_opencl *cl, const clbi_plan *plan)
{
    task->launches = clbi_alloc((size_t)plan->nlaunches, sizeof *task->launches);
    if (!task->launches)
        return CLB_ERROR_NO_MEMORY;
    for (; task->nlaunches < plan->nlaunches; task->nlaunches++) {
        clbi_task_launch *launch = &task->launches[task->nlaunches];
        launch->metadata = clbi_alloc(task->layout.nwords, sizeof *launch->metadata);
        if (!launch->metadata)
            return CLB_ERROR_NO_MEMORY;
        clbi_plan_launch(&launch->planned, plan, task->nlaunches);
        launch->serial = atomic_fetch_add(&last_serial, 1) + 1;
        launch->range_length = clbi_plan_range_length(plan, launch->planned.groups);
        if (cl->shares.cores > 1 && launch->planned.groups > 1)
            launch->planned.work.shares = (int64_t)(uintptr_t)&cl->shares;
        clbi_metadata_write(launch->metadata, plan, &launch->planned.work);
    }
    return CLB_OK;
}

static clb_status fill_task(clbi_task *task, workspace *work, clbi_opencl *cl,
                            const clbi_stage *stage)
{
    CLB_TRY(check_dtypes(&cl->base, stage));
    const clb_status status = plan_and_build(task, work, cl, stage);
    task->head = work->split.head;
    task->tail = work->split.tail;
    CLB_TRY(status);
    const clbi_plan *plan = &work->split.plan;
    const bool is_split = task->tail.nsteps > 0;
    task->stage = is_split ? &task->head : stage;
    task->noperands = stage->noperands;
    task->group_size = plan->group_size;
    task->metadata_in_buffer = plan->metadata_in_buffer;
    task->layout = clbi_metadata_layout_of(plan);
    task->ntemporaries = plan->ntemporaries;
    memcpy(task->temporary_bytes, plan->temporary_bytes, sizeof task->temporary_bytes);
    CLB_TRY(add_launches(task, cl, plan));
    return is_split ? clbi_opencl_prepare(&task->next, &cl->base, &task->tail) : CLB_OK;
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
    for (int i = 0; i < task->nlaunches; i++)
        clbi_free(task->launches[i].metadata);
    clbi_free(task->launches);
    clbi_free(task);
}

clb_status clbi_opencl_explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                               bool with_source)
{
    CLB_TRY(check_dtypes(backend, stage));
    return clbi_loops_explain(text, stage, &((const clbi_opencl *)backend)->target, with_source);
}

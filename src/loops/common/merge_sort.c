/* The passes of a merge sort. Keys and their order go back and forth between two pairs of buffers.
 */
#include "loops/common/merge_sort.h"

#include "base/arithmetic.h"

/* The operands, and then the temporaries. */
enum { INPUT, OUTPUT, SPARE_ORDER, KEYS, SPARE_KEYS, SLOTS };

void clbi_merge_sort_plan(clbi_plan *plan, int64_t first_run, int64_t share)
{
    const int64_t points = clbi_stage_points(plan->stage);
    plan->vector_dim = plan->kept;
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    plan->work = (clbi_work){
        .chunk = share, .batch = first_run, .depth = plan->size[plan->kept], .parts = 1};
    plan->groups = clbi_ceil_div(points, share);
    plan->wide = true;
    for (int64_t run = first_run; run < plan->work.depth; run *= 2)
        plan->nlaunches++;
    for (int slot = SPARE_ORDER; slot < SLOTS; slot++)
        plan->temporary_bytes[plan->ntemporaries++] =
            (size_t)(points * clbi_plan_element_bytes(plan, slot == SPARE_ORDER ? OUTPUT : INPUT));
    clbi_plan_define(plan, "KEY_BYTES", clbi_plan_element_bytes(plan, INPUT));
}

void clbi_merge_sort_launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    const int64_t share = plan->work.chunk, first_run = plan->work.batch;
    clbi_work *work = &launch->work;
    work->part_depth = nth == 0 ? 0 : first_run << (nth - 1);
    work->batch = nth == 0 ? clbi_min(first_run, work->depth) : clbi_min(first_run << nth, share);
    work->count = clbi_ceil_div(work->depth, work->batch) * clbi_plan_count(plan, 0, plan->kept);
    work->chunk = share / work->batch;
    launch->groups = clbi_ceil_div(work->count, work->chunk);

    /* The last pass must write the output. */
    const bool is_spare = (plan->nlaunches - 1 - nth) % 2;
    launch->nbuffers = 4;
    launch->buffers[0] = nth == 0 ? INPUT : is_spare ? KEYS : SPARE_KEYS;
    launch->buffers[1] = is_spare ? OUTPUT : SPARE_ORDER;
    launch->buffers[2] = is_spare ? SPARE_KEYS : KEYS;
    launch->buffers[3] = is_spare ? SPARE_ORDER : OUTPUT;
}

/* Designing a launch. */
#include "backend/opencl/design.h"

#include "base/arithmetic.h"

#include <inttypes.h>
#include <string.h>

_Static_assert((int)CLBI_MAX_STAGE_OPERANDS <= (int)CLBI_PLAN_MAX_OPERANDS, "a plan holds a stage");

enum { WORK_WORDS = sizeof(clbi_work) / sizeof(int64_t) };

/* A GPU gets 128 bits of the widest operand, within what a reduction can keep in local memory. A
 * CPU gets two registers of the widest value: the halves overlap their latencies, and with AVX they
 * make a whole cache line. */
static int choose_lanes(const clbi_opencl *cl, const clbi_stage *stage)
{
    int64_t widest_value = 1;
    int64_t widest_operand = 1;
    for (size_t i = 0; i < stage->nsteps; i++)
        widest_value = clbi_max(widest_value, (int64_t)clb_dtype_size(stage->steps[i].dtype));
    for (size_t i = 0; i < stage->ninputs + stage->noutputs; i++)
        widest_operand =
            clbi_max(widest_operand, (int64_t)clb_dtype_size(stage->operands[i].dtype));
    if (!cl->traits.cpu_loops)
        return (int)clbi_max(4, clbi_min(16 / widest_operand, 32 / widest_value));
    const int64_t register_bytes = cl->traits.float_lanes >= 8 ? 32 : 16;
    return (int)clbi_min(16, 2 * register_bytes / widest_value);
}

void clbi_design_plan(clbi_plan *plan, const clbi_opencl *cl, const clbi_stage *stage,
                      size_t max_group_size)
{
    clbi_plan_operand operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_problem problem = {.rank = stage->rank,
                            .size = stage->size,
                            .reduces = stage->reduces,
                            .reduced = stage->reduces ? stage->reduced : 0,
                            .lanes = choose_lanes(cl, stage),
                            .ninputs = stage->ninputs,
                            .noutputs = stage->noutputs,
                            .operands = operands};
    for (size_t i = 0; i < stage->ninputs + stage->noutputs; i++) {
        const clbi_access *access = &stage->operands[i];
        operands[i] = (clbi_plan_operand){.stride = access->stride,
                                          .element_bytes = (int)clb_dtype_size(access->dtype),
                                          .is_position = access->is_position,
                                          .is_total = access->is_total,
                                          .aligned = !access->unaligned &&
                                                     access->offset % problem.lanes == 0};
    }
    const clbi_target target = {.cpu_loops = cl->traits.cpu_loops,
                                .wide_indices = cl->traits.wide_indices,
                                .compute_units =
                                    clbi_max((int64_t)cl->base.device.compute_units, 1),
                                .max_group_size = (int64_t)max_group_size,
                                .local_memory_bytes = (int64_t)cl->traits.local_memory_bytes,
                                .cache_bytes = (int64_t)cl->traits.cache_bytes};
    clbi_plan_make(plan, &problem, &target);

    /* In a short reduction, long vectors cost more than they gain. */
    const bool is_short =
        stage->reduces && plan->size[plan->form.lane_dim] < 8 * (int64_t)problem.lanes;
    if (target.cpu_loops && problem.lanes > 4 && is_short) {
        problem.lanes /= 2;
        clbi_plan_make(plan, &problem, &target);
    }
}

/* The second stage has the kept dimensions of the first, and one more that runs over the splits. A
 * stage that is split has a reduced dimension, so that is never one too many. */
static void design_finish(clbi_design *design)
{
    const clbi_plan *plan = &design->plan;
    const int kept = plan->form.kept;
    clbi_access *output = &design->operands[design->stage.ninputs];
    clbi_access *partials = &design->finish_operands[0];
    clbi_access *final = &design->finish_operands[1];
    *partials = (clbi_access){.dtype = design->stage.steps[output->step].dtype};
    *final = (clbi_access){
        .dtype = output->dtype, .unaligned = output->unaligned, .offset = output->offset};
    design->finish_step = (clbi_step){.kind = CLBI_STEP_INPUT, .dtype = (uint8_t)partials->dtype};
    design->finish = (clbi_stage){.rank = kept + 1,
                                  .reduces = true,
                                  .combine = design->stage.combine,
                                  .reduced = (clbi_dims)1 << kept,
                                  .nsteps = 1,
                                  .steps = &design->finish_step,
                                  .ninputs = 1,
                                  .noutputs = 1,
                                  .operands = design->finish_operands};
    for (int d = 0; d < kept; d++) {
        design->finish.size[d] = plan->final_size[d];
        partials->stride[d] = plan->stride[plan->ninputs][d];
        final->stride[d] = plan->final_stride[d];
    }
    design->finish.size[kept] = plan->work.splits;
    partials->stride[kept] = plan->work.split_stride;
    design->partial_bytes =
        (size_t)(plan->work.splits * plan->work.split_stride) * clb_dtype_size(partials->dtype);
    output->dtype = partials->dtype;
}

static size_t number_words(const clbi_stage *stage)
{
    return stage->nnumbers > 0 ? stage->nnumbers : 1;
}

clb_status clbi_design_make(clbi_design *design, const clbi_opencl *cl, const clbi_stage *stage,
                            size_t max_group_size)
{
    if (!cl->base.device.has_float64 && clbi_stage_uses_float64(stage))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "%s has no float64: use float32 data, or another device",
                         cl->base.device.name);
    const clbi_plan *plan = &design->plan;
    clbi_design_plan(&design->plan, cl, stage, max_group_size);
    design->stage = *stage;
    design->stage.operands = design->operands;
    memcpy(design->operands, stage->operands, plan->noperands * sizeof *design->operands);
    design->partial_bytes = 0;
    if (plan->work.splits > 1)
        design_finish(design);

    const size_t rows = 1 + plan->noperands + (clbi_loop_is_for_gpu(plan->form.loop) ? 2 : 0);
    design->metadata_words =
        plan->noperands + number_words(stage) + WORK_WORDS + rows * plan->form.rank;
    design->form.plan = plan->form;
    design->form.metadata_in_buffer = (design->metadata_words + plan->noperands) * sizeof(int64_t) >
                                      cl->traits.max_argument_bytes;
    return CLB_OK;
}

void clbi_design_pack(int64_t *words, size_t *work, const clbi_design *design)
{
    const clbi_plan *plan = &design->plan;
    const size_t rank = plan->form.rank;
    *work = plan->noperands + number_words(&design->stage);
    memcpy(words + *work, &plan->work, sizeof plan->work);
    int64_t *row = words + *work + WORK_WORDS;
    memcpy(row, plan->size, rank * sizeof *row);
    for (size_t i = 0; i < plan->noperands; i++)
        memcpy(row += rank, plan->stride[i], rank * sizeof *row);
    for (size_t d = 0; d < rank && clbi_loop_is_for_gpu(plan->form.loop); d++) {
        const clbi_divider divider =
            clbi_divider_make((uint64_t)plan->size[d], plan->form.wide ? 64 : 32);
        row[rank + d] = (int64_t)divider.magic;
        row[2 * rank + d] = divider.shift;
    }
}

/* Slowest first, as shapes are written, with a bar between the reduced and the kept dimensions. */
static void describe_row(clbi_text *text, const char *label, const clbi_form *form,
                         const int64_t *entries)
{
    clbi_text_printf(text, "    %s (", label);
    for (int d = form->rank - 1; d >= 0; d--)
        clbi_text_printf(text, "%" PRId64 "%s", entries[d],
                         d == 0            ? ")"
                         : d == form->kept ? " | "
                                           : ", ");
}

static const char *describe_route(const clbi_operand_form *operand)
{
    if (operand->route == CLBI_ROUTE_STAGED)
        return "staged in fast memory";
    if (operand->route == CLBI_ROUTE_SCATTERED || operand->step == CLBI_ANY_STEP)
        return "element by element";
    if (operand->step == 0)
        return "one value for all lanes";
    if (operand->step == 1)
        return operand->aligned ? "aligned vectors" : "whole vectors";
    return operand->step < 0 ? "reversed vectors" : "interleaved";
}

void clbi_design_describe(clbi_text *text, const clbi_design *design)
{
    const clbi_plan *plan = &design->plan;
    const clbi_form *form = &plan->form;
    int64_t sizes[CLBI_PLAN_MAX_RANK];
    memcpy(sizes, plan->size, sizeof sizes);
    if (plan->work.extent[0])
        sizes[form->lane_dim] = plan->work.extent[0];
    if (plan->work.extent[1])
        sizes[1] = plan->work.extent[1];
    describe_row(text, "merged dimensions", form, sizes);
    clbi_text_add(text, design->stage.reduces ? ", reduced | kept\n" : "\n");
    for (size_t i = 0; i < plan->noperands; i++) {
        describe_row(text, i < plan->ninputs ? "  input strides  " : "  output strides ", form,
                     plan->stride[i]);
        clbi_text_printf(text, ": %s\n", describe_route(&form->operands[i]));
    }
    clbi_text_printf(
        text, "    kernel %s: %d lanes, %d-bit indices, %" PRId64 " x %" PRId64 " work-items%s\n",
        clbi_loop_path(form->loop), form->lanes, form->wide ? 64 : 32, plan->groups,
        plan->group_size, plan->work.stream ? ", streaming stores" : "");
    if (design->partial_bytes)
        clbi_text_printf(text, "    then the %" PRId64 " partial results of each output meet:\n",
                         plan->work.splits);
}

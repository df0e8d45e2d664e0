/* clb_expr_check.
 *
 * Note [checking]
 * Error bounds do not add up through cancellation, `floor` or a comparison, so no bound could be
 * put on a whole expression. Instead the real, fused kernels run; after each, the device writes out
 * that stage's intermediate values too, and every step is judged alone: the reference gets the
 * device's own operands. The inputs and the fused outputs are found in host copies with `/` and
 * `%`, so a mistake of the planner or of a loop shows as well. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/versioned.h"
#include "check/trace.h"
#include "check/verdict.h"
#include "runtime/call.h"

/* How many intermediate values are held at a time, however large the stage. */
enum { TRACED_VALUES = 1 << 21 };

enum { NOWHERE = CLBI_MAX_STAGE_OPERANDS };

typedef struct checker {
    clbi_judge *judge;
    const clbi_stage *stage;
    const clbi_binding *operands;
    const clbi_bits *numbers;

    char *copies[CLBI_MAX_STAGE_OPERANDS]; /* of the elements from lowest[k] on */
    int64_t lowest[CLBI_MAX_STAGE_OPERANDS];
    void *traced[CLBI_MAX_STAGE_STEPS];
    size_t output_of[CLBI_MAX_STAGE_STEPS]; /* the operand that holds a step's value, or NOWHERE */
    clbi_bits values[CLBI_MAX_STAGE_STEPS];
    int64_t ntallies;
    clbi_tally *tallies;
} checker;

static clb_status copy_operand(checker *c, clbi_backend *backend, size_t k)
{
    const clbi_access *access = &c->stage->operands[k];
    int64_t lowest = c->operands[k].offset;
    int64_t highest = lowest;
    for (int d = 0; d < c->stage->rank; d++)
        *(access->stride[d] < 0 ? &lowest : &highest) +=
            access->stride[d] * (c->stage->size[d] - 1);
    const size_t size = clb_dtype_size(access->dtype);
    const size_t count = (size_t)(highest - lowest + 1);
    c->lowest[k] = lowest;
    c->copies[k] = clbi_alloc(count, size);
    if (!c->copies[k])
        return CLB_ERROR_NO_MEMORY;
    return backend->calls->read(backend, c->copies[k], c->operands[k].buffer, (size_t)lowest * size,
                                count * size);
}

static clbi_bits element(const checker *c, size_t k, const int64_t *index)
{
    const clbi_access *access = &c->stage->operands[k];
    int64_t offset = c->operands[k].offset;
    for (int d = 0; d < c->stage->rank; d++)
        offset += index[d] * access->stride[d];
    if (access->is_position)
        return (clbi_bits)offset;
    return clbi_bits_load(c->copies[k] +
                              (size_t)(offset - c->lowest[k]) * clb_dtype_size(access->dtype),
                          access->dtype);
}

/* The index of a row-major position among the dimensions that are not in `skipped`. */
static void unravel(int64_t *index, const clbi_stage *stage, int64_t position, clbi_dims skipped)
{
    for (int d = stage->rank - 1; d >= 0; d--) {
        const int64_t size = clbi_dims_has(skipped, d) ? 1 : stage->size[d];
        index[d] = position % size;
        position /= size;
    }
}

static void tally_point(checker *c, const int64_t *index)
{
    const clbi_stage *stage = c->stage;
    int64_t output = 0;
    for (int d = 0; d < stage->rank; d++)
        if (!clbi_dims_has(stage->reduced, d))
            output = output * stage->size[d] + index[d];
    const size_t step = stage->operands[stage->ninputs].step;
    clbi_tally_add(&c->tallies[output], stage->combine, stage->steps[step].dtype, c->values[step]);
}

static void check_point(checker *c, int64_t position, size_t in_box)
{
    const clbi_stage *stage = c->stage;
    int64_t index[CLBI_MAX_RANK];
    unravel(index, stage, position, 0);
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind == CLBI_STEP_INPUT) {
            c->values[s] = element(c, step->code, index);
            c->values[s] = step->dtype == CLB_BOOL ? c->values[s] != 0 : c->values[s];
        } else if (step->kind == CLBI_STEP_NUMBER) {
            c->values[s] = c->numbers[step->code];
        } else {
            c->values[s] = !c->traced[s] ? element(c, c->output_of[s], index)
                                         : clbi_bits_load((const char *)c->traced[s] +
                                                              in_box * clb_dtype_size(step->dtype),
                                                          step->dtype);
            clbi_judge_step(c->judge, stage, step, c->values, c->values[s], position);
        }
    }
    if (stage->reduces) {
        tally_point(c, index);
        return;
    }
    for (size_t k = stage->ninputs; k < stage->ninputs + stage->noutputs; k++) {
        const clbi_access *output = &stage->operands[k];
        if (c->output_of[output->step] != k)
            clbi_judge_copy(c->judge, output->dtype, element(c, k, index), c->values[output->step],
                            position);
    }
}

/* A step that the fused kernel stored is judged as stored. Only the others need tracing. */
static clb_status prepare_steps(checker *c, int64_t *box_limit, int64_t count)
{
    const clbi_stage *stage = c->stage;
    for (size_t s = 0; s < stage->nsteps; s++)
        c->output_of[s] = NOWHERE;
    for (size_t k = stage->ninputs; k < stage->ninputs + stage->noutputs && !stage->reduces; k++)
        if (clbi_step_arity(&stage->steps[stage->operands[k].step]) > 0)
            c->output_of[stage->operands[k].step] = k;
    *box_limit = clbi_min(count, TRACED_VALUES / clbi_max((int64_t)stage->nsteps, 1));
    for (size_t s = 0; s < stage->nsteps; s++) {
        if (clbi_step_arity(&stage->steps[s]) == 0 || c->output_of[s] != NOWHERE)
            continue;
        c->traced[s] = clbi_alloc((size_t)*box_limit, clb_dtype_size(stage->steps[s].dtype));
        if (!c->traced[s])
            return CLB_ERROR_NO_MEMORY;
    }
    return CLB_OK;
}

static clb_status check_stage(checker *c, clbi_backend *backend)
{
    const clbi_stage *stage = c->stage;
    int64_t count = 1;
    c->ntallies = stage->reduces;
    for (int d = 0; d < stage->rank; d++) {
        count *= stage->size[d];
        c->ntallies *= clbi_dims_has(stage->reduced, d) ? 1 : stage->size[d];
    }
    c->tallies = clbi_alloc((size_t)c->ntallies, sizeof *c->tallies);
    if (!c->tallies)
        return CLB_ERROR_NO_MEMORY;
    for (size_t k = 0; k < stage->ninputs + stage->noutputs; k++)
        if (!stage->operands[k].is_position)
            CLB_TRY(copy_operand(c, backend, k));
    int64_t box_limit;
    CLB_TRY(prepare_steps(c, &box_limit, count));

    clbi_box box;
    for (int64_t first = 0; first < count; first += clbi_box_count(&box)) {
        clbi_box_at(&box, stage, first, box_limit);
        CLB_TRY(clbi_trace(c->traced, backend, stage, c->operands, c->numbers, &box));
        for (int64_t i = 0, end = clbi_box_count(&box); i < end; i++)
            check_point(c, first + i, (size_t)i);
    }
    for (int64_t output = 0; output < c->ntallies; output++) {
        int64_t index[CLBI_MAX_RANK];
        unravel(index, stage, output, stage->reduced);
        clbi_judge_reduction(c->judge, stage, &c->tallies[output],
                             element(c, stage->ninputs, index), output);
    }
    return CLB_OK;
}

static clb_status see_stage(void *judge, clbi_backend *backend, const clbi_stage *stage,
                            const clbi_binding *operands, const clbi_bits *numbers)
{
    checker *c = clbi_alloc(1, sizeof *c);
    if (!c)
        return CLB_ERROR_NO_MEMORY;
    c->judge = judge;
    c->judge->keeps_subnormals = backend->device.keeps_subnormals;
    c->stage = stage;
    c->operands = operands;
    c->numbers = numbers;
    const clb_status status = check_stage(c, backend);
    for (size_t k = 0; k < stage->ninputs + stage->noutputs; k++)
        clbi_free(c->copies[k]);
    for (size_t s = 0; s < stage->nsteps; s++)
        clbi_free(c->traced[s]);
    clbi_free(c->tallies);
    clbi_free(c);
    return status;
}

clb_status clb_expr_check(clb_check_report *report, const clb_expr *e, size_t nargs,
                          const clb_operand *args)
{
    CLBI_REQUIRE(report);
    CLBI_REQUIRE(e);
    clbi_judge judge = {.report.worst_op = ""};
    const clbi_observer observer = {see_stage, &judge};
    clbi_call call = {.expr = e, .nargs = nargs, .args = args, .nresults = e->nresults};
    clb_tensor *outs[CLBI_MAX_RESULTS];
    CLB_TRY(clbi_evaluate(outs, &call, &observer));
    for (size_t i = 0; i < e->nresults; i++)
        clb_tensor_release(outs[i]);
    return clbi_versioned_write(report, &judge.report, sizeof judge.report);
}

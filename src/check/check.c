/* Checking one stage.
 *
 * Note [checking]
 * No error bound holds for a whole expression: cancellation, `floor` or a comparison can turn a
 * small error into a large one. So each step is checked alone. The real, fused kernels run first.
 * After each, a second kernel writes out that stage's intermediate values. The reference then
 * computes every step from the device's own operands, and the two results are compared. Inputs and
 * outputs are located with plain `/` and `%`, so a mistake of the planner or of a loop shows too.
 *
 * A second kernel would add a sum's terms in another order, and get other bits. So the checked
 * kernels store every reduction and scan, even one that only the next step needs. */
#include "check/check.h"

#include "backend/reference/bins.h"
#include "backend/reference/reference.h"
#include "backend/reference/sort.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "check/trace.h"
#include "graph/graph.h"

/* How many intermediate values are held at a time, however large the stage. */
enum { TRACED_VALUES = 1 << 21 };

typedef struct checker {
    clbi_judge *judge;
    const clbi_stage *stage;
    const clbi_binding *operands;
    const clbi_bits *numbers;

    char *copies[CLBI_MAX_STAGE_OPERANDS]; /* of the elements from lowest[k] on */
    int64_t lowest[CLBI_MAX_STAGE_OPERANDS];
    clbi_bin *bins[CLBI_MAX_STAGE_OPERANDS]; /* what an output that accumulates should hold */
    void *traced[CLBI_MAX_STAGE_STEPS];
    int output_of[CLBI_MAX_STAGE_STEPS]; /* see clbi_output_of_step */
    clbi_bits values[CLBI_MAX_STAGE_STEPS];
    int64_t nrows;
    clbi_accumulator *accumulators; /* of each reduction, for each row */
} checker;

static clb_status copy_operand(checker *c, clbi_backend *backend, size_t k)
{
    clbi_layout region;
    clbi_stage_region(&region, c->stage, k);
    region.offset += c->operands[k].offset - c->stage->operands[k].offset;
    int64_t highest;
    (void)clbi_layout_span(&c->lowest[k], &highest, &region);
    const size_t size = clb_dtype_size(c->stage->operands[k].dtype);
    const size_t count = (size_t)(highest - c->lowest[k] + 1);
    c->copies[k] = clbi_alloc(count, size);
    if (!c->copies[k])
        return CLB_ERROR_NO_MEMORY;
    return backend->calls->read(backend, c->copies[k], c->operands[k].buffer,
                                (size_t)c->lowest[k] * size, count * size);
}

static bool is_masked_out(const checker *c, const clbi_step *step)
{
    return clbi_step_mask(step) >= 0 && !c->values[clbi_step_mask(step)];
}

/* Operand k's offset for a point, at which the steps before its own have their values. */
static int64_t offset_at(const checker *c, size_t k, const int64_t *index)
{
    const clbi_access *access = &c->stage->operands[k];
    const clbi_step *step = clbi_stage_step_of(c->stage, k);
    int64_t offset = c->operands[k].offset;
    for (int d = 0; d < c->stage->rank; d++)
        offset += index[d] * access->stride[d];
    if (clbi_step_index(step) >= 0)
        offset += (int64_t)c->values[clbi_step_index(step)] *
                  (access->accumulates ? access->bin_stride : 1);
    return offset;
}

/* And what it holds there. */
static clbi_bits element(const checker *c, size_t k, const int64_t *index)
{
    const clbi_access *access = &c->stage->operands[k];
    const clbi_step *step = clbi_stage_step_of(c->stage, k);
    if (is_masked_out(c, step))
        return 0;
    const int64_t offset = offset_at(c, k, index);
    if (clbi_access_is_position(access))
        return clbi_number_to_bits(clb_operand_int(offset), access->dtype);
    const size_t at = (size_t)(offset - c->lowest[k]) * clb_dtype_size(access->dtype);
    const clbi_bits bits = clbi_bits_load(c->copies[k] + at, access->dtype);
    return access->dtype == CLB_BOOL && step->kind == CLBI_STEP_LOAD ? bits != 0 : bits;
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

/* A point, as the checker needs it. */
typedef struct point {
    int64_t index[CLBI_MAX_RANK];
    int64_t position;
    size_t in_box;
    int64_t row;
    bool starts_row;
} point;

static void locate(point *p, const clbi_stage *stage)
{
    unravel(p->index, stage, p->position, 0);
    p->row = 0;
    p->starts_row = true;
    for (int d = 0; d < stage->rank; d++) {
        if (clbi_dims_has(stage->inner | stage->ordered, d))
            p->starts_row &= p->index[d] == 0;
        else
            p->row = p->row * stage->size[d] + p->index[d];
    }
}

static clbi_bits value_on_device(const checker *c, size_t s, const point *p)
{
    const clbi_step *step = &c->stage->steps[s];
    if (step->kind == CLBI_STEP_NUMBER)
        return c->numbers[step->code];
    if (clbi_step_has_access(step))
        return element(c, step->code, p->index);
    if (!c->traced[s])
        return element(c, (size_t)c->output_of[s], p->index);
    return clbi_bits_load((const char *)c->traced[s] + p->in_box * clb_dtype_size(step->dtype),
                          step->dtype);
}

/* Whether a store's output is where the checker has taken the stored step's value from. */
static bool was_judged_as_stored(const checker *c, const clbi_step *store)
{
    const clbi_step *value = &c->stage->steps[store->operands[0]];
    return c->output_of[store->operands[0]] == store->code &&
           (clbi_step_is_arithmetic(value) || clbi_step_combines(value));
}

/* The order in which a store accumulates is fixed, so its outcome has one right value. */
static clb_status start_bins(checker *c, size_t k)
{
    c->bins[k] = clbi_bins_create(&c->stage->operands[k], c->copies[k]);
    return c->bins[k] ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

static void add_to_bin(const checker *c, const clbi_step *store, const point *p)
{
    const size_t k = store->code;
    clbi_bin_add(&c->bins[k][offset_at(c, k, p->index) - c->lowest[k]], &c->stage->operands[k],
                 c->values[store->operands[0]]);
}

static void check_bins(const checker *c, size_t k)
{
    const clbi_access *access = &c->stage->operands[k];
    const bool picks = access->combine == CLB_OP_MAXIMUM || access->combine == CLB_OP_MINIMUM;
    for (int64_t i = 0; i < access->span; i++) {
        const char *bin = c->copies[k] + (size_t)i * clb_dtype_size(access->dtype);
        const clbi_bits expected = clbi_bin_outcome(&c->bins[k][i], access);
        clbi_bits actual = clbi_bits_load(bin, access->dtype);
        if (picks && clbi_bits_to_double(actual, access->dtype) == 0 &&
            clbi_bits_to_double(expected, access->dtype) == 0)
            actual = expected; /* the largest of 0 and -0 may be either */
        clbi_judge_exact(c->judge, "scatter", access->dtype, actual, expected, i);
    }
}

/* A loop may add each product of a term straight to the total. */
static void take_term(clbi_accumulator *acc, const checker *c, const clbi_step *total)
{
    int products[CLBI_MAX_TERM_PRODUCTS];
    const int count = clbi_stage_find_products(products, c->stage, total);
    if (count == 0)
        clbi_accumulator_add(acc, total->code, total->dtype, c->values[total->operands[0]]);
    for (int i = 0; i < count; i++) {
        const uint16_t *factors = c->stage->steps[products[i]].operands;
        clbi_accumulator_add(acc, total->code, total->dtype, c->values[products[i]]);
        clbi_accumulator_allow_fusing(acc, total->dtype, c->values[factors[0]],
                                      c->values[factors[1]]);
    }
}

static void check_point(checker *c, const point *p)
{
    const clbi_stage *stage = c->stage;
    clbi_accumulator *acc = &c->accumulators[p->row * stage->nreductions];
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        c->values[s] = value_on_device(c, s, p);
        if (step->kind == CLBI_STEP_SCAN && step->noperands > 1 && c->values[step->operands[1]])
            *acc = (clbi_accumulator){0};
        if (clbi_step_combines(step))
            take_term(acc++, c, step);
        if (step->kind == CLBI_STEP_SCAN)
            clbi_judge_reduction(c->judge, step, acc - 1, c->values[s], p->position);
        if (step->per_row && !p->starts_row)
            continue;
        const int64_t where = step->per_row ? p->row : p->position;
        if (clbi_step_is_arithmetic(step))
            clbi_judge_step(c->judge, stage, step, c->values, c->values[s], where);
        if (step->kind == CLBI_STEP_STORE && c->bins[step->code])
            add_to_bin(c, step, p);
        else if (step->kind == CLBI_STEP_STORE && !is_masked_out(c, step) &&
                 !was_judged_as_stored(c, step))
            clbi_judge_exact(c->judge, "copy", step->dtype, c->values[s],
                             c->values[step->operands[0]], where);
    }
}

static void check_reductions(const checker *c)
{
    const clbi_stage *stage = c->stage;
    const clbi_accumulator *acc = c->accumulators;
    for (int64_t row = 0; row < c->nrows && stage->inner; row++) {
        int64_t index[CLBI_MAX_RANK];
        unravel(index, stage, row, stage->inner);
        for (size_t s = 0; s < stage->nsteps; s++)
            if (stage->steps[s].kind == CLBI_STEP_REDUCE)
                clbi_judge_reduction(c->judge, &stage->steps[s], acc++,
                                     element(c, (size_t)c->output_of[s], index), row);
    }
}

static clb_status check_sort(const checker *c)
{
    const int64_t length = clbi_stage_sorted_places(c->stage);
    const void *inputs[] = {c->copies[0], c->copies[c->stage->ninputs - 1]};
    const int64_t *order = (const int64_t *)c->copies[c->stage->ninputs];
    int64_t *expected = clbi_alloc((size_t)length, sizeof *expected);
    if (!expected)
        return CLB_ERROR_NO_MEMORY;
    for (int64_t first = 0; first < c->nrows * length; first += length) {
        clbi_reference_sort(expected, c->stage, inputs, c->numbers, first / length);
        for (int64_t i = 0; i < length; i++)
            clbi_judge_exact(c->judge, "sort", CLB_INT64, (clbi_bits)order[first + i],
                             (clbi_bits)expected[i], first + i);
    }
    clbi_free(expected);
    return CLB_OK;
}

/* A step that the fused kernel stored is judged as stored. Only the others need tracing. */
static clb_status prepare_steps(checker *c, int64_t box_limit)
{
    const clbi_stage *stage = c->stage;
    for (size_t s = 0; s < stage->nsteps; s++) {
        c->output_of[s] = clbi_output_of_step(stage, s);
        if (!clbi_step_is_arithmetic(&stage->steps[s]) || c->output_of[s] >= 0)
            continue;
        c->traced[s] = clbi_alloc((size_t)box_limit, clb_dtype_size(stage->steps[s].dtype));
        if (!c->traced[s])
            return CLB_ERROR_NO_MEMORY;
    }
    return CLB_OK;
}

static clb_status check(checker *c, clbi_backend *backend)
{
    const clbi_stage *stage = c->stage;
    c->nrows = clbi_stage_count(stage, ~(stage->inner | stage->ordered));
    c->accumulators =
        clbi_alloc((size_t)c->nrows * (size_t)stage->nreductions, sizeof *c->accumulators);
    if (!c->accumulators)
        return CLB_ERROR_NO_MEMORY;
    for (size_t k = 0; k < stage->noperands; k++)
        if (!clbi_access_is_position(&stage->operands[k]))
            CLB_TRY(copy_operand(c, backend, k));
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (stage->operands[k].accumulates)
            CLB_TRY(start_bins(c, k));
    if (clbi_stage_sorts(stage))
        return check_sort(c);
    const int64_t count = clbi_stage_points(stage);
    const int64_t box_limit = clbi_min(count, TRACED_VALUES / clbi_max((int64_t)stage->nsteps, 1));
    CLB_TRY(prepare_steps(c, box_limit));

    for (point p = {0}; p.position < count;) {
        clbi_box box;
        clbi_box_at(&box, stage, p.position, box_limit);
        CLB_TRY(clbi_trace(c->traced, backend, stage, c->operands, c->numbers, &box));
        const size_t in_box = (size_t)clbi_box_count(&box);
        for (p.in_box = 0; p.in_box < in_box; p.in_box++, p.position++) {
            locate(&p, stage);
            check_point(c, &p);
        }
    }
    check_reductions(c);
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (c->bins[k])
            check_bins(c, k);
    return CLB_OK;
}

clb_status clbi_check_stage(void *judge, clbi_backend *backend, const clbi_stage *stage,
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
    const clb_status status = check(c, backend);
    for (size_t k = 0; k < stage->noperands; k++) {
        clbi_free(c->copies[k]);
        clbi_free(c->bins[k]);
    }
    for (size_t s = 0; s < stage->nsteps; s++)
        clbi_free(c->traced[s]);
    clbi_free(c->accumulators);
    clbi_free(c);
    return status;
}

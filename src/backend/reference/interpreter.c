/* The meaning of a stage, spelled out. Each point is found with `/` and `%`, and each sweep
 * computes afresh all that it can. */
#include "backend/reference/interpreter.h"

#include "backend/reference/bins.h"
#include "backend/reference/element.h"
#include "backend/reference/reference.h"
#include "backend/reference/sort.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

typedef struct machine {
    const clbi_stage *stage;
    const clbi_host_operand *operands;
    const clbi_bits *numbers;
    int64_t index[CLBI_MAX_RANK];
    clbi_bits values[CLBI_MAX_STAGE_STEPS]; /* of each step, at `index` */
    clbi_accumulator totals[CLBI_MAX_STAGE_REDUCTIONS];
    clbi_bin *bins[CLBI_MAX_STAGE_OPERANDS]; /* of the outputs that accumulate */
} machine;

/* Moves to a row-major position among `dims`, leaving the other dimensions where they are. */
static void seek(machine *m, clbi_dims dims, int64_t position)
{
    for (int d = m->stage->rank - 1; d >= 0; d--) {
        if (clbi_dims_has(dims, d)) {
            m->index[d] = position % m->stage->size[d];
            position /= m->stage->size[d];
        }
    }
}

static clbi_bits access_memory(const machine *m, const clbi_step *step)
{
    if (clbi_step_mask(step) >= 0 && !m->values[clbi_step_mask(step)])
        return 0;
    const clbi_access *access = &m->stage->operands[step->code];
    const int64_t index = clbi_step_index(step) < 0 ? 0 : (int64_t)m->values[clbi_step_index(step)];
    int64_t offset = 0;
    for (int d = 0; d < m->stage->rank; d++)
        offset += m->index[d] * access->stride[d];
    if (access->accumulates) {
        offset += index * access->bin_stride - access->span_start;
        clbi_bin_add(&m->bins[step->code][offset], access, m->values[step->operands[0]]);
        return 0;
    }
    offset += m->operands[step->code].offset + index;
    if (step->kind == CLBI_STEP_POSITION)
        return clbi_number_to_bits(clb_operand_int(offset), step->dtype);

    void *element = m->operands[step->code].data + (size_t)offset * clb_dtype_size(step->dtype);
    if (step->kind == CLBI_STEP_STORE) {
        clbi_bits_store(element, step->dtype, m->values[step->operands[0]]);
        return 0;
    }
    const clbi_bits bits = clbi_bits_load(element, step->dtype);
    return step->dtype == CLB_BOOL ? bits != 0 : bits;
}

static clbi_bits evaluate(const machine *m, const clbi_step *step)
{
    if (step->kind == CLBI_STEP_NUMBER)
        return m->numbers[step->code];
    if (clbi_step_has_access(step))
        return access_memory(m, step);
    const clb_dtype dtype = clbi_step_key_dtype(m->stage, step);
    if (step->kind == CLBI_STEP_CAST)
        return clbi_reference_cast(m->values[step->operands[0]], dtype, step->dtype);
    clbi_bits operands[CLBI_MAX_ARITY] = {0};
    for (int k = 0; k < step->noperands; k++)
        operands[k] = m->values[step->operands[k]];
    return clbi_reference_op(step->code, dtype, operands);
}

bool clbi_depends_on_order(clbi_op combine, clb_dtype dtype)
{
    return clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT &&
           (combine == CLB_OP_ADD || combine == CLB_OP_MUL);
}

void clbi_accumulator_add(clbi_accumulator *acc, clbi_op combine, clb_dtype dtype, clbi_bits term)
{
    const bool first = acc->count++ == 0;
    if (!clbi_depends_on_order(combine, dtype)) {
        const clbi_bits operands[CLBI_MAX_ARITY] = {acc->exact, term};
        acc->exact = first ? term : clbi_reference_op(combine, dtype, operands);
        return;
    }
    const long double x = clbi_bits_to_double(term, dtype);
    if (combine == CLB_OP_ADD) {
        const long double sum = acc->value + x;
        if (isfinite(sum))
            acc->lost +=
                fabsl(acc->value) >= fabsl(x) ? (acc->value - sum) + x : (x - sum) + acc->value;
        acc->value = sum;
        acc->scale += isfinite(x) ? fabsl(x) : 0;
        return;
    }
    if (first)
        acc->value = acc->lost = acc->scale = 1;
    acc->value *= x;
    if (x != 0 && isfinite(x))
        *(fabsl(x) < 1 ? &acc->lost : &acc->scale) *= fabsl(x);
}

static clbi_bits outcome_of(const clbi_accumulator *t, const clbi_step *reduction)
{
    if (!clbi_depends_on_order(reduction->code, reduction->dtype))
        return t->exact;
    const long double value = reduction->code == CLB_OP_ADD ? t->value + t->lost : t->value;
    return clbi_number_to_bits(clb_operand_float(clbi_reference_round(value, reduction->dtype)),
                               reduction->dtype);
}

/* Runs the steps of whole rows that have been waiting for this many sweeps. */
static void run_gap(machine *m, int ended)
{
    const clbi_accumulator *t = m->totals;
    for (size_t s = 0; s < m->stage->nsteps; s++) {
        const clbi_step *step = &m->stage->steps[s];
        if (step->per_row && step->after == ended)
            m->values[s] = step->kind == CLBI_STEP_REDUCE ? outcome_of(t, step) : evaluate(m, step);
        t += clbi_step_combines(step);
    }
}

static void run_point(machine *m, int sweep)
{
    clbi_accumulator *t = m->totals;
    for (size_t s = 0; s < m->stage->nsteps; s++) {
        const clbi_step *step = &m->stage->steps[s];
        const int due = step->kind == CLBI_STEP_STORE ? m->stage->nsweeps - 1 : step->after;
        if (step->kind == CLBI_STEP_SCAN) {
            if (step->noperands > 1 && m->values[step->operands[1]])
                *t = (clbi_accumulator){0};
            clbi_accumulator_add(t, step->code, step->dtype, m->values[step->operands[0]]);
            m->values[s] = outcome_of(t, step);
        } else if (!step->per_row && due <= sweep) {
            m->values[s] = evaluate(m, step);
        }
        if (step->kind == CLBI_STEP_REDUCE && step->after == sweep + 1)
            clbi_accumulator_add(t, step->code, step->dtype, m->values[step->operands[0]]);
        t += clbi_step_combines(step);
    }
}

static void *element_of(const machine *m, size_t k, int64_t offset)
{
    const size_t size = clb_dtype_size(m->stage->operands[k].dtype);
    return m->operands[k].data + (size_t)(m->operands[k].offset + offset) * size;
}

static void sort_row(const machine *m, int64_t row)
{
    const size_t output = m->stage->ninputs;
    const void *inputs[] = {element_of(m, 0, 0), element_of(m, output - 1, 0)};
    clbi_reference_sort(element_of(m, output, row * clbi_stage_sorted_places(m->stage)), m->stage,
                        inputs, m->numbers, row);
}

static void run_rows(machine *m)
{
    const clbi_stage *stage = m->stage;
    const clbi_dims along = stage->inner | stage->ordered;
    const int64_t rows = clbi_stage_count(stage, ~along);
    const int64_t length = clbi_stage_count(stage, along);
    for (int64_t row = 0; row < rows; row++) {
        if (clbi_stage_sorts(stage)) {
            sort_row(m, row);
            continue;
        }
        seek(m, ~along, row);
        for (int sweep = 0; sweep <= stage->nsweeps; sweep++) {
            if (stage->inner)
                run_gap(m, sweep);
            memset(m->totals, 0, (size_t)stage->nreductions * sizeof *m->totals);
            for (int64_t i = 0; i < length && sweep < stage->nsweeps; i++) {
                seek(m, along, i);
                run_point(m, sweep);
            }
        }
    }
}

clb_status clbi_reference_run(const clbi_stage *stage, const clbi_host_operand *operands,
                              const clbi_bits *numbers)
{
    machine m = {.stage = stage, .operands = operands, .numbers = numbers};
    bool has_bins = true;
    for (size_t k = stage->ninputs; k < stage->noperands && has_bins; k++) {
        const clbi_access *access = &stage->operands[k];
        if (access->accumulates)
            m.bins[k] = clbi_bins_create(access, element_of(&m, k, access->span_start));
        has_bins = !access->accumulates || m.bins[k];
    }
    if (has_bins)
        run_rows(&m);
    for (size_t k = stage->ninputs; k < stage->noperands; k++) {
        const clbi_access *access = &stage->operands[k];
        for (int64_t i = 0; has_bins && m.bins[k] && i < access->span; i++)
            clbi_bits_store(element_of(&m, k, access->span_start + i), access->dtype,
                            clbi_bin_outcome(&m.bins[k][i], access));
        clbi_free(m.bins[k]);
    }
    return has_bins ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

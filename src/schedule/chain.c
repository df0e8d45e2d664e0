/* Merging a chain of passes into one stage, in which what they had in common is there once. */
#include "schedule/chain.h"

#include "base/memory.h"

#include <string.h>

enum { LONGEST_CHAIN = 8 };

static bool is_link(const clbi_program *program, const clbi_pass *pass)
{
    const clbi_stage *stage = &pass->stage;
    return stage->reduces && stage->combine != CLB_OP_MUL &&
           clbi_dtype_kind(stage->operands[stage->ninputs].dtype) == CLBI_KIND_FLOAT &&
           !clbi_program_is_result(program, pass->slots[stage->ninputs]);
}

static bool same_access(const clbi_access *a, const clbi_access *b)
{
    return a->offset == b->offset && memcmp(a->stride, b->stride, sizeof a->stride) == 0;
}

/* Whether `later` walks the rows that `link` reduced, and reads only each row's own total. */
static bool follows(const clbi_pass *later, const clbi_pass *link)
{
    const clbi_stage *a = &link->stage;
    const clbi_stage *b = &later->stage;
    const clbi_access *total = &a->operands[a->ninputs];
    if (a->rank != b->rank || memcmp(a->size, b->size, sizeof a->size) != 0 ||
        (b->reduces && (b->reduced != a->reduced || b->operands[b->ninputs].dtype != total->dtype)))
        return false;
    for (size_t k = 0; k < b->ninputs; k++)
        if (later->slots[k] == link->slots[a->ninputs] && !same_access(&b->operands[k], total))
            return false;
    return true;
}

/* The length of the chain that starts at `first`; 0 if there is none, or if it might not fit. */
static size_t chain_length(const clbi_program *program, size_t first)
{
    const clbi_pass *passes = &program->passes[first];
    size_t steps = 0;
    size_t operands = 0;
    for (size_t n = 0; first + n < program->npasses && n < LONGEST_CHAIN; n++) {
        const clbi_stage *stage = &passes[n].stage;
        steps += stage->nsteps;
        operands += stage->ninputs + stage->noutputs;
        if (steps > CLBI_MAX_STAGE_STEPS || operands > CLBI_MAX_STAGE_OPERANDS)
            return 0;
        for (size_t i = 0; i < n; i++)
            if (!follows(&passes[n], &passes[i]))
                return 0;
        if (!is_link(program, &passes[n]))
            return n > 0 && !stage->reduces ? n + 1 : 0;
    }
    return 0;
}

static uint16_t merge_input(clbi_pass *chain, const clbi_access *access, int slot)
{
    clbi_stage *stage = &chain->stage;
    size_t k = 0;
    while (k < stage->ninputs &&
           (chain->slots[k] != slot || !same_access(&stage->operands[k], access)))
        k++;
    if (k == stage->ninputs) {
        stage->operands[stage->ninputs++] = *access;
        chain->slots[k] = slot;
    }
    return (uint16_t)k;
}

static uint16_t merge_number(clbi_pass *chain, const clbi_number_source *source)
{
    const clbi_number_source *numbers = chain->numbers;
    size_t i = 0;
    while (i < chain->stage.nnumbers &&
           (numbers[i].slot != source->slot || numbers[i].dtype != source->dtype ||
            numbers[i].constant.kind != source->constant.kind ||
            numbers[i].constant.as.u != source->constant.as.u))
        i++;
    if (i == chain->stage.nnumbers)
        chain->numbers[chain->stage.nnumbers++] = *source;
    return (uint16_t)i;
}

static uint16_t merge_step(clbi_stage *stage, const clbi_step *step)
{
    size_t s = 0;
    while (s < stage->nsteps && memcmp(&stage->steps[s], step, sizeof *step) != 0)
        s++;
    if (s == stage->nsteps)
        stage->steps[stage->nsteps++] = *step;
    return (uint16_t)s;
}

static void merge_part(clbi_pass *chain, const clbi_pass *part)
{
    const clbi_stage *stage = &part->stage;
    uint16_t merged[CLBI_MAX_STAGE_STEPS] = {0};
    for (size_t s = 0; s < stage->nsteps; s++) {
        clbi_step step = stage->steps[s];
        if (step.kind == CLBI_STEP_INPUT)
            step.code = merge_input(chain, &stage->operands[step.code], part->slots[step.code]);
        if (step.kind == CLBI_STEP_NUMBER)
            step.code = merge_number(chain, &part->numbers[step.code]);
        for (int k = 0; k < clbi_step_arity(&step); k++)
            step.operands[k] = merged[step.operands[k]];
        merged[s] = merge_step(&chain->stage, &step);
    }
    for (size_t k = stage->ninputs; k < stage->ninputs + stage->noutputs; k++) {
        clbi_access output = stage->operands[k];
        output.step = merged[output.step];
        output.is_total = stage->reduces;
        output.combine = stage->combine;
        const size_t at = stage->reduces ? chain->stage.ninputs++
                                         : chain->stage.ninputs + chain->stage.noutputs++;
        chain->stage.operands[at] = output;
        chain->slots[at] = part->slots[k];
        chain->stage.ntotals += stage->reduces;
    }
}

static clb_status merge(clbi_pass *chain, const clbi_pass *parts, size_t count)
{
    size_t steps = 0;
    size_t operands = 0;
    for (size_t i = 0; i < count; i++) {
        steps += parts[i].stage.nsteps;
        operands += parts[i].stage.ninputs + parts[i].stage.noutputs;
    }
    clbi_stage *stage = &chain->stage;
    stage->rank = parts->stage.rank;
    memcpy(stage->size, parts->stage.size, sizeof stage->size);
    stage->steps = clbi_alloc(steps, sizeof *stage->steps);
    stage->operands = clbi_alloc(operands, sizeof *stage->operands);
    chain->slots = clbi_alloc(operands, sizeof *chain->slots);
    chain->numbers = clbi_alloc(steps, sizeof *chain->numbers);
    chain->parts = clbi_duplicate(parts, count, sizeof *parts);
    if (!stage->steps || !stage->operands || !chain->slots || !chain->numbers || !chain->parts)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        merge_part(chain, &parts[i]);
    return CLB_OK;
}

clb_status clbi_chain_passes(clbi_program *program, bool (*accepts)(void *user, const clbi_stage *),
                             void *user)
{
    for (size_t i = 0; i < program->npasses; i++) {
        const size_t count = chain_length(program, i);
        if (count == 0)
            continue;
        clbi_pass *first = &program->passes[i];
        clbi_pass chain = {0};
        const clb_status status = merge(&chain, first, count);
        if (status != CLB_OK || !accepts(user, &chain.stage)) {
            clbi_pass_destroy(&chain);
            CLB_TRY(status);
            continue;
        }
        chain.nparts = count;
        *first = chain;
        memmove(first + 1, first + count, (program->npasses - i - count) * sizeof *first);
        program->npasses -= count - 1;
    }
    return CLB_OK;
}

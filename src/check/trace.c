/* Tracing runs the stage's own steps again, with more of them as outputs. In place of each
 * reduction or scan, it loads what the stage made of that. */
#include "check/trace.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "schedule/split.h"

void clbi_box_at(clbi_box *box, const clbi_stage *stage, int64_t first, int64_t limit)
{
    box->rank = stage->rank;
    int64_t count = 1;
    bool whole = true; /* so far, the box spans each dimension */
    for (int d = stage->rank - 1; d >= 0; d--) {
        box->start[d] = first % stage->size[d];
        first /= stage->size[d];
        box->size[d] = whole ? clbi_min(stage->size[d] - box->start[d], limit / count) : 1;
        count *= box->size[d];
        whole &= box->size[d] == stage->size[d];
    }
}

int clbi_output_of_step(const clbi_stage *stage, size_t step)
{
    for (size_t k = stage->ninputs; k < stage->noperands; k++) {
        const clbi_step *store = clbi_stage_step_of(stage, k);
        if (store->operands[0] == step && store->noperands == 1)
            return (int)k;
    }
    return -1;
}

/* The traced stage's slots are the given stage's operands, and then one for each of its steps. */
typedef struct tracer {
    clbi_backend *backend;
    const clbi_stage *stage;
    const clbi_box *box;
    clbi_builder builder;
    int renamed[CLBI_MAX_STAGE_STEPS];
    clbi_binding slots[CLBI_MAX_STAGE_OPERANDS + CLBI_MAX_STAGE_STEPS];
    clbi_binding operands[CLBI_MAX_STAGE_OPERANDS];
    clbi_bits numbers[CLBI_MAX_STAGE_STEPS];
} tracer;

static int add_input(tracer *t, clbi_step step, size_t k)
{
    clbi_access access = t->stage->operands[k];
    access.span_start -= access.span > 0 ? clbi_box_offset(t->box, access.stride) : 0;
    access.offset = t->slots[k].offset;
    access.slot = clbi_derived_slot(t->stage, k);
    return clbi_builder_copy(&t->builder, &step, t->renamed, &access, NULL);
}

static void add_steps(tracer *t)
{
    const clbi_stage *stage = t->stage;
    clbi_builder_start(&t->builder, stage->rank, t->box->size, 0);
    for (size_t s = 0; s < stage->nsteps && stage->steps[s].kind != CLBI_STEP_STORE; s++) {
        const clbi_step *step = &stage->steps[s];
        if (clbi_step_combines(step))
            t->renamed[s] = add_input(t, (clbi_step){.kind = CLBI_STEP_LOAD},
                                      (size_t)clbi_output_of_step(stage, s));
        else if (clbi_step_has_access(step))
            t->renamed[s] = add_input(t, *step, step->code);
        else
            t->renamed[s] = clbi_builder_derive(&t->builder, stage, step, t->renamed);
    }
}

static clb_status add_output(tracer *t, size_t step)
{
    clbi_access access = {.slot = (int)(t->stage->noperands + step),
                          .dtype = t->stage->steps[step].dtype};
    int64_t stride = 1;
    for (int d = t->box->rank - 1; d >= 0; d--) {
        access.stride[d] = stride;
        stride *= t->box->size[d];
    }
    (void)clbi_builder_access(&t->builder, CLBI_STEP_STORE, &access, 1, &t->renamed[step]);
    return t->backend->calls->allocate(&t->slots[access.slot].buffer, t->backend,
                                       (size_t)stride * clb_dtype_size(access.dtype));
}

static clb_status run_builder(tracer *t, const clbi_bits *numbers)
{
    clbi_stage traced;
    clbi_task *task = NULL;
    clb_status status = clbi_builder_finish(&traced, &t->builder);
    if (status == CLB_OK)
        status = clbi_backend_prepare(&task, t->backend, &traced);
    if (status == CLB_OK) {
        clbi_bind_derived(t->operands, t->numbers, &traced, t->slots, numbers);
        status = t->backend->calls->run(t->backend, task, t->operands, t->numbers);
    }
    clbi_backend_discard(t->backend, task);
    clbi_stage_destroy(&traced);
    return status;
}

/* Traces as many steps from *next on as one stage has outputs for. */
static clb_status trace_some(void *const *values, size_t *next, tracer *t, const clbi_bits *numbers)
{
    add_steps(t);
    const size_t first = *next;
    const size_t ninputs = t->builder.naccesses;
    clb_status status = CLB_OK;
    for (; *next < t->stage->nsteps && t->builder.naccesses < CLBI_MAX_STAGE_OPERANDS; ++*next)
        if (values[*next] && status == CLB_OK)
            status = add_output(t, *next);
    if (status == CLB_OK && t->builder.naccesses > ninputs)
        status = run_builder(t, numbers);
    for (size_t s = first; s < *next; s++) {
        clbi_buffer *buffer = t->slots[t->stage->noperands + s].buffer;
        if (buffer && status == CLB_OK)
            status = t->backend->calls->read(t->backend, values[s], buffer, 0, buffer->bytes);
        if (buffer)
            t->backend->calls->release(t->backend, buffer);
    }
    return status;
}

clb_status clbi_trace(void *const *values, clbi_backend *backend, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers, const clbi_box *box)
{
    tracer *t = clbi_alloc(1, sizeof *t);
    if (!t)
        return CLB_ERROR_NO_MEMORY;
    t->backend = backend;
    t->stage = stage;
    t->box = box;
    for (size_t k = 0; k < stage->noperands; k++) {
        t->slots[k] = operands[k];
        t->slots[k].offset += clbi_box_offset(box, stage->operands[k].stride);
    }
    clb_status status = CLB_OK;
    for (size_t next = 0; next < stage->nsteps && status == CLB_OK;)
        status = trace_some(values, &next, t, numbers);
    clbi_free(t);
    return status;
}

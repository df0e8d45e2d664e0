/* Tracing runs the stage's own steps again, with more of them as outputs and without the reduction.
 */
#include "check/trace.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <string.h>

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

typedef struct tracer {
    clbi_stage stage;
    clbi_access accesses[CLBI_MAX_STAGE_OPERANDS];
    clbi_binding bindings[CLBI_MAX_STAGE_OPERANDS];
} tracer;

static void restrict_inputs(tracer *t, const clbi_stage *stage, const clbi_binding *operands,
                            const clbi_box *box)
{
    t->stage = *stage;
    t->stage.reduces = false;
    t->stage.reduced = 0;
    t->stage.noutputs = 0;
    t->stage.operands = t->accesses;
    memcpy(t->stage.size, box->size, (size_t)stage->rank * sizeof *box->size);
    for (size_t k = 0; k < stage->ninputs; k++) {
        t->accesses[k] = stage->operands[k];
        t->bindings[k] = operands[k];
        t->bindings[k].offset += clbi_box_offset(box, t->accesses[k].stride);
        t->accesses[k].offset = t->bindings[k].offset;
    }
}

static clb_status add_output(tracer *t, clbi_backend *backend, size_t step, const clbi_box *box)
{
    const size_t k = t->stage.ninputs + t->stage.noutputs;
    clbi_access *access = &t->accesses[k];
    *access = (clbi_access){.dtype = t->stage.steps[step].dtype, .step = (uint16_t)step};
    int64_t stride = 1;
    for (int d = t->stage.rank - 1; d >= 0; d--) {
        access->stride[d] = stride;
        stride *= box->size[d];
    }
    t->bindings[k].offset = 0;
    CLB_TRY(backend->calls->allocate(&t->bindings[k].buffer, backend,
                                     (size_t)clbi_box_count(box) * clb_dtype_size(access->dtype)));
    t->stage.noutputs++;
    t->stage.nsteps = step + 1;
    return CLB_OK;
}

static clb_status run_and_read(void *const *values, tracer *t, clbi_backend *backend,
                               const clbi_bits *numbers)
{
    clbi_task *task;
    CLB_TRY(backend->calls->prepare(&task, backend, &t->stage));
    clb_status status = backend->calls->run(backend, task, t->bindings, numbers);
    backend->calls->discard(backend, task);
    const size_t end = t->stage.ninputs + t->stage.noutputs;
    for (size_t k = t->stage.ninputs; k < end && status == CLB_OK; k++)
        status = backend->calls->read(backend, values[t->accesses[k].step], t->bindings[k].buffer,
                                      0, t->bindings[k].buffer->bytes);
    return status;
}

clb_status clbi_trace(void *const *values, clbi_backend *backend, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers, const clbi_box *box)
{
    tracer *t = clbi_alloc(1, sizeof *t);
    if (!t)
        return CLB_ERROR_NO_MEMORY;
    restrict_inputs(t, stage, operands, box);
    clb_status status = CLB_OK;
    for (size_t step = 0; step < stage->nsteps && status == CLB_OK;) {
        while (step < stage->nsteps && status == CLB_OK &&
               stage->ninputs + t->stage.noutputs < CLBI_MAX_STAGE_OPERANDS) {
            status = values[step] ? add_output(t, backend, step, box) : CLB_OK;
            step++;
        }
        if (status == CLB_OK && t->stage.noutputs > 0)
            status = run_and_read(values, t, backend, numbers);
        for (; t->stage.noutputs > 0; t->stage.noutputs--)
            backend->calls->release(backend,
                                    t->bindings[stage->ninputs + t->stage.noutputs - 1].buffer);
    }
    clbi_free(t);
    return status;
}

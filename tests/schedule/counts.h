/* What a call's program would do, counted from its stages and their plans. Nothing runs. */
#ifndef TESTS_SCHEDULE_COUNTS_H
#define TESTS_SCHEDULE_COUNTS_H

#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "loops/planner.h"
#include "plan/contraction.h"
#include "runtime/call.h"

#include <string.h>

typedef struct counts {
    size_t stages;
    int sweeps;                /* of the last stage */
    const char *loop;          /* of the last stage; "" where there is no kernel */
    double ops[CLBI_OP_COUNT]; /* how often each is evaluated */
    double all_ops;
    double bytes; /* read and written */
    size_t temporaries, temporary_bytes;
} counts;

static inline int64_t tiles_along(const clbi_plan *plan, int side)
{
    const int64_t tile = plan->work.tile[side];
    return (plan->work.extent[side] + tile - 1) / tile;
}

/* The share of the points at which a step runs. A contraction computes a factor once for each tile.
 */
static inline double share_of_points(const clbi_plan *plan, size_t step)
{
    static clbi_factor_plan factor;
    double share = 0;
    for (int side = 0; side < 2 && plan->is_contraction; side++) {
        clbi_plan_factor(&factor, plan, side);
        if (factor.plan.steps[step].runs)
            share += (double)tiles_along(plan, !side) / (double)plan->work.extent[!side];
    }
    return share > 0 ? share : 1;
}

static inline void count_stage(counts *c, clbi_backend *backend, const clbi_stage *stage)
{
    static clbi_plan plan;
    const clbi_opencl *cl = clbi_opencl_of(backend);
    if (cl)
        assert_ok(clbi_plan_make(&plan, stage, &cl->target, false));
    c->stages++;
    c->sweeps = stage->nsweeps;
    c->loop = cl ? plan.loop_name : "";
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind != CLBI_STEP_OP && step->kind != CLBI_STEP_REDUCE)
            continue;
        const bool once_a_row = step->per_row && step->kind == CLBI_STEP_OP;
        double times = 0;
        for (unsigned runs = cl ? plan.steps[s].runs : 1; runs; runs &= runs - 1)
            times += (double)clbi_stage_count(stage, once_a_row ? ~stage->inner : ~0U);
        times *= cl && !step->per_row ? share_of_points(&plan, s) : 1;
        c->ops[step->code] += times;
        c->all_ops += times;
    }
    for (size_t k = 0; k < stage->noperands; k++)
        if (!clbi_access_is_position(&stage->operands[k]))
            c->bytes += (double)clbi_stage_footprint(stage, k) *
                        (double)clb_dtype_size(stage->operands[k].dtype);
}

/* Adds the counts of a text's results or, if `nwrt` is not 0, of its first parameters' gradients.
 */
static inline void add_counts(counts *c, const char *source, size_t nwrt, size_t nargs,
                              const clb_operand *args)
{
    static const size_t wrt[] = {0, 1, 2};
    const clb_operand one = clb_operand_int(1);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    clbi_call call = {.expr = e,
                      .nargs = nargs,
                      .args = args,
                      .nwrt = nwrt,
                      .wrt = wrt,
                      .nupstream = nwrt > 0,
                      .upstream = &one,
                      .gradients_only = true,
                      .nresults = CLBI_ANY_COUNT};
    clbi_program program;
    assert_ok(clbi_call_open(&call));
    assert_ok(clbi_call_build(&program, NULL, &call));
    for (size_t i = 0; i < program.nstages; i++)
        count_stage(c, call.ctx->backend, &program.stages[i]);
    for (size_t i = 0; i < program.nslots; i++) {
        const size_t bytes =
            clbi_program_is_temporary(&program, (int)i) ? program.slots[i].bytes : 0;
        c->temporaries += bytes > 0;
        c->temporary_bytes += bytes;
    }
    clbi_program_destroy(&program);
}

static inline counts counts_of(const char *source, size_t nwrt, size_t nargs,
                               const clb_operand *args)
{
    counts c = {0};
    add_counts(&c, source, nwrt, nargs, args);
    return c;
}

static inline clb_tensor *placeholder(clb_context *ctx, size_t ndim, const int64_t *shape)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_placeholder(&t, ctx, CLB_FLOAT32, ndim, shape));
    return t;
}

#endif

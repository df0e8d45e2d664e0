/* Checking a loop's configurations against the default, and timing them in turns. */
#include "base/arithmetic.h"
#include "loops/planner.h"
#include "tuner/tuner.h"

#include <math.h>

enum {
    TURN_MICROSECONDS = 3000, /* so that the wait at its end counts for little */
    MOST_CALLS = 64,          /* in a turn */
    PIECE = 1 << 18           /* the elements that are compared at once */
};

/* One sample. A program is cached by its expression, so each configuration has its own. */
typedef struct heat {
    clbi_tuner *tuner;
    clbi_contest *contest;
    clb_expr *exprs[CLBI_TUNER_CONFIGS];
    clb_tensor *x;
} heat;

/* A compilation cannot be stopped, so no step starts unless there is time for the longest so far.
 */
static clb_status start_step(clbi_tuner *tuner)
{
    if (tuner->progress && !tuner->progress(tuner->user, tuner->done, tuner->total))
        return CLBI_FAIL(CLB_ERROR_CANCELLED, "tuning was cancelled");
    const uint64_t now = tuner->now(tuner->ctx);
    if (tuner->longest_step < now - tuner->last_step)
        tuner->longest_step = now - tuner->last_step;
    tuner->last_step = now;
    tuner->is_out_of_time = now + tuner->longest_step >= tuner->deadline;
    return tuner->is_out_of_time ? CLB_ERROR_CANCELLED : CLB_OK;
}

static void configure(const heat *h, int config)
{
    clbi_opencl *cl = h->tuner->cl;
    cl->target.tuned[h->contest->place] = (uint8_t)config;
    cl->base.policy = clbi_loops_policy(&cl->target, cl->base.device.max_buffer_bytes);
}

/* Runs the sample `calls` times and waits. *result is the last one's. */
static clb_status run(clb_tensor **result, const heat *h, int config, int64_t calls)
{
    clb_status status = CLB_OK;
    configure(h, config);
    for (int64_t i = 0; i < calls && status == CLB_OK; i++) {
        clb_tensor_release(*result);
        status = clb_expr_eval(1, result, h->exprs[config], CLB_ARGS(h->x));
    }
    configure(h, 0);
    return status == CLB_OK ? clb_context_sync(h->tuner->ctx) : status;
}

/* Checking */

static clb_status read_piece(void *data, clb_tensor *t, int64_t first)
{
    CLB_AUTO(clb_tensor) *piece = NULL;
    CLB_TRY(clb_slice(&piece, t, 0, first, first + PIECE, 1));
    return clb_tensor_read(data, clb_tensor_nbytes(piece), piece);
}

/* Another order of a sum rounds differently. */
static bool pieces_agree(const void *a, const void *b, int64_t count, clb_dtype dtype)
{
    if (dtype != CLB_FLOAT32)
        return memcmp(a, b, (size_t)count * clb_dtype_size(dtype)) == 0;
    const float *actual = a, *expected = b;
    bool agree = true;
    for (int64_t i = 0; i < count; i++)
        agree &= fabsf(actual[i] - expected[i]) <= 2e-5F * fabsf(expected[i]);
    return agree;
}

static clb_status compare(bool *agree, clb_tensor *actual, clb_tensor *expected)
{
    CLB_AUTO(clb_tensor) *a = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    const int64_t count = clb_tensor_numel(expected);
    CLB_TRY(clb_reshape(&a, actual, CLB_DIMS(count)));
    CLB_TRY(clb_reshape(&b, expected, CLB_DIMS(count)));
    int64_t *data = clbi_alloc(PIECE, 2 * sizeof *data);
    clb_status status = data ? CLB_OK : CLB_ERROR_NO_MEMORY;
    *agree = true;
    for (int64_t first = 0; first < count && status == CLB_OK && *agree; first += PIECE) {
        status = read_piece(data, a, first);
        if (status == CLB_OK)
            status = read_piece(data + PIECE, b, first);
        *agree =
            pieces_agree(data, data + PIECE, clbi_min(PIECE, count - first), clb_tensor_dtype(b));
    }
    clbi_free(data);
    return status;
}

/* It goes first, on new values, so that no buffer from the pool already holds the answer. */
static clb_status check(heat *h, int config)
{
    CLB_AUTO(clb_tensor) *actual = NULL;
    CLB_AUTO(clb_tensor) *expected = NULL;
    clbi_tuner *tuner = h->tuner;
    CLB_TRY(start_step(tuner));
    clb_tensor_release(h->x);
    CLB_TRY(clb_rand(&h->x, tuner->ctx, CLB_FLOAT32, CLB_DIMS(tuner->elements), ++tuner->seed));
    CLB_TRY(start_step(tuner));
    if (run(&actual, h, config, 1) != CLB_OK) {
        h->contest->configs[config].state = CLBI_FAILS_TO_RUN;
        return CLB_OK;
    }
    CLB_TRY(start_step(tuner));
    CLB_TRY(run(&expected, h, 0, 1));
    bool agree;
    CLB_TRY(compare(&agree, actual, expected));
    h->contest->configs[config].state = agree ? CLBI_RUNS_RIGHT : CLBI_RUNS_WRONG;
    return CLB_OK;
}

/* Timing */

static clb_status take_turn(int64_t *microseconds, const heat *h, int config, int64_t calls)
{
    CLB_AUTO(clb_tensor) *result = NULL;
    clbi_tuner *tuner = h->tuner;
    CLB_TRY(start_step(tuner));
    CLB_TRY(run(&result, h, config, calls));
    *microseconds = clbi_max((int64_t)(tuner->now(tuner->ctx) - tuner->last_step), 1);
    return CLB_OK;
}

/* A device's speed drifts, so each round starts with another configuration. */
static clb_status time_rounds(const heat *h, size_t sample)
{
    clbi_contest *contest = h->contest;
    int64_t times[CLBI_TUNER_CONFIGS] = {0};
    CLB_TRY(take_turn(&times[0], h, 0, 1));
    const int64_t calls = clbi_min(clbi_ceil_div(TURN_MICROSECONDS, times[0]), MOST_CALLS);
    for (int round = 0; round < CLBI_TUNER_ROUNDS; round++) {
        for (int turn = 0; turn < contest->count; turn++) {
            const int c = (round + turn) % contest->count;
            if (contest->configs[c].state == CLBI_RUNS_RIGHT)
                CLB_TRY(take_turn(&times[c], h, c, calls));
        }
        for (int c = 0; c < contest->count; c++)
            contest->configs[c].ratio[sample][round] = (double)times[c] / (double)times[0];
    }
    return CLB_OK;
}

static clb_status run_heat(heat *h, size_t sample)
{
    clbi_contest *contest = h->contest;
    bool has_rival = false;
    for (int c = 0; c < contest->count; c++) {
        CLB_TRY(clb_expr_parse_with(&h->exprs[c], contest->samples.texts[sample], 1,
                                    (const char *[]){"x"}));
        if (c > 0 && contest->configs[c].state == CLBI_RUNS_RIGHT)
            CLB_TRY(check(h, c));
        has_rival |= c > 0 && contest->configs[c].state == CLBI_RUNS_RIGHT;
    }
    return has_rival ? time_rounds(h, sample) : CLB_OK;
}

clb_status clbi_contest_run(clbi_contest *contest, clbi_tuner *tuner)
{
    for (size_t sample = 0; sample < contest->samples.count; sample++) {
        heat h = {.tuner = tuner, .contest = contest};
        const clb_status status = run_heat(&h, sample);
        clb_tensor_release(h.x);
        for (int c = 0; c < contest->count; c++)
            clb_expr_release(h.exprs[c]);
        CLB_TRY(status);
        tuner->done++;
    }
    return CLB_OK;
}

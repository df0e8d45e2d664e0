/* The public calls of tuning: the size of the work, a contest for each loop, and the summary. */
#include "backend/opencl/device.h"
#include "base/arithmetic.h"
#include "base/folder.h"
#include "base/system.h"
#include "loops/planner.h"
#include "loops/tuning.h"
#include "runtime/context.h"
#include "tuner/tuner.h"

#include <inttypes.h>

enum {
    DEFAULT_SECONDS = 60,
    MOST_SECONDS = 24 * 3600,
    FEWEST_ELEMENTS = 1 << 18,
    MOST_ELEMENTS = 1 << 26, /* 256 MiB, which outgrows a GPU's cache */
    BYTES_FOR_ELEMENT = 32   /* the operand, two results and the temporaries */
};

typedef struct tuning {
    clbi_tuner tuner;
    clbi_identity identity;
    clbi_target saved; /* what is not decided now keeps its earlier choice */
    clbi_text summary;
    size_t ncontests;
    clbi_contest contests[sizeof clbi_portable_target.tuned];
} tuning;

static clb_status identify(clbi_identity *identity, const clb_context *ctx)
{
    CLB_TRY(clbi_context_check_process(ctx));
    const clbi_opencl *cl = clbi_opencl_of(ctx->backend);
    if (!cl)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "only a context on one OpenCL device can be tuned");
    clbi_device device;
    CLB_TRY(clbi_device_describe(&device, cl->device));
    clbi_device_identify(identity, &device);
    return CLB_OK;
}

/* Enough to fill the device and pass its caches, within a quarter of its memory and what the
 * caller's context may still use. */
static clb_status choose_size(int64_t *elements, clb_context *ctx)
{
    const clbi_opencl *cl = clbi_opencl_of(ctx->backend);
    const clb_device_info *device = &cl->base.device;
    clb_context_stats stats = {.struct_size = sizeof stats};
    CLB_TRY(clb_context_get_stats(&stats, ctx));
    uint64_t room = cl->base.max_memory_bytes - stats.bytes_in_use;
    room = room < device->memory_bytes / 4 ? room : device->memory_bytes / 4;
    *elements = clbi_power_of_two_from(cl->target.compute_units << 21, MOST_ELEMENTS);
    while ((uint64_t)*elements > room / BYTES_FOR_ELEMENT ||
           (uint64_t)*elements > device->max_buffer_bytes / sizeof(int64_t))
        *elements /= 2;
    if (*elements < FEWEST_ELEMENTS)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "tuning needs %d MiB of the device's memory",
                         FEWEST_ELEMENTS * BYTES_FOR_ELEMENT >> 20);
    return CLB_OK;
}

static clb_status open_own_context(clbi_tuner *tuner, clb_context *ctx)
{
    CLB_TRY(choose_size(&tuner->elements, ctx));
    const clbi_opencl *theirs = clbi_opencl_of(ctx->backend);
    const uint64_t bytes = (uint64_t)tuner->elements * BYTES_FOR_ELEMENT;
    const clb_context_options options = {
        .struct_size = sizeof options,
        .kernels = theirs->target.cpu_loops ? CLB_KERNELS_CPU : CLB_KERNELS_GPU,
        .max_memory_bytes = bytes,
        .max_pool_bytes = bytes,
    };
    CLB_TRY(clb_opencl_adopt_queue(&tuner->ctx, theirs->queue, &options));
    tuner->cl = clbi_opencl_of(tuner->ctx->backend);
    clbi_target *target = &tuner->cl->target;
    target->configuration = 0;
    memset(target->tuned, 0, sizeof target->tuned);
    tuner->cl->base.policy = clbi_loops_policy(target, theirs->base.device.max_buffer_bytes);
    return CLB_OK;
}

/* The general loops, which most work goes to, are last in the table and are tuned first. */
static clb_status list_contests(tuning *t)
{
    clbi_tuner *tuner = &t->tuner;
    size_t place = 0;
    while (clbi_loops[place])
        place++;
    while (place-- > 0) {
        int chosen, count;
        (void)clbi_loop_choose_config(&chosen, &count, place, &tuner->cl->target);
        if (count < 2)
            continue;
        clbi_contest *contest = &t->contests[t->ncontests++];
        contest->place = place;
        contest->count = (int)clbi_min(count, CLBI_TUNER_CONFIGS);
        CLB_TRY(clbi_tuner_find_samples(&contest->samples, place, tuner->ctx, tuner->elements));
        tuner->total += contest->samples.count;
    }
    return CLB_OK;
}

static void decide(tuning *t, const clbi_contest *contest)
{
    double ratio;
    const int winner = clbi_contest_winner(&ratio, contest);
    t->saved.tuned[contest->place] = (uint8_t)winner;
    if (winner)
        clbi_text_printf(&t->summary, "configuration %d of %d, %.2f times as fast as the default",
                         winner + 1, contest->count, 1 / ratio);
    else
        clbi_text_add(&t->summary, "the default: none is clearly faster");
    for (int c = 1; c < contest->count; c++)
        if (contest->configs[c].state != CLBI_RUNS_RIGHT)
            clbi_text_printf(&t->summary, "; configuration %d %s", c + 1,
                             contest->configs[c].state == CLBI_RUNS_WRONG
                                 ? "gave ANOTHER RESULT: run 'clb report'"
                                 : "failed to run");
}

static clb_status hold_contests(tuning *t)
{
    clbi_tuner *tuner = &t->tuner;
    for (clbi_contest *contest = t->contests; contest < t->contests + t->ncontests; contest++) {
        const char *name = clbi_loops[contest->place]->name;
        const clb_status status = tuner->is_out_of_time ? CLB_OK : clbi_contest_run(contest, tuner);
        if (status != CLB_OK && !tuner->is_out_of_time)
            return CLBI_FAIL(status, "while timing %s: %s", name, clb_last_error());
        clbi_text_printf(&t->summary, "  %-16s ", name);
        if (contest->samples.count == 0)
            clbi_text_add(&t->summary, "not timed: no sample of work reaches it");
        else if (tuner->is_out_of_time)
            clbi_text_add(&t->summary, "not timed: out of time");
        else
            decide(t, contest);
        clbi_text_add(&t->summary, "\n");
    }
    return CLB_OK;
}

static clb_status tune(char **out, tuning *t, clb_context *ctx, double seconds)
{
    clbi_tuner *tuner = &t->tuner;
    CLB_TRY(identify(&t->identity, ctx));
    CLB_TRY(clbi_folder_create(CLBI_TUNING_FOLDER)); /* to fail before the work, not after */
    CLB_TRY(open_own_context(tuner, ctx));
    tuner->last_step = tuner->now(tuner->ctx);
    tuner->deadline = tuner->last_step + (uint64_t)(seconds * 1e6);
    clbi_tuning_load(&t->saved, t->identity.text);
    CLB_TRY(list_contests(t));
    clbi_text_printf(&t->summary, "Timed on %s, with operands of %" PRId64 " MiB:\n",
                     ctx->backend->device.name, tuner->elements * (int64_t)sizeof(float) >> 20);
    CLB_TRY(hold_contests(t));
    if (tuner->is_out_of_time)
        clbi_text_add(&t->summary, "What was not timed is unchanged. Give it more seconds.\n");
    if (tuner->progress)
        (void)tuner->progress(tuner->user, tuner->total, tuner->total);
    CLB_TRY(clbi_text_finish(out, &t->summary));
    return clbi_tuning_save(&t->saved, t->identity.text);
}

clb_status clbi_tune(char **out, clb_context *ctx, double seconds, clb_progress_fn progress,
                     void *user, clbi_tuner_clock now)
{
    tuning *t = clbi_alloc(1, sizeof *t);
    if (!t)
        return CLB_ERROR_NO_MEMORY;
    t->tuner = (clbi_tuner){.now = now, .progress = progress, .user = user};
    clbi_saved_error saved;
    clbi_error_save(&saved);
    *out = NULL;
    const clb_status status = tune(out, t, ctx, seconds);
    if (status == CLB_OK) {
        clbi_error_restore(&saved);
    } else {
        clbi_free(*out);
        *out = NULL;
    }
    clb_context_release(t->tuner.ctx);
    clbi_text_discard(&t->summary);
    clbi_free(t);
    return status;
}

static uint64_t real_time(clb_context *ctx)
{
    (void)ctx;
    return clbi_microseconds();
}

clb_status clb_context_tune(char **out, clb_context *ctx, double seconds, clb_progress_fn progress,
                            void *user)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(ctx);
    if (!(seconds >= 0 && seconds <= MOST_SECONDS))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "cannot tune for %g seconds: expected 0 to %d",
                         seconds, MOST_SECONDS);
    return clbi_tune(out, ctx, seconds > 0 ? seconds : DEFAULT_SECONDS, progress, user, real_time);
}

clb_status clb_context_get_tuning(char **out, const clb_context *ctx)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(ctx);
    const clbi_opencl *cl = clbi_opencl_of(ctx->backend);
    clbi_text text = {0};
    for (size_t place = 0; cl && clbi_loops[place]; place++) {
        int chosen, count;
        (void)clbi_loop_choose_config(&chosen, &count, place, &cl->target);
        if (chosen)
            clbi_text_printf(&text, "Tuning: %s has configuration %d of %d.\n",
                             clbi_loops[place]->name, chosen + 1, count);
    }
    if (text.length == 0)
        clbi_text_add(&text, "Tuning: every loop has its default configuration.\n");
    return clbi_text_finish(out, &text);
}

clb_status clb_context_reset_tuning(clb_context *ctx)
{
    CLBI_REQUIRE(ctx);
    clbi_identity identity;
    CLB_TRY(identify(&identity, ctx));
    return clbi_tuning_forget(identity.text);
}

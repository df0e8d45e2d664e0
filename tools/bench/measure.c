/* Timing one workload in turns with what it is compared with. */
#include "bench/measure.h"

#include "clb/message.h"

#include <stdlib.h>
#include <time.h>

/* In each turn a runner takes at least MIN_SAMPLES samples, and more if they are short. On a very
 * slow device it takes one. */
enum { MIN_SAMPLES = 3, MAX_SAMPLES = 500, QUEUED_CALLS = 1000, RIVAL_SHRINK = 10 };
static const double turn_seconds = 0.015, slow_seconds = 0.5;

/* One thing to time: a trial, or else a baseline. */
typedef struct runner {
    trial *work;
    baseline which;
    double turns[MAX_ROUNDS];
} runner;

static double now(void)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* From the first call, which allocates its result, to the end of the wait. */
static int sample(double *seconds, const bench_setup *setup, const runner *who, size_t calls)
{
    const double start = now();
    for (size_t i = 0; i < calls; i++)
        TRY(who->work ? trial_run(who->work) : baseline_enqueue(setup->baselines, who->which));
    TRY(checked(clb_context_sync(setup->ctx)));
    *seconds = (now() - start) / (double)calls;
    return STATUS_DONE;
}

static int take_turn(double *seconds, const bench_setup *setup, const runner *who, size_t calls)
{
    double samples[MAX_SAMPLES];
    TRY(sample(&samples[0], setup, who, calls)); /* a warm-up */
    const double end = now() + turn_seconds;
    size_t count = 0;
    const size_t fewest = samples[0] * (double)calls > slow_seconds ? 1 : MIN_SAMPLES;
    while (count < fewest || (count < MAX_SAMPLES && now() < end))
        TRY(sample(&samples[count++], setup, who, calls));
    *seconds = median(samples, count);
    return STATUS_DONE;
}

static void find_best_way(measurement *out, runner *ways, const bench_setup *setup)
{
    const double bytes = (out->only_writes ? 1 : 2) * (double)setup->baselines->bytes;
    for (size_t i = 0; i < BASELINE_WAYS; i++) {
        const double speed = bytes / median(ways[i].turns, setup->rounds);
        if (speed > out->best_bytes_per_second) {
            out->best_bytes_per_second = speed;
            out->best = ways[i].which;
        }
    }
}

static int race(measurement *out, const bench_setup *setup, const workload *row, trial *work,
                trial *tenth)
{
    runner runners[2 + BASELINE_WAYS] = {{.work = work}};
    size_t count = 1;
    const bool has_rival = row->rival == RIVAL_TENTH || (row->rival && setup->baselines);
    if (has_rival)
        runners[count++] = (runner){.work = row->rival == RIVAL_TENTH ? tenth : NULL,
                                    .which = row->rival == RIVAL_DIVIDING ? BASELINE_DIVIDING
                                                                          : BASELINE_BARE_LAUNCH};

    /* A workload that fits in a cache says nothing about bandwidth. */
    const bool has_ways = setup->baselines && out->bytes >= setup->baselines->bytes / 4;
    for (baseline way = 0; has_ways && way < (baseline)BASELINE_WAYS; way++)
        runners[count++].which =
            way + (out->only_writes ? BASELINE_FILL_DRIVER : BASELINE_COPY_DRIVER);

    for (size_t round = 0; round < setup->rounds; round++)
        for (runner *who = runners; who < runners + count; who++)
            TRY(take_turn(&who->turns[round], setup, who, row->queued ? QUEUED_CALLS : 1));

    out->seconds = median(runners[0].turns, setup->rounds);
    if (has_rival)
        out->rival_seconds =
            median(runners[1].turns, setup->rounds) * (runners[1].work ? RIVAL_SHRINK : 1);
    if (has_ways)
        find_best_way(out, runners + count - BASELINE_WAYS, setup);
    return STATUS_DONE;
}

static int time_trial(measurement *out, const bench_setup *setup, const workload *row, trial *work,
                      trial *tenth)
{
    TRY(trial_open(work, setup->ctx, row));
    if (row->rival == RIVAL_TENTH) {
        workload smaller = *row;
        smaller.operands[0].shape[0] /= RIVAL_SHRINK;
        TRY(trial_open(tenth, setup->ctx, &smaller));
    }
    TRY(trial_run(work));
    uint64_t read = 0;
    for (size_t i = 0; i < work->count; i++)
        read += operand_bytes(&row->operands[i]);
    uint64_t written = 0;
    for (size_t i = 0; i < work->nresults; i++)
        written += clb_tensor_nbytes(work->results[i]);
    out->bytes = read + written;
    out->only_writes = read < written / 100;
    TRY(race(out, setup, row, work, tenth));
    return setup->keep ? trial_save(work, row, setup->keep) : STATUS_DONE;
}

static const char *reason_to_skip(const clb_device_info *device, const workload *row)
{
    if (device->type == CLB_DEVICE_REFERENCE)
        return NULL;
    for (const workload_operand *operand = row->operands; operand->name; operand++) {
        const uint64_t bytes = operand_bytes(operand);
        if (operand->dtype == CLB_FLOAT64 && !device->has_float64)
            return "the device has no float64";
        if (bytes > device->max_buffer_bytes || bytes > device->memory_bytes / 4)
            return "the device has too little memory";
    }
    return NULL;
}

int measure(measurement *out, const bench_setup *setup, const workload *row)
{
    *out = (measurement){.skipped = reason_to_skip(&setup->device, row)};
    if (out->skipped)
        return STATUS_DONE;
    trial work = {0};
    trial tenth = {0};
    int status = time_trial(out, setup, row, &work, &tenth);

    /* Keep only the last timed results while they are checked: the check needs room too. */
    trial timed = {0};
    for (size_t i = 0; i < work.nresults; i++)
        timed.results[i] = clb_tensor_retain(work.results[i]);
    trial_close(&work);
    trial_close(&tenth);
    if (status == STATUS_DONE)
        status = checked(clb_context_trim(setup->ctx));
    if (status == STATUS_DONE)
        status = check_results(&out->check, timed.results, row, setup->check);
    trial_close(&timed);
    return status;
}

/* The parts of clb_context_tune. */
#ifndef CLBI_TUNER_TUNER_H
#define CLBI_TUNER_TUNER_H

#include "backend/opencl/opencl.h"
#include <clbroadcast/clbroadcast.h>

enum {
    CLBI_TUNER_SAMPLES = 3, /* for one loop, at most */
    CLBI_TUNER_CONFIGS = 9, /* any further ones are not tried */
    CLBI_TUNER_ROUNDS = 9
};

/* Microseconds. Tests have a clock that goes by what the context has run. */
typedef uint64_t (*clbi_tuner_clock)(clb_context *ctx);

typedef struct clbi_tuner {
    clb_context *ctx; /* its own, whose target it changes */
    clbi_opencl *cl;
    int64_t elements; /* of the samples' operand */
    uint64_t seed;    /* of the latest operand */

    clbi_tuner_clock now;
    uint64_t deadline, last_step, longest_step;
    bool is_out_of_time;

    clb_progress_fn progress;
    void *user;
    uint64_t done, total; /* samples */
} clbi_tuner;

/* samples.c */

typedef struct clbi_samples {
    size_t count;
    const char *texts[CLBI_TUNER_SAMPLES]; /* of x: a power of two of floats in [0, 1) */
} clbi_samples;

/* The work on which to time the loop at `place` in the table. It runs and compiles nothing. */
clb_status clbi_tuner_find_samples(clbi_samples *samples, size_t place, clb_context *ctx,
                                   int64_t elements);

/* contest.c */

typedef struct clbi_contestant {
    enum { CLBI_RUNS_RIGHT, CLBI_RUNS_WRONG, CLBI_FAILS_TO_RUN } state;
    /* Its time over the default's, for each sample and round. */
    double ratio[CLBI_TUNER_SAMPLES][CLBI_TUNER_ROUNDS];
} clbi_contestant;

/* The configurations of one loop, the default first. */
typedef struct clbi_contest {
    size_t place;
    clbi_samples samples;
    int count;
    clbi_contestant configs[CLBI_TUNER_CONFIGS];
} clbi_contest;

/* Checks and times them. CLB_ERROR_CANCELLED if time is up, or the user says stop. */
clb_status clbi_contest_run(clbi_contest *contest, clbi_tuner *tuner);

/* verdict.c */

/* The fastest of those that clearly beat the default, or else 0. *ratio is its usual time over the
 * default's. */
int clbi_contest_winner(double *ratio, const clbi_contest *contest);

/* tune.c */

clb_status clbi_tune(char **out, clb_context *ctx, double seconds, clb_progress_fn progress,
                     void *user, clbi_tuner_clock now);

#endif

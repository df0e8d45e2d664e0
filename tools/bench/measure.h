/* Timing one workload in turns with what it is compared with. A machine's speed drifts, so only
 * figures taken together make a fair ratio. */
#ifndef CLB_BENCH_MEASURE_H
#define CLB_BENCH_MEASURE_H

#include "bench/baseline.h"
#include "bench/check.h"

enum { MAX_ROUNDS = 100 };

typedef struct bench_setup {
    clb_context *ctx;
    clb_device_info device;
    const baselines *baselines; /* NULL on the reference, which has no OpenCL queue */
    size_t rounds;
    check_extent check;
    const char *keep; /* a folder for the operands and the last timed results, or NULL */
} bench_setup;

/* Times are medians, in seconds for one call; 0 stands for not measured. */
typedef struct measurement {
    const char *skipped; /* why the device cannot run the workload, or NULL */
    double seconds;
    uint64_t bytes;   /* each operand's own, once, plus the result's */
    bool only_writes; /* the baseline is then a fill, and otherwise a copy */
    baseline best;    /* the fastest way of that kind */
    double best_bytes_per_second;
    double rival_seconds; /* for as many elements as the workload has */
    check_outcome check;
} measurement;

/* Follows clb/message.h. A wrong result is in the measurement, not in the status. */
int measure(measurement *out, const bench_setup *setup, const workload *row);

#endif

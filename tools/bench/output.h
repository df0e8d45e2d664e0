/* The benchmark's output, as a table or as JSON, printed a row at a time. */
#ifndef CLB_BENCH_OUTPUT_H
#define CLB_BENCH_OUTPUT_H

#include "bench/measure.h"

typedef struct bench_output {
    bool json;
    const workload *previous; /* starts as NULL */
} bench_output;

/* `device` and `result` are NULL when the workloads are only listed. */
void output_begin(const bench_output *output, const clb_device_info *device);
void output_row(bench_output *output, const workload *row, const measurement *result);
void output_end(const bench_output *output);

#endif

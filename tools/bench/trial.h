/* A workload made ready on a context: its parsed expression and its random operands. */
#ifndef CLB_BENCH_TRIAL_H
#define CLB_BENCH_TRIAL_H

#include "bench/workloads.h"

#include <clbroadcast/clbroadcast.h>

typedef struct trial {
    clb_expr *expr;
    size_t count;
    clb_tensor *tensors[WORKLOAD_OPERANDS];
    clb_operand args[WORKLOAD_OPERANDS];
    clb_tensor *result; /* of the latest run */
} trial;

/* The functions that return `int` follow clb/message.h. */

/* The operands are the same on every context and in every run. Close the trial even on failure. */
int trial_open(trial *work, clb_context *ctx, const workload *row);
void trial_close(trial *work);

/* Queues the expression into a new result, having dropped the last one. */
int trial_run(trial *work);

typedef enum check_extent { CHECK_NONE, CHECK_SAMPLE, CHECK_ALL } check_extent;

typedef struct check_outcome {
    uint64_t checked;
    uint64_t mismatches;
} check_outcome;

/* Compares a result of `row` with the reference's. A sample is about one in sixteen of the indices
 * of the first dimension, the first and the last among them. */
int check_result(check_outcome *outcome, const clb_tensor *result, const workload *row,
                 check_extent extent);

#endif

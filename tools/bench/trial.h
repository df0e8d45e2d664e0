/* A workload made ready on a context: its parsed expression and its random operands. */
#ifndef CLB_BENCH_TRIAL_H
#define CLB_BENCH_TRIAL_H

#include "bench/workloads.h"

#include <clbroadcast/clbroadcast.h>

typedef struct trial {
    clb_expr *expr, *update;
    size_t count, nwrt, nresults;
    size_t wrt[WORKLOAD_OPERANDS];
    clb_tensor *tensors[WORKLOAD_OPERANDS];
    clb_operand args[2 * WORKLOAD_OPERANDS]; /* an update gets the gradients too */
    clb_tensor *results[WORKLOAD_OPERANDS];  /* of the latest run */
} trial;

/* The functions that return `int` follow clb/message.h. */

int allocate_zeros(void **out, uint64_t bytes);

/* The operands are the same on every context and in every run. Close the trial even on failure. */
int trial_open(trial *work, clb_context *ctx, const workload *row);
void trial_close(trial *work);

/* Queues the workload into new results, having dropped the last ones. */
int trial_run(trial *work);

/* Writes the operands as FOLDER/NAME.npy, and the results as FOLDER/result-0.npy and so on. */
int trial_save(const trial *work, const workload *row, const char *folder);

#endif

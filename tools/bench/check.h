/* Checking a workload's results against the reference's. */
#ifndef CLB_BENCH_CHECK_H
#define CLB_BENCH_CHECK_H

#include "bench/trial.h"

typedef enum check_extent { CHECK_NONE, CHECK_SAMPLE, CHECK_ALL } check_extent;

typedef struct check_outcome {
    uint64_t checked;
    uint64_t mismatches;
} check_outcome;

/* Follows clb/message.h. A sample is about one in sixteen of the indices of the dimension along
 * which the workload splits, the first and the last among them; or all, if it does not split. */
int check_results(check_outcome *outcome, clb_tensor *const *results, const workload *row,
                  check_extent extent);

#endif

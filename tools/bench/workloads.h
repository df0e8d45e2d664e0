/* What the benchmark runs. The peers' script reads the same table, from `clb bench --list --json`.
 */
#ifndef CLB_BENCH_WORKLOADS_H
#define CLB_BENCH_WORKLOADS_H

#include <clbroadcast/core.h>

enum { WORKLOAD_OPERANDS = 3, WORKLOAD_RANK = 6, NOT_SPLIT = -1 };

typedef struct workload_operand {
    const char *name;
    clb_dtype dtype;
    /* The dimension that becomes the result's first, or NOT_SPLIT. Slicing every operand along it
     * gives a slice of the result, which is how a sample is checked. */
    int split;
    int64_t shape[WORKLOAD_RANK + 1]; /* ends at the first 0 */
} workload_operand;

/* What a workload is timed against, besides the device's bandwidth. */
typedef enum rival {
    RIVAL_NONE,
    RIVAL_DIVIDING,    /* a kernel that finds each element with / and % */
    RIVAL_BARE_LAUNCH, /* clEnqueueNDRangeKernel of one work-item, its arguments already set */
    RIVAL_TENTH        /* the same workload at a tenth of the size, for each element */
} rival;

typedef struct workload {
    const char *set;
    const char *name;
    const char *expression; /* valid Python too, given functions of PyTorch's names */
    workload_operand operands[WORKLOAD_OPERANDS + 1]; /* ends at one without a name */
    /* 0 if every bit must match the reference. Otherwise relative to the value plus the root mean
     * square of the values, since a sum may cancel to nearly nothing. */
    double tolerance;
    rival rival;
    bool queued; /* time a long run of calls, instead of waiting for each */
} workload;

extern const workload workloads[];
extern const size_t workload_count;

size_t operand_count(const workload *row);
size_t operand_rank(const workload_operand *operand);
uint64_t operand_bytes(const workload_operand *operand);

#endif

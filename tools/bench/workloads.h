/* What the benchmark runs. The peers' script reads the same list, from `clb bench --list --json`.
 */
#ifndef CLB_BENCH_WORKLOADS_H
#define CLB_BENCH_WORKLOADS_H

#include <clbroadcast/device.h>

enum { WORKLOAD_OPERANDS = 20, WORKLOAD_RANK = 6, NOT_SPLIT = -1 };

typedef struct workload_operand {
    const char *name;
    clb_dtype dtype;
    /* The dimension that becomes the results' `split`, or NOT_SPLIT. Slicing every operand along it
     * gives a slice of the results, which is how a sample is checked. */
    int split;
    int64_t shape[WORKLOAD_RANK + 1]; /* ends at the first 0 */
    double low, high; /* of its random values; if they are equal, the dtype has a usual range */
    bool wrt;         /* the results are the gradients of the expression's sum, for such operands */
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
    int split;   /* see workload_operand */
    /* The reference would take minutes over even a sample, so only `--check all` checks it. */
    bool is_slow_to_check;
    /* A second expression, which gives the results. Beside the operands it has the tuple `grads`.
     */
    const char *update;
    /* The dimensions that grow on a larger device, as in "x0 t0". NULL for those that are `split`.
     */
    const char *grows;
    bool is_quadratic; /* the work goes with the square of those */
} workload;

/* The tables end with a row that has no name. */
extern const workload kernel_workloads[];
extern const workload program_workloads[];
extern const workload layer_workloads[];
extern const workload model_workloads[];

/* Makes the nth workload of the set "layouts", which the seed decides. `text` holds its strings. */
enum { RANDOM_LAYOUTS = 60 };
typedef struct layout_text {
    char name[16];
    char expression[200];
} layout_text;
void random_layout(workload *row, layout_text *text, int nth, uint64_t seed, int scale);

/* The tables' sizes suit a CPU. They would fit in a large GPU's cache, and take it little longer
 * than a launch. This is how many times as large they are on a device: 1, 2, 4 or 8. */
int workload_scale(const clb_device_info *device);

/* All the workloads, in the order of their sets. They last until the next call. */
const workload *list_scaled_workloads(size_t *count, uint64_t seed, int scale);

static inline const workload *list_workloads(size_t *count, uint64_t seed)
{
    return list_scaled_workloads(count, seed, 1);
}

size_t operand_count(const workload *row);
size_t operand_rank(const workload_operand *operand);
uint64_t operand_bytes(const workload_operand *operand);

/* The next 24 bits of a seeded generator. */
static inline uint32_t random_bits(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 40);
}

#endif

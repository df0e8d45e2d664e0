/* Plain OpenCL work on the context's own queue, which the library is measured against. */
#ifndef CLB_BENCH_BASELINE_H
#define CLB_BENCH_BASELINE_H

#include <clbroadcast/opencl.h>

/* All but the bare launch write a square float32 matrix of this side, or as many of those as the
 * workloads' scale. */
enum { BASELINE_SIDE = 4096, BASELINE_BYTES = BASELINE_SIDE * BASELINE_SIDE * 4 };

/* Copies and fills come in three ways each, since which is fastest depends on the driver. */
enum { BASELINE_WAYS = 3 };

typedef enum baseline {
    BASELINE_COPY_DRIVER,
    BASELINE_COPY_PLAIN,
    BASELINE_COPY_STREAMING,
    BASELINE_FILL_DRIVER,
    BASELINE_FILL_PLAIN,
    BASELINE_FILL_STREAMING,
    BASELINE_DIVIDING,
    BASELINE_BARE_LAUNCH,
    BASELINE_COUNT
} baseline;

typedef struct baselines {
    cl_command_queue queue; /* lent by the context */
    size_t bytes;           /* of each buffer */
    cl_mem in;
    cl_mem out;
    cl_mem other;
    clb_tensor *owners[3]; /* of the buffers */
    struct baseline_launch {
        cl_kernel kernel; /* NULL for the driver's own copy and fill */
        size_t global;
        size_t local;
    } launches[BASELINE_COUNT];
} baselines;

/* These follow clb/message.h. Close the baselines even on failure. */
int baselines_open(baselines *all, clb_context *ctx);
void baselines_close(baselines *all);
int baseline_enqueue(const baselines *all, baseline which);

const char *baseline_name(baseline which);

#endif

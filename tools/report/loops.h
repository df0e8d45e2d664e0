/* Small formulas that between them reach every kind of loop, to compare with the reference. */
#ifndef CLB_REPORT_LOOPS_H
#define CLB_REPORT_LOOPS_H

#include <clbroadcast/core.h>

enum { LOOP_CASE_RANK = 6 };

typedef struct loop_case {
    const char *name;
    const char *formula;                   /* of a and b */
    int64_t shapes[2][LOOP_CASE_RANK + 1]; /* each ends at the first 0 */
} loop_case;

extern const loop_case loop_cases[];
extern const size_t loop_case_count;

/* The files of kernels/loops/ in which `ctx` would run the case, as in "gpu_flat gpu_reduce". */
typedef struct loop_names {
    char text[128];
} loop_names;

/* These follow clb/message.h. */
int find_loops(loop_names *names, clb_context *ctx, const loop_case *c, clb_dtype dtype);

/* Runs the case on the default device in float32 and, unless `quick`, in four more dtypes and with
 * 64-bit indices. It prints a line for each. */
int check_loop_case(const loop_case *c, bool quick);

#endif

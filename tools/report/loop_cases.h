/* The loop cases: small formulas that between them reach every loop, in each of its forms. They
 * serve `clb report`, the tests, the traffic counts and the offline compilers. */
#ifndef CLB_REPORT_LOOP_CASES_H
#define CLB_REPORT_LOOP_CASES_H

#include <clbroadcast/clbroadcast.h>

enum { LOOP_CASE_OPERANDS = 3, LOOP_CASE_RANK = 6 };

typedef struct loop_case {
    const char *name;
    const char *formula; /* of a, and of b and c if they have shapes */
    clb_dtype dtype;
    /* Each ends at the first 0. A negative size grows: it is multiplied by an odd scale, which
     * changes nothing about its alignment. */
    int64_t shapes[LOOP_CASE_OPERANDS][LOOP_CASE_RANK + 1];
    bool is_wide; /* on a GPU it must reach memory 128 bits at a time */
    bool rounds;  /* otherwise its result is exact, whatever the order of a sum */
} loop_case;

extern const loop_case loop_cases[];
extern const size_t loop_case_count;

/* A case, ready for one context. */
typedef struct loop_job {
    const loop_case *c;
    clb_expr *expr;
    size_t count;
    clb_tensor *tensors[LOOP_CASE_OPERANDS];
    clb_operand operands[LOOP_CASE_OPERANDS];
} loop_job;

/* The operands hold whole numbers from 0 to 10, the same in every context; or they are
 * placeholders. Release the job whether or not this succeeds. */
clb_status loop_job_create(loop_job *job, const loop_case *c, clb_context *ctx, clb_dtype dtype,
                           int64_t scale, bool has_values);
void loop_job_release(loop_job *job);

/* Runs the job, and counts the elements that differ from those of the same job on the reference. */
clb_status loop_job_count_wrong(double *wrong, const loop_job *job);

typedef struct loop_summary {
    char names[128];    /* of the loops that the job would run in, as in "gpu_flat gpu_reduce" */
    int configurations; /* the most that one of those offers */
} loop_summary;

clb_status loop_job_summarise(loop_summary *summary, const loop_job *job);

#endif

/* Running a loop case on a device and on the reference. */
#include "report/loop_cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without the memory for it, this and the next pass NULL on, which is refused with a message. */
static clb_status copy_to(clb_tensor **out, clb_context *ctx, const clb_tensor *t)
{
    const size_t bytes = clb_tensor_nbytes(t);
    void *data = malloc(bytes);
    clb_status status = clb_tensor_read(data, bytes, t);
    if (status == CLB_OK)
        status = clb_tensor_from_host(out, ctx, clb_tensor_dtype(t), clb_tensor_ndim(t),
                                      clb_tensor_shape(t), data, bytes);
    free(data);
    return status;
}

/* The host makes the values, so that the device runs no kernel but the case's. */
static clb_status draw(clb_tensor **out, clb_context *ctx, clb_dtype dtype, size_t rank,
                       const int64_t *shape, uint64_t seed)
{
    enum { VALUES = 11 };
    CLB_AUTO(clb_context) *reference = NULL;
    CLB_AUTO(clb_tensor) *all = NULL;
    unsigned char values[VALUES * sizeof(int64_t)];
    const size_t size = clb_dtype_size(dtype);
    CLB_TRY(clb_context_create(&reference, "ref", NULL));
    CLB_TRY(clb_linspace(&all, reference, dtype, 0, VALUES - 1, VALUES));
    CLB_TRY(clb_tensor_read(values, VALUES * size, all));

    size_t bytes = size;
    for (size_t d = 0; d < rank; d++)
        bytes *= (size_t)shape[d];
    unsigned char *data = malloc(bytes);
    for (size_t at = 0; data && at < bytes; at += size) {
        seed = seed * 6364136223846793005U + 1442695040888963407U; /* Knuth's generator */
        memcpy(data + at, values + (seed >> 33) % VALUES * size, size);
    }
    const clb_status status = clb_tensor_from_host(out, ctx, dtype, rank, shape, data, bytes);
    free(data);
    return status;
}

clb_status loop_job_create(loop_job *job, const loop_case *c, clb_context *ctx, clb_dtype dtype,
                           int64_t scale, bool has_values)
{
    *job = (loop_job){.c = c};
    for (; job->count < LOOP_CASE_OPERANDS && c->shapes[job->count][0]; job->count++) {
        int64_t shape[LOOP_CASE_RANK];
        size_t rank = 0;
        for (const int64_t *size = c->shapes[job->count]; *size; size++)
            shape[rank++] = *size < 0 ? -*size * scale : *size;
        clb_tensor **t = &job->tensors[job->count];
        CLB_TRY(has_values ? draw(t, ctx, dtype, rank, shape, job->count)
                           : clb_tensor_placeholder(t, ctx, dtype, rank, shape));
        job->operands[job->count] = CLB_ARG(*t);
    }
    return clb_expr_parse_with(&job->expr, c->formula, job->count, (const char *[]){"a", "b", "c"});
}

void loop_job_release(loop_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        clb_tensor_release(job->tensors[i]);
    clb_expr_release(job->expr);
}

static clb_status evaluate_on(clb_tensor **out, clb_context *ctx, const loop_job *job)
{
    loop_job copy = {0};
    clb_status status = CLB_OK;
    for (; copy.count < job->count && status == CLB_OK; copy.count++) {
        status = copy_to(&copy.tensors[copy.count], ctx, job->tensors[copy.count]);
        copy.operands[copy.count] = CLB_ARG(copy.tensors[copy.count]);
    }
    if (status == CLB_OK)
        status = clb_expr_eval(1, out, job->expr, copy.count, copy.operands);
    loop_job_release(&copy);
    return status;
}

clb_status loop_job_count_wrong(double *wrong, const loop_job *job)
{
    CLB_AUTO(clb_context) *reference = NULL;
    CLB_AUTO(clb_tensor) *result = NULL;
    CLB_AUTO(clb_tensor) *actual = NULL;
    CLB_AUTO(clb_tensor) *expected = NULL;
    CLB_AUTO(clb_tensor) *count = NULL;
    CLB_TRY(clb_context_create(&reference, "ref", NULL));
    CLB_TRY(clb_expr_eval(1, &result, job->expr, job->count, job->operands));
    CLB_TRY(copy_to(&actual, reference, result));
    CLB_TRY(evaluate_on(&expected, reference, job));
    /* Those that round are in float32, and may cancel to nearly nothing. */
    CLB_TRY(clb_eval(&count,
                     job->c->rounds ? "x, y -> sum(~(abs(x - y) <= 2e-6*(abs(y) + amax(abs(y)))))"
                                    : "x, y -> sum(x != y)",
                     CLB_ARGS(actual, expected)));
    return clb_tensor_item(wrong, count);
}

clb_status loop_job_summarise(loop_summary *summary, const loop_job *job)
{
    static const char mark[] = "kernel loops/";
    char *text;
    CLB_TRY(clb_expr_explain(&text, job->expr, job->count, job->operands, CLB_EXPLAIN_PLAN));
    *summary = (loop_summary){.configurations = 1};
    for (const char *at = strstr(text, mark); at; at = strstr(at, mark)) {
        at += strlen(mark);
        char name[32];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(at, "."), at);
        const size_t length = strlen(summary->names);
        if (!strstr(summary->names, name))
            (void)snprintf(summary->names + length, sizeof summary->names - length, "%s%s",
                           length ? " " : "", name);
        const int offered = (int)strtol(strstr(at, " of ") + 4, NULL, 10);
        if (offered > summary->configurations)
            summary->configurations = offered;
    }
    clb_text_release(text);
    return CLB_OK;
}

/* The classes of work, and which of them reach a loop. The planner says that, so the table names no
 * loop. */
#include "loops/loop.h"
#include "tuner/tuner.h"

#include <stdio.h>

/* What memory does not bound takes a part of x. No sum cancels, so results can be compared by their
 * relative error. */
#define PART(n) "x[:len(x)//" #n "]"

static const char *const classes[] = {
    "a = x.view(-1, 1024); a*2 + a[0]",
    "a = x[:len(x)//3*3].view(-1, 3); a*a[0]",
    "contiguous(x.view(-1, 2048).T)",
    "contiguous(x[:len(x)//3*3].view(-1, 3).T)",
    "softmax(x.view(-1, 1024), 1)",
    "sum(x.view(-1, 2048), 0)",
    "sum(x.view(-1, 32768), 1)",
    "softmax(x.view(-1, 16, 4096), 1)",
    "a = " PART(8) ".view(-1, 512); a @ a[:512].T",
    "a = " PART(8) ".view(-1, 512); a.T @ a",
    "a = x.view(-1, 2048); a[:2] @ a.T",
    "a = x.view(2048, -1); x[:2048] @ a",
    "cumsum(x.view(-1, 1024), 1)",
    "cumsum(x.view(-1, 64, 1024), 1)",
    "argsort(" PART(16) ".view(-1, 1024), dim=1, stable=True)",
    "argsort(" PART(32) ", stable=True)",
    "topk(" PART(4) ".view(-1, 16384), 40)[0]",
    "median(" PART(4) ".view(-1, 16384), 1)[0]",
    "i = long(" PART(8) "*200); index_add(long(x[:200]), 0, i, i)",
    "a = " PART(8) ".view(-1, 64); index_add(a[:100], 0, long(a[:, 0]*100), a)",
};

/* How many loops the text runs in, or 0 if the one at `place` is not among them. */
static clb_status count_loops(int *count, const char *text, size_t place, const clb_tensor *x)
{
    CLB_AUTO(clb_expr) *expr = NULL;
    char *plan;
    CLB_TRY(clb_expr_parse_with(&expr, text, 1, (const char *[]){"x"}));
    CLB_TRY(clb_expr_explain(&plan, expr, CLB_ARGS(x), CLB_EXPLAIN_PLAN));
    bool reaches = false;
    *count = 0;
    for (size_t i = 0; clbi_loops[i]; i++) {
        char file[64];
        (void)snprintf(file, sizeof file, "loops/%s.cl", clbi_loops[i]->name);
        const bool runs = strstr(plan, file) != NULL;
        *count += runs;
        reaches |= runs && i == place;
    }
    *count *= reaches;
    clb_text_release(plan);
    return CLB_OK;
}

/* It takes those that spend time in the fewest other loops. */
clb_status clbi_tuner_find_samples(clbi_samples *samples, size_t place, clb_context *ctx,
                                   int64_t elements)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_TRY(clb_tensor_placeholder(&x, ctx, CLB_FLOAT32, CLB_DIMS(elements)));
    int fewest = INT32_MAX;
    samples->count = 0;
    for (size_t i = 0; i <= CLBI_COUNT(classes); i++) {
        const char *text = i == 0 ? clbi_loops[place]->sample : classes[i - 1];
        int count = 0;
        if (text)
            CLB_TRY(count_loops(&count, text, place, x));
        if (count > 0 && count < fewest) {
            fewest = count;
            samples->count = 0;
        }
        if (count == fewest && samples->count < CLBI_TUNER_SAMPLES)
            samples->texts[samples->count++] = text;
    }
    return CLB_OK;
}

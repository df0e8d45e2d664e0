/* What the examples share: opening a device, printing a tensor, and checking a result.
 * CLB_DEVICE picks the device, as in CLB_DEVICE=gpu or CLB_DEVICE=ref. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <clbroadcast/clbroadcast.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static int failed_checks;

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

/* Spells a count and an array of int64 values, for has_values. */
#define VALUES CLB_DIMS

static inline void expect(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        (void)fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
        failed_checks++;
    }
}

static inline bool has_shape(const clb_tensor *t, size_t ndim, const int64_t *shape)
{
    return clb_tensor_ndim(t) == ndim &&
           memcmp(clb_tensor_shape(t), shape, ndim * sizeof *shape) == 0;
}

/* For a few int64 values, in row-major order. */
static inline bool has_values(const clb_tensor *t, size_t count, const int64_t *expected)
{
    int64_t actual[16];
    return count <= 16 && clb_tensor_read(actual, count * sizeof *actual, t) == CLB_OK &&
           memcmp(actual, expected, count * sizeof *actual) == 0;
}

static inline clb_context_stats stats(clb_context *ctx)
{
    clb_context_stats counters = {.struct_size = sizeof counters};
    EXPECT(clb_context_get_stats(&counters, ctx) == CLB_OK);
    return counters;
}

static inline clb_status show(const char *label, const clb_tensor *t)
{
    char *text;
    CLB_TRY(clb_tensor_format(&text, t));
    printf("%s:\n%s\n", label, text);
    clb_text_release(text);
    return CLB_OK;
}

/* The exit status is 0 only if every call succeeded and every check held. */
static inline int run_example(clb_status (*example)(clb_context *ctx))
{
    CLB_AUTO(clb_context) *ctx = NULL;
    if (clb_context_create(&ctx, NULL, NULL) != CLB_OK || example(ctx) != CLB_OK) {
        (void)fprintf(stderr, "error: %s\n", clb_last_error());
        return 1;
    }
    EXPECT(stats(ctx).live_tensors == 0);
    return failed_checks != 0;
}

#endif

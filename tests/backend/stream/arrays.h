/* What the streaming tests share: contexts, seeded arrays, and comparing results. */
#ifndef TESTS_STREAM_ARRAYS_H
#define TESTS_STREAM_ARRAYS_H

#include "runtime/context.h"
#include "support/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A streaming context on `count` contexts of its own. The GPU-shaped engine poses as a card, so
 * that its threads send their blocks through pinned memory. */
static inline clb_context *open_stream(engine which, size_t count, clb_stream_options options)
{
    clb_context *devices[4];
    for (size_t i = 0; i < count; i++) {
        devices[i] = open_engine(which);
        devices[i]->backend->device.shares_host_memory &= which != ENGINE_GPU_LOOPS;
    }
    options.struct_size = sizeof options;
    clb_context *stream;
    assert_ok(clb_stream_context_create(&stream, count, devices, &options));
    for (size_t i = 0; i < count; i++)
        clb_context_release(devices[i]);
    return stream;
}

static inline clb_stream_stats work_of(clb_context *stream, size_t index)
{
    clb_stream_stats stats = {.struct_size = sizeof stats};
    assert_ok(clb_stream_get_stats(&stats, stream, index));
    return stats;
}

/* Values from -2 to 2, in steps coarse enough for ties and fine enough for rounding. */
static inline clb_tensor *seeded(clb_context *ctx, uint64_t seed, size_t ndim, const int64_t *shape)
{
    size_t count = 1;
    for (size_t d = 0; d < ndim; d++)
        count *= (size_t)shape[d];
    float *values = malloc((count + 1) * sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(random_below(&seed, 201) - 100) / 50;
    clb_tensor *t;
    assert_ok(
        clb_tensor_from_host(&t, ctx, CLB_FLOAT32, ndim, shape, values, count * sizeof *values));
    free(values);
    return t;
}

/* With a `bound` of 0, the values must be equal, to the sign of a zero. */
static inline void assert_same(const clb_tensor *actual, const clb_tensor *expected, double bound,
                               const char *what)
{
    assert_int_equal(clb_tensor_dtype(actual), clb_tensor_dtype(expected));
    check_shape(actual, clb_tensor_ndim(expected), clb_tensor_shape(expected), __FILE__, __LINE__);
    double *got = values_of(actual);
    double *wanted = values_of(expected);
    for (int64_t i = 0; i < clb_tensor_numel(expected); i++) {
        const bool equal = got[i] == wanted[i] && !signbit(got[i]) == !signbit(wanted[i]);
        if (!equal && !(isnan(got[i]) && isnan(wanted[i])) &&
            !(fabs(got[i] - wanted[i]) < bound * fmax(1, fabs(wanted[i]))))
            fail_msg("%s: element %ld is %.9g, not %.9g", what, (long)i, got[i], wanted[i]);
    }
    free(got);
    free(wanted);
}

static inline void assert_file_holds(const char *path, const clb_tensor *expected, double bound)
{
    CLB_AUTO(clb_tensor) *saved = NULL;
    assert_ok(clb_npy_load(&saved, clb_tensor_context(expected), path));
    assert_same(saved, expected, bound, path);
}

#endif

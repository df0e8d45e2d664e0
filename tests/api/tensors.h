/* Tensors for the tests of tensors: counted values, and handles that are released together. */
#ifndef TESTS_RUNTIME_TENSORS_H
#define TESTS_RUNTIME_TENSORS_H

#include "support/support.h"

#include <stdlib.h>

enum { MOST_HELD = 128 };

static clb_tensor *held[MOST_HELD];
static size_t held_count;
static clb_tensor *latest;

/* Makes the call with a new handle as its first argument, and gives that handle. Its place in
 * `held` is found afterwards, since the arguments may make handles too, in any order. */
#define MADE(function, ...) hold(function(&latest, __VA_ARGS__), __FILE__, __LINE__)

static inline clb_tensor *hold(clb_status status, const char *file, int line)
{
    check_status(status, CLB_OK, "", file, line);
    assert_true(held_count + 1 < MOST_HELD);
    return held[held_count++] = latest;
}

static inline int release_held(void **state)
{
    (void)state;
    while (held_count > 0)
        clb_tensor_release(held[--held_count]);
    return 0;
}

#define holding_test(test) cmocka_unit_test_teardown(test, release_held)

/* The call must fail, and leave NULL in its first argument. */
#define assert_not_made(status, words, function, ...)                                              \
    do {                                                                                           \
        clb_tensor *unmade = (clb_tensor *)&held_count;                                            \
        assert_refused(function(&unmade, __VA_ARGS__), status, words);                             \
        assert_null(unmade);                                                                       \
    } while (0)

/* 0, 1, 2 and so on in int32, from the host. */
static inline clb_tensor *counting(clb_context *ctx, size_t ndim, const int64_t *shape)
{
    clb_tensor *t = MADE(clb_tensor_empty, ctx, CLB_INT32, ndim, shape);
    int32_t *values = malloc(clb_tensor_nbytes(t) + 1);
    for (int32_t i = 0; values && i < clb_tensor_numel(t); i++)
        values[i] = i;
    const clb_status status = clb_tensor_write(t, values, clb_tensor_nbytes(t));
    free(values);
    assert_ok(status);
    return t;
}

#endif

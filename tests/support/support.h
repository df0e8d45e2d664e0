/* What every test includes: cmocka, the public API, and short ways to make and compare tensors. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <clbroadcast/clbroadcast.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails the test, showing clb_last_error(), unless the call succeeds. */
#define assert_ok(call) check_status(call, CLB_OK, "", __FILE__, __LINE__)

/* The call must fail with `status` and a message that contains `words`. */
#define assert_refused(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

/* The elements, in row-major order, must be exactly these; NaN equals NaN. */
#define assert_values(t, ...) check_values(t, VALUES(__VA_ARGS__), __FILE__, __LINE__)
#define assert_shape(t, ...) check_shape(t, CLB_DIMS(__VA_ARGS__), __FILE__, __LINE__)

#define VALUES(...) CLB_DETAIL_LIST(double, __VA_ARGS__)

void check_status(clb_status actual, clb_status expected, const char *words, const char *file,
                  int line);
void check_values(const clb_tensor *t, size_t count, const double *values, const char *file,
                  int line);
void check_shape(const clb_tensor *t, size_t ndim, const int64_t *shape, const char *file,
                 int line);

/* The three ways to compute. The two families run on the default OpenCL device (CLB_DEVICE). */
typedef enum engine { ENGINE_REFERENCE, ENGINE_CPU_LOOPS, ENGINE_GPU_LOOPS, ENGINE_COUNT } engine;

/* TEST_REFERENCE_ONLY skips both families. TEST_ON_GPU skips the CPU-shaped one, whose megabyte of
 * private memory a GPU lacks; a test that opens it all the same gets the other. */
bool engine_is_skipped(engine which);

/* If not, it says that the test skips that. */
bool has_float64(const clb_context *ctx);

clb_context *open_engine(engine which);
clb_context *open_selected(engine which, const char *selector); /* on another device */

/* Runs the tests once on each engine, with its context as *state, and fails if a tensor leaks. */
#define run_on_every_engine(tests)                                                                 \
    run_on_engines(tests, sizeof(tests) / sizeof *(tests), 0, ENGINE_COUNT)
#define run_on_engine(tests, one)                                                                  \
    run_on_engines(tests, sizeof(tests) / sizeof *(tests), one, (one) + 1)
int run_on_engines(const struct CMUnitTest *tests, size_t count, engine first, engine end);

/* tensor_of(ctx, CLB_INT32, CLB_DIMS(2), VALUES(1, 2)) */
clb_tensor *tensor_of(clb_context *ctx, clb_dtype dtype, size_t ndim, const int64_t *shape,
                      size_t count, const double *values);

/* The elements as doubles, in row-major order, for the caller to free(). */
double *values_of(const clb_tensor *t);

clb_context_stats stats_of(clb_context *ctx);

/* The next value of a seeded generator (SplitMix64), and one in [0, limit). */
uint64_t random_next(uint64_t *state);
int64_t random_below(uint64_t *state, int64_t limit);

size_t count_results(const clb_expr *e, size_t nargs, const clb_operand *args);

#endif

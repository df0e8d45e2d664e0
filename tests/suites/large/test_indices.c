/* Element-wise ops and reductions on a real buffer of more than 2^32 elements. */
#include "support/support.h"

#include <stdio.h>

enum { ROWS = 65599, COLUMNS = 65539, PERIOD = 101, SKIPPED = 77 };

static const int64_t count = (int64_t)ROWS * COLUMNS;
static const int64_t peak_at = (INT64_C(1) << 32) + 12345;

static clb_tensor *ramp(clb_context *ctx, int64_t size)
{
    static uint8_t values[ROWS];
    for (int i = 0; i < size; i++)
        values[i] = (uint8_t)(i % PERIOD);
    clb_tensor *t;
    assert_ok(clb_tensor_from_host(&t, ctx, CLB_UINT8, CLB_DIMS(size), values, (size_t)size));
    return t;
}

static int64_t ramp_total(int64_t size)
{
    int64_t total = 0;
    for (int64_t i = 0; i < size; i++)
        total += i % PERIOD;
    return total;
}

static void assert_row(clb_tensor *x, int64_t row)
{
    static uint8_t values[COLUMNS];
    CLB_AUTO(clb_tensor) *view = NULL;
    assert_ok(clb_select(&view, x, 0, row));
    assert_ok(clb_tensor_read(values, sizeof values, view));
    for (int column = 0; column < COLUMNS; column++)
        assert_int_equal(values[column], row % PERIOD + column % PERIOD + 1);
}

/* Sums over `dim`, whose size is `length`. */
static void assert_sums(clb_tensor *x, int64_t dim, int64_t length)
{
    static int64_t values[ROWS];
    CLB_AUTO(clb_tensor) *sums = NULL;
    assert_ok(clb_sum(&sums, x, CLB_DIMS(dim), false));
    assert_ok(clb_tensor_read(values, clb_tensor_nbytes(sums), sums));
    const int64_t along = ramp_total(length);
    for (int64_t i = 0; i < count / length; i++)
        assert_int_equal(values[i], along + length * (i % PERIOD + 1));
}

static void every_element_is_reached(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_engine(*(const engine *)*state);
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *down = ramp(ctx, ROWS);
    CLB_AUTO(clb_tensor) *across = ramp(ctx, COLUMNS);
    assert_ok(clb_eval(&x, "a, b -> a[:, None] + b", CLB_ARGS(down, across)));
    assert_ok(clb_add_(x, 1));
    for (int64_t row = (INT64_C(1) << 32) / COLUMNS - 1; row < ROWS; row++)
        assert_row(x, row);
    assert_row(x, 0);
    assert_row(x, (INT64_C(1) << 31) / COLUMNS);
    assert_sums(x, 0, ROWS);
    assert_sums(x, 1, COLUMNS);

    CLB_AUTO(clb_tensor) *total = NULL;
    assert_ok(clb_eval(&total, "x -> sum(x)", CLB_ARGS(x)));
    assert_values(total, (double)(ramp_total(ROWS) * COLUMNS + ramp_total(COLUMNS) * ROWS + count));

    CLB_AUTO(clb_tensor) *element = NULL;
    CLB_AUTO(clb_tensor) *place = NULL;
    CLB_AUTO(clb_tensor) *ends = NULL;
    assert_ok(clb_as_strided(&element, x, 0, NULL, NULL, peak_at));
    assert_ok(clb_tensor_write(element, &(uint8_t){UINT8_MAX}, 1));
    assert_ok(clb_eval(&place, "x -> argmax(x)", CLB_ARGS(x)));
    assert_values(place, (double)peak_at);
    assert_ok(clb_as_strided(&ends, x, CLB_DIMS(2), (int64_t[]){-peak_at}, peak_at));
    assert_values(ends, UINT8_MAX, 1);
}

int main(void)
{
    clb_context *ctx = open_engine(ENGINE_CPU_LOOPS);
    clb_tensor *x;
    const clb_status status = clb_tensor_empty(&x, ctx, CLB_UINT8, CLB_DIMS(count));
    clb_tensor_release(x);
    clb_context_release(ctx);
    if (status == CLB_ERROR_NO_MEMORY) {
        printf("skipped: %s\n", clb_last_error());
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_element_is_reached, &(engine){ENGINE_CPU_LOOPS}),
        cmocka_unit_test_prestate(every_element_is_reached, &(engine){ENGINE_GPU_LOOPS}),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

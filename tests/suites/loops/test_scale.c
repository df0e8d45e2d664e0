/* What must hold on a device as the work grows: accuracy, memory, and the number of compilations.
 */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

static bool is_reference(clb_context *ctx)
{
    clb_device_info info = {.struct_size = sizeof info};
    assert_ok(clb_context_get_device(&info, ctx));
    return info.type == CLB_DEVICE_REFERENCE;
}

/* A running float32 total stops growing at 2^24. */
static void long_sums_lose_nothing(void **state)
{
    CLB_AUTO(clb_tensor) *one = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_tensor) *total = NULL;
    assert_ok(clb_eval(&total, "x -> sum(x.expand(33554432))", CLB_ARGS(one)));
    assert_values(total, 33554432);

    CLB_AUTO(clb_tensor) *tenths = NULL;
    CLB_AUTO(clb_tensor) *columns = NULL;
    assert_ok(clb_full(&tenths, *state, CLB_FLOAT32, CLB_DIMS(16), CLB_ARG(0.1)));
    assert_ok(clb_eval(&columns, "x -> sum(x.expand(1048576, 16), 0)", CLB_ARGS(tenths)));
    double *sums = values_of(columns);
    assert_true(fabs(sums[15] / ((double)0.1F * 1048576) - 1) < 0x1p-21);
    free(sums);
}

static void a_sum_keeps_its_infinities(void **state)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *first = NULL;
    CLB_AUTO(clb_tensor) *total = NULL;
    assert_ok(clb_ones(&x, *state, CLB_FLOAT32, CLB_DIMS(5000)));
    assert_ok(clb_select(&first, x, 0, 0));
    assert_ok(clb_tensor_write(first, (const float[]){-INFINITY}, sizeof(float)));
    assert_ok(clb_sum(&total, x, CLB_ALL_DIMS, NULL, false));
    assert_values(total, -INFINITY);
}

static void a_sum_has_the_same_bits_on_every_run(void **state)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_linspace(&x, *state, CLB_FLOAT32, -1000.1, 1000.3, 1000003));
    double sums[5];
    for (int i = 0; i < 5; i++) {
        CLB_AUTO(clb_tensor) *total = NULL;
        assert_ok(clb_sum(&total, x, CLB_ALL_DIMS, NULL, false));
        assert_ok(clb_tensor_item(&sums[i], total));
        assert_true(sums[i] == sums[0]);
    }
}

static void new_sizes_and_numbers_compile_and_allocate_nothing(void **state)
{
    CLB_AUTO(clb_tensor) *bias = NULL;
    assert_ok(clb_ones(&bias, *state, CLB_FLOAT32, CLB_DIMS(256)));
    uint64_t compiled = 0;
    for (int64_t batch = 2; batch < 5000; batch *= 3) {
        CLB_AUTO(clb_tensor) *x = NULL;
        assert_ok(clb_ones(&x, *state, CLB_FLOAT32, CLB_DIMS(batch, 256)));
        uint64_t allocated = 0;
        for (int again = 0; again < 3; again++) {
            CLB_AUTO(clb_tensor) *y = NULL;
            assert_ok(clb_eval(&y, "x, b, r -> x*r + b", CLB_ARGS(x, bias, 0.37 * (double)batch)));
            compiled = compiled ? compiled : stats_of(*state).kernels_compiled;
            allocated = allocated ? allocated : stats_of(*state).buffers_allocated;
            assert_int_equal(stats_of(*state).kernels_compiled, compiled);
            assert_true(is_reference(*state) || stats_of(*state).buffers_allocated == allocated);
        }
    }
}

/* The differences alone would be 13 GB. Each point lies next to the centre i % 256. */
static void nearest_centres_need_no_broadcast_intermediate(void **state)
{
    if (is_reference(*state))
        skip(); /* it would take the reference many minutes */
    enum { POINTS = 200000, CENTRES = 256, FEATURES = 64 };
    float *data = test_malloc(sizeof(float) * POINTS * FEATURES);
    for (int i = 0; i < POINTS * FEATURES; i++)
        data[i] = (float)(i / FEATURES % CENTRES) + (i < CENTRES * FEATURES ? 0 : 0.25F);
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *c = NULL;
    CLB_AUTO(clb_tensor) *nearest = NULL;
    assert_ok(clb_tensor_from_host(&x, *state, CLB_FLOAT32, CLB_DIMS(POINTS, FEATURES), data,
                                   sizeof(float) * POINTS * FEATURES));
    test_free(data);
    assert_ok(clb_slice(&c, x, 0, 0, CENTRES, 1));
    assert_ok(
        clb_eval(&nearest, "x, c -> argmin(sum((x[:, None] - c)**2, -1), 1)", CLB_ARGS(x, c)));
    double *labels = values_of(nearest);
    for (int i = 0; i < POINTS; i++)
        assert_int_equal(labels[i], i % CENTRES);
    free(labels);
    assert_true(stats_of(*state).peak_bytes < 512 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_sums_lose_nothing),
        cmocka_unit_test(a_sum_keeps_its_infinities),
        cmocka_unit_test(a_sum_has_the_same_bits_on_every_run),
        cmocka_unit_test(new_sizes_and_numbers_compile_and_allocate_nothing),
        cmocka_unit_test(nearest_centres_need_no_broadcast_intermediate),
    };
    return run_on_every_engine(tests);
}

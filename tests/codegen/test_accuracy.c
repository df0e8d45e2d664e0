/* Sweeps our own float32 maths and the casts to half types, more densely than the self-test does.
 * An argument makes the sweep that many times as dense. */
#include "support/support.h"

#include "ops/dtype.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SWEEP = 1 << 16, FUNCTIONS = 17 };

static const char own_maths[] =
    "x -> exp(x), exp2(x), expm1(x), log(x), log2(x), log1p(x), tanh(x), erf(x), erfc(x), sin(x),"
    "cos(x), sigmoid(x), silu(x), gelu(x), gelu(x, approximate=\"tanh\"), softplus(x), mish(x)";

static uint32_t density = 1;

static clb_tensor *tensor_from(clb_context *ctx, clb_dtype dtype, const void *values, size_t count)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_from_host(&t, ctx, dtype, CLB_DIMS((int64_t)count), values,
                                   count * clb_dtype_size(dtype)));
    return t;
}

/* Takes over `x`. */
static void assert_within_bounds(const char *source, clb_tensor *x)
{
    CLB_AUTO(clb_expr) *e = NULL;
    clb_check_report report = {.struct_size = sizeof report};
    assert_ok(clb_expr_parse(&e, source));
    assert_ok(clb_expr_check(&report, e, CLB_ARGS(x)));
    assert_true(report.checked >= (uint64_t)clb_tensor_numel(x) * clb_expr_result_count(e));
    clb_tensor_release(x);
    if (report.mismatches)
        fail_msg("%s gave %.9g, not %.9g: %g ULP", report.worst_op, report.worst_actual,
                 report.worst_expected, report.worst_ulp);
}

/* Encodings spread evenly from `low` to `high`, in alternating signs. */
static clb_tensor *sweep(clb_context *ctx, float low, float high, uint32_t round)
{
    static uint32_t bits[SWEEP];
    const clbi_bits first = clbi_bits_load(&low, CLB_FLOAT32);
    const clbi_bits range = clbi_bits_load(&high, CLB_FLOAT32) - first;
    for (uint64_t i = 0; i < SWEEP; i++)
        bits[i] =
            (first + (i * density + round) * range / ((uint64_t)SWEEP * density - 1)) | i << 31;
    return tensor_from(ctx, CLB_FLOAT32, bits, SWEEP);
}

static void every_binade_is_within_bounds(void **state)
{
    for (uint32_t round = 0; round < density; round++) {
        assert_within_bounds(own_maths, sweep(*state, 0, INFINITY, round));
        assert_within_bounds(own_maths, sweep(*state, 0.125F, 160, round));
    }
}

static void sin_and_cos_keep_their_digits_at_their_zeros(void **state)
{
    static float x[SWEEP];
    for (int i = 0; i < SWEEP; i++)
        x[i] = (float)(3 * i * M_PI / 2); /* on both sides of 2^17, where the method changes */
    x[0] = 0x1.f37c8ap+95F;               /* within 2e-9 of a multiple of pi / 2 */
    assert_within_bounds(own_maths, tensor_from(*state, CLB_FLOAT32, x, SWEEP));
}

static void saturation_is_exact(void **state)
{
    CLB_AUTO(clb_tensor) *x =
        tensor_of(*state, CLB_FLOAT32, CLB_DIMS(4), VALUES(-1e30, -200, 200, 1e30));
    CLB_AUTO(clb_expr) *e = NULL;
    clb_tensor *y[5] = {0};
    assert_ok(clb_expr_parse(&e, "x -> tanh(x), erf(x), sigmoid(x), gelu(x)/x, exp(0*x)"));
    assert_ok(clb_expr_eval(5, y, e, CLB_ARGS(x)));
    assert_values(y[0], -1, -1, 1, 1);
    assert_values(y[1], -1, -1, 1, 1);
    assert_values(y[2], 0, 0, 1, 1);
    assert_values(y[3], 0, 0, 1, 1);
    assert_values(y[4], 1, 1, 1, 1);
    for (int i = 0; i < 5; i++)
        clb_tensor_release(y[i]);
}

static void compute_own_maths(float y[FUNCTIONS][SWEEP], clb_context *ctx, const float *values)
{
    CLB_AUTO(clb_tensor) *x = tensor_from(ctx, CLB_FLOAT32, values, SWEEP);
    CLB_AUTO(clb_expr) *e = NULL;
    clb_tensor *results[FUNCTIONS] = {0};
    assert_ok(clb_expr_parse(&e, own_maths));
    assert_ok(clb_expr_eval(FUNCTIONS, results, e, CLB_ARGS(x)));
    for (int i = 0; i < FUNCTIONS; i++) {
        assert_ok(clb_tensor_read(y[i], sizeof y[i], results[i]));
        clb_tensor_release(results[i]);
    }
}

static void a_value_depends_on_neither_its_neighbours_nor_the_loop(void **state)
{
    static const float disturbances[] = {1e30F, -INFINITY, NAN, 0x1p23F, 1e-42F};
    static float x[SWEEP], calm[FUNCTIONS][SWEEP], disturbed[FUNCTIONS][SWEEP];
    for (int i = 0; i < SWEEP; i++)
        x[i] = 0.001F * (float)(i + 1);
    compute_own_maths(calm, *state, x);
    for (int i = 0; i < SWEEP; i += 3)
        x[i] = disturbances[i % 5];
    CLB_AUTO(clb_context) *other = open_engine(ENGINE_GPU_LOOPS);
    compute_own_maths(disturbed, other, x);
    for (int f = 0; f < FUNCTIONS; f++)
        for (int i = 1; i + 1 < SWEEP; i += 3)
            assert_memory_equal(&calm[f][i], &disturbed[f][i], 2 * sizeof(float));
}

/* Each value is a tie between two halves, or so close to one that float32 would round it there. */
static void casts_to_half_types_round_once(void **state)
{
    static double reals[SWEEP];
    static int64_t integers[SWEEP];
    uint64_t seed = 1;
    for (int i = 0; i < SWEEP; i++) {
        const int digits = i % 2 ? 11 : 8;
        const int64_t tie = 1 << digits | random_below(&seed, 1 << digits) | 1;
        const int64_t sign = 2 * random_below(&seed, 2) - 1, nudge = random_below(&seed, 3) - 1;
        integers[i] = sign * ((tie << random_below(&seed, 52)) + nudge);
        reals[i] = ldexp((double)(sign * ((tie << 40) + nudge)), (int)random_below(&seed, 50) - 80);
    }
    const char *casts = "x -> float16(x), bfloat16(x)";
    assert_within_bounds(casts, tensor_from(*state, CLB_INT64, integers, SWEEP));

    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, *state));
    if (!device.has_float64)
        skip();
    assert_within_bounds(casts, tensor_from(*state, CLB_FLOAT64, reals, SWEEP));
}

static void every_half_value_converts(void **state)
{
    static uint16_t bits[1 << 16];
    for (int i = 0; i < 1 << 16; i++)
        bits[i] = (uint16_t)i;
    assert_within_bounds("x -> float32(x), bfloat16(x), x*0.5",
                         tensor_from(*state, CLB_FLOAT16, bits, 1 << 16));
}

static int set_up(void **state)
{
    *state = open_engine(ENGINE_CPU_LOOPS);
    return 0;
}

static int tear_down(void **state)
{
    clb_context_release(*state);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        density = (uint32_t)strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_binade_is_within_bounds),
        cmocka_unit_test(sin_and_cos_keep_their_digits_at_their_zeros),
        cmocka_unit_test(saturation_is_exact),
        cmocka_unit_test(a_value_depends_on_neither_its_neighbours_nor_the_loop),
        cmocka_unit_test(casts_to_half_types_round_once),
        cmocka_unit_test(every_half_value_converts),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

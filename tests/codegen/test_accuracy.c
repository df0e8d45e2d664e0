/* Sweeps our own maths, integer division and the casts to halves, more densely than the self-test.
 *
 *     codegen_accuracy [DENSITY [PATTERN]]
 *
 * DENSITY makes the sweeps that many times as dense, and PATTERN picks tests by name. */
#include "support/support.h"

#include "lang/syntax/expr.h"
#include "ops/dtype.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SWEEP = 1 << 16, MOST_RESULTS = 16 };

/* Each group is one kernel, so that few are compiled. */
static const char exponentials[] =
    "x -> exp(x), exp2(x), expm1(x), sinh(x), cosh(x), tanh(x), erf(x), erfc(x), sigmoid(x),"
    "silu(x), gelu(x), gelu(x, approximate=\"tanh\"), softplus(x), mish(x)";
static const char logarithms[] =
    "x -> log(x), log2(x), log10(x), log1p(x), asinh(x), acosh(x), atanh(x), lgamma(x)";
static const char circular[] = "x -> sin(x), cos(x), tan(x), asin(x), acos(x), atan(x)";
static const char special[] = "x -> digamma(x), trigamma(x), erfcx(x), erfinv(x), ndtri(x), i0(x),"
                              "i0e(x), i1(x), i1e(x)";
static const char *const unary[] = {exponentials, logarithms, circular, special};
static const char binary[] =
    "x, y -> pow(x, y), fmod(x, y), x % y, x // y, atan2(x, y), hypot(x, y)";

/* A float dtype. The tests that take one get it as their state. */
typedef struct format {
    clb_dtype dtype;
    int digits, max_exponent;
    double smallest, largest;
    double closest_to_quarter_turn; /* of all its values, to a multiple of pi / 2 */
} format;

static format float32 = {CLB_FLOAT32, FLT_MANT_DIG, FLT_MAX_EXP, 0x1p-149, FLT_MAX, 0x1.f37c8ap95};
static format float64 = {CLB_FLOAT64, DBL_MANT_DIG, DBL_MAX_EXP,
                         0x1p-1074,   DBL_MAX,      0x1.6ac5b262ca1ffp849};

static clb_context *ctx;
static uint32_t density = 1;
static double xs[SWEEP], ys[SWEEP];

static void need_dtype(clb_dtype dtype)
{
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, ctx));
    if (dtype == CLB_FLOAT64 && !device.has_float64)
        skip();
}

static const format *format_of(void **state)
{
    const format *f = *state;
    need_dtype(f->dtype);
    return f;
}

static clbi_bits bits_of(double value, const format *f)
{
    return clbi_number_to_bits(clb_operand_float(value), f->dtype);
}

static clb_tensor *tensor_from(clb_context *owner, clb_dtype dtype, const void *elements)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_from_host(&t, owner, dtype, CLB_DIMS(SWEEP), elements,
                                   SWEEP * clb_dtype_size(dtype)));
    return t;
}

static clb_tensor *rounded(clb_context *owner, const format *f, const double *values)
{
    static char elements[SWEEP * sizeof(double)];
    for (size_t i = 0; i < SWEEP; i++)
        clbi_bits_store(elements + i * clb_dtype_size(f->dtype), f->dtype, bits_of(values[i], f));
    return tensor_from(owner, f->dtype, elements);
}

/* Takes over `x`, and `y` unless that is NULL. */
static void assert_within_bounds(const char *source, clb_tensor *x, clb_tensor *y)
{
    CLB_AUTO(clb_expr) *e = NULL;
    const clb_operand operands[] = {clb_operand_tensor(x), clb_operand_tensor(y)};
    clb_check_report report = {.struct_size = sizeof report};
    assert_ok(clbi_expr_read(&e, source, CLBI_AUTHOR_ENGINE, 0, NULL));
    assert_ok(clb_expr_check(&report, e, y ? 2 : 1, operands));
    size_t count = 0;
    assert_ok(clb_expr_count_results(&count, e, y ? 2 : 1, operands));
    assert_true(count > 0 && report.checked >= SWEEP * count);
    clb_tensor_release(x);
    clb_tensor_release(y);
    if (report.mismatches)
        fail_msg("%s gave %.17g, not %.17g: %g ULP", report.worst_op, report.worst_actual,
                 report.worst_expected, report.worst_ulp);
}

/* Evaluates `source` on xs, and on ys if it takes them. The caller frees each result. */
static size_t evaluate(double *results[MOST_RESULTS], const char *source, clb_context *owner,
                       const format *f)
{
    CLB_AUTO(clb_tensor) *x = rounded(owner, f, xs);
    CLB_AUTO(clb_tensor) *y = rounded(owner, f, ys);
    const clb_operand operands[] = {clb_operand_tensor(x), clb_operand_tensor(y)};
    CLB_AUTO(clb_expr) *e = NULL;
    clb_tensor *tensors[MOST_RESULTS] = {0};
    assert_ok(clbi_expr_read(&e, source, CLBI_AUTHOR_ENGINE, 0, NULL));
    size_t count = 0;
    assert_ok(clb_expr_count_results(&count, e, source == binary ? 2 : 1, operands));
    assert_in_range(count, 1, MOST_RESULTS);
    assert_ok(clb_expr_eval(count, tensors, e, source == binary ? 2 : 1, operands));
    for (size_t i = 0; i < count; i++) {
        results[i] = values_of(tensors[i]);
        clb_tensor_release(tensors[i]);
    }
    return count;
}

/* Result number `index` of `source` must start with exactly these values. */
static void assert_gives(const char *source, size_t index, const format *f, size_t count,
                         const double *expected)
{
    double *results[MOST_RESULTS];
    const size_t nresults = evaluate(results, source, ctx, f);
    for (size_t i = 0; i < count; i++)
        if (results[index][i] != expected[i])
            fail_msg("result %zu at %.17g, %.17g is %.17g, not %.17g", index, xs[i], ys[i],
                     results[index][i], expected[i]);
    for (size_t i = 0; i < nresults; i++)
        free(results[i]);
}

/* A value of either sign, whose encoding lies at random between those of `low` and `high`. */
static double random_between(uint64_t *seed, const format *f, double low, double high)
{
    const clbi_bits first = bits_of(low, f), count = bits_of(high, f) - first + 1;
    const double size = clbi_bits_to_double(first + random_next(seed) % count, f->dtype);
    return random_below(seed, 2) ? size : -size;
}

/* A value from anywhere in the range, from either end of it, near 1, or where the functions bend.
 * Neighbouring elements so differ as widely as they can. */
static double random_value(uint64_t *seed, const format *f)
{
    const double gap = ldexp(1, -f->digits);
    switch (random_below(seed, 16)) {
    case 0:
    case 1:
    case 2:
        return random_between(seed, f, 0, INFINITY);
    case 3:
        return random_between(seed, f, 0, 4 * f->smallest / gap);
    case 4:
        return random_between(seed, f, f->largest / 4, INFINITY);
    case 5:
        return copysign(1, random_between(seed, f, 1, 2)) + random_between(seed, f, gap, 0.25);
    case 6:
    case 7:
        return random_between(seed, f, 0x1p-62, 0x1p62);
    case 8:
    case 9:
        return random_between(seed, f, f->max_exponent / 2.0, f->max_exponent * 1.25);
    case 10:
    case 11:
        return random_between(seed, f, 2, 64);
    default:
        return random_between(seed, f, 0.125, 2);
    }
}

static void every_binade_is_within_bounds(void **state)
{
    const format *f = format_of(state);
    uint64_t seed = 1;
    for (uint32_t round = 0; round < density; round++) {
        for (int i = 0; i < SWEEP; i++)
            xs[i] = random_value(&seed, f);
        for (size_t k = 0; k < sizeof unary / sizeof *unary; k++)
            assert_within_bounds(unary[k], rounded(ctx, f, xs), NULL);
    }
}

static void every_pair_of_binades_is_within_bounds(void **state)
{
    const format *f = format_of(state);
    uint64_t seed = 2;
    for (uint32_t round = 0; round < density; round++) {
        for (int i = 0; i < SWEEP; i++) {
            xs[i] = random_value(&seed, f);
            ys[i] = random_value(&seed, f);
            /* Every third power lies near overflow or underflow, where errors grow the most. */
            if (i % 3 == 0)
                ys[i] = random_between(&seed, f, 0.75, 1.25) * f->max_exponent / log2(fabs(xs[i]));
            if (i % 6 < 2)
                ys[i] = nearbyint(ys[i]);
        }
        assert_within_bounds(binary, rounded(ctx, f, xs), rounded(ctx, f, ys));
    }
}

static void sin_cos_and_tan_keep_their_digits_at_their_zeros(void **state)
{
    const format *f = format_of(state);
    uint64_t seed = 3;
    for (int i = 0; i < SWEEP; i++) {
        /* They lie on both sides of 2^17 and of 2^44, where the methods change. */
        const double quarters = i % 2 ? 1.5 * (i - 1) : random_between(&seed, &float64, 1, 0x1p48);
        xs[i] = (double)(nearbyint(quarters) * acosl(0));
    }
    xs[0] = f->closest_to_quarter_turn;
    assert_within_bounds(circular, rounded(ctx, f, xs), NULL);
}

/* Below 0 it crosses 0 on both sides of each pole, ever closer to it. */
static void lgamma_keeps_its_digits_between_its_poles(void **state)
{
    const format *f = format_of(state);
    uint64_t seed = 5;
    for (uint32_t round = 0; round < density; round++) {
        for (int i = 0; i < SWEEP; i++) {
            const double nearest = i % 2 ? 0.03125 : ldexp(1, -f->digits);
            xs[i] = random_between(&seed, f, nearest, 0.5) - (double)random_below(&seed, 32);
        }
        assert_within_bounds(logarithms, rounded(ctx, f, xs), NULL);
    }
}

static void saturation_is_exact(void **state)
{
    const format *f = format_of(state);
    enum { EXP = 0, TANH = 5, ERF = 6, SIGMOID = 8, GELU = 10 };
    memcpy(xs, (double[]){-0x1p100, -2000, 2000, 0x1p100, 0}, 5 * sizeof *xs);
    assert_gives(exponentials, EXP, f, VALUES(0, 0, INFINITY, INFINITY, 1));
    assert_gives(exponentials, TANH, f, VALUES(-1, -1, 1, 1));
    assert_gives(exponentials, ERF, f, VALUES(-1, -1, 1, 1));
    assert_gives(exponentials, SIGMOID, f, VALUES(0, 0, 1, 1));
    assert_gives(exponentials, GELU, f, VALUES(0, 0, 2000, 0x1p100));
}

static void a_power_that_is_a_float_is_exact(void **state)
{
    const format *f = format_of(state);
    static double expected[SWEEP];
    uint64_t seed = 4;
    size_t count = 0;
    for (int base = 2; base < 2000; base++) {
        double power = base;
        for (int exponent = 1; power < ldexp(1, f->digits); exponent++) {
            xs[count] = base;
            ys[count] = exponent;
            expected[count++] = power;
            power *= base;
        }
    }
    for (; count < SWEEP; count++) {
        xs[count] = expected[count] = random_between(&seed, f, 0x1p-126, f->largest);
        ys[count] = 1;
    }
    assert_gives(binary, 0, f, SWEEP, expected);
}

static void a_logarithm_that_is_whole_is_exact(void **state)
{
    const format *f = format_of(state);
    enum { LOG2 = 1, LOG10 = 2, LGAMMA = 7 };
    memcpy(xs, (double[]){1, 2, 8, 0x1p-126, 0x1p127}, 5 * sizeof *xs);
    assert_gives(logarithms, LOG2, f, VALUES(0, 1, 3, -126, 127));
    assert_gives(logarithms, LGAMMA, f, VALUES(0, 0));
    memcpy(xs, (double[]){1, 10, 1000, 1e9, 1e15, 1e-3, 1e-30}, 7 * sizeof *xs);
    assert_gives(logarithms, LOG10, f, VALUES(0, 1, 3, 9, 15, -3, -30));
}

static void assert_undisturbed(const char *source, clb_context *other, const format *f)
{
    const double disturbances[] = {f->largest, -INFINITY, NAN, 0x1p23, f->smallest, 0, -2.5};
    double *calm[MOST_RESULTS], *disturbed[MOST_RESULTS];
    for (int i = 0; i < SWEEP; i++) {
        xs[i] = 0.001 * (i + 1);
        ys[i] = 1.7;
    }
    evaluate(calm, source, ctx, f);
    for (int i = 0; i < SWEEP; i += 3) {
        xs[i] = disturbances[i % 7];
        ys[i] = disturbances[i / 7 % 7];
    }
    const size_t count = evaluate(disturbed, source, other, f);
    for (size_t k = 0; k < count; k++) {
        for (int i = 0; i < SWEEP; i++)
            if (i % 3 != 0 && !(isnan(calm[k][i]) && isnan(disturbed[k][i])))
                assert_memory_equal(&calm[k][i], &disturbed[k][i], sizeof(double));
        free(calm[k]);
        free(disturbed[k]);
    }
}

static void a_value_depends_on_neither_its_neighbours_nor_the_loop(void **state)
{
    const format *f = format_of(state);
    CLB_AUTO(clb_context) *other = open_engine(ENGINE_GPU_LOOPS);
    for (size_t k = 0; k < sizeof unary / sizeof *unary; k++)
        assert_undisturbed(unary[k], other, f);
    assert_undisturbed(binary, other, f);
}

/* Each value is a tie between two halves, or so close to one that float32 would round it there. */
static void casts_to_half_types_round_once(void **state)
{
    (void)state;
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
    assert_within_bounds(casts, tensor_from(ctx, CLB_INT64, integers), NULL);

    need_dtype(CLB_FLOAT64);
    assert_within_bounds(casts, tensor_from(ctx, CLB_FLOAT64, reals), NULL);
}

/* A CPU divides integers as floats, so the quotients are whole or nearly so. Neighbours have one
 * size, since a single operand of over 48 bits sends its whole vector another way. */
static void quotients_of_integers_are_exact(void **state)
{
    (void)state;
    static int64_t dividends[SWEEP], divisors[SWEEP];
    uint64_t seed = 6;
    for (int i = 0; i < SWEEP; i++) {
        const int bits = 1 + i / (SWEEP / 64) % 62;
        const int64_t most = (INT64_C(1) << bits) - 1 - random_below(&seed, 2);
        const int64_t divisor =
            (int64_t)(random_next(&seed) % ((uint64_t)most + 1)) >> random_below(&seed, bits);
        const int64_t multiple = divisor ? most - most % divisor : most;
        dividends[i] = (multiple - random_below(&seed, 2)) * (i % 4 == 3 ? -1 : 1);
        divisors[i] = divisor * (i % 8 > 5 ? -1 : 1);
    }
    assert_within_bounds("x, y -> x // y, x % y, int32(x) // int32(y), uint32(x) % uint32(y),"
                         "int16(x) // int16(y), uint16(x) % uint16(y)",
                         tensor_from(ctx, CLB_INT64, dividends),
                         tensor_from(ctx, CLB_INT64, divisors));
}

static void every_half_value_converts(void **state)
{
    (void)state;
    static uint16_t bits[SWEEP];
    for (int i = 0; i < SWEEP; i++)
        bits[i] = (uint16_t)i;
    assert_within_bounds("x -> float32(x), bfloat16(x), x*0.5", tensor_from(ctx, CLB_FLOAT16, bits),
                         NULL);
}

static int set_up(void **state)
{
    (void)state;
    ctx = open_engine(ENGINE_CPU_LOOPS);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    clb_context_release(ctx);
    return 0;
}

#define TEST_IN(f, test)                                                                           \
    {                                                                                              \
#test " in " #f, test, NULL, NULL, &(f)                                                    \
    }
#define TEST_IN_BOTH(test) TEST_IN(float32, test), TEST_IN(float64, test)

int main(int argc, char **argv)
{
    if (argc > 1)
        density = (uint32_t)strtoul(argv[1], NULL, 10);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    const struct CMUnitTest tests[] = {
        TEST_IN_BOTH(every_binade_is_within_bounds),
        TEST_IN_BOTH(every_pair_of_binades_is_within_bounds),
        TEST_IN_BOTH(sin_cos_and_tan_keep_their_digits_at_their_zeros),
        TEST_IN_BOTH(lgamma_keeps_its_digits_between_its_poles),
        TEST_IN_BOTH(saturation_is_exact),
        TEST_IN_BOTH(a_power_that_is_a_float_is_exact),
        TEST_IN_BOTH(a_logarithm_that_is_whole_is_exact),
        TEST_IN_BOTH(a_value_depends_on_neither_its_neighbours_nor_the_loop),
        cmocka_unit_test(casts_to_half_types_round_once),
        cmocka_unit_test(quotients_of_integers_are_exact),
        cmocka_unit_test(every_half_value_converts),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

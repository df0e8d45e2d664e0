/* Constructors. The values of the ranges are PyTorch 2.10's. */
#include "api/tensors.h"
#include "runtime/context.h"

#include <math.h>

#define ARANGE(dtype, start, stop, step) *state, dtype, CLB_ARG(start), CLB_ARG(stop), CLB_ARG(step)

static void constants_fill_and_like_forms_keep_order_and_names(void **state)
{
    assert_values(MADE(clb_zeros, *state, CLB_INT32, CLB_DIMS(2)), 0, 0);
    assert_values(MADE(clb_ones, *state, CLB_INT32, CLB_DIMS(2)), 1, 1);
    clb_tensor *t = MADE(clb_rename, counting(*state, CLB_DIMS(2, 2)), CLB_NAMES("H", "W"));
    const clb_tensor *turned = MADE(clb_transpose, t, 0, 1);
    const clb_tensor *like = MADE(clb_full_like, turned, CLB_ARG(-7));
    assert_values(like, -7, -7, -7, -7);
    assert_values(MADE(clb_zeros_like, turned), 0, 0, 0, 0);
    assert_values(MADE(clb_ones_like, turned), 1, 1, 1, 1);
    assert_int_equal(clb_tensor_strides(like)[0], 1);
    assert_string_equal(clb_tensor_dim_name(like, 0), "W");
    assert_not_made(CLB_ERROR_DTYPE, "300", clb_full, *state, CLB_UINT8, 0, NULL, CLB_ARG(300));
    assert_not_made(CLB_ERROR_ARGUMENT, "number", clb_full_like, t, CLB_ARG(t));
}

static void integer_ranges_are_exact_to_the_ends_of_64_bits(void **state)
{
    assert_values(MADE(clb_arange, ARANGE(CLB_INT64, 5, -2, -3.0)), 5, 2, -1);
    assert_values(MADE(clb_arange, ARANGE(CLB_UINT8, 254, 258, 1)), 254, 255, 0, 1);
    assert_shape(MADE(clb_arange, ARANGE(CLB_INT64, 3, 3, 1)), 0);

    int64_t values[3];
    const clb_tensor *t = MADE(clb_arange, ARANGE(CLB_INT64, INT64_MIN, INT64_MAX, INT64_MAX));
    assert_ok(clb_tensor_read(values, sizeof values, t));
    assert_true(values[0] == INT64_MIN && values[1] == -1 && values[2] == INT64_MAX - 1);
    t = MADE(clb_arange, ARANGE(CLB_UINT64, UINT64_MAX, UINT64_MAX - 3, -1));
    assert_ok(clb_tensor_read(values, sizeof values, t));
    assert_true((uint64_t)values[0] == UINT64_MAX && (uint64_t)values[2] == UINT64_MAX - 2);
}

/* PyTorch's sums. Its values fall below some of the integers that exact ones would reach. */
static void spaced_integers_match_pytorch_without_float64_too(void **state)
{
    (void)state;
    for (int has_float64 = 0; has_float64 < 2; has_float64++) {
        CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
        ctx->backend->device.has_float64 = has_float64;
        assert_values(MADE(clb_eval, "x -> x.sum()",
                           CLB_ARGS(MADE(clb_linspace, ctx, CLB_INT16, -50, 70, 361))),
                      3581);
        assert_values(MADE(clb_eval, "x -> x.sum()",
                           CLB_ARGS(MADE(clb_linspace, ctx, CLB_INT32, 900, -300, 8401))),
                      2518200);
    }
}

static void float_ranges_match_pytorch(void **state)
{
    assert_values(MADE(clb_arange, ARANGE(CLB_FLOAT32, 1, 1.3, 0.1)), 1, 1.1F, 1.2F, 1.3F);
    assert_values(MADE(clb_arange, ARANGE(CLB_BFLOAT16, 255, 259, 1)), 255, 256, 256, 258);
    assert_values(MADE(clb_linspace, *state, CLB_FLOAT32, -1, 0.1, 4), -1, -0.6333333253860474,
                  -0.2666666805744171, 0.1F);
    assert_values(MADE(clb_linspace, *state, CLB_INT64, -0.5, 10.7, 5), 0, 2, 5, 7, 10);
    assert_values(MADE(clb_linspace, *state, CLB_FLOAT16, 3, 9, 1), 3);
    assert_shape(MADE(clb_linspace, *state, CLB_FLOAT32, 0, 1, 0), 0);
    clb_tensor *several_blocks = MADE(clb_arange, ARANGE(CLB_FLOAT32, 0, 150000, 1));
    assert_values(MADE(clb_slice, several_blocks, 0, 65535, 65538, 1), 65535, 65536, 65537);
    assert_values(MADE(clb_select, several_blocks, 0, -1), 149999);
}

static void ranges_without_a_clear_meaning_are_refused(void **state)
{
    assert_not_made(CLB_ERROR_SHAPE, "step of 0", clb_arange, ARANGE(CLB_INT32, 0, 1, 0));
    assert_not_made(CLB_ERROR_SHAPE, "not lead", clb_arange, ARANGE(CLB_INT32, 3, 0, 1));
    assert_not_made(CLB_ERROR_SHAPE, "not lead", clb_arange, ARANGE(CLB_FLOAT32, 0, 0.5, -1));
    assert_not_made(CLB_ERROR_SHAPE, "finite", clb_arange, ARANGE(CLB_FLOAT32, 0, NAN, 1));
    assert_not_made(CLB_ERROR_LIMIT, "large", clb_arange, ARANGE(CLB_FLOAT32, 0, 1e300, 1e-300));
    assert_not_made(CLB_ERROR_SHAPE, "is 0 as", clb_arange, ARANGE(CLB_INT32, 0, 3, 0.5));
    assert_not_made(CLB_ERROR_LIMIT, "large", clb_arange, ARANGE(CLB_INT64, 0, 0x1p63, 1));
    assert_not_made(CLB_ERROR_LIMIT, "large", clb_arange, ARANGE(CLB_INT64, 0, UINT64_MAX, 1));
    assert_not_made(CLB_ERROR_DTYPE, "uint64", clb_arange, ARANGE(CLB_UINT64, -1, 3, 1));
    assert_not_made(CLB_ERROR_DTYPE, "bool", clb_linspace, *state, CLB_BOOL, 0, 1, 2);
    assert_not_made(CLB_ERROR_SHAPE, "negative", clb_linspace, *state, CLB_FLOAT32, 0, 1, -1);
    assert_not_made(CLB_ERROR_DTYPE, "float", clb_rand, *state, CLB_INT32, CLB_DIMS(1), 0);
}

enum { SAMPLES = 20000 };

typedef clb_status (*generator)(clb_tensor **, clb_context *, clb_dtype, size_t, const int64_t *,
                                uint64_t);

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Draws on the context and on the reference, compares them, and then tests the distribution: a
 * Kolmogorov-Smirnov distance of 0.014 is passed by chance once in a thousand seeds. */
static void check_stream(clb_context *ctx, generator draw, clb_dtype dtype, double tolerance)
{
    clb_context *reference = open_engine(ENGINE_REFERENCE);
    double *expected = values_of(MADE(draw, reference, dtype, CLB_DIMS(SAMPLES), UINT64_MAX));
    double *values = values_of(MADE(draw, ctx, dtype, CLB_DIMS(SAMPLES), UINT64_MAX));
    clb_context_release(reference);
    int wrong = 0;
    for (int i = 0; i < SAMPLES; i++)
        wrong += !(fabs(values[i] - expected[i]) <= tolerance);
    qsort(values, SAMPLES, sizeof *values, ascending);
    for (int i = 0; i < SAMPLES; i++) {
        const double below = draw == clb_rand ? values[i] : erfc(-values[i] / sqrt(2)) / 2;
        wrong += !(below >= 0 && below < 1 && fabs(below - (double)i / SAMPLES) < 0.014);
    }
    free(expected);
    free(values);
    assert_int_equal(wrong, 0);
}

static void random_streams_have_their_distribution_on_every_device(void **state)
{
    check_stream(*state, clb_rand, CLB_FLOAT32, 0);
    check_stream(*state, clb_rand, CLB_BFLOAT16, 0);
    check_stream(*state, clb_randn, CLB_FLOAT32, 1e-5);
}

static void float64_streams_need_a_device_that_has_it(void **state)
{
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, *state));
    if (device.has_float64) {
        check_stream(*state, clb_rand, CLB_FLOAT64, 0);
        check_stream(*state, clb_randn, CLB_FLOAT64, 1e-14);
    } else {
        assert_not_made(CLB_ERROR_UNSUPPORTED, "float64", clb_rand, *state, CLB_FLOAT64, 0, NULL,
                        0);
    }
}

static void a_random_element_depends_on_its_seed_and_position_alone(void **state)
{
    clb_tensor *flat = MADE(clb_rand, *state, CLB_FLOAT32, CLB_DIMS(6), 7);
    const clb_tensor *turned = MADE(clb_transpose, MADE(clb_view, flat, CLB_DIMS(2, 3)), 0, 1);
    float first[6];
    float again[6];
    assert_ok(clb_tensor_read(first, sizeof first, flat));
    assert_ok(clb_tensor_read(again, sizeof again, MADE(clb_rand_like, turned, 7)));
    assert_memory_equal(first, again, sizeof first);
    assert_ok(clb_tensor_read(again, sizeof again, MADE(clb_rand_like, flat, 8)));
    assert_memory_not_equal(first, again, sizeof first);
    assert_shape(MADE(clb_randn_like, flat, 7), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        holding_test(constants_fill_and_like_forms_keep_order_and_names),
        holding_test(integer_ranges_are_exact_to_the_ends_of_64_bits),
        holding_test(spaced_integers_match_pytorch_without_float64_too),
        holding_test(float_ranges_match_pytorch),
        holding_test(ranges_without_a_clear_meaning_are_refused),
        holding_test(random_streams_have_their_distribution_on_every_device),
        holding_test(float64_streams_need_a_device_that_has_it),
        holding_test(a_random_element_depends_on_its_seed_and_position_alone),
    };
    return run_on_every_engine(tests);
}

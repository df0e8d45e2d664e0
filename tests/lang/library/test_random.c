/* Draws: their place in the stream, and that no device or schedule changes them. The distributions
 * are tested in tests/python/test_random.py. */
#include "support/backends.h"
#include <clbroadcast/stream.h>

enum { MOST_RESULTS = 4 };

static size_t draw(clb_tensor **results, clb_context *ctx, const char *source)
{
    CLB_AUTO(clb_tensor) *one = tensor_of(ctx, CLB_FLOAT32, 0, NULL, VALUES(1));
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse_with(&e, source, 1, (const char *[]){"one"}));
    const size_t count = count_results(e, CLB_ARGS(one));
    assert_in_range(count, 1, MOST_RESULTS);
    assert_ok(clb_expr_eval(count, results, e, CLB_ARGS(one)));
    return count;
}

static void assert_like_the_reference(clb_context *ctx, const char *source, double tolerance)
{
    const clb_generator state = {.seed = 0x0123456789ABCDEF, .draws = 0xFEDCBA9876543210};
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    clb_tensor *actual[MOST_RESULTS], *expected[MOST_RESULTS];
    assert_ok(clb_context_set_generator(ctx, state));
    assert_ok(clb_context_set_generator(reference, state));
    draw(actual, ctx, source);
    for (size_t i = draw(expected, reference, source); i-- > 0;) {
        if (!tensors_agree(actual[i], expected[i], tolerance))
            fail_msg("result %zu of %s", i, source);
        clb_tensor_release(actual[i]);
        clb_tensor_release(expected[i]);
    }
}

/* A row of 67 starts at each word of a block in turn, and a transposed draw is never whole blocks.
 */
static const char exact[] = "x = rand(9, 67); x, x + rand(9, 1), rand(67, 9).T + x, "
                            "randint(-2**23, 2**23, (9, 67))";

static void every_device_draws_the_same(void **state)
{
    assert_like_the_reference(*state, exact, 0);
    assert_like_the_reference(*state, "randn(1003)", 1e-5);
}

/* Such a scan has vectors of two elements, which hold no whole block. */
static void a_scan_of_many_strided_operands_draws_the_same(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    clb_tensor *results[2];
    for (int i = 0; i < 2; i++) {
        CLB_AUTO(clb_tensor) *x = NULL;
        assert_ok(clb_ones(&x, i ? ctx : reference, CLB_FLOAT32, CLB_DIMS(7, 3, 301)));
        assert_ok(clb_eval(&results[i], "x -> F.dropout(sum(x.unbind())).cumsum(1)", CLB_ARGS(x)));
    }
    assert_true(tensors_agree(results[1], results[0], 0));
    clb_tensor_release(results[0]);
    clb_tensor_release(results[1]);
}

static void a_stream_draws_the_same(void **state)
{
    CLB_AUTO(clb_context) *stream = NULL;
    clb_context *device = *state;
    const clb_stream_options options = {.struct_size = sizeof options, .max_block_bytes = 100};
    assert_ok(clb_stream_context_create(&stream, 1, &device, &options));
    assert_like_the_reference(stream, exact, 0);
    assert_like_the_reference(stream, "x = randint(99, (9, 67)); x - x.amax(0), x.sum()", 0);
}

static double next(clb_context *ctx, const char *source)
{
    CLB_AUTO(clb_tensor) *t = NULL;
    double value;
    assert_int_equal(draw(&t, ctx, source), 1);
    assert_ok(clb_tensor_item(&value, t));
    return value;
}

static void each_draw_has_its_own_numbers(void **state)
{
    assert_true(next(*state, "(rand(500) == rand(500)).sum()") == 0);
    assert_true(next(*state, "x = stack([rand(20) for _ in range(20)]).flatten()\n"
                             "(x[:, None] == x).sum()") == 400);
    assert_true(next(*state, "x = rand(500); (x == x.flip(0).flip(0)).sum()") == 500);
}

static void a_text_draws_what_its_calls_would_one_by_one(void **state)
{
    clb_generator saved, after;
    assert_ok(clb_context_seed(*state, 5));
    const double first = next(*state, "rand(())");
    assert_ok(clb_context_get_generator(&saved, *state));
    const double second = next(*state, "rand(())"), third = next(*state, "rand(())");
    assert_true(first != second && second != third);

    assert_ok(clb_context_set_generator(*state, saved));
    assert_true(next(*state, "unused = randn(7); rand(())") == third);
    assert_ok(clb_context_get_generator(&after, *state));
    assert_true(after.seed == 5 && after.draws == 3);

    assert_ok(clb_context_seed(*state, 6));
    assert_true(next(*state, "rand(())") != first);
}

static void a_gradient_sees_the_same_mask_and_no_call_builds_again(void **state)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_expr_parse(&e, "x, p -> F.dropout(x, p)"));
    assert_ok(clb_ones(&x, *state, CLB_FLOAT32, CLB_DIMS(300)));
    const uint64_t programs = stats_of(*state).programs_built;
    for (int i = 0; i < 3; i++) {
        CLB_AUTO(clb_tensor) *y = NULL;
        CLB_AUTO(clb_tensor) *gradient = NULL;
        assert_ok(clb_context_seed(*state, UINT64_C(1) << 31 * i));
        assert_ok(clb_expr_eval_vjp(1, &y, 1, &gradient, e, &(size_t){0},
                                    CLB_ARGS(x, 0.1 + i / 10.0), CLB_ARGS(1.0)));
        assert_true(tensors_agree(gradient, y, 0));
    }
    assert_int_equal(stats_of(*state).programs_built, programs + 1);
}

static void a_monte_carlo_step_stores_no_noise(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    (void)state;
    const double pi = next(ctx, "4 * (rand(40000)**2 + rand(40000)**2 < 1).float().mean()");
    assert_true(pi > 3.1 && pi < 3.18);
    assert_in_range(stats_of(ctx).peak_bytes, 1, 1000);
}

int main(void)
{
    const struct CMUnitTest everywhere[] = {cmocka_unit_test(every_device_draws_the_same)};
    const struct CMUnitTest on_the_reference[] = {
        cmocka_unit_test(a_scan_of_many_strided_operands_draws_the_same),
        cmocka_unit_test(a_stream_draws_the_same),
        cmocka_unit_test(each_draw_has_its_own_numbers),
        cmocka_unit_test(a_text_draws_what_its_calls_would_one_by_one),
        cmocka_unit_test(a_gradient_sees_the_same_mask_and_no_call_builds_again),
        cmocka_unit_test(a_monte_carlo_step_stores_no_noise),
    };
    return run_on_engine(on_the_reference, ENGINE_REFERENCE) | run_on_every_engine(everywhere);
}

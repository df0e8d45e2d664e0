/* What depends on no operand is computed once, within a bound on memory. */
#include "support/backends.h"

static const char with_table[] = "x -> x * torch.arange(x.shape[-1]).float().sin().cumsum(0)";

/* Returns the number of launches. */
static uint64_t run(clb_tensor **out, const char *source, size_t nargs, const clb_operand *args)
{
    clb_context *ctx = clb_tensor_context(args[0].as.tensor);
    const uint64_t before = stats_of(ctx).kernels_launched;
    clb_tensor_release(*out);
    assert_ok(clb_eval(out, source, nargs, args));
    return stats_of(ctx).kernels_launched - before;
}

static clb_tensor *noise(clb_context *ctx, size_t ndim, const int64_t *shape)
{
    clb_tensor *t = NULL;
    assert_ok(clb_rand(&t, ctx, CLB_FLOAT32, ndim, shape, 1));
    return t;
}

static void later_calls_launch_less_and_give_the_same(void **state)
{
    static const char *const sources[] = {
        with_table,
        "x -> F.interpolate(x[None, None], size=(9, 300), mode='bicubic', antialias=True)",
        "x -> x * torch.arange(x.numel()).reshape(x.shape).float().cos().exp()",
    };
    CLB_AUTO(clb_tensor) *x = noise(*state, CLB_DIMS(40, 900));
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        CLB_AUTO(clb_tensor) *first = NULL;
        CLB_AUTO(clb_tensor) *later = NULL;
        const uint64_t in_use = stats_of(*state).bytes_in_use;
        const uint64_t launches = run(&first, sources[i], CLB_ARGS(x));
        for (int repeat = 0; repeat < 2; repeat++) {
            assert_in_range(run(&later, sources[i], CLB_ARGS(x)), 1, launches - 1);
            assert_true(tensors_agree(later, first, 0));
        }
        assert_ok(clb_context_trim(*state));
        assert_int_equal(stats_of(*state).bytes_pooled, 0);
        assert_int_equal(run(&later, sources[i], CLB_ARGS(x)), launches);
        assert_true(tensors_agree(later, first, 0));
        clb_tensor_release(first);
        clb_tensor_release(later);
        first = later = NULL;
        assert_int_equal(stats_of(*state).bytes_in_use, in_use);
    }
}

static void a_device_keeps_them_too(void **state)
{
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_INT64, CLB_DIMS(2, 1), VALUES(1, 2));
    const uint64_t in_use = stats_of(*state).bytes_in_use;
    for (uint64_t launches = 2; launches > 0; launches--) {
        CLB_AUTO(clb_tensor) *y = NULL;
        assert_int_equal(run(&y, "x -> x * torch.arange(3).cumsum(0)", CLB_ARGS(x)), launches);
        assert_values(y, 0, 1, 3, 0, 2, 6);
    }
    assert_int_equal(stats_of(*state).bytes_in_use, in_use);
}

static void numbers_draws_and_what_is_written_to_are_no_constants(void **state)
{
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(2, 1), VALUES(1, 2));
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_tensor) *z = NULL;
    for (int k = 5; k < 8; k++) {
        run(&y, "x, k -> x * (torch.arange(2) + k).cumsum(0)", CLB_ARGS(x, k));
        assert_values(y, k, 2 * k + 1, 2 * k, 4 * k + 2);
        run(&y, "x, k -> z = torch.arange(9).cumsum(0); z[2] += k; x * z[1:3]", CLB_ARGS(x, k));
        assert_values(y, 1, 3 + k, 2, 6 + 2 * k);
    }
    run(&y, "x -> x * torch.rand(3).cumsum(0)", CLB_ARGS(x));
    run(&z, "x -> x * torch.rand(3).cumsum(0)", CLB_ARGS(x));
    run(&x, "y, z -> (y == z).any()", CLB_ARGS(y, z));
    assert_values(x, 0);
}

static void they_keep_to_their_bound_and_make_way(void **state)
{
    (void)state;
    enum { MEMORY = 1 << 18, LIMIT = MEMORY / 64 };
    const clb_context_options options = {.struct_size = sizeof options, .max_memory_bytes = MEMORY};
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_context_create(&ctx, "ref", &options));
    for (int64_t length = LIMIT / 4 - 9; length <= LIMIT / 4 + 1; length++) {
        CLB_AUTO(clb_tensor) *x = noise(ctx, CLB_DIMS(2, length));
        const uint64_t launches = run(&y, with_table, CLB_ARGS(x));
        assert_int_equal(run(&y, with_table, CLB_ARGS(x)) < launches, length <= LIMIT / 4);
        assert_in_range(stats_of(ctx).bytes_pooled, 1, 4 * LIMIT);
    }
    CLB_AUTO(clb_tensor) *rest = NULL;
    const int64_t room = MEMORY - (int64_t)stats_of(ctx).bytes_in_use;
    assert_ok(clb_tensor_empty(&rest, ctx, CLB_UINT8, CLB_DIMS(room)));
    clb_tensor_release(rest);
    rest = NULL;

    CLB_AUTO(clb_tensor) *x = noise(ctx, CLB_DIMS(2, 100));
    run(&y, with_table, CLB_ARGS(x));
    const int64_t left = MEMORY - (int64_t)stats_of(ctx).bytes_in_use;
    run(&rest, "x, n -> torch.zeros(n, dtype=torch.uint8)", CLB_ARGS(x, left));
}

int main(void)
{
    const struct CMUnitTest everywhere[] = {cmocka_unit_test(a_device_keeps_them_too)};
    const struct CMUnitTest on_the_reference[] = {
        cmocka_unit_test(later_calls_launch_less_and_give_the_same),
        cmocka_unit_test(numbers_draws_and_what_is_written_to_are_no_constants),
        cmocka_unit_test(they_keep_to_their_bound_and_make_way),
    };
    return run_on_engine(on_the_reference, ENGINE_REFERENCE) | run_on_every_engine(everywhere);
}

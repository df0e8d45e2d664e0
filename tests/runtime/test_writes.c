/* Operands that a text writes: what that costs, and what is refused. schedule_random_writes has the
 * values. */
#include "schedule/counts.h"

#include <stdio.h>
#include <stdlib.h>

/* Each writes three rows, or a few elements. */
static const char *const small_writes[] = {
    "x[3:6] = v",
    "x[3:6] += v * x[7]",
    "x[4:7] = x[3:6]",
    "x[i] = v",
    "x[i] += v",
    "x[i] = x[i + 1]",
    "x[i, :2] = 1",
    "x.view(-1, 4, 4)[i, :, i % 4] = v[:, :4]",
    "x.T[:, i] = v.T",
    "x[i[0]] = v[0]",
    "x[i[0]].mul_(2)",
    "x.flatten()[i] = 0",
    "x.index_copy_(0, i, v)",
    "x.index_add_(0, i, v, alpha=2)",
    "x.index_fill_(0, i, 1)",
    "x.index_put_((i,), v, accumulate=True)",
    "x.scatter_(0, i[:, None].expand(3, 16), v)",
    "x.scatter_add_(0, i[:, None].expand(3, 16), v)",
    "x.scatter_reduce_(0, i[:, None].expand(3, 16), v, 'amax', include_self=False)",
    "x.put_(i, v[0, :3])",
    "old = x[i]; x[i] = v; x[:3] = old",
};

static clb_tensor *hollow(clb_context *ctx, clb_dtype dtype, size_t ndim, const int64_t *shape)
{
    clb_tensor *t = NULL;
    assert_ok(clb_tensor_placeholder(&t, ctx, dtype, ndim, shape));
    return t;
}

static void a_write_moves_as_many_bytes_in_a_long_tensor_as_in_a_short_one(void **state)
{
    CLB_AUTO(clb_tensor) *i = hollow(*state, CLB_INT64, CLB_DIMS(3));
    for (size_t n = 0; n < 2 * sizeof small_writes / sizeof *small_writes; n++) {
        const clb_dtype dtype = n % 2 ? CLB_FLOAT16 : CLB_FLOAT32;
        CLB_AUTO(clb_tensor) *v = hollow(*state, dtype, CLB_DIMS(3, 16));
        CLB_AUTO(clb_tensor) *few = hollow(*state, dtype, CLB_DIMS(700, 16));
        CLB_AUTO(clb_tensor) *many = hollow(*state, dtype, CLB_DIMS(700000, 16));
        char source[160];
        snprintf(source, sizeof source, "x, i, v -> %s; v[0, 0]", small_writes[n / 2]);
        const counts a = counts_of(source, 0, CLB_ARGS(CLB_INOUT(few), i, v));
        const counts b = counts_of(source, 0, CLB_ARGS(CLB_INOUT(many), i, v));
        if (b.bytes > 2 * a.bytes || b.bytes > 20000 || b.stages != a.stages)
            fail_msg("%s in %s: %.0f bytes in %zu stages, and then %.0f in %zu", source,
                     clb_dtype_name(dtype), a.bytes, a.stages, b.bytes, b.stages);
    }
}

/* From its second value on, n is a number of the program, which no count of a first call shows. */
static void a_write_within_a_part_that_moves_copies_nothing(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "x, n, i -> x[n, i] = n", "x, n, i -> x[n][n + 1:n + 4] = n",
        "x, n, i -> part = x[n]; part[5] = n; part[n] += part[5]; part[i] = part[:3].sum()"};
    for (size_t t = 0; t < sizeof texts / sizeof *texts; t++) {
        CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
        CLB_AUTO(clb_tensor) *x = NULL, *i = tensor_of(ctx, CLB_INT64, CLB_DIMS(2), VALUES(9, 7));
        assert_ok(clb_tensor_empty(&x, ctx, CLB_FLOAT32, CLB_DIMS(8, 10000)));
        const uint64_t built = stats_of(ctx).programs_built;
        for (int n = 3; n < 8; n++)
            assert_ok(clb_eval(NULL, texts[t], CLB_ARGS(CLB_INOUT(x), n, i)));
        assert_in_range(stats_of(ctx).peak_bytes - clb_tensor_nbytes(x), 0, 1000);
        assert_int_equal(stats_of(ctx).programs_built - built, 2);
    }
}

static const char cache_in_turns[] = "cache, w, table, token ->\n"
                                     "x = table[token].clone()\n"
                                     "for layer in range(len(cache)):\n"
                                     "    cache[layer, :, 7] = (w[layer] @ x).view(4, 64)\n"
                                     "    x = cache[layer, :, :8].sum(1).flatten()\n"
                                     "x";

static void a_cache_is_written_by_the_stage_that_computes_its_rows(void **state)
{
    CLB_AUTO(clb_tensor) *cache = placeholder(*state, CLB_DIMS(30, 4, 100000, 64));
    CLB_AUTO(clb_tensor) *w = placeholder(*state, CLB_DIMS(30, 256, 256));
    CLB_AUTO(clb_tensor) *table = placeholder(*state, CLB_DIMS(10, 256));
    CLB_AUTO(clb_tensor) *token = hollow(*state, CLB_INT64, 0, NULL);
    const counts c = counts_of(cache_in_turns, 0, CLB_ARGS(CLB_INOUT(cache), w, table, token));
    assert_in_range(c.stages, 30, 2 * 30 + 3);
    assert_true(c.bytes < 1.1 * (double)clb_tensor_nbytes(w));
}

static void an_optimiser_reads_and_writes_each_tensor_once(void **state)
{
    clb_tensor *t[4];
    for (int k = 0; k < 4; k++)
        t[k] = placeholder(*state, CLB_DIMS(500, 700));
    const counts c =
        counts_of("w, m, v, g -> w *= 0.99; m.lerp_(g, 0.1); v.lerp_(g*g, 0.01)\n"
                  "w -= m / (v.sqrt() + 1e-8)",
                  0, CLB_ARGS(CLB_INOUT(t[0]), CLB_INOUT(t[1]), CLB_INOUT(t[2]), t[3]));
    assert_int_equal(c.stages, 1);
    assert_true(c.bytes == 7 * (double)clb_tensor_nbytes(t[0]));
    for (int k = 0; k < 4; k++)
        clb_tensor_release(t[k]);
}

/* The stores of a product are then gated, or indexed and masked. */
static void a_product_writes_its_rows_unless_an_index_is_bad(void **state)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, "x, a, w, i -> x[0, 1:41] = a @ w; x[1, i] = a.flip(0) @ w\n"
                                 "x[2, 1] = a[0] @ w; x[2, i[0]] = a[1] @ w"));
    CLB_AUTO(clb_tensor) *x = NULL, *a = NULL, *w = NULL, *i = NULL, *bad = NULL;
    assert_ok(clb_zeros(&x, *state, CLB_FLOAT32, CLB_DIMS(3, 2000, 130)));
    assert_ok(clb_eval(&a, "x -> (arange(40*256.) % 7).view(40, 256)", CLB_ARGS(x)));
    assert_ok(clb_eval(&w, "x -> (arange(256*130.) % 11).view(256, 130)", CLB_ARGS(x)));
    assert_ok(clb_eval(&i, "x -> arange(40) * 9 % 37 + 2", CLB_ARGS(x)));
    assert_ok(clb_add(&bad, i, 1990));
    assert_ok(clb_expr_eval(0, NULL, e, CLB_ARGS(CLB_INOUT(x), a, w, bad)));
    assert_refused(clb_tensor_sync(x), CLB_ERROR_SHAPE, "was not written");
    assert_refused(clb_context_sync(*state), CLB_ERROR_SHAPE, "out of range");
    assert_ok(clb_expr_eval(0, NULL, e, CLB_ARGS(CLB_INOUT(x), a, w, i)));

    double *got = values_of(x), *left = values_of(a), *right = values_of(w);
    double *expected = calloc((size_t)3 * 2000 * 130, sizeof *expected);
    for (size_t r = 0; r < 40; r++) {
        const size_t rows[][2] = {
            {1 + r, r}, {2000 + r * 9 % 37 + 2, 39 - r}, {4001, 0}, {4002, 1}};
        for (size_t k = 0; k < (size_t)4 * 130; k++) {
            double *sum = &expected[rows[k / 130][0] * 130 + k % 130];
            *sum = 0;
            for (size_t d = 0; d < 256; d++)
                *sum += left[rows[k / 130][1] * 256 + d] * right[d * 130 + k % 130];
        }
    }
    assert_memory_equal(got, expected, (size_t)3 * 2000 * 130 * sizeof *got);
    free(got);
    free(left);
    free(right);
    free(expected);
}

/* The rest is the runtime's, and the same on any back end. */

static clb_tensor *counting(void **state)
{
    return tensor_of(*state, CLB_INT32, CLB_DIMS(4), VALUES(1, 2, 3, 4));
}

static void only_an_inout_operand_is_written(void **state)
{
    CLB_AUTO(clb_tensor) *s = counting(state), *value = NULL, *sum = NULL;
    assert_ok(clb_eval(&value, "s -> s += 1; s", CLB_ARGS(s)));
    assert_refused(clb_eval(&sum, "s -> s += 1; s.sum()", CLB_ARGS(s)), CLB_ERROR_UNSUPPORTED,
                   "CLB_INOUT(s), or clb.inout(s) in Python, or begin with s = s.clone()");
    assert_refused(clb_eval(NULL, "s -> s += 1", CLB_ARGS(s)), CLB_ERROR_UNSUPPORTED, "CLB_INOUT");
    assert_values(s, 1, 2, 3, 4);
    assert_ok(clb_eval(&sum, "s -> s += 1; s.sum()", CLB_ARGS(CLB_INOUT(s))));
    assert_ok(clb_eval(NULL, "s -> s.mul_(2)", CLB_ARGS(CLB_INOUT(s))));
    assert_ok(clb_eval_into(s, "s -> s[0] = 0; s", CLB_ARGS(CLB_INOUT(s))));
    assert_refused(clb_eval(NULL, "s -> s.mul_(2) + 1", CLB_ARGS(CLB_INOUT(s))), CLB_ERROR_ARGUMENT,
                   "1 results");
    assert_values(value, 2, 3, 4, 5);
    assert_values(sum, 14);
    assert_values(s, 0, 6, 8, 10);
}

static void shared_memory_gives_what_pytorch_would_or_is_refused(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(state), *back = NULL, *y = NULL, *wide = NULL;
    assert_ok(clb_flip(&back, x, CLB_DIMS(0)));
    assert_ok(clb_expand(&wide, x, CLB_DIMS(2, 4)));
    assert_refused(clb_eval(&y, "a, b -> a += 1; b * 2", CLB_ARGS(CLB_INOUT(x), back)),
                   CLB_ERROR_OVERLAP, "reads `b` after it writes to `a`");
    assert_refused(
        clb_eval(NULL, "a, b -> a += 1; b += 1", CLB_ARGS(CLB_INOUT(x), CLB_INOUT(back))),
        CLB_ERROR_OVERLAP, "shares memory");
    assert_refused(clb_eval_into(x, "a -> a += 1; a * 2", CLB_ARGS(CLB_INOUT(x))),
                   CLB_ERROR_OVERLAP, "writes to `a`");
    assert_refused(clb_eval(NULL, "a -> a[0] = 1", CLB_ARGS(CLB_INOUT(wide))), CLB_ERROR_OVERLAP,
                   "expanded");
    assert_values(x, 1, 2, 3, 4);
    assert_ok(clb_eval(&y, "a, b -> c = b * 10; a -= b; c + a", CLB_ARGS(CLB_INOUT(x), back)));
    assert_values(x, -3, -1, 1, 3);
    assert_values(y, 37, 29, 21, 13);
}

/* The index comes from a call whose own check is still unread. */
static void a_bad_index_stops_every_write_and_no_call_waits(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(state), *step = counting(state), *i = NULL, *spoiled = NULL;
    assert_ok(clb_eval(&i, "x -> x[x - 1].long()", CLB_ARGS(x)));
    const uint64_t read = ((clb_context *)*state)->index_errors.ever_read;
    for (int n = 0; n < 50; n++)
        assert_ok(clb_eval(NULL, "x, step, i -> step += 1; x[0] = 9; x[i] = 0",
                           CLB_ARGS(CLB_INOUT(x), CLB_INOUT(step), i)));
    assert_int_equal(((clb_context *)*state)->index_errors.ever_read, read);
    assert_refused(clb_tensor_sync(x), CLB_ERROR_SHAPE, "index 4 is out of range");
    assert_refused(clb_tensor_sync(step), CLB_ERROR_SHAPE, "was not written");
    assert_values(x, 1, 2, 3, 4);
    assert_values(step, 1, 2, 3, 4);

    /* Values from a bad index spoil their destination only if they get there. */
    assert_ok(clb_eval(&spoiled, "x, i -> x[i]", CLB_ARGS(x, i)));
    assert_ok(clb_eval(NULL, "x, i, v -> x[i] = v", CLB_ARGS(CLB_INOUT(x), i, spoiled)));
    assert_ok(clb_eval(NULL, "x, i, v -> x[i - 1] = v", CLB_ARGS(CLB_INOUT(step), i, spoiled)));
    assert_refused(clb_tensor_sync(x), CLB_ERROR_SHAPE, "was not written");
    assert_values(x, 1, 2, 3, 4);
    for (int n = 0; n < 2; n++)
        assert_refused(clb_tensor_sync(step), CLB_ERROR_SHAPE, "out of range");
    assert_refused(clb_context_sync(*state), CLB_ERROR_SHAPE, "out of range");
}

static void an_index_from_what_was_written_stops_only_later_writes(void **state)
{
    CLB_AUTO(clb_tensor) *x = counting(state);
    assert_ok(clb_eval(NULL, "x -> x[0] = 7; x[3] = x[x[:2]].sum()", CLB_ARGS(CLB_INOUT(x))));
    assert_refused(clb_context_sync(*state), CLB_ERROR_SHAPE, "index 7");
    assert_refused(clb_tensor_sync(x), CLB_ERROR_SHAPE, "index 7");
    assert_values(x, 7, 2, 3, 4);
}

static void layers_after_a_write_share_their_temporaries(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *x = NULL, *log = NULL, *y = NULL;
    assert_ok(clb_ones(&x, ctx, CLB_FLOAT32, CLB_DIMS(1000)));
    assert_ok(clb_zeros(&log, ctx, CLB_FLOAT32, CLB_DIMS(30)));
    assert_ok(clb_eval(&y,
                       "x, log ->\nfor i in range(30):\n"
                       "    x = x.cumsum(0).flip(0) / 1000; log[i] = x[0]\nx",
                       CLB_ARGS(x, CLB_INOUT(log))));
    assert_true(stats_of(ctx).peak_bytes < 8 * clb_tensor_nbytes(x));
}

static void a_stream_refuses_to_write_by_index(void **state)
{
    clb_context *device = *state;
    CLB_AUTO(clb_context) *ctx = NULL;
    assert_ok(clb_stream_context_create(&ctx, 1, &device, NULL));
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_INT32, CLB_DIMS(4), VALUES(1, 2, 3, 0));
    assert_refused(clb_eval(NULL, "x -> x += 1; x[x[3:]] = 0", CLB_ARGS(CLB_INOUT(x))),
                   CLB_ERROR_UNSUPPORTED, "cannot be streamed");
    assert_values(x, 1, 2, 3, 0);
}

int main(void)
{
    const struct CMUnitTest everywhere[] = {
        cmocka_unit_test(a_write_moves_as_many_bytes_in_a_long_tensor_as_in_a_short_one),
        cmocka_unit_test(a_cache_is_written_by_the_stage_that_computes_its_rows),
        cmocka_unit_test(an_optimiser_reads_and_writes_each_tensor_once),
        cmocka_unit_test(a_product_writes_its_rows_unless_an_index_is_bad),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(a_write_within_a_part_that_moves_copies_nothing),
        cmocka_unit_test(only_an_inout_operand_is_written),
        cmocka_unit_test(shared_memory_gives_what_pytorch_would_or_is_refused),
        cmocka_unit_test(a_bad_index_stops_every_write_and_no_call_waits),
        cmocka_unit_test(an_index_from_what_was_written_stops_only_later_writes),
        cmocka_unit_test(layers_after_a_write_share_their_temporaries),
        cmocka_unit_test(a_stream_refuses_to_write_by_index),
    };
    return run_on_every_engine(everywhere) | run_on_engine(once, ENGINE_REFERENCE);
}

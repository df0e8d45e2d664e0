/* Products of a few lines by a large matrix: narrow and packed weights, and shared left factors.
 *
 * The expected values come from weights that an earlier call has stored, one product at a time, so
 * they owe nothing to unrolling or joining. Values are small integers, and every sum is exact.
 * The reference runs every case, and a device a few. TEST_THIN_SEEDS=N makes a device run them all,
 * at N sets of random sizes. */
#include "schedule/counts.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* x is (m, k) and s is (n, k / group, 1). q has bytes of the same shape, `bytes` for each group. */
typedef struct product {
    const char *weights; /* w, of q and s; it is (n, k) */
    int64_t group, bytes;
    const char *results[3]; /* of x and w */
    bool by_columns;        /* q and s lie with their first dimension last */
    bool on_device;
} product;

typedef struct sizes {
    int64_t m, n, groups;
} sizes;

#define PLAIN "q.flatten(1).float()"
#define SCALED(values) "((" values " - 8.0) * s).flatten(1)"
#define STACKED SCALED("torch.stack((q & 15, q >> 4), -1).flatten(2)")
#define JOINED SCALED("torch.cat((q & 15, q >> 4), -1)")
#define PART(first, last)                                                                          \
    "x @ q.flatten(1)[len(q) * " #first " // 5:len(q) * " #last " // 5].float().T"

// clang-format off
static const product products[] = {
    {PLAIN, 32, 32, .results = {"x @ w.T"}},
    {PLAIN, 32, 32, .results = {"x @ w.T"}, .by_columns = true},
    {"q.flatten(1)[:, 1:].float()", 37, 37, .results = {"relu(x[:, 1:] @ w.T + s[:, 0, 0]) - x[:, :1]"}},
    {"q.flatten(1) * s[:, 0]", 32, 32, .results = {"x @ w.T"}},
    {"q.flatten(1) * s[:, 0]", 32, 32, .results = {"x @ w.T"}, .by_columns = true},
    {"q.flatten(1).half()", 32, 32, .results = {"F.linear(x.half() / 64, w)"}},
    {"q.flatten(1).double()", 32, 32, .results = {"x.double() @ w.T"}},
    {SCALED("q"), 64, 64, .results = {"x @ w.T"}},
    {SCALED("q"), 24, 24, .results = {"x @ w.T"}},
    {SCALED("q"), 64, 64, .results = {"x @ w.T"}, .by_columns = true, .on_device = true},
    {STACKED, 64, 32, .results = {"F.linear(x, w)"}, .on_device = true},
    {STACKED, 32, 16, .results = {"(x @ w.T).flip(1)"}, .by_columns = true},
    {JOINED, 32, 16, .results = {"x @ w.T"}},
    {JOINED ".half()", 64, 32, .results = {"F.linear(x.half() / 64, w)"}},
    {SCALED("torch.stack([q >> i & 3 for i in (0, 2, 4, 6)], -1).flatten(2)"), 64, 16, .results = {"x @ w.T"}},
    {SCALED("(q[..., None] >> torch.arange(0, 8, 4, dtype=torch.uint8) & 15).flatten(2)"), 32, 16,
     .results = {"x @ w.T"}},
    {SCALED("q"), 32, 32, .results = {"x.view(len(x), 2, -1).transpose(0, 1) @ w.view(len(w), 2, -1).permute(1, 2, 0)"}},
    {PLAIN, 32, 32, .results = {PART(0, 3), PART(3, 4), PART(4, 5)}, .on_device = true},
    {PLAIN, 32, 32, .results = {PART(0, 2) " + 1", PART(2, 5)}},
    {PLAIN, 32, 32, .results = {PART(0, 1), PART(1, 5)}, .by_columns = true},
    {PLAIN, 32, 32, .results = {"relu(" PART(0, 2) ") - " PART(2, 4)}},
};
// clang-format on

static clb_tensor *noise(clb_context *ctx, clb_dtype dtype, const int64_t shape[3], int64_t limit,
                         bool turned)
{
    const size_t count = (size_t)(shape[0] * shape[1] * shape[2]);
    double *values = test_calloc(count, sizeof *values);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(random_below(&seed, limit) - (dtype != CLB_UINT8));
    CLB_AUTO(clb_tensor) *t = tensor_of(ctx, dtype, 3, shape, count, values);
    test_free(values);
    clb_tensor *result = NULL;
    const char *text = turned ? "t -> t.movedim(0, 2).contiguous()" : "t -> t";
    CLB_AUTO(clb_tensor) *stored = NULL;
    assert_ok(clb_eval(&stored, text, CLB_ARGS(t)));
    assert_ok(turned ? clb_permute(&result, stored, CLB_DIMS(2, 0, 1))
                     : clb_permute(&result, stored, CLB_DIMS(0, 1, 2)));
    return result;
}

typedef struct operands {
    clb_tensor *x, *q, *s;
} operands;

static operands make_operands(clb_context *ctx, const product *p, sizes z)
{
    CLB_AUTO(clb_tensor) *x =
        noise(ctx, CLB_FLOAT32, (int64_t[]){z.m, z.groups, p->group}, 4, false);
    operands o = {
        .q = noise(ctx, CLB_UINT8, (int64_t[]){z.n, z.groups, p->bytes}, 256, p->by_columns),
        .s = noise(ctx, CLB_FLOAT32, (int64_t[]){z.n, z.groups, 1}, 4, p->by_columns)};
    assert_ok(clb_reshape(&o.x, x, CLB_DIMS(z.m, -1)));
    return o;
}

static void release(operands o)
{
    clb_tensor_release(o.x);
    clb_tensor_release(o.q);
    clb_tensor_release(o.s);
}

typedef struct text {
    char letters[1000];
} text;

static text whole_text(const product *p)
{
    text t;
    (void)snprintf(t.letters, sizeof t.letters, "x, q, s ->\nw = %s\n%s, %s%s%s", p->weights,
                   p->results[0], p->results[1] ? p->results[1] : "", p->results[2] ? ", " : "",
                   p->results[2] ? p->results[2] : "");
    return t;
}

static double *expect(const product *p, size_t nth, operands o)
{
    text t;
    CLB_AUTO(clb_tensor) *w = NULL, *result = NULL;
    (void)snprintf(t.letters, sizeof t.letters, "q, s -> %s", p->weights);
    assert_ok(clb_eval(&w, t.letters, CLB_ARGS(o.q, o.s)));
    (void)snprintf(t.letters, sizeof t.letters, "x, q, s, w -> %s", p->results[nth]);
    assert_ok(clb_eval(&result, t.letters, CLB_ARGS(o.x, o.q, o.s, w)));
    return values_of(result);
}

static void compare(clb_context *ctx, const product *p, sizes z)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    const operands theirs = make_operands(reference, p, z), ours = make_operands(ctx, p, z);
    const size_t count = p->results[2] ? 3 : p->results[1] ? 2 : 1;
    const text t = whole_text(p);
    CLB_AUTO(clb_expr) *e = NULL;
    clb_tensor *results[3];
    assert_ok(clb_expr_parse(&e, t.letters));
    assert_ok(clb_expr_eval(count, results, e, CLB_ARGS(ours.x, ours.q, ours.s)));
    for (size_t r = 0; r < count; r++) {
        double *want = expect(p, r, theirs), *got = values_of(results[r]);
        for (int64_t i = 0; i < clb_tensor_numel(results[r]); i++)
            if (want[i] != got[i])
                fail_msg("%s\nwith m=%d n=%d groups=%d: element %d of result %d is %g, not %g",
                         t.letters, (int)z.m, (int)z.n, (int)z.groups, (int)i, (int)r, got[i],
                         want[i]);
        free(want);
        free(got);
        clb_tensor_release(results[r]);
    }
    release(theirs);
    release(ours);
}

static const product *const end = products + sizeof products / sizeof *products;

static void products_match_those_of_stored_weights(void **state)
{
    const bool is_device = clbi_opencl_of(((clb_context *)*state)->backend) != NULL;
    for (const product *p = products; p < end; p++) {
        if (!is_device) {
            compare(*state, p, (sizes){.m = 1, .n = 50, .groups = 2});
            compare(*state, p, (sizes){.m = 3, .n = 45, .groups = 4});
        } else if (p->on_device) {
            compare(*state, p, (sizes){.m = 2, .n = p->by_columns ? 136 : 135, .groups = 10});
        }
    }
}

static void any_sizes_on_any_device(void **state)
{
    clbi_opencl *cl = clbi_opencl_of(((clb_context *)*state)->backend);
    const char *seeds = getenv("TEST_THIN_SEEDS");
    if (!cl || !seeds)
        skip();
    const clbi_target usual = cl->target;
    uint64_t seed = (uint64_t)strtol(seeds, NULL, 10);
    for (uint64_t left = seed; left > 0; left--) {
        for (const product *p = products; p < end; p++) {
            if (strstr(p->weights, "double") && !has_float64(*state))
                continue;
            cl->target.configuration = (int)random_below(&seed, 2);
            cl->target.compute_units = 1 + random_below(&seed, 12);
            cl->target.float_width = 4 << random_below(&seed, 3);
            const bool is_deep = random_below(&seed, 4) == 0;
            const int64_t n = 5 * (is_deep ? 8 : 24 + random_below(&seed, 40));
            compare(*state, p,
                    (sizes){1 + random_below(&seed, 8), p->by_columns ? n / 20 * 20 : n,
                            2 * (is_deep ? 70 + random_below(&seed, 20) : 5)});
        }
    }
    cl->target = usual;
}

static void weights_are_read_once_in_one_launch(void **state)
{
    if (!clbi_opencl_of(((clb_context *)*state)->backend))
        skip();
    for (const product *p = products; p < end; p++) {
        const bool has_odd_depth = p->group % 4 != 0, is_flipped = strstr(p->results[0], "flip");
        const size_t passes = 1U + is_flipped + (strstr(p->results[0], "x.half()") != NULL);
        for (int64_t m = 1; m <= (p->results[1] ? 1 : 4); m += 3) {
            const int64_t n = 5120, groups = 64;
            CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(m, groups * p->group));
            CLB_AUTO(clb_tensor) *s = placeholder(*state, CLB_DIMS(n, groups, 1)), *q = NULL;
            assert_ok(clb_tensor_placeholder(&q, *state, CLB_UINT8, CLB_DIMS(n, groups, p->bytes)));
            const counts c = counts_of(whole_text(p).letters, 0, CLB_ARGS(x, q, s));
            const double weights = (double)(n * groups * (p->bytes + 4));
            if (c.stages > passes || c.bytes > 1.05 * weights ||
                (!strstr(c.loop, "_thin") && !has_odd_depth && !is_flipped))
                fail_msg("%s\nwith %d lines takes %d stages and %.2f times the weights, in %s",
                         whole_text(p).letters, (int)m, (int)c.stages, c.bytes / weights, c.loop);
        }
    }
}

/* Equal terms are the worst for a plain sum. These are long enough for several stretches, or parts.
 */
static void long_sums_keep_their_bound(void **state)
{
    enum { DEPTH = 1 << 18, COLUMNS = 16 };
    static const char *const layouts[] = {"x, w -> x @ w", "x, w -> w.view(-1, len(x)) @ x"};
    if (!clbi_opencl_of(((clb_context *)*state)->backend))
        skip();
    clbi_target *target = &clbi_opencl_of(((clb_context *)*state)->backend)->target;
    const int64_t units = target->compute_units;
    target->compute_units = 1; /* so that they are split only where they must be */
    float *same = test_malloc(sizeof *same * DEPTH * COLUMNS);
    for (int i = 0; i < DEPTH * COLUMNS; i++)
        same[i] = 0.1f;
    CLB_AUTO(clb_tensor) *x = NULL, *stored = NULL;
    assert_ok(
        clb_tensor_from_host(&x, *state, CLB_FLOAT32, CLB_DIMS(DEPTH), same, sizeof *same * DEPTH));
    assert_ok(clb_tensor_from_host(&stored, *state, CLB_FLOAT32, CLB_DIMS(DEPTH, COLUMNS), same,
                                   sizeof *same * DEPTH * COLUMNS));
    test_free(same);
    const double exact = (double)0.1f * 0.1f * DEPTH;
    for (size_t i = 0; i < 2; i++) {
        CLB_AUTO(clb_tensor) *result = NULL;
        assert_non_null(strstr(counts_of(layouts[i], 0, CLB_ARGS(x, stored)).loop, "_thin"));
        assert_ok(clb_eval(&result, layouts[i], CLB_ARGS(x, stored)));
        double *sums = values_of(result);
        for (int column = 0; column < COLUMNS; column++)
            assert_true(fabs(sums[column] - exact) <= 232 * FLT_EPSILON * exact);
        free(sums);
    }
    target->compute_units = units;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_those_of_stored_weights),
        cmocka_unit_test(any_sizes_on_any_device),
        cmocka_unit_test(weights_are_read_once_in_one_launch),
        cmocka_unit_test(long_sums_keep_their_bound),
    };
    return run_on_every_engine(tests);
}

/* Reductions of pairs of points, whose coordinates are written out. The right values come from the
 * same reductions of pairs that are already in memory. */
#include "counts.h"
#include "support/backends.h"

#include "base/text.h"

enum { POINTS = 2000, CENTRES = 33 }; /* so that two coordinates are enough to write out */

static clb_tensor *points_of(clb_context *ctx, int64_t count, int64_t coordinates)
{
    CLB_AUTO(clb_tensor) *numbers = NULL;
    clb_tensor *points = NULL;
    assert_ok(clb_linspace(&numbers, ctx, CLB_FLOAT32, 0, 1e5, count * coordinates));
    assert_ok(clb_eval(&points, "x, n -> (x.floor() % 7 - 3).view(-1, n)",
                       CLB_ARGS(numbers, coordinates)));
    return points;
}

static clb_tensor *evaluate(const char *start, const char *rest, size_t nargs,
                            const clb_operand *args)
{
    clbi_text text = {0};
    clbi_text_printf(&text, "%s %s", start, rest);
    clb_tensor *result = NULL;
    assert_ok(clb_eval(&result, text.data, nargs, args));
    clbi_text_discard(&text);
    return result;
}

static void compare(clb_context *ctx, const char *text, int64_t coordinates)
{
    CLB_AUTO(clb_tensor) *p = points_of(ctx, POINTS, coordinates);
    CLB_AUTO(clb_tensor) *q = points_of(ctx, CENTRES, coordinates);
    CLB_AUTO(clb_tensor) *d = evaluate("p, q ->", "p[:, None] - q", CLB_ARGS(p, q));
    CLB_AUTO(clb_tensor) *expected = evaluate("p, q, d ->", text, CLB_ARGS(p, q, d));
    CLB_AUTO(clb_tensor) *actual = evaluate("p, q -> d = p[:, None] - q;", text, CLB_ARGS(p, q));
    if (!tensors_agree(actual, expected, 0))
        fail_msg("%s", text);
    assert_memory_equal(clb_tensor_strides(actual), clb_tensor_strides(expected),
                        clb_tensor_ndim(actual) * sizeof(int64_t));
}

static void written_out_coordinates_give_the_same_values(void **state)
{
    static const char *const texts[] = {
        "sum(d * d, -1)",
        "amax(abs(d), -1).T.flatten()",
        "(d > 0).any(-1).sum(0)",
        "prod(d.long(), -1)[::2].cumsum(1)",
        "sum(d.half() * q.half(), (0, 2))",
        "argmin(sum(d * d, -1), 1)",
        "sum(d * sum(d * d, -1, keepdim=True), 1)",
        "amin(d * abs(d[..., :1]) + q[:, :1].expand_as(q), 0).view(-1)",
        "sum(d * (d[..., 1:2] + 1) * torch.arange(d.shape[-1]), 1)[q[:, 0].long()]",
        "s = sum(d * p[:, None] * sum(d, -1, keepdim=True), 1); t = p.clone(); t[1:] += s[:-1]; t",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        compare(*state, texts[i], 2 + (int64_t)i % 2);
    compare(*state, "argmin(sum(abs(d), -1), 1)", 13);
}

static void no_number_is_stored_for_each_pair(void **state)
{
    static const char *const texts[] = {
        "p -> sum(1 / (1 + sum((p[:, None] - p)**2, -1)), 1)",
        "p -> d = p[:, None] - p; sum(d * rsqrt(1 + sum(d * d, -1, keepdim=True)), 1)",
    };
    CLB_AUTO(clb_tensor) *p = placeholder(*state, CLB_DIMS(POINTS, 3));
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_true(counts_of(texts[i], 0, CLB_ARGS(p)).bytes < POINTS * POINTS);
}

static void a_gradient_stores_one_number_for_each_pair(void **state)
{
    CLB_AUTO(clb_tensor) *p = placeholder(*state, CLB_DIMS(POINTS, 3));
    CLB_AUTO(clb_tensor) *q = placeholder(*state, CLB_DIMS(POINTS, 3));
    const counts c =
        counts_of("p, q -> sum(1 / (1 + sum((p[:, None] - q)**2, -1)))", 2, CLB_ARGS(p, q));
    assert_true(c.temporary_bytes < 2 * sizeof(float) * POINTS * POINTS);
}

static void what_is_one_stage_stays_so(void **state)
{
    static const struct {
        const char *text;
        int64_t coordinates;
    } cases[] = {
        {"p -> var(p[:, None] - p, 1)", 3},
        {"p -> softmax(p[:, None] - p, 1)", 3},
        {"p -> softmax(p[:, None] - p, -1)", 4},
        {"p -> layer_norm(p[:, None] + p, (16,))", 16},
        {"p -> sum(lgamma(p[:, None] * p) + sin(p[:, None] + p), (1, 2))", 16},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CLB_AUTO(clb_tensor) *p = placeholder(*state, CLB_DIMS(POINTS, cases[i].coordinates));
        if (counts_of(cases[i].text, 0, CLB_ARGS(p)).stages != 1)
            fail_msg("%s", cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest values[] = {
        cmocka_unit_test(written_out_coordinates_give_the_same_values)};
    const struct CMUnitTest traffic[] = {
        cmocka_unit_test(no_number_is_stored_for_each_pair),
        cmocka_unit_test(a_gradient_stores_one_number_for_each_pair),
        cmocka_unit_test(what_is_one_stage_stays_so)};
    return run_on_engine(values, ENGINE_REFERENCE) + run_on_engine(traffic, ENGINE_CPU_LOOPS) +
               run_on_engine(traffic, ENGINE_GPU_LOOPS) !=
           0;
}

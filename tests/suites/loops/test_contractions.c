/* The loops for contractions against the reference, for several kinds of device. Values are small
 * integers, so every result is exact whatever the order of a sum. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

/* A shape is spelled in letters, each of which stands for a size. */
typedef struct product {
    const char *source;
    clb_dtype dtype;
    const char *shapes[2];
} product;

typedef struct sizes {
    int64_t m, n, k, b;
} sizes;

static clb_tensor *make(clb_context *ctx, clb_dtype dtype, const char *letters, sizes s)
{
    int64_t shape[4], count = 1;
    for (size_t d = 0; letters[d]; d++) {
        const char letter = letters[d];
        shape[d] = letter == 'm' ? s.m : letter == 'n' ? s.n : letter == 'k' ? s.k : s.b;
        count *= shape[d];
    }
    double *values = test_calloc((size_t)count, sizeof *values);
    uint64_t seed = (uint64_t)(count + letters[0]);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)random_below(&seed, 5) - 2;
    clb_tensor *t = tensor_of(ctx, dtype, strlen(letters), shape, (size_t)count, values);
    test_free(values);
    return t;
}

static clb_tensor *evaluate(clb_context *ctx, const product *p, sizes s, bool is_judged)
{
    CLB_AUTO(clb_tensor) *a = make(ctx, p->dtype, p->shapes[0], s);
    CLB_AUTO(clb_tensor) *b = make(ctx, p->dtype, p->shapes[1], s);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, p->source));
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(a, b), 0));
    if (is_judged && (!strstr(text, "_contraction.cl") || strstr(text, "stage 2")))
        fail_msg("%s is not one contraction:\n%s", p->source, text);
    clb_text_release(text);
    clb_tensor *result = NULL;
    assert_ok(clb_expr_eval(1, &result, e, CLB_ARGS(a, b)));
    return result;
}

static void compare(clb_context *ctx, const product *p, sizes s)
{
    if (p->dtype == CLB_FLOAT64 && !ctx->backend->device.has_float64) {
        print_message("Skipped, for want of float64: %s\n", p->source);
        return;
    }
    clbi_opencl_of(ctx->backend)->target.most_general_cost = 0; /* test_layouts.c has those */
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *expected = evaluate(reference, p, s, false);
    CLB_AUTO(clb_tensor) *actual = evaluate(ctx, p, s, true);
    double *want = values_of(expected);
    double *got = values_of(actual);
    int64_t i = 0;
    while (i < clb_tensor_numel(expected) && want[i] == got[i])
        i++;
    if (i < clb_tensor_numel(expected))
        print_error("%s with m=%d n=%d k=%d: element %d is %g, not %g\n", p->source, (int)s.m,
                    (int)s.n, (int)s.k, (int)i, got[i], want[i]);
    free(want);
    free(got);
    assert_int_equal(i, clb_tensor_numel(expected));
}

static clbi_target *target_of(void **state)
{
    return &clbi_opencl_of(((clb_context *)*state)->backend)->target;
}

#define F32 CLB_FLOAT32
static const product plain = {"a, b -> a @ b", F32, {"mk", "kn"}};
static const product turned = {"a, b -> a.T @ b.T", F32, {"km", "nk"}};

static void any_layout_and_any_formula_may_be_a_factor(void **state)
{
    static const product products[] = {
        {"a, b -> relu(a @ b.T + b[:, 0]) - a[:, 1:2]", CLB_FLOAT64, {"mk", "nk"}},
        {"a, b -> (a * a[..., :1]) @ (b.flip(0) - b[0])", CLB_INT32, {"bmk", "kn"}},
        {"a, b -> sum((2*(a[:, None] - b) + 1)**2, -1)", F32, {"mk", "nk"}},
        {"a, b -> round(sigmoid(a @ b * 200) * 2)", F32, {"mk", "kn"}},
        {"a, b -> a @ b", CLB_FLOAT16, {"bmk", "bkn"}},
        {"a, b -> sum(a[:, :, 1:, None] * b[:, :-1], (1, 2))", F32, {"mbk", "bkn"}},
        {"a, b -> a.flip(0)[arange(len(a)) // 2] @ F.pad(b[1:], (0, 0, 1, 0))", F32, {"mk", "kn"}},
    };
    const sizes usual = {.m = 61, .n = 75, .k = 45, .b = 3};
    const sizes for_a_simulator = {.m = 29, .n = 43, .k = 37, .b = 2};
    for (size_t i = 0; i < sizeof products / sizeof *products; i++)
        compare(*state, &products[i], getenv("CLB_TEST_POINTS") ? for_a_simulator : usual);
}

static void tiles_may_end_anywhere(void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 12; i++) {
        const sizes s = {48 + random_below(&seed, 40), 112 + random_below(&seed, 40),
                         33 + random_below(&seed, 30), 1};
        compare(*state, i % 2 ? &plain : &turned, s);
    }
}

static void a_deep_product_is_summed_in_batches_or_split(void **state)
{
    compare(*state, &plain, (sizes){.m = 271, .n = 32, .k = 401});
    compare(*state, &turned, (sizes){.m = 18, .n = 144, .k = 777});
    compare(*state, &plain, (sizes){.m = 30, .n = 32, .k = 3301});
}

static void few_lines_need_no_panels(void **state)
{
    static const product products[] = {
        {"a, b -> relu(a @ (b * b[0]) + b[1])", CLB_FLOAT64, {"mk", "kn"}},
        {"a, b -> sum((a[..., None] - b[:, None])**2, 2)", F32, {"bmk", "bkn"}},
        {"a, b -> a @ F.pad(b[arange(len(b)) // 2, 1:], (1, 0))", F32, {"mk", "kn"}},
    };
    for (size_t i = 0; i < sizeof products / sizeof *products; i++)
        compare(*state, &products[i], (sizes){.m = 5, .n = 139, .k = 131, .b = 2});
    /* Floats this large would go to the loops for thin products. */
    const product integers = {plain.source, CLB_INT32, {"mk", "kn"}};
    compare(*state, &integers, (sizes){.m = 6, .n = 1100, .k = 70});
    compare(*state, &integers, (sizes){.m = 4, .n = 127, .k = 3301});
    compare(*state, &plain, (sizes){.m = 6, .n = 192, .k = 33});
}

static void tiles_follow_the_device(void **state)
{
    const clbi_target usual = *target_of(state);
    target_of(state)->compute_units = 37;
    for (int width = 4; width <= 16; width *= 4) {
        target_of(state)->float_width = width;
        compare(*state, &turned, (sizes){.m = 53, .n = 250, .k = 390});
    }
    *target_of(state) = usual;
}

/* The checker holds a sum that the user wrote to the tighter bound of a reduction. */
static void long_sums_of_equal_terms_keep_their_bounds(void **state)
{
    static const char *const sources[] = {"a, b -> a @ b", "a, b -> sum(a[:, :, None] * b, 1)"};
    CLB_AUTO(clb_tensor) *one = tensor_of(*state, F32, CLB_DIMS(1), VALUES(0.1));
    CLB_AUTO(clb_tensor) *a = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    assert_ok(clb_eval(&a, "x -> x.expand(16, 3000).contiguous()", CLB_ARGS(one)));
    assert_ok(clb_eval(&b, "x -> (x * 7).expand(3000, 32).contiguous()", CLB_ARGS(one)));
    for (size_t i = 0; i < 2; i++) {
        CLB_AUTO(clb_expr) *e = NULL;
        clb_check_report report = {.struct_size = sizeof report};
        assert_ok(clb_expr_parse(&e, sources[i]));
        assert_ok(clb_expr_check(&report, e, CLB_ARGS(a, b)));
        assert_true(report.checked > 0);
        assert_int_equal(report.mismatches, 0);
    }
}

/* An argument of "cpu" or "gpu" runs that family alone, and a second picks tests by a pattern. */
int main(int argc, char **argv)
{
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    const struct CMUnitTest both[] = {
        cmocka_unit_test(any_layout_and_any_formula_may_be_a_factor),
        cmocka_unit_test(tiles_may_end_anywhere),
        cmocka_unit_test(a_deep_product_is_summed_in_batches_or_split),
        cmocka_unit_test(long_sums_of_equal_terms_keep_their_bounds),
    };
    const struct CMUnitTest cpu[] = {cmocka_unit_test(few_lines_need_no_panels),
                                     cmocka_unit_test(tiles_follow_the_device)};
    int failed = 0;
    if (argc < 2 || strcmp(argv[1], "gpu") != 0)
        failed += run_on_engine(both, ENGINE_CPU_LOOPS) + run_on_engine(cpu, ENGINE_CPU_LOOPS);
    if (argc < 2 || strcmp(argv[1], "cpu") != 0)
        failed += run_on_engine(both, ENGINE_GPU_LOOPS);
    return failed != 0;
}

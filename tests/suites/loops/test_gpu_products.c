/* The GPU-shaped loops for products: their tiles on several kinds of GPU, and their values and
 * error bounds, on the twin of every matrix unit too.
 *
 * There are CLB_TEST_CASES random cases, from the seed CLB_TEST_SEED on. They cross layouts,
 * formulas, shapes, configurations and devices. An argument picks tests by a pattern. */
#include "support/backends.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (int64_t)(sizeof(array) / sizeof *(array))

static clbi_target *target_of(clb_context *ctx)
{
    return &clbi_opencl_of(ctx->backend)->target;
}

static void take_twin(clb_context *ctx, clbi_unit_kind kind)
{
    target_of(ctx)->matrix_unit = clbi_matrix_unit_of_kind(kind);
    target_of(ctx)->matrix_unit.is_twin = true;
}

/* Plans */

static void assert_plan(const char *target, clb_dtype dtype, const char *source, int64_t m,
                        int64_t k, int64_t n, const char *words)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *a = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    const clb_context_options options = {.struct_size = sizeof options, .target = target};
    assert_ok(clb_context_create(&ctx, NULL, &options));
    assert_ok(clb_tensor_placeholder(&a, ctx, dtype, CLB_DIMS(m, k)));
    assert_ok(clb_tensor_placeholder(&b, ctx, dtype, CLB_DIMS(k, n)));
    assert_ok(clb_expr_parse_with(&e, source, 2, (const char *[]){"a", "b"}));
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(a, b), CLB_EXPLAIN_PLAN));
    if (!strstr(text, words) || strstr(text, "Stage 2"))
        fail_msg("expected one stage with %s:\n%s", words, text);
    clb_text_release(text);
}

static void tiles_suit_the_shape(void **state)
{
    (void)state;
    const clb_dtype f32 = CLB_FLOAT32;
    assert_plan("nvidia", f32, "a @ b", 4096, 4096, 4096,
                "TILE_LINES=128 PANEL_DEPTH=16 PREFETCHES=1 DOWN=8 ACROSS=2");
    assert_plan("nvidia", f32, "a @ b", 4097, 4095, 4093, "TILE_COLUMNS=128 TILE_LINES=128");
    assert_plan("nvidia", f32, "a @ b", 16, 4096, 4096, "TILE_LINES=16 ");
    assert_plan("nvidia", f32, "a @ b", 65536, 256, 16, "TILE_COLUMNS=16 ");
    assert_plan("nvidia", f32, "a @ b", 64, 65536, 64, "partial results");
    assert_plan("nvidia", f32, "a.view(-1, 32, 32) @ b.view(-1, 32, 32)", 1024, 1024, 1024,
                "TILE_COLUMNS=32 TILE_LINES=32");
    assert_plan("intel-arc", f32, "a @ b", 4096, 4096, 4096, "DOWN=8 ACROSS=1");
    assert_plan("intel-xe2", CLB_FLOAT64, "a @ b", 4096, 4096, 4096,
                "TILE_COLUMNS=64 TILE_LINES=64");
}

static void only_products_of_two_halves_go_to_a_matrix_unit(void **state)
{
    (void)state;
    static const char unit[] = "gpu_matrix_unit.cl", portable[] = "gpu_contraction.cl";
    for (clbi_unit_kind kind = CLBI_UNIT_NVIDIA; kind <= CLBI_UNIT_XE2; kind++) {
        const char *target = clbi_matrix_unit_of_kind(kind).name;
        assert_plan(target, CLB_FLOAT16, "relu(F.linear(a, b, b[0]))", 512, 512, 512, unit);
        assert_plan(target, CLB_BFLOAT16, "a.T @ b", 511, 511, 509, unit);
        assert_plan(target, CLB_FLOAT32, "a @ b", 512, 512, 512, portable);
    }
    assert_plan("portable", CLB_FLOAT16, "a @ b", 512, 512, 512, portable);
    assert_plan("nvidia", CLB_FLOAT16, "(a.float() * 3) @ b.float()", 128, 128, 128, portable);
    assert_plan("nvidia", CLB_FLOAT16, "a.float() @ b.bfloat16().float()", 128, 128, 128, portable);
    assert_plan("nvidia", CLB_FLOAT16, "sum(a.float()[..., None] * b, 1)", 128, 128, 128, portable);
}

/* Values */

typedef struct product {
    char source[256];
    clb_dtype dtype;
    int ranks[2];
    int64_t shapes[2][4];
} product;

/* Of small integers, so that a sum is exact in any order; or with `constant` everywhere. */
static clb_tensor *make_factor(clb_context *ctx, const product *p, int nth, double constant)
{
    size_t count = 1;
    for (int d = 0; d < p->ranks[nth]; d++)
        count *= (size_t)p->shapes[nth][d];
    double *values = test_calloc(count, sizeof *values);
    uint64_t seed = 2 * count + (uint64_t)nth;
    for (size_t i = 0; i < count; i++)
        values[i] = constant != 0 ? constant : (double)random_below(&seed, 5) - 2;
    clb_tensor *t = tensor_of(ctx, p->dtype, (size_t)p->ranks[nth], p->shapes[nth], count, values);
    test_free(values);
    return t;
}

static clb_tensor *evaluate(clb_context *ctx, const product *p, double constant, const char *loop)
{
    CLB_AUTO(clb_tensor) *a = make_factor(ctx, p, 0, constant);
    CLB_AUTO(clb_tensor) *b = make_factor(ctx, p, 1, 7 * constant);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse_with(&e, p->source, 2, (const char *[]){"a", "b"}));
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(a, b), CLB_EXPLAIN_PLAN));
    if (!strstr(text, loop))
        fail_msg("%s does not run in %s:\n%s", p->source, loop, text);
    clb_text_release(text);
    clb_tensor *result = NULL;
    assert_ok(clb_expr_eval(1, &result, e, CLB_ARGS(a, b)));
    return result;
}

/* With a constant the terms are equal. With 0.77, a plain sum of 3,000 drifts past the bound. */
static void compare(clb_context *ctx, const product *p, double constant, const char *loop)
{
    enum { EPSILONS = 232 };
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *expected = evaluate(reference, p, constant, "");
    CLB_AUTO(clb_tensor) *actual = evaluate(ctx, p, constant, loop);
    double *want = values_of(expected), *got = values_of(actual);
    const double bound = constant != 0 ? EPSILONS * FLT_EPSILON : 0;
    int64_t i = 0;
    while (i < clb_tensor_numel(expected) && fabs(want[i] - got[i]) <= bound * fabs(want[i]))
        i++;
    if (i < clb_tensor_numel(expected))
        print_error("%s: element %" PRId64 " is %.9g, not %.9g\n", p->source, i, got[i], want[i]);
    free(want);
    free(got);
    assert_int_equal(i, clb_tensor_numel(expected));
}

/* The units take turns at the layouts and the dtypes. With TEST_EVERY_CONFIGURATION=1 each has all.
 */
static void every_twin_is_right_on_odd_shapes_and_keeps_the_bound(void **state)
{
    const clbi_target usual = *target_of(*state);
    target_of(*state)->compute_units = 1; /* so that the depth stays whole */
    target_of(*state)->most_general_cost = 0;
    const int64_t deep = 3001;
    for (clbi_unit_kind kind = CLBI_UNIT_NVIDIA; kind <= CLBI_UNIT_XE2; kind++) {
        take_twin(*state, kind);
        for (unsigned way = 0; way < 16; way++) {
            if (way != kind * 7 % 16 && !getenv("TEST_EVERY_CONFIGURATION"))
                continue;
            const bool turned[] = {way & 1, way & 2}, is_aligned = way & 4;
            const int64_t m = 24 + !is_aligned, n = 24 + 3 * !is_aligned;
            const int64_t k = is_aligned ? deep / 8 * 8 : deep;
            product p = {
                "",
                way & 8 ? CLB_BFLOAT16 : CLB_FLOAT16,
                {2, 2},
                {{turned[0] ? k : m, turned[0] ? m : k}, {turned[1] ? n : k, turned[1] ? k : n}}};
            snprintf(p.source, sizeof p.source, "a%s.float() @ b%s.float()", turned[0] ? ".T" : "",
                     turned[1] ? ".T" : "");
            compare(*state, &p, 0, "gpu_matrix_unit");
            compare(*state, &p, 0.77, "gpu_matrix_unit");
        }
    }
    *target_of(*state) = usual;
}

/* Small enough for a simulator, which looks for races: two panels, and two rounds of results. */
static void a_matrix_unit_reuses_its_buffers(void **state)
{
    const clbi_target usual = *target_of(*state);
    const product p = {"a @ b", CLB_FLOAT16, {2, 2}, {{17, 40}, {40, 16}}};
    take_twin(*state, CLBI_UNIT_XE2);
    target_of(*state)->max_group_size = 16;
    compare(*state, &p, 0, "DOWN=2");
    *target_of(*state) = usual;
}

/* Random cases */

/* A matrix of r by c, made from an operand x of the shape (r * [0] + c * [1] + [2], ...). */
static const struct spelling {
    const char *text;
    int sizes[2][3];
} spellings[] = {
    {"x", {{1, 0, 0}, {0, 1, 0}}},
    {"x.mT", {{0, 1, 0}, {1, 0, 0}}},
    {"x", {{1, 0, 0}, {0, 1, 0}}},
    {"x.mT", {{0, 1, 0}, {1, 0, 0}}},
    {"x[..., 1:]", {{1, 0, 0}, {0, 1, 1}}},
    {"x[..., 8:].mT", {{0, 1, 0}, {1, 0, 8}}},
    {"x[..., ::2]", {{1, 0, 0}, {0, 2, 0}}},
    {"x.flip(-1)", {{1, 0, 0}, {0, 1, 0}}},
    {"(x * x[..., :1])", {{1, 0, 0}, {0, 1, 0}}},
    {"relu(x - x[..., :1, :]).mT", {{0, 1, 0}, {1, 0, 0}}},
    {"F.pad(x, (1, 0))", {{1, 0, 0}, {0, 1, -1}}},
    {"x[..., arange(x.shape[-2]) // 2, :]", {{1, 0, 0}, {0, 1, 0}}},
};

static const char *const endings[] = {
    "l @ r",
    "l @ r",
    "relu(l @ r + r[..., :1, :]) - l[..., :1]",
    "(l @ r).mT.contiguous()",
    "l @ r + arange(r.shape[-1]) % 3",
    "sum((l[..., None] - r[..., None, :, :] + 1)**2, -2)",
};

static int64_t random_size(uint64_t *seed, int64_t most, bool is_round)
{
    const int64_t size = 9 + random_below(seed, random_below(seed, 3) ? most : 24);
    return is_round || random_below(seed, 3) == 0 ? size / 8 * 8 : size;
}

static void draw_matrices(product *p, uint64_t *seed, int64_t most)
{
    const bool is_round = random_below(seed, 2);
    const int64_t sizes[] = {random_size(seed, most, is_round),
                             random_size(seed, 2 * most, is_round),
                             random_size(seed, most, is_round)};
    const char *texts[2];
    for (int nth = 0; nth < 2; nth++) {
        const struct spelling *s = &spellings[random_below(seed, COUNT(spellings))];
        const int batched = random_below(seed, 4) == 0;
        texts[nth] = s->text;
        p->ranks[nth] = 2 + batched;
        p->shapes[nth][0] = 3;
        for (int d = 0; d < 2; d++)
            p->shapes[nth][batched + d] =
                sizes[nth] * s->sizes[d][0] + sizes[nth + 1] * s->sizes[d][1] + s->sizes[d][2];
    }
    snprintf(p->source, sizeof p->source, "x = a; l = %s; x = b; r = %s; %s", texts[0], texts[1],
             endings[random_below(seed, COUNT(endings))]);
}

/* Its columns, its lines and its depth each have several dimensions. */
static void draw_convolution(product *p, uint64_t *seed, int64_t most)
{
    const int64_t channels = 4 * (1 + random_below(seed, 4)), window = 1 + random_below(seed, 3);
    const int64_t side = 6 + random_below(seed, most / 12);
    *p = (product){"",
                   p->dtype,
                   {4, 4},
                   {{2, channels, side, 8 + random_below(seed, 3)},
                    {random_size(seed, most / 2, false), channels, window, window}}};
    snprintf(p->source, sizeof p->source, "relu(F.conv2d(a, b, b[:, 0, 0, 0], %d, %d))",
             1 + (int)random_below(seed, 2), (int)random_below(seed, 2));
}

static void draw_target(clb_context *ctx, uint64_t *seed)
{
    clbi_target *target = target_of(ctx);
    take_twin(ctx, (clbi_unit_kind)random_below(seed, CLBI_UNIT_XE2 + 1));
    target->configuration = random_below(seed, 2) ? 0 : (int)random_below(seed, 4);
    target->compute_units = random_below(seed, 3) ? 1 : 132;
    target->registers = random_below(seed, 3) ? 256 : 128;
    target->wide_indices = random_below(seed, 10) == 0;
    target->most_general_cost = random_below(seed, 5) ? 0 : target->most_general_cost;
    target->is_plain = random_below(seed, 12) == 0;
    if (random_below(seed, 5) == 0)
        target->max_group_size = 16 << random_below(seed, 4);
}

static void random_cases_match_the_reference(void **state)
{
    static const clb_dtype dtypes[] = {CLB_FLOAT32,  CLB_FLOAT32,  CLB_FLOAT16, CLB_FLOAT16,
                                       CLB_BFLOAT16, CLB_BFLOAT16, CLB_FLOAT64, CLB_INT32};
    const clbi_target usual = *target_of(*state);
    const uint64_t first = setting("CLB_TEST_SEED", 0), count = setting("CLB_TEST_CASES", 3);
    const int64_t most = getenv("CLB_TEST_POINTS") ? 40 : 150;
    for (uint64_t n = first; n < first + count; n++) {
        uint64_t seed = n;
        product p = {.dtype = dtypes[random_below(&seed, COUNT(dtypes))]};
        if (p.dtype == CLB_FLOAT64 && !has_float64(*state))
            continue;
        draw_target(*state, &seed);
        (p.dtype != CLB_INT32 && random_below(&seed, 5) == 0 ? draw_convolution
                                                             : draw_matrices)(&p, &seed, most);
        print_message("seed %" PRIu64 ", %s: %s\n", n, clb_dtype_name(p.dtype), p.source);
        compare(*state, &p, 0, "");
        *target_of(*state) = usual;
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_suit_the_shape),
        cmocka_unit_test(only_products_of_two_halves_go_to_a_matrix_unit),
        cmocka_unit_test(every_twin_is_right_on_odd_shapes_and_keeps_the_bound),
        cmocka_unit_test(a_matrix_unit_reuses_its_buffers),
        cmocka_unit_test(random_cases_match_the_reference),
    };
    return run_on_engine(tests, ENGINE_GPU_LOOPS);
}

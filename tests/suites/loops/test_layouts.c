/* Both families of loop against the reference back end, on each class of layout and on seeded
 * random ones. Values are small integers, so every result is exact whatever the order of a sum. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DIMS = 6 };

/* A view of seeded values. The strides may be anything; 0 for all means row-major. */
typedef struct operand {
    size_t ndim;
    int64_t shape[MOST_DIMS];
    int64_t strides[MOST_DIMS];
    int64_t skip; /* elements before the lowest one, to spoil the alignment */
} operand;

typedef struct layout_case {
    const char *name;
    const char *source;
    clb_dtype dtype;
    operand a, b;
} layout_case;

/* For a simulator, long dimensions are cut short. They keep their alignment. */
static bool shortens;

/* The cases are small, so a CPU would run most of them in general kernels. They must pass in both.
 */
static bool specialises;

static void shorten(operand *o)
{
    for (size_t d = 0; d < o->ndim && shortens; d++)
        o->shape[d] = o->shape[d] < 128 ? o->shape[d] : 64 + o->shape[d] % 64;
}

static clb_tensor *make(clb_context *ctx, clb_dtype dtype, operand o, uint64_t seed)
{
    static const int64_t none[MOST_DIMS];
    const bool row_major = memcmp(o.strides, none, sizeof none) == 0;
    int64_t offset = o.skip;
    int64_t count = o.skip + 1;
    for (size_t d = o.ndim; d-- > 0;) {
        if (row_major)
            o.strides[d] = count - o.skip;
        count += llabs(o.strides[d]) * (o.shape[d] - 1);
        offset += o.strides[d] < 0 ? -o.strides[d] * (o.shape[d] - 1) : 0;
    }
    double *values = test_calloc((size_t)count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)random_below(&seed, 11);
    CLB_AUTO(clb_tensor) *storage = tensor_of(ctx, dtype, 1, &count, (size_t)count, values);
    test_free(values);
    clb_tensor *view = NULL;
    assert_ok(clb_as_strided(&view, storage, o.ndim, o.shape, o.strides, offset));
    return view;
}

/* A source that starts with '=' is evaluated into `a`, and yields all of its storage. */
static clb_tensor *evaluate(clb_context *ctx, const layout_case *c)
{
    CLB_AUTO(clb_tensor) *a = make(ctx, c->dtype, c->a, 1);
    CLB_AUTO(clb_tensor) *b = make(ctx, c->dtype, c->b, 2);
    clb_tensor *result = NULL;
    if (c->source[0] != '=') {
        assert_ok(clb_eval(&result, c->source, CLB_ARGS(a, b)));
        return result;
    }
    assert_ok(clb_eval_into(a, c->source + 1, CLB_ARGS(a, b)));
    int64_t count = clb_tensor_offset(a) + 1;
    for (size_t d = 0; d < c->a.ndim; d++)
        count += clb_tensor_strides(a)[d] > 0 ? clb_tensor_strides(a)[d] * (c->a.shape[d] - 1) : 0;
    assert_ok(clb_as_strided(&result, a, 1, &count, (const int64_t[]){1}, 0));
    return result;
}

static void compare(clb_context *ctx, const layout_case *given)
{
    layout_case sized = *given, *c = &sized;
    shorten(&c->a);
    shorten(&c->b);
    if (specialises)
        clbi_opencl_of(ctx->backend)->target.most_general_cost = 0;
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *expected = evaluate(reference, c);
    CLB_AUTO(clb_tensor) *actual = evaluate(ctx, c);
    double *want = values_of(expected);
    double *got = values_of(actual);
    int64_t i = 0;
    while (i < clb_tensor_numel(expected) && want[i] == got[i])
        i++;
    if (i < clb_tensor_numel(expected))
        print_error("%s: element %lld is %g, not %g\n", c->name, (long long)i, got[i], want[i]);
    free(want);
    free(got);
    assert_int_equal(i, clb_tensor_numel(expected));
}

#define COMPARE_ALL(state, cases)                                                                  \
    for (size_t i = 0; i < sizeof(cases) / sizeof *(cases); i++)                                   \
    compare(*(state), &(cases)[i])

#define F32 CLB_FLOAT32
#define MIX "a, b -> a*16 + b"
#define SHAPE(...)                                                                                 \
    {                                                                                              \
        sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}, {0}, 0                          \
    }

static void broadcasts_match_the_reference(void **state)
{
    static const layout_case cases[] = {
        {"contiguous", MIX, F32, SHAPE(40003), SHAPE(40003)},
        {"shorter than a vector", MIX, F32, SHAPE(3), SHAPE(3)},
        {"unaligned", MIX, F32, {1, {1001}, {1}, 1}, {1, {1001}, {1}, 2}},
        {"row", MIX, F32, SHAPE(70, 256), SHAPE(256)},
        {"long odd row", MIX, F32, SHAPE(19, 1031), SHAPE(1031)},
        {"short odd row", MIX, F32, SHAPE(700, 37), SHAPE(37)},
        {"column", MIX, F32, SHAPE(33, 128), SHAPE(33, 1)},
        {"three channels", MIX, F32, SHAPE(7001, 3), SHAPE(3)},
        {"a weight for each pixel", MIX, F32, SHAPE(7001, 3), SHAPE(7001, 1)},
        {"small planes", MIX, F32, SHAPE(9, 41, 7, 7), SHAPE(41, 1, 1)},
        {"alternating", MIX, F32, SHAPE(5, 1, 3, 1, 2, 1), SHAPE(1, 4, 1, 2, 1, 3)},
        {"interleaved and reversed", MIX, F32, {1, {1003}, {3}, 0}, {1, {1003}, {-1}, 0}},
        {"gathered", MIX, CLB_INT64, {2, {9, 80}, {-700, 7}, 0}, {2, {9, 80}, {160, 2}, 0}},
        {"a shared strided row", MIX, F32, SHAPE(9, 208), {1, {208}, {5}, 0}},
        {"short lines over several pages", MIX, F32, {2, {999, 5}, {7, 1}, 1}, SHAPE(999, 1)},
        {"lines of two vectors", MIX, F32, {2, {99, 19}, {21, 1}, 1}, SHAPE(99, 1)},
        {"bytes", MIX, CLB_UINT8, SHAPE(50, 144), SHAPE(144)},
        {"halves", MIX, CLB_FLOAT16, SHAPE(50, 144), SHAPE(50, 1)},
    };
    COMPARE_ALL(state, cases);
}

static void transposed_operands_match_the_reference(void **state)
{
    static const layout_case cases[] = {
        {"ragged tiles", "a, b -> a*16 + b.T", F32, SHAPE(131, 259), SHAPE(259, 131)},
        {"aligned tiles", "a, b -> a*16 + b.T", F32, SHAPE(37, 44), SHAPE(44, 37)},
        {"batched", "a, b -> a*16 + b.mT", CLB_UINT8, SHAPE(3, 48, 32), SHAPE(3, 32, 48)},
        {"few lines", "a, b -> a*16 + b.T", F32, SHAPE(5, 301), SHAPE(301, 5)},
        {"three lines", "a, b -> a*16 + b.T", F32, SHAPE(3, 301), {2, {301, 3}, {5, 1}, 0}},
        {"upside down", "a, b -> a*16 + b.T", F32, SHAPE(67, 259), {2, {259, 67}, {67, -1}, 0}},
        {"every other line", "a, b -> a*16 + b.T", F32, SHAPE(19, 43), {2, {43, 19}, {40, 2}, 0}},
        {"short lines folded into tiles", "a, b -> a[..., 1:]*16 + b.permute(2, 1, 0)", F32,
         SHAPE(9, 301, 6), SHAPE(5, 301, 9)},
        {"to planes", "a, b -> contiguous((a*16 + b).T)", CLB_UINT8, SHAPE(1001, 4), SHAPE(4)},
        {"from planes", "a, b -> contiguous((a*16 + b).T)", F32, SHAPE(3, 1501), SHAPE(3, 1)},
    };
    COMPARE_ALL(state, cases);
}

static void writes_in_place_touch_only_their_elements(void **state)
{
    static const layout_case cases[] = {
        {"unaligned", "=" MIX, F32, {1, {1001}, {1}, 3}, SHAPE(1001)},
        {"pitched", "=" MIX, F32, {2, {20, 75}, {81, 1}, 1}, SHAPE(75)},
        {"three of four", "=" MIX, F32, {2, {301, 3}, {4, 1}, 0}, SHAPE(3)},
        {"reversed", "=" MIX, F32, {1, {77}, {-2}, 0}, SHAPE(77)},
    };
    COMPARE_ALL(state, cases);
}

static void reductions_match_the_reference(void **state)
{
#define ROWS "a, b -> sum(a*b, -1)"
#define COLUMNS "a, b -> sum(a*b, 0)"
    static const layout_case cases[] = {
        {"short rows", ROWS, F32, SHAPE(203, 37), SHAPE(37)},
        {"long rows", ROWS, F32, SHAPE(11, 1031), SHAPE(1031)},
        {"split rows", ROWS, F32, SHAPE(2, 70001), SHAPE(70001)},
        {"rows of three", ROWS, F32, SHAPE(1003, 3), SHAPE(3)},
        {"few columns", COLUMNS, F32, SHAPE(2003, 3), SHAPE(2003, 1)},
        {"columns", COLUMNS, F32, SHAPE(43, 2101), SHAPE(43, 2101)},
        {"split columns", COLUMNS, F32, SHAPE(2051, 67), SHAPE(2051, 67)},
        {"channels", "a, b -> sum(a*b, 1)", F32, SHAPE(4, 3, 259), SHAPE(3, 1)},
        {"mixed", "a, b -> sum(a*b, (0, 2))", CLB_INT32, SHAPE(7, 5, 43), SHAPE(5, 1)},
        {"tiny", "a, b -> amax(-a - b - 1)", F32, SHAPE(3), SHAPE(3)},
        {"first tie", "a, b -> argmin(a + b, 1)", CLB_UINT8, SHAPE(9, 301), SHAPE(301)},
        {"truth", "a, b -> all(a < 10 + b, 0)", CLB_UINT8, SHAPE(40, 100), SHAPE(40, 100)},
        {"halves", ROWS, CLB_FLOAT16, SHAPE(20, 64), SHAPE(64)},
        {"product of matrices", "a, b -> a @ b", F32, SHAPE(13, 45), SHAPE(45, 52)},
    };
    COMPARE_ALL(state, cases);
}

static void rows_that_are_swept_again_match_the_reference(void **state)
{
#define SWEPT(dims)                                                                                \
    "a, b -> d = a*b - amax(a*b, " dims ", keepdim=True); d*16 - sum(d, " dims ", keepdim=True)"
/* The remainder is costly and exact, so CPU-shaped loops keep it from one sweep to the next. */
#define KEPT(dims) "a, b -> r = a*b % 7; r*16 - sum(r, " dims ", keepdim=True)"
    static const layout_case cases[] = {
        {"whole vectors", SWEPT("-1"), F32, SHAPE(40, 1024), SHAPE(1024)},
        {"odd rows", SWEPT("-1"), F32, SHAPE(300, 77), SHAPE(77)},
        {"rows of two vectors", SWEPT("-1"), F32, SHAPE(99, 27), SHAPE(27)},
        {"short rows", SWEPT("-1"), F32, SHAPE(1001, 5), SHAPE(5)},
        {"in place", "=" SWEPT("-1"), F32, {2, {9, 1101}, {1103, 1}, 1}, SHAPE(1101)},
        {"columns in place", "=" SWEPT("0"), F32, {2, {45, 301}, {303, 1}, 1}, SHAPE(301)},
        {"few columns", SWEPT("0"), F32, SHAPE(77, 3), SHAPE(3)},
        {"kept along rows", KEPT("-1"), F32, SHAPE(37, 211), SHAPE(211)},
        {"kept down columns", KEPT("1"), F32, SHAPE(3, 21, 333), SHAPE(333)},
        {"kept along several lines", KEPT("(0, 2)"), F32, SHAPE(5, 19, 43), SHAPE(43)},
        {"too long to keep", KEPT("-1"), F32, SHAPE(2, 33001), SHAPE(33001)},
        {"another row's total", "a, b -> a*b - sum(a, 1)", F32, SHAPE(64, 64), SHAPE(64)},
    };
    COMPARE_ALL(state, cases);
}

static void steps_after_reductions_match_the_reference(void **state)
{
#define SEVERAL(dim) "a, b -> sum(a, " dim ")*4 + amax(a*3, " dim ") + sum(a > 4, " dim ") - b"
    static const layout_case cases[] = {
        {"rows", SEVERAL("1"), F32, SHAPE(37, 211), SHAPE(37)},
        {"split rows", SEVERAL("1"), F32, SHAPE(2, 70001), SHAPE(2)},
        {"split columns", SEVERAL("0"), F32, SHAPE(2051, 67), SHAPE(67)},
        {"a dense layer", "a, b -> relu(a @ b - 1000 - b[0])", F32, SHAPE(13, 45), SHAPE(45, 52)},
    };
    COMPARE_ALL(state, cases);
}

/* A device without a cache bypasses it at any size. The ends of odd lines cannot. */
static void stores_that_bypass_the_cache_match_the_reference(void **state)
{
    static const layout_case cases[] = {
        {"long odd row", MIX, F32, SHAPE(19, 1031), SHAPE(1031)},
        {"ragged tiles", "a, b -> a*16 + b.T", F32, SHAPE(131, 531), SHAPE(531, 131)},
        {"channels", "a, b -> sum(a*b, 1)", F32, SHAPE(17, 3, 1031), SHAPE(3, 1)},
        {"rows", SWEPT("-1"), F32, SHAPE(17, 1101), SHAPE(1101)},
    };
    clbi_target *target = &clbi_opencl_of(((clb_context *)*state)->backend)->target;
    const int64_t usual = target->cache_bytes;
    target->cache_bytes = 0;
    COMPARE_ALL(state, cases);
    target->cache_bytes = usual;
}

static void scans_match_the_reference(void **state)
{
#define RUNNING(dim) "a, b -> cumsum(a*b - 20, " dim ")*2"
/* The second segment's own product is infinite, and must not meet the first one's 0. */
#define OVERFLOWING "a, b -> cumprod(where(arange(len(a)) == 9, 0, 2.0 + b), 0)"
    static const layout_case cases[] = {
        {"along rows", RUNNING("-1"), F32, SHAPE(37, 211), SHAPE(211)},
        {"down columns", RUNNING("0"), F32, SHAPE(211, 37), SHAPE(37)},
        {"along aligned rows", RUNNING("-1"), F32, SHAPE(9, 40), SHAPE(40)},
        {"down aligned columns", RUNNING("0"), F32, SHAPE(9, 40), SHAPE(40)},
        {"short rows", RUNNING("-1"), F32, SHAPE(301, 11), SHAPE(11)},
        {"in place", "=" RUNNING("-1"), F32, {2, {9, 301}, {303, 1}, 1}, SHAPE(301)},
        {"several in a row", "a, b -> cumsum(cummax(cumsum(a - b, 0), 0).values, 0)", CLB_INT32,
         SHAPE(300, 5), SHAPE(300, 5)},
        {"in segments", RUNNING("0"), F32, SHAPE(40003), SHAPE(40003)},
        {"segments in turn", OVERFLOWING, F32, SHAPE(33001), SHAPE(1)},
        {"running maxima", "a, b -> cummax(a*b, 1).indices", CLB_INT32, SHAPE(3, 50, 19),
         SHAPE(19)},
    };
    COMPARE_ALL(state, cases);
}

static void indexing_and_sorting_match_the_reference(void **state)
{
    static const layout_case cases[] = {
        {"whole rows", "a, b -> a[b.long()]*2", F32, SHAPE(11, 131), SHAPE(7, 5)},
        {"elements", "a, b -> gather(a, 1, b.long())*2", F32, SHAPE(9, 11), SHAPE(9, 101)},
        {"at a row's best", "a, b -> (a*b).max(1).values", F32, SHAPE(37, 41), SHAPE(41)},
        {"joined", "a, b -> cat([a, b*2], 1) + 1", F32, SHAPE(9, 37), SHAPE(9, 22)},
        {"short parts over several pages", "a, b -> cat([b, a, b], 1)", CLB_INT64, SHAPE(99, 21),
         SHAPE(99, 2)},
        {"windows", "a, b -> sum(a.unfold(1, 5, 2)*b, -1)", F32, SHAPE(7, 99), SHAPE(5)},
        {"windows of an image", "a, b -> sum(a.unfold(0, 2, 1).unfold(1, 3, 1)*b, (2, 3))", F32,
         SHAPE(7, 99), SHAPE(2, 3)},
        {"sorted rows", "a, b -> argsort(a*b, descending=True)", F32, SHAPE(5, 301), SHAPE(301)},
        {"short sorted rows", "a, b -> argsort(a*b)", F32, SHAPE(403, 7), SHAPE(7)},
        {"long sorted rows", "a, b -> argsort(a*b)", F32, SHAPE(2, 5003), SHAPE(5003)},
        {"equal indices", "a, b -> a[:11].index_add(0, b.long(), a)", F32, SHAPE(300, 19),
         SHAPE(300)},
        {"the last wins", "a, b -> a.scatter(0, b.long(), a*3)", F32, SHAPE(2003), SHAPE(2003)},
    };
    COMPARE_ALL(state, cases);
}

/* GPU-shaped loops use 64-bit indices and dividers only past 2^31 elements, unless told to. */
static void wide_indices_match_the_reference(void **state)
{
    (void)state;
    static const layout_case cases[] = {
        {"wide rows", MIX, F32, SHAPE(7, 10, 24), SHAPE(10, 1)},
        {"wide elements", MIX, F32, SHAPE(5, 1, 3, 1), SHAPE(1, 7, 1, 3)},
        {"wide tiles", "a, b -> a*16 + b.mT", F32, SHAPE(3, 70, 35), SHAPE(3, 35, 70)},
        {"wide mixed sums", "a, b -> sum(a*b, (0, 2))", F32, SHAPE(7, 5, 43), SHAPE(5, 1)},
        {"wide column sums", COLUMNS, F32, SHAPE(2051, 67), SHAPE(67)},
    };
    assert_int_equal(setenv("CLB_INDEX", "64", 1), 0);
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    assert_int_equal(unsetenv("CLB_INDEX"), 0);
    assert_true(((const clbi_opencl *)ctx->backend)->target.wide_indices);
    COMPARE_ALL(&ctx, cases);
}

/* With many compute units to fill, groups are deeper and narrower, and rows are split sooner. */
static void plans_for_a_large_gpu_match_the_reference(void **state)
{
    (void)state;
    static const layout_case cases[] = {
        {"odd rows", ROWS, F32, SHAPE(2, 9001), SHAPE(9001)},
        {"aligned columns", COLUMNS, F32, SHAPE(601, 24), SHAPE(601, 24)},
        {"odd columns", COLUMNS, F32, SHAPE(603, 35), SHAPE(603, 35)},
        {"few columns", COLUMNS, F32, SHAPE(2003, 3), SHAPE(2003, 1)},
        {"columns swept again", SWEPT("0"), F32, SHAPE(77, 12), SHAPE(12)},
    };
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    clbi_opencl_of(ctx->backend)->target.compute_units = 132;
    shortens = false; /* or no row would be split */
    COMPARE_ALL(&ctx, cases);
}

static operand random_operand(uint64_t *seed, size_t ndim, const int64_t *shape)
{
    operand o = {.ndim = ndim, .skip = random_below(seed, 3)};
    const size_t fastest = (size_t)random_below(seed, (int64_t)ndim);
    int64_t stride = 1 + (random_below(seed, 4) == 0 ? random_below(seed, 5) : 0);
    for (size_t i = 0; i < ndim; i++) {
        const size_t d = (fastest + ndim - i) % ndim;
        o.shape[d] = random_below(seed, 4) == 0 ? 1 : shape[d];
        o.strides[d] = random_below(seed, 6) == 0 ? -stride : stride;
        stride = stride * o.shape[d] + (random_below(seed, 4) == 0);
    }
    return o;
}

/* CLB_TEST_LAYOUTS asks for more cases; each may cost a compilation. */
static void random_layouts_match_the_reference(void **state)
{
    static const char *const sources[] = {MIX, MIX, ROWS, COLUMNS, "a, b -> amax(a - b)"};
    static const int64_t sizes[] = {2, 3, 5, 8, 16, 17, 33, 64};
    const char *asked = getenv("CLB_TEST_LAYOUTS");
    uint64_t seed = 2024;
    for (long i = 0; i < (asked ? strtol(asked, NULL, 10) : 12); i++) {
        const size_t ndim = 1 + (size_t)random_below(&seed, 4);
        int64_t shape[MOST_DIMS];
        for (size_t d = 0; d < ndim; d++)
            shape[d] = sizes[random_below(&seed, ndim < 3 ? 8 : 10 - (int64_t)ndim)];
        layout_case c = {.name = "random", .source = sources[i % 5], .dtype = F32};
        c.a = random_operand(&seed, ndim, shape);
        c.b = random_operand(&seed, ndim, shape);
        compare(*state, &c);
    }
}

/* An argument of "cpu" or "gpu" runs that family alone, and a second, "short", shortens the cases.
 */
int main(int argc, char **argv)
{
    shortens = argc > 2 && strcmp(argv[2], "short") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broadcasts_match_the_reference),
        cmocka_unit_test(transposed_operands_match_the_reference),
        cmocka_unit_test(writes_in_place_touch_only_their_elements),
        cmocka_unit_test(reductions_match_the_reference),
        cmocka_unit_test(rows_that_are_swept_again_match_the_reference),
        cmocka_unit_test(steps_after_reductions_match_the_reference),
        cmocka_unit_test(stores_that_bypass_the_cache_match_the_reference),
        cmocka_unit_test(scans_match_the_reference),
        cmocka_unit_test(indexing_and_sorting_match_the_reference),
        cmocka_unit_test(random_layouts_match_the_reference),
    };
    const struct CMUnitTest gpu_tests[] = {
        cmocka_unit_test(wide_indices_match_the_reference),
        cmocka_unit_test(plans_for_a_large_gpu_match_the_reference),
    };
    int failed = 0;
    for (int pass = 0; pass < 2 && (argc < 2 || strcmp(argv[1], "gpu") != 0); pass++) {
        specialises = pass == 1;
        failed += run_on_engine(tests, ENGINE_CPU_LOOPS);
    }
    if (argc < 2 || strcmp(argv[1], "cpu") != 0)
        failed +=
            run_on_engine(tests, ENGINE_GPU_LOOPS) + run_on_engine(gpu_tests, ENGINE_GPU_LOOPS);
    return failed != 0;
}

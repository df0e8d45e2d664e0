/* Every way to reach an operand with every way to consume it (ways.h), on every back end.
 *
 * A case adds up some reaches and consumes the sum, in one expression. The reference gives the
 * right answer in steps, with one reach at a time, so that it shares no fusion with the case. */
#include "support/backends.h"

#include "backend/opencl/opencl.h"
#include "base/arithmetic.h"
#include "base/text.h"
#include "runtime/context.h"
#include "ways.h"

#include <inttypes.h>

#define HEADER "x, t, y, r, c, u, w, i, j, k, m"
#define COUNT(list) ((int64_t)(sizeof(list) / sizeof *(list)))

enum { OPERANDS = 11, TABLE_ROWS = 5 };

typedef struct cross_case {
    uint64_t reaches; /* a bit for each */
    const way *consumer;
    int side;
    clb_dtype dtype;
    int64_t shape[3];
    int64_t blocks; /* about how many, if it is streamed */
    bool floods;    /* the device poses as one with no cache, which stores then bypass */
} cross_case;

_Static_assert(REACHES < 64, "the reaches of a case are the bits of one word");

static clb_tensor *seeded(clb_context *ctx, uint64_t *seed, clb_dtype dtype, int64_t lowest,
                          int64_t highest, size_t ndim, const int64_t *shape)
{
    size_t count = 1;
    for (size_t d = 0; d < ndim; d++)
        count *= (size_t)shape[d];
    double *values = test_malloc(count * sizeof *values);
    for (size_t n = 0; n < count; n++)
        values[n] = (double)(lowest + random_below(seed, highest - lowest + 1));
    clb_tensor *t = tensor_of(ctx, dtype, ndim, shape, count, values);
    test_free(values);
    return t;
}

static void make_operands(clb_tensor **o, clb_context *ctx, const cross_case *c)
{
    const int64_t b = c->shape[0], rows = c->shape[1], columns = c->shape[2];
    const int64_t low = c->dtype == CLB_UINT8 ? 0 : -5;
    uint64_t seed = c->reaches;
    *o++ = seeded(ctx, &seed, c->dtype, low, 5, CLB_DIMS(b, rows, columns));
    *o++ = seeded(ctx, &seed, c->dtype, low, 5, CLB_DIMS(b, columns, rows));
    *o++ = seeded(ctx, &seed, c->dtype, low, 5, CLB_DIMS(b, rows + 2, 2 * columns + 2));
    *o++ = seeded(ctx, &seed, c->dtype, low, 5, CLB_DIMS(columns));
    *o++ = seeded(ctx, &seed, c->dtype, low, 5, CLB_DIMS(rows, 1));
    *o++ = seeded(ctx, &seed, c->dtype, low, 5, CLB_DIMS(TABLE_ROWS, columns));
    *o++ = tensor_of(ctx, c->dtype, CLB_DIMS(TABLE_ROWS), VALUES(3, 1, 5, 2, 4));
    *o++ = seeded(ctx, &seed, CLB_INT64, 0, TABLE_ROWS - 1, CLB_DIMS(rows));
    *o++ = seeded(ctx, &seed, CLB_INT64, 0, TABLE_ROWS - 1, CLB_DIMS(columns));
    *o++ = seeded(ctx, &seed, CLB_INT64, 0, TABLE_ROWS - 1, CLB_DIMS(b, rows, columns));
    *o = seeded(ctx, &seed, CLB_BOOL, 0, 1, CLB_DIMS(b, rows, columns));
}

static void release_operands(clb_tensor **operands)
{
    for (size_t n = 0; n < OPERANDS; n++)
        clb_tensor_release(operands[n]);
}

/* Evaluates the text on the operands, and then `v` unless it is NULL. */
static clb_status evaluate(clb_tensor **out, const char *source, clb_tensor *const *operands,
                           const clb_tensor *v)
{
    clb_operand args[OPERANDS + 1];
    for (size_t n = 0; n < OPERANDS; n++)
        args[n] = clb_operand_tensor(operands[n]);
    args[OPERANDS] = clb_operand_tensor(v);
    return clb_eval(out, source, OPERANDS + (v != NULL), args);
}

/* Replaces *v by a function of it. */
static void take_step(clb_tensor **v, const char *before, const way *step, int side,
                      clb_tensor *const *operands)
{
    clbi_text text = {0};
    clbi_text_printf(&text, HEADER ", v -> B, R, C = x.shape; d = %d; %s%s", side, before,
                     step->text);
    CLB_AUTO(clb_tensor) *old = *v;
    assert_ok(evaluate(v, text.data, operands, old));
    clbi_text_discard(&text);
}

static clb_tensor *right_answer(const cross_case *c)
{
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    clb_tensor *operands[OPERANDS], *v = NULL;
    make_operands(operands, reference, c);
    assert_ok(clb_eval(&v, "x -> torch.zeros_like(x)", CLB_ARGS(operands[0])));
    for (size_t n = 0; n < REACHES; n++)
        if (c->reaches >> n & 1)
            take_step(&v, "v + ", &reaches[n], c->side, operands);
    take_step(&v, "", c->consumer, c->side, operands);
    release_operands(operands);
    return v;
}

static void spell(clbi_text *text, const cross_case *c)
{
    clbi_text_printf(text, HEADER " -> B, R, C = x.shape; d = %d; v = (", c->side);
    for (size_t n = 0; n < REACHES; n++)
        if (c->reaches >> n & 1)
            clbi_text_printf(text, "%s%s", reaches[n].text, c->reaches >> n > 1 ? " + " : "");
    clbi_text_printf(text, ").expand(B, R, C); %s", c->consumer->text);
}

static int64_t points_of(const cross_case *c)
{
    return c->shape[0] * c->shape[1] * c->shape[2];
}

/* There is always room for one element of each operand. */
static uint64_t block_bytes_of(const cross_case *c)
{
    const uint64_t bytes = (uint64_t)points_of(c) * clb_dtype_size(c->dtype);
    return 8 * REACHES + 2 * bytes / (uint64_t)c->blocks;
}

static clb_status run_case(clb_tensor **out, clb_context *ctx, const cross_case *c,
                           const char *source)
{
    clb_tensor *operands[OPERANDS];
    make_operands(operands, ctx, c);
    const clb_status status = evaluate(out, source, operands, NULL);
    release_operands(operands);
    return status;
}

static bool case_passes(const test_backend *on, cross_case c)
{
    CLB_AUTO(clb_context) *ctx = open_backend(on, block_bytes_of(&c));
    if (c.dtype == CLB_FLOAT64 && !has_float64(ctx))
        c.dtype = CLB_INT64;
    if (c.floods && is_plain_device(on))
        clbi_opencl_of(ctx->backend)->target.cache_bytes = 0;
    clbi_text text = {0};
    spell(&text, &c);
    CLB_AUTO(clb_tensor) *expected = right_answer(&c);
    CLB_AUTO(clb_tensor) *actual = NULL;
    const bool ran = run_case(&actual, ctx, &c, text.data) == CLB_OK;
    if (!ran)
        print_error("%s\n", clb_last_error());
    const bool passes =
        ran && tensors_agree(actual, expected, c.consumer->flags & ROUNDS ? 1e-5 : 0);
    if (!passes)
        print_error("on %s, with x of %s (%" PRId64 ", %" PRId64 ", %" PRId64 "), in\n%s\n",
                    on->name, clb_dtype_name(c.dtype), c.shape[0], c.shape[1], c.shape[2],
                    text.data);
    if (!passes && on->streamed)
        print_error("in blocks of %" PRIu64 " bytes\n", block_bytes_of(&c));
    clbi_text_discard(&text);
    return passes;
}

static bool suits(const test_backend *on, const way *w)
{
    return !on->streamed || !(w->flags & WHOLE);
}

static const way *draw_way(uint64_t *seed, const test_backend *on, const way *ways, int64_t count)
{
    const way *w;
    do
        w = &ways[random_below(seed, count)];
    while (!suits(on, w));
    return w;
}

/* A simulator is slow, so CLB_TEST_POINTS can limit the size of a case. */
static int64_t at_most(int64_t points)
{
    return clbi_min(points, (int64_t)setting("CLB_TEST_POINTS", INT64_MAX));
}

/* The sizes lie on both sides of the limits at which a loop changes its kernel. */
static void draw_shape(cross_case *c, uint64_t *seed, int64_t most_points)
{
    static const int64_t batches[] = {1, 1, 1, 2, 3, 8};
    static const int64_t sizes[] = {1,  2,  3,   4,   5,   8,    12,   16,   19,   32,    37,
                                    64, 67, 128, 211, 256, 1000, 1031, 2051, 4096, 70001, 131072};
    do {
        c->shape[0] = batches[random_below(seed, COUNT(batches))];
        c->shape[1] = sizes[random_below(seed, COUNT(sizes))];
        c->shape[2] = sizes[random_below(seed, COUNT(sizes))];
    } while (points_of(c) > most_points && points_of(c) > 1);
    c->blocks = 1 + random_below(seed, 1 << random_below(seed, 8));
}

static clb_dtype draw_dtype(uint64_t *seed)
{
    static const clb_dtype dtypes[] = {CLB_FLOAT32, CLB_FLOAT32, CLB_FLOAT32,  CLB_FLOAT64,
                                       CLB_FLOAT16, CLB_INT64,   CLB_BFLOAT16, CLB_INT32,
                                       CLB_INT16,   CLB_UINT8};
    return dtypes[random_below(seed, COUNT(dtypes))];
}

/* Four seeds in a row differ only in their shapes and blocks, so that they may share kernels. */
static bool random_case_passes(const test_backend *on, uint64_t seed)
{
    static const int64_t most_points[] = {300000, 600, 40000, 5000};
    uint64_t state = seed / 4;
    cross_case c = {.reaches = random_below(&state, 3) > 0};
    for (int64_t n = random_below(&state, 4); n >= 0; n--)
        c.reaches |= UINT64_C(1) << (draw_way(&state, on, reaches, REACHES) - reaches);
    c.consumer = draw_way(&state, on, consumers, CONSUMERS);
    c.side = -1 - (int)random_below(&state, 2);
    c.dtype = draw_dtype(&state);
    state = ~seed;
    draw_shape(&c, &state, at_most(most_points[seed % 4]));
    c.floods = random_below(&state, 2);
    return case_passes(on, c);
}

static void random_cases_match_the_reference(void **state)
{
    const test_backend *on = *state;
    run_seeded_cases(on, is_reference(on) ? 40 : 2, random_case_passes);
}

/* The reaches that have all of `flags` and suit the back end, among every `step`-th from `first`.
 */
static uint64_t reaches_from(size_t first, size_t step, unsigned flags, const test_backend *on)
{
    uint64_t chosen = 0;
    for (size_t n = first; n < REACHES; n += step)
        chosen |= (uint64_t)(suits(on, &reaches[n]) && (reaches[n].flags & flags) == flags) << n;
    return chosen;
}

static int failures_on_each_side(const test_backend *on, cross_case c)
{
    int failures = 0;
    for (c.side = c.consumer->flags & SIDES ? -2 : -1; c.side < 0 && c.reaches; c.side++)
        failures += !case_passes(on, c);
    return failures;
}

/* On the reference a case has one reach. On a device it has several, to compile fewer kernels. */
static void every_reach_meets_every_consumer(void **state)
{
    const test_backend *on = *state;
    const bool compiles = !is_reference(on);
    const size_t groups = compiles ? 4 : REACHES;
    uint64_t seed = setting("CLB_TEST_SEED", 0);
    int failures = 0;
    for (const way *w = consumers; w < consumers + CONSUMERS; w++) {
        for (size_t group = 0; group < groups && suits(on, w); group++) {
            cross_case c = {reaches_from(group, groups, 0, on), w, .dtype = draw_dtype(&seed)};
            do
                draw_shape(&c, &seed, at_most(compiles ? 20000 : 200));
            while (c.shape[1] == 1 || c.shape[2] == 1);
            failures += failures_on_each_side(on, c);
        }
    }
    assert_int_equal(failures, 0);
}

static void the_core_reaches_meet_every_loop(void **state)
{
    const test_backend *on = *state;
    cross_case c = {reaches_from(0, 1, CORE, on), .dtype = CLB_FLOAT32, {2, 19, 44}, .blocks = 1};
    int failures = 0;
    for (c.consumer = consumers; c.consumer < consumers + CONSUMERS; c.consumer++)
        if (c.consumer->flags & CORE)
            failures += failures_on_each_side(on, c);
    assert_int_equal(failures, 0);
}

/* A device splits a few long rows among its work-items, even within a block of a stream. */
static void the_core_reaches_meet_long_rows(void **state)
{
    const test_backend *on = *state;
    static const way sum = {"v.sum(d)", SIDES};
    const cross_case c = {.reaches = reaches_from(0, 1, CORE, on),
                          .consumer = &sum,
                          .side = -1,
                          .dtype = CLB_FLOAT32,
                          .shape = {1, 2, at_most(1 << 19) / 2},
                          .blocks = 1};
    assert_true(case_passes(on, c));
}

static void streaming_refuses_the_rest(void **state)
{
    const test_backend *on = *state;
    CLB_AUTO(clb_context) *ctx = open_backend(on, 1000);
    for (size_t n = 0; n < REACHES + CONSUMERS; n++) {
        const bool is_reach = n < REACHES;
        const cross_case c = {UINT64_C(1) << (is_reach ? n : 0),
                              &consumers[is_reach ? 0 : n - REACHES], -1, CLB_FLOAT32,
                              .shape = {2, 7, 9}};
        if (suits(on, is_reach ? &reaches[n] : c.consumer))
            continue;
        clbi_text text = {0};
        spell(&text, &c);
        CLB_AUTO(clb_tensor) *result = NULL;
        assert_refused(run_case(&result, ctx, &c, text.data), CLB_ERROR_UNSUPPORTED,
                       "cannot be streamed, since");
        clbi_text_discard(&text);
    }
}

static bool takes_every_pair(const test_backend *on)
{
    return is_reference(on) || setting("CLB_TEST_EVERY_PAIR", 0);
}

static bool streams_through_devices(const test_backend *on)
{
    return on->streamed && !is_reference(on);
}

static bool streams_through_the_reference(const test_backend *on)
{
    return on->streamed && is_reference(on);
}

int main(int argc, char **argv)
{
    const backend_test tests[] = {
        {cmocka_unit_test(every_reach_meets_every_consumer), takes_every_pair},
        {cmocka_unit_test(the_core_reaches_meet_every_loop), is_plain_device},
        {cmocka_unit_test(the_core_reaches_meet_long_rows), streams_through_devices},
        {cmocka_unit_test(streaming_refuses_the_rest), streams_through_the_reference},
        {cmocka_unit_test(random_cases_match_the_reference), NULL},
    };
    return run_on_backends(tests, argc, argv);
}

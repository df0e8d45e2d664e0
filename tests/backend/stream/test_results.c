/* A streaming context gives the results of one device that holds the whole arrays. */
#include "arrays.h"

typedef struct formula {
    const char *source;
    double bound; /* for a sum of a few hundred values near 1, in another order */
} formula;

static const formula formulas[] = {
    {"x, b -> sigmoid(x*b + 0.5), x > b, x[::-1, ::2, 1:]", 0},
    {"x, b -> x.T + 1, x[:, :, :, None] * b, reshape(x.T, (-1,))", 0},
    {"x, b -> amax(x, 0), amin(x, (0, 2)), amax(x), argmax(x, 0), argmin(x, -1), argmax(x)", 0},
    {"x, b -> sum(x > b, 0), any(x > 1.9, 1), all(x > -2), prod(int32(x) | 1, 0)", 0},
    {"x, b -> argmax(log(x), 0), amax(log(x), 1), argmin(float64(x), 1)", 0},
    {"x, b -> sum(x, 0), sum(x*b), mean(x, (0, 1)), var(x, 0), std(x), logsumexp(x, 0)", 1e-5},
    {"x, b -> softmax(x, 0), log_softmax(x, -1), x - mean(x, 0), x @ b", 1e-5},
    {"x, b -> y = x*b; y, y / sum(abs(y)), sum(float64(y), 0)", 1e-5},
    {"x, b -> sum(float16(x), 0), mean(bfloat16(x))", 1e-2},
    {"x, b -> F.nll_loss(x, (x[:, 0] > 0) * (x.shape[1] - 1))", 1e-5}, /* which elsewhere indexes */
};

enum { MAX_RESULTS = 6 };

static size_t evaluate(clb_tensor **results, const clb_expr *e, clb_context *ctx,
                       const int64_t *shape, bool fortran_order)
{
    CLB_AUTO(clb_tensor) *stored = fortran_order
                                       ? seeded(ctx, 1, CLB_DIMS(shape[2], shape[1], shape[0]))
                                       : seeded(ctx, 1, 3, shape);
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_transpose(&x, stored, 0, fortran_order ? 2 : 0));
    CLB_AUTO(clb_tensor) *b = seeded(ctx, 2, 1, &shape[2]);
    const size_t count = count_results(e, CLB_ARGS(x, b));
    assert_ok(clb_expr_eval(count, results, e, CLB_ARGS(x, b)));
    return count;
}

static void compare(const formula *which, clb_context *stream, clb_context *whole,
                    const int64_t *shape, bool fortran_order)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, which->source));
    clb_tensor *actual[MAX_RESULTS];
    clb_tensor *expected[MAX_RESULTS];
    evaluate(actual, e, stream, shape, fortran_order);
    const size_t count = evaluate(expected, e, whole, shape, fortran_order);
    for (size_t i = 0; i < count; i++) {
        assert_same(actual[i], expected[i], which->bound, which->source);
        clb_tensor_release(actual[i]);
        clb_tensor_release(expected[i]);
    }
}

static void every_split_gives_the_result_of_the_whole(void **state)
{
    (void)state;
    static const int64_t shapes[][3] = {{13, 5, 7}, {1, 1, 101}, {37, 1, 2}, {2, 3, 1}};
    static const clb_stream_options splits[] = {
        {.max_block_bytes = 64},
        {.max_block_bytes = 333, .max_host_bytes = 1},
        {.max_block_bytes = 1500},
        {0},
    };
    CLB_AUTO(clb_context) *whole = open_engine(ENGINE_REFERENCE);
    for (size_t split = 0; split < sizeof splits / sizeof *splits; split++) {
        CLB_AUTO(clb_context) *stream = open_stream(ENGINE_REFERENCE, 1 + split % 3, splits[split]);
        for (size_t f = 0; f < sizeof formulas / sizeof *formulas; f++)
            for (size_t s = 0; s < 2 * (sizeof shapes / sizeof *shapes); s++)
                compare(&formulas[f], stream, whole, shapes[s / 2], s % 2);
        assert_int_equal(stats_of(stream).live_tensors, 0);
        assert_int_equal(stats_of(stream).bytes_in_use, 0);
    }
}

static void both_families_of_kernel_stream_on_two_contexts(void **state)
{
    (void)state;
    static const formula few[] = {
        {"x, b -> sigmoid(x*b + 0.5)", 0},
        {"x, b -> argmax(x, 0)", 0},
        {"x, b -> x - mean(x, 0)", 1e-5},
    };
    for (engine family = ENGINE_CPU_LOOPS; family < ENGINE_COUNT; family++) {
        CLB_AUTO(clb_context) *whole = open_engine(family);
        CLB_AUTO(clb_context) *stream =
            open_stream(family, 2, (clb_stream_options){.max_block_bytes = 6000});
        for (size_t f = 0; f < sizeof few / sizeof *few; f++)
            compare(&few[f], stream, whole, (int64_t[]){203, 1, 37}, false);
        assert_true(work_of(stream, 0).blocks > 0 && work_of(stream, 1).blocks > 0);
    }
}

/* A device shares a long row among its work-items, in a stage that it makes from the block's. The
 * blocks start at multiples of 16, so that all of them have one task. */
static void rows_that_a_device_splits_keep_the_position_of_their_block(void **state)
{
    (void)state;
    static const formula positional = {
        "x, b -> p = arange(x.shape[-1]); (x + p).argmax(), ((x > 1) * p.flip(0)).sum(), "
        "where((p >= 16) & (p + 32 < 300000), x > 0, False).sum()",
        0};
    for (engine family = ENGINE_CPU_LOOPS; family < ENGINE_COUNT; family++) {
        CLB_AUTO(clb_context) *whole = open_engine(ENGINE_REFERENCE);
        CLB_AUTO(clb_context) *stream =
            open_stream(family, 1, (clb_stream_options){.max_block_bytes = 600000});
        compare(&positional, stream, whole, (int64_t[]){1, 1, 1 << 19}, false);
    }
}

/* The reference and the device round `sinh` differently, so a row's maximum would often equal
 * none of its elements if the two stages computed them apart. */
static void devices_of_two_kinds_agree_on_which_element_is_the_largest(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *device = open_engine(ENGINE_CPU_LOOPS);
    if (!has_float64(device))
        return;
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    const clb_stream_options options = {.struct_size = sizeof options, .max_block_bytes = 40000};
    CLB_AUTO(clb_context) *stream = NULL;
    assert_ok(
        clb_stream_context_create(&stream, 2, (clb_context *[]){device, reference}, &options));
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_rand(&x, stream, CLB_FLOAT64, CLB_DIMS(2048, 100), 3));
    /* In the first run the reference takes nearly every block, while the device compiles. */
    for (int run = 0; run < 2; run++) {
        CLB_AUTO(clb_tensor) *rows = NULL;
        assert_ok(
            clb_eval(&rows, "x -> y = sinh(x*3)*2; (y.T == amax(y, 1)).any(0).sum()", CLB_ARGS(x)));
        assert_values(rows, 2048);
    }
}

/* Added one after another, the blocks' ones would all be lost beside the 2^24 in the first. */
static void partial_sums_are_combined_pairwise(void **state)
{
    (void)state;
    static float values[1024];
    for (size_t i = 0; i < 1024; i++)
        values[i] = i == 0 ? 16777216.0F : (float)(i > 1);
    CLB_AUTO(clb_context) *stream =
        open_stream(ENGINE_REFERENCE, 1, (clb_stream_options){.max_block_bytes = 8});
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *sum = NULL;
    assert_ok(clb_tensor_from_host(&x, stream, CLB_FLOAT32, CLB_DIMS(1024), values, sizeof values));
    assert_ok(clb_eval(&sum, "x -> sum(x)", CLB_ARGS(x)));
    assert_int_equal(work_of(stream, 0).blocks, 1024);
    assert_values(sum, 16777216.0 + 1022);
}

static void the_bits_of_a_sum_do_not_depend_on_which_device_was_free(void **state)
{
    (void)state;
    clb_tensor *sums[12];
    for (size_t i = 0; i < 12; i++) {
        CLB_AUTO(clb_context) *stream =
            open_stream(ENGINE_REFERENCE, 1 + i % 4, (clb_stream_options){.max_block_bytes = 200});
        CLB_AUTO(clb_tensor) *x = seeded(stream, 3, CLB_DIMS(997, 5));
        assert_ok(clb_eval(&sums[i], "x -> sum(exp(x), 0)", CLB_ARGS(x)));
        assert_same(sums[i], sums[0], 0, "sum");
    }
    for (size_t i = 0; i < 12; i++)
        clb_tensor_release(sums[i]);
}

static void the_budget_holds_and_a_stretched_operand_is_sent_once(void **state)
{
    (void)state;
    const clb_context_options options = {.struct_size = sizeof options, .max_memory_bytes = 65536};
    CLB_AUTO(clb_context) *device = NULL;
    CLB_AUTO(clb_context) *stream = NULL;
    assert_ok(clb_context_create(&device, NULL, &options));
    assert_ok(clb_stream_context_create(&stream, 1, &device, NULL));
    CLB_AUTO(clb_tensor) *x = seeded(stream, 1, CLB_DIMS(4096, 37));
    CLB_AUTO(clb_tensor) *b = seeded(stream, 2, CLB_DIMS(37));
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_eval(&y, "x, b -> sigmoid(x*b + 0.5)", CLB_ARGS(x, b)));
    assert_int_equal(work_of(stream, 0).bytes_to_device, 4097 * 37 * 4);
    assert_int_equal(work_of(stream, 0).bytes_from_device, 4096 * 37 * 4);
    assert_in_range(stats_of(device).peak_bytes, 1, 65536);
    assert_int_equal(stats_of(device).bytes_in_use, 0);
}

static void the_callers_memory_is_read_and_written_in_place(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *stream =
        open_stream(ENGINE_REFERENCE, 2, (clb_stream_options){.max_block_bytes = 24});
    int32_t pitched[3][4] = {{1, 2, 3, -1}, {4, 5, 6, -1}, {7, 8, 9, -1}};
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *upside_down = NULL;
    assert_ok(clb_tensor_wrap_host(&x, stream, CLB_INT32, CLB_DIMS(3, 3), (int64_t[]){4, 1},
                                   pitched, NULL));
    assert_ok(clb_tensor_wrap_host(&upside_down, stream, CLB_INT32, CLB_DIMS(3, 3),
                                   (int64_t[]){-4, 1}, pitched[2], NULL));
    /* The two wraps overlap, so every row must be read before any is written. */
    assert_ok(clb_eval_into(x, "x, y -> 10*x + y", CLB_ARGS(x, upside_down)));
    const int32_t expected[3][4] = {{17, 28, 39, -1}, {44, 55, 66, -1}, {71, 82, 93, -1}};
    assert_memory_equal(pitched, expected, sizeof expected);
    assert_values(upside_down, 71, 82, 93, 44, 55, 66, 17, 28, 39);
}

static void constructors_count_positions_across_blocks(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *whole = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *stream =
        open_stream(ENGINE_REFERENCE, 2, (clb_stream_options){.max_block_bytes = 100});
    CLB_AUTO(clb_tensor) *actual = NULL;
    CLB_AUTO(clb_tensor) *expected = NULL;
    assert_ok(clb_rand(&actual, stream, CLB_FLOAT32, CLB_DIMS(19, 7), 5));
    assert_ok(clb_rand(&expected, whole, CLB_FLOAT32, CLB_DIMS(19, 7), 5));
    assert_same(actual, expected, 0, "rand");
}

static void work_that_no_block_can_do_alone_is_refused(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *stream =
        open_stream(ENGINE_REFERENCE, 1, (clb_stream_options){.max_block_bytes = 100});
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_rand(&x, stream, CLB_FLOAT32, CLB_DIMS(19, 7), 5));
    assert_refused(clb_eval(&y, "x -> cumsum(x, 0)", CLB_ARGS(x)), CLB_ERROR_UNSUPPORTED,
                   "a scan, a sort or a scatter cannot be streamed");
    assert_refused(clb_eval(&y, "x -> x[(x * 19).long()]", CLB_ARGS(x)), CLB_ERROR_UNSUPPORTED,
                   "indexing by a tensor cannot be streamed");
    assert_ok(clb_eval(&y, "x -> (cat([x, -x]).roll(19, 0)[:19] == -x).sum()", CLB_ARGS(x)));
    assert_values(y, 19 * 7);
}

static void wrong_arguments_are_refused(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *plain = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *stream = NULL;
    assert_refused(clb_stream_context_create(&stream, 0, &plain, NULL), CLB_ERROR_ARGUMENT,
                   "not 0");
    assert_refused(clb_stream_context_create(&stream, 2, (clb_context *[]){plain, NULL}, NULL),
                   CLB_ERROR_ARGUMENT, "context 1 is NULL");
    assert_refused(clb_stream_context_create(&stream, 2, (clb_context *[]){plain, plain}, NULL),
                   CLB_ERROR_ARGUMENT, "the same");
    const clb_ranks ranks = {.struct_size = sizeof ranks, .rank = 2, .count = 2};
    const clb_stream_options options = {.struct_size = sizeof options, .ranks = &ranks};
    assert_refused(clb_stream_context_create(&stream, 1, &plain, &options), CLB_ERROR_ARGUMENT,
                   "no rank 2");
    assert_ok(clb_stream_context_create(&stream, 1, &plain, NULL));

    clb_tensor *t;
    assert_refused(clb_stream_open_npy(&t, plain, "x.npy"), CLB_ERROR_ARGUMENT,
                   "streaming context");
    clb_stream_stats stats = {.struct_size = sizeof stats};
    assert_refused(clb_stream_get_stats(&stats, stream, 1), CLB_ERROR_ARGUMENT, "no device 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_split_gives_the_result_of_the_whole),
        cmocka_unit_test(both_families_of_kernel_stream_on_two_contexts),
        cmocka_unit_test(rows_that_a_device_splits_keep_the_position_of_their_block),
        cmocka_unit_test(devices_of_two_kinds_agree_on_which_element_is_the_largest),
        cmocka_unit_test(partial_sums_are_combined_pairwise),
        cmocka_unit_test(the_bits_of_a_sum_do_not_depend_on_which_device_was_free),
        cmocka_unit_test(the_budget_holds_and_a_stretched_operand_is_sent_once),
        cmocka_unit_test(the_callers_memory_is_read_and_written_in_place),
        cmocka_unit_test(constructors_count_positions_across_blocks),
        cmocka_unit_test(work_that_no_block_can_do_alone_is_refused),
        cmocka_unit_test(wrong_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Schedules, pinned by counts on each back end: stages, loops, ops, kernels and bytes. */
#include "schedule/counts.h"

#include <stdio.h>

static bool has_cpu_loops(clb_context *ctx)
{
    return clbi_opencl_of(ctx->backend) && clbi_opencl_of(ctx->backend)->target.cpu_loops;
}

static void assert_loop(clb_context *ctx, const counts *c, const char *on_cpu, const char *on_gpu)
{
    if (clbi_opencl_of(ctx->backend))
        assert_string_equal(c->loop, has_cpu_loops(ctx) ? on_cpu : on_gpu);
}

static clb_tensor *noise(clb_context *ctx, size_t ndim, const int64_t *shape)
{
    size_t count = 1;
    for (size_t d = 0; d < ndim; d++)
        count *= (size_t)shape[d];
    double *values = test_calloc(count, sizeof *values);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++)
        values[i] = (double)random_below(&seed, 64) / 64;
    clb_tensor *t = tensor_of(ctx, CLB_FLOAT32, ndim, shape, count, values);
    test_free(values);
    return t;
}

/* Runs a text, or the gradient for its first operand, and gives how the statistics have grown. */
static clb_context_stats run(const char *source, bool gradient, size_t nargs,
                             const clb_operand *args)
{
    clb_context *ctx = clb_tensor_context(args[0].as.tensor);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    const clb_context_stats before = stats_of(ctx);
    clb_tensor *outs[4] = {NULL};
    if (gradient)
        assert_ok(clb_expr_vjp(1, outs, e, (const size_t[]){0}, nargs, args, CLB_ARGS(1)));
    else
        assert_ok(clb_expr_eval(count_results(e, nargs, args), outs, e, nargs, args));
    for (int i = 0; i < 4; i++)
        clb_tensor_release(outs[i]);
    clb_context_stats after = stats_of(ctx);
    after.kernels_launched -= before.kernels_launched;
    after.kernels_compiled -= before.kernels_compiled;
    return after;
}

/* Another context of the same engine, which has compiled and allocated nothing yet. */
static clb_context *open_like(clb_context *ctx, uint64_t max_memory_bytes)
{
    const clb_context_options options = {.struct_size = sizeof options,
                                         .kernels =
                                             has_cpu_loops(ctx) ? CLB_KERNELS_CPU : CLB_KERNELS_GPU,
                                         .max_memory_bytes = max_memory_bytes};
    clb_context *fresh = NULL;
    assert_ok(clb_context_create(&fresh, ctx->backend->device.selector, &options));
    return fresh;
}

/* `body` may use the number of its iteration, as %d. */
static const char *unrolled(const char *head, const char *body, int iterations, const char *tail)
{
    static char source[1 << 16];
    size_t length = (size_t)snprintf(source, sizeof source, "%s", head);
    for (int i = 0; i < iterations; i++) {
        for (const char *at = body; *at; at++) {
            if (*at == '%')
                length += (size_t)snprintf(source + length, 16, "%d", i), at++;
            else
                source[length++] = *at;
        }
        assert_true(length + 1024 < sizeof source);
    }
    snprintf(source + length, sizeof source - length, "%s", tail);
    return source;
}

#define LAYER_NORM(dim)                                                                            \
    "x, r -> h = x + r; m = mean(h, " dim ", True);"                                               \
    "s = sqrt(var(h, " dim ", correction=0, keepdim=True) + 1e-5); y = (h - m)/s * r + 1;"

static void work_along_rows_is_one_stage(void **state)
{
    static const struct {
        const char *source;
        int sweeps;
    } cases[] = {
        {"x, r -> mean(x, 1)", 1},
        {"x, r -> argmax(x + r, 1)", 1},
        {"x, r -> softmax(x + r, 1)", 3},
        {"x, r -> log_softmax(x, 1).half()", 3},
        {"x, r -> logsumexp(x, 1)", 2},
        {"x, r -> mean(x, 1), std(x, 1), amin(x, 1), amax(x, 1)", 2},
        {"x, r -> amax(x, 1), std(x, 1), amin(x, 1), mean(x, 1)", 2},
        {LAYER_NORM("1") "y, m, s", 3},
        {LAYER_NORM("1") "y, s, m", 3},
        {LAYER_NORM("1") "m, y, s", 3},
        {LAYER_NORM("1") "m, s, y", 3},
        {LAYER_NORM("1") "s, y, m", 3},
        {LAYER_NORM("1") "s[:, 0], m[:, 0], y", 3},
        {"x, r -> (x - mean(x, 1, True))/std(x, 1, keepdim=True), std(x, 1), mean(x, 1)", 3},
    };
    /* Short, odd and long rows, and then rows that are columns in memory. */
    static const int64_t shapes[][3] = {{100000, 3, 1},   {100000, 10, 1}, {4099, 1021, 1},
                                        {1024, 50000, 1}, {512, 21, 4096}, {64, 300, 1001}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        CLB_AUTO(clb_tensor) *x = placeholder(*state, 3, shapes[k]);
        CLB_AUTO(clb_tensor) *r = placeholder(*state, 2, shapes[k] + 1);
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            const counts c = counts_of(cases[i].source, 0, CLB_ARGS(x, r));
            if (c.stages != 1 || c.sweeps != cases[i].sweeps)
                fail_msg("%s on shape %zu: %zu stages, %d sweeps", cases[i].source, k, c.stages,
                         c.sweeps);
            if (k >= 2)
                assert_loop(*state, &c, k < 4 ? "cpu_rows" : "cpu_columns", "gpu_reduce");
        }
    }
}

static void work_along_rows_is_one_launch(void **state)
{
    CLB_AUTO(clb_tensor) *x = noise(*state, CLB_DIMS(300, 211));
    CLB_AUTO(clb_tensor) *r = noise(*state, CLB_DIMS(211));
    static const char *const sources[] = {"x, r -> softmax(x + r, 1)", "x, r -> softmax(x + r, 0)",
                                          LAYER_NORM("1") "s, y, m",
                                          "x, r -> mean(x, 1), std(x, 1), amin(x, 1), amax(x, 1)"};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        assert_int_equal(run(sources[i], false, CLB_ARGS(x, r)).kernels_launched, 1);
}

static void the_steps_after_a_product_run_once_for_each_element(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(64, 784));
    CLB_AUTO(clb_tensor) *w = placeholder(*state, CLB_DIMS(784, 256));
    CLB_AUTO(clb_tensor) *b = placeholder(*state, CLB_DIMS(256));
    const counts c = counts_of("x, w, b -> relu(x @ w + b)", 0, CLB_ARGS(x, w, b));
    assert_int_equal(c.stages, 1);
    assert_int_equal(c.ops[CLB_OP_RELU], 64 * 256);
    assert_loop(*state, &c, "cpu_contraction", "gpu_contraction");
}

static void a_product_of_halves_stores_no_copy_of_a_factor(void **state)
{
    static const char *const sources[] = {
        "a, b -> a @ b", "a, b -> F.linear(a, b, b[0])", "a, b -> einsum('ij,kj->ik', a, b)",
        "a, b -> tensordot(a.view(-1, 4, 512), b.view(4, 512, -1))", "a, b -> addmm(a, a, b.T)"};
    for (int is_brain = 0; is_brain < 2; is_brain++) {
        CLB_AUTO(clb_tensor) *a = NULL;
        CLB_AUTO(clb_tensor) *b = NULL;
        const clb_dtype dtype = is_brain ? CLB_BFLOAT16 : CLB_FLOAT16;
        assert_ok(clb_tensor_placeholder(&a, *state, dtype, CLB_DIMS(2048, 2048)));
        assert_ok(clb_tensor_placeholder(&b, *state, dtype, CLB_DIMS(2048, 2048)));
        for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
            if (counts_of(sources[i], 0, CLB_ARGS(a, b)).stages != 1)
                fail_msg("%s has several stages", sources[i]);
    }
}

static void a_convolution_stores_only_a_padded_copy_of_its_input(void **state)
{
    static const struct {
        const char *source;
        size_t gradients, copies;
    } cases[] = {
        {"x, w -> F.conv2d(x, w)", 0, 0},
        {"x, w -> relu(F.conv2d(x, w, w[0, :, 0, 0], padding=1))", 0, 1},
        {"x, w -> F.conv2d(x, w[:, :16], stride=2, padding=1, dilation=2, groups=4)", 0, 1},
        {"x, w -> F.conv2d(x, w[:, :1], padding=1, groups=64)", 0, 1},
        {"x, w -> F.conv1d(x.flatten(2), w.flatten(2), padding=4)", 0, 1},
        {"x, w -> F.conv3d(x.view(4, 4, 16, 48, 48), w.view(-1, 4, 2, 3, 3), None, 1, (0, 1, "
         "1))",
         0, 1},
        {"x, w -> F.conv_transpose2d(x, w, w[0, :, 0, 0], stride=2, padding=1)", 0, 1},
        {"x, w -> F.conv2d(x, w, padding=1)", 2, 2}, /* x and the upstream gradient */
        {"x, w -> F.conv2d(x, w, stride=2, padding=1)", 2, 2},
    };
    for (int is_half = 0; is_half < 2; is_half++) {
        const clb_dtype dtype = is_half ? CLB_FLOAT16 : CLB_FLOAT32;
        CLB_AUTO(clb_tensor) *x = NULL;
        CLB_AUTO(clb_tensor) *w = NULL;
        assert_ok(clb_tensor_placeholder(&x, *state, dtype, CLB_DIMS(4, 64, 48, 48)));
        assert_ok(clb_tensor_placeholder(&w, *state, dtype, CLB_DIMS(64, 64, 3, 3)));
        const size_t padded = clb_dtype_size(dtype) * 4 * 64 * 50 * 50;
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            const counts c = counts_of(cases[i].source, cases[i].gradients, CLB_ARGS(x, w));
            if (cases[i].gradients && !*c.loop) /* the reference also stores the upstream itself */
                continue;
            if (c.temporaries > cases[i].copies || c.temporary_bytes > cases[i].copies * padded)
                fail_msg("%s in %s has %zu temporaries of %zu bytes", cases[i].source,
                         clb_dtype_name(dtype), c.temporaries, c.temporary_bytes);
        }
    }
}

static void a_softmax_keeps_its_exponentials(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(1000, 1000));
    const counts c = counts_of("x -> softmax(x, 1)", 0, CLB_ARGS(x));
    assert_int_equal(c.ops[CLB_OP_EXP], 1000000);
    assert_int_equal(c.bytes, 8000000);
}

static void one_long_row_is_split_rather_than_swept(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(1 << 24));
    const clb_context *ctx = *state;
    const bool has_cores_to_fill = ctx->backend->device.compute_units > 1;
    assert_int_equal(counts_of("x -> x - mean(x)", 0, CLB_ARGS(x)).sweeps,
                     has_cores_to_fill ? 1 : 2);
}

static void reshapes_of_computed_values_stay_fused(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(32, 64, 28, 28));
    CLB_AUTO(clb_tensor) *w = placeholder(*state, CLB_DIMS(64, 1, 1));
    static const char *const sources[] = {
        "x, w -> tanh((x*w).reshape(32, -1)) + 1", "x, w -> sum((x*w).reshape(32, 8, -1), -1)",
        "x, w -> g = x.reshape(32, 8, -1); (g - mean(g, -1, True)).reshape(32, 64, 28, 28)*w"};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        assert_int_equal(counts_of(sources[i], 0, CLB_ARGS(x, w)).stages, 1);
}

static void a_broadcast_repeats_only_cheap_work(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(2048, 1024));
    CLB_AUTO(clb_tensor) *r = placeholder(*state, CLB_DIMS(1024));
    assert_int_equal(counts_of("x, r -> x*lgamma(r)", 0, CLB_ARGS(x, r)).ops[CLB_OP_LGAMMA], 1024);
    assert_int_equal(counts_of("x, r -> x*r**1.7", 0, CLB_ARGS(x, r)).ops[CLB_OP_POW], 1024);
    assert_int_equal(counts_of("x, r -> x*(r + 1)", 0, CLB_ARGS(x, r)).stages, 1);
    CLB_AUTO(clb_tensor) *few = placeholder(*state, CLB_DIMS(2, 1024));
    assert_int_equal(counts_of("x, r -> x*exp(r)", 0, CLB_ARGS(few, r)).stages, 1);
}

static void a_derivative_is_computed_outside_the_product_that_reads_it(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(256, 384));
    CLB_AUTO(clb_tensor) *w = placeholder(*state, CLB_DIMS(512, 384));
    for (size_t nwrt = 1; nwrt <= 2; nwrt++) {
        const counts c = counts_of("x, w -> gelu(x @ w.T)", nwrt, CLB_ARGS(x, w));
        assert_int_equal(c.ops[CLB_OP_ERFC], 256 * 512);
        assert_int_equal(c.stages, 1 + nwrt);
    }
}

static void layers_cost_linear_work_and_no_more_kernels(void **state)
{
    static const struct {
        const char *body;
        clbi_op costly;
    } cases[] = {{"x = x + tanh(x - mean(x, -1, True));", CLB_OP_TANH},
                 {"x = x + 0.5*sin(x);", CLB_OP_SIN}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t kernels[2];
        for (int many = 0; many < 2; many++) {
            const int layers = many ? 50 : 5;
            CLB_AUTO(clb_context) *ctx = open_like(*state, 0);
            CLB_AUTO(clb_tensor) *x = noise(ctx, CLB_DIMS(16, 256));
            const char *source = unrolled("x ->", cases[i].body, layers, "x");
            assert_int_equal(counts_of(source, 0, CLB_ARGS(x)).ops[cases[i].costly], layers * 4096);
            const clb_context_stats stats = run(source, false, CLB_ARGS(x));
            assert_true(stats.kernels_launched <= (uint64_t)layers + 1);
            assert_true(stats.peak_bytes <= 4 * 4096 * sizeof(float));
            kernels[many] = stats.kernels_compiled;
        }
        assert_true(kernels[1] <= kernels[0] && kernels[0] <= 3);
    }
}

static void the_gradient_over_many_slices_takes_little_memory(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_like(*state, 0);
    CLB_AUTO(clb_tensor) *x = noise(ctx, CLB_DIMS(100, 1024));
    const char *source = unrolled("x -> h = 0;", "h = tanh(h + x[%d]);", 100, "h");
    const counts c = counts_of(source, 1, CLB_ARGS(x));
    assert_int_equal(c.ops[CLB_OP_TANH], 100 * 1024);
    assert_true(c.all_ops < 10 * 100 * 1024);
    const clb_context_stats stats = run(source, true, CLB_ARGS(x));
    assert_true(stats.peak_bytes < 4 * clb_tensor_numel(x) * sizeof(float));
    assert_true(stats.kernels_compiled <= 10);
}

static void the_gradient_of_a_stencil_is_one_stage_of_masked_loads(void **state)
{
    CLB_AUTO(clb_tensor) *u = placeholder(*state, CLB_DIMS(1000, 1000));
    const counts c = counts_of("u -> u[2:, 1:-1]*u[:-2, 1:-1] + u[1:-1, 2:]", 1, CLB_ARGS(u));
    assert_int_equal(c.stages, 1);
}

static void the_terms_of_a_gradient_are_summed_as_they_come(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_like(*state, 0);
    CLB_AUTO(clb_tensor) *w = noise(ctx, CLB_DIMS(128, 128));
    CLB_AUTO(clb_tensor) *h = noise(ctx, CLB_DIMS(2, 128));
    const char *source = unrolled("w, h ->", "h = relu(h @ w);", 20, "h");
    assert_true(run(source, true, CLB_ARGS(w, h)).peak_bytes < 5 * 128 * 128 * sizeof(float));
}

static void a_small_slice_of_a_bulky_value_costs_only_the_slice(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(1000));
    const char *source = unrolled("x -> s = x[:, None]*x;", "s = s + sin(s);", 30, "s[0]");
    assert_int_equal(counts_of(source, 0, CLB_ARGS(x)).ops[CLB_OP_SIN], 30 * 1000);
}

static void an_early_destination_does_not_hold_the_later_temporaries(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_like(*state, 0);
    CLB_AUTO(clb_tensor) *x = noise(ctx, CLB_DIMS(16, 256));
    CLB_AUTO(clb_tensor) *y = noise(ctx, CLB_DIMS(16, 256));
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(
        &e, unrolled("x -> first = x;", "x = x + tanh(x - mean(x, -1, True));", 50, "x, first*2")));
    assert_ok(clb_expr_eval_into(2, (clb_tensor *[]){x, y}, e, CLB_ARGS(x)));
    assert_true(stats_of(ctx).peak_bytes <= 6 * 4096 * sizeof(float));
}

/* The exponentials are worth storing, as two stages need them. */
#define BOTH_SUMS "a, b -> e = exp(sin(a[:, None] - b)); sum(e, 0), sum(e, 1)"

static void a_value_far_larger_than_the_operands_is_never_stored(void **state)
{
    CLB_AUTO(clb_tensor) *some = placeholder(*state, CLB_DIMS(1000));
    assert_int_equal(counts_of(BOTH_SUMS, 0, CLB_ARGS(some, some)).ops[CLB_OP_EXP], 1000000);
    CLB_AUTO(clb_tensor) *many = placeholder(*state, CLB_DIMS(100000));
    assert_true(counts_of(BOTH_SUMS, 0, CLB_ARGS(many, many)).bytes < 1e7);
}

static void a_call_that_is_short_of_memory_computes_values_again(void **state)
{
    CLB_AUTO(clb_context) *ctx = open_like(*state, 1 << 20);
    CLB_AUTO(clb_tensor) *a = noise(ctx, CLB_DIMS(520));
    assert_int_equal(counts_of(BOTH_SUMS, 0, CLB_ARGS(a, a)).ops[CLB_OP_EXP], 520 * 520);
    assert_true(run(BOTH_SUMS, false, CLB_ARGS(a, a)).peak_bytes < 1 << 18);
}

static void terms_are_stored_if_their_operands_disagree_on_order(void **state)
{
    CLB_AUTO(clb_tensor) *a = placeholder(*state, CLB_DIMS(200, 300, 64));
    CLB_AUTO(clb_tensor) *b = placeholder(*state, CLB_DIMS(64, 300, 200));
    CLB_AUTO(clb_tensor) *weights = placeholder(*state, CLB_DIMS(200, 300, 1));
    const size_t has_kernels = clbi_opencl_of(((clb_context *)*state)->backend) != NULL;
    assert_int_equal(counts_of("a, b -> sum(a*b.permute(2, 1, 0), 1)", 0, CLB_ARGS(a, b)).stages,
                     1 + has_kernels);
    assert_int_equal(counts_of("a, w -> sum(a*w, 1)", 0, CLB_ARGS(a, weights)).stages, 1);
}

static void the_gradient_of_short_windows_is_one_stage(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(64, 1000));
    CLB_AUTO(clb_tensor) *g = placeholder(*state, CLB_DIMS(64, 996, 5));
    assert_int_equal(counts_of("x, g -> x.unfold(1, 5, 1)*g", 1, CLB_ARGS(x, g)).stages, 1);
}

static void a_few_long_columns_are_not_each_swept_alone(void **state)
{
    CLB_AUTO(clb_tensor) *x = placeholder(*state, CLB_DIMS(2000000, 3));
    const size_t has_kernels = clbi_opencl_of(((clb_context *)*state)->backend) != NULL;
    assert_int_equal(counts_of("x -> x - mean(x, 0)", 0, CLB_ARGS(x)).sweeps, has_kernels ? 1 : 2);
}

/* Blocks of a row meet on the host, so a streamed stage can do nothing after its reduction. */
static void streaming_gets_plain_stages(void **state)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    assert_ok(clb_stream_context_create(&ctx, 1, (clb_context *[]){*state}, NULL));
    CLB_AUTO(clb_tensor) *x = placeholder(ctx, CLB_DIMS(10000, 10000));
    const counts c = counts_of("x -> softmax(x, 1)", 0, CLB_ARGS(x));
    assert_int_equal(c.stages, 3);
    assert_true(c.bytes < 4.1 * 4e8);
    assert_int_equal(counts_of("x -> x + 1, (x*2).reshape(-1)", 0, CLB_ARGS(x)).stages, 1);
    assert_int_equal(counts_of("x -> x*lgamma(x[0])", 0, CLB_ARGS(x)).ops[CLB_OP_LGAMMA], 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_along_rows_is_one_stage),
        cmocka_unit_test(work_along_rows_is_one_launch),
        cmocka_unit_test(the_steps_after_a_product_run_once_for_each_element),
        cmocka_unit_test(a_product_of_halves_stores_no_copy_of_a_factor),
        cmocka_unit_test(a_convolution_stores_only_a_padded_copy_of_its_input),
        cmocka_unit_test(a_softmax_keeps_its_exponentials),
        cmocka_unit_test(one_long_row_is_split_rather_than_swept),
        cmocka_unit_test(reshapes_of_computed_values_stay_fused),
        cmocka_unit_test(a_broadcast_repeats_only_cheap_work),
        cmocka_unit_test(a_derivative_is_computed_outside_the_product_that_reads_it),
        cmocka_unit_test(layers_cost_linear_work_and_no_more_kernels),
        cmocka_unit_test(the_gradient_over_many_slices_takes_little_memory),
        cmocka_unit_test(the_gradient_of_a_stencil_is_one_stage_of_masked_loads),
        cmocka_unit_test(the_terms_of_a_gradient_are_summed_as_they_come),
        cmocka_unit_test(a_value_far_larger_than_the_operands_is_never_stored),
        cmocka_unit_test(a_call_that_is_short_of_memory_computes_values_again),
        cmocka_unit_test(a_small_slice_of_a_bulky_value_costs_only_the_slice),
        cmocka_unit_test(an_early_destination_does_not_hold_the_later_temporaries),
        cmocka_unit_test(terms_are_stored_if_their_operands_disagree_on_order),
        cmocka_unit_test(the_gradient_of_short_windows_is_one_stage),
        cmocka_unit_test(a_few_long_columns_are_not_each_swept_alone),
        cmocka_unit_test(streaming_gets_plain_stages),
    };
    return run_on_every_engine(tests);
}

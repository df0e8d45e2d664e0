/* Typical jobs with the Nth host allocation or the Nth OpenCL call failing, for every N. A job must
 * end with the right values or a clear status, leave its context usable, and leak nothing. */
#include "mock/mock.h"
#include "support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef clb_status (*job)(clb_context *ctx);

static const float matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
static const char *scratch;

static clb_status make_matrix(clb_tensor **out, clb_context *ctx)
{
    return clb_tensor_from_host(out, ctx, CLB_FLOAT32, CLB_DIMS(2, 3), matrix, sizeof matrix);
}

#define EXPECT(t, ...) expect(t, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static clb_status expect(const clb_tensor *t, const float *values, size_t bytes)
{
    float actual[8];
    CLB_TRY(clb_tensor_read(actual, bytes, t));
    assert_memory_equal(actual, values, bytes);
    return CLB_OK;
}

static clb_status views_and_overlap(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *column = NULL;
    CLB_AUTO(clb_tensor) *transposed = NULL;
    CLB_TRY(make_matrix(&x, ctx));
    CLB_TRY(clb_slice(&column, x, 1, 0, 1, 1));
    CLB_TRY(clb_sub_(x, column));
    CLB_TRY(clb_transpose(&transposed, x, 0, 1));
    return EXPECT(transposed, 0, 0, 1, 1, 2, 2);
}

static clb_status writes_in_turns(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *sum = NULL;
    CLB_TRY(make_matrix(&x, ctx));
    CLB_TRY(clb_eval(
        &sum, "x -> k = x[0, 0].long(); old = x[0]*2; x[0] = x[0].flip(0); x[k] += old; x.sum()",
        CLB_ARGS(CLB_INOUT(x))));
    CLB_TRY(EXPECT(sum, 33));
    return EXPECT(x, 3, 2, 1, 6, 9, 12);
}

static clb_status several_stages(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_TRY(make_matrix(&x, ctx));
    CLB_TRY(clb_eval(&y, "x, k -> (x - mean(x, 0)) * k", CLB_ARGS(x, 2)));
    return EXPECT(y, -3, -3, -3, 3, 3, 3);
}

/* A call that fails half-way must keep no constant that it has not finished. */
static clb_status kept_constants(clb_context *ctx)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_TRY(clb_expr_parse(&e, "x -> x * arange(3).cumsum(0).flip(0).cumsum(0) - x.mean(0)"));
    CLB_TRY(make_matrix(&x, ctx));
    uint64_t launches[2];
    for (int i = 0; i < 2; i++) {
        CLB_AUTO(clb_tensor) *y = NULL;
        const uint64_t before = stats_of(ctx).kernels_launched;
        CLB_TRY(clb_expr_eval(1, &y, e, CLB_ARGS(x)));
        launches[i] = stats_of(ctx).kernels_launched - before;
        CLB_TRY(EXPECT(y, 0.5F, 4.5F, 7.5F, 9.5F, 16.5F, 19.5F));
    }
    assert_true(launches[1] < launches[0] || mock.allocation.fired);
    return CLB_OK;
}

static clb_status gradient_and_explanation(clb_context *ctx)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *gradient = NULL;
    CLB_TRY(clb_expr_parse(&e, "x -> s = x * x; sum(s)"));
    CLB_TRY(make_matrix(&x, ctx));
    char *text;
    CLB_TRY(clb_expr_explain(&text, e, CLB_ARGS(x), CLB_EXPLAIN_SOURCE));
    clb_text_release(text);
    CLB_TRY(clb_expr_vjp(1, &gradient, e, (size_t[]){0}, CLB_ARGS(x), CLB_ARGS(1)));
    return EXPECT(gradient, 2, 4, 6, 8, 10, 12);
}

static clb_status check_and_files(clb_context *ctx)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *loaded = NULL;
    char path[4200];
    snprintf(path, sizeof path, "%s/x.npy", scratch);
    unlink(path);
    CLB_TRY(make_matrix(&x, ctx));
    CLB_TRY(clb_npy_save(path, x));
    CLB_TRY(clb_npy_load(&loaded, ctx, path));
    char *text;
    CLB_TRY(clb_tensor_format(&text, loaded));
    clb_text_release(text);
    CLB_TRY(clb_expr_parse(&e, "x -> x * x"));
    clb_check_report report = {.struct_size = sizeof report};
    CLB_TRY(clb_expr_check(&report, e, CLB_ARGS(loaded)));
    assert_true(report.checked > 0 && report.mismatches == 0);
    return EXPECT(loaded, 1, 2, 3, 4, 5, 6);
}

static clb_status shared_memory(clb_context *ctx)
{
    float host[2] = {1, 2};
    CLB_AUTO(clb_tensor) *wrapped = NULL;
    CLB_AUTO(clb_tensor) *large = NULL;
    CLB_AUTO(clb_tensor) *alias = NULL;
    CLB_AUTO(clb_context) *adopter = NULL;
    CLB_TRY(clb_tensor_wrap_host(&wrapped, ctx, CLB_FLOAT32, CLB_DIMS(2), NULL, host, NULL));
    CLB_TRY(clb_context_sync(ctx));
    CLB_TRY(clb_tensor_empty(&large, ctx, CLB_FLOAT32, CLB_DIMS(1 << 20)));
    cl_mem buffer;
    CLB_TRY(clb_opencl_lend_buffer(&buffer, wrapped));
    CLB_TRY(clb_opencl_adopt_queue(&adopter, clb_opencl_queue(ctx), NULL));
    CLB_TRY(clb_opencl_wrap_buffer(&alias, adopter, CLB_FLOAT32, 0, NULL, NULL, buffer, 1, NULL));
    cl_event event;
    CLB_TRY(clb_opencl_signal(&event, ctx));
    const clb_status status = clb_opencl_wait(adopter, 1, &event);
    clReleaseEvent(event);
    return status == CLB_OK ? EXPECT(alias, 2) : status;
}

static clb_status across_the_bus(clb_context *unused)
{
    (void)unused;
    mock_pose_as((mock_device){.discrete = true});
    float host[2] = {1, 2};
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *wrapped = NULL;
    CLB_TRY(clb_context_create(&ctx, "auto", NULL));
    CLB_TRY(make_matrix(&x, ctx));
    CLB_TRY(clb_tensor_wrap_host(&wrapped, ctx, CLB_FLOAT32, CLB_DIMS(2), NULL, host, NULL));
    CLB_TRY(clb_tensor_write(wrapped, matrix[1], sizeof host));
    CLB_TRY(clb_context_sync(ctx));
    assert_memory_equal(host, matrix[1], sizeof host);
    return EXPECT(x, 1, 2, 3, 4, 5, 6);
}

/* It meets a new driver each time, so the device is proved and the kernel compiled and saved. */
static clb_status first_use(clb_context *unused)
{
    (void)unused;
    static char version[16];
    static int serial;
    snprintf(version, sizeof version, "%d", serial++);
    mock_pose_as((mock_device){.driver_version = version});
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_TRY(clb_context_create(&ctx, "auto", NULL));
    CLB_TRY(make_matrix(&x, ctx));
    CLB_TRY(clb_mul_(x, x));
    return EXPECT(x, 1, 4, 9, 16, 25, 36);
}

typedef struct trial {
    job run;
    engine on;
    mock_fault *fault;
    bool lasting;
} trial;

static void assert_clear(clb_status status, const trial *t)
{
    if (status == CLB_OK)
        return;
    const bool fits = t->fault == &mock.allocation
                          ? status == CLB_ERROR_NO_MEMORY
                          : status == CLB_ERROR_DEVICE || status == CLB_ERROR_NO_DEVICE;
    const char *cause = t->fault == &mock.allocation ? "memory" : "CL_OUT_OF_RESOURCES";
    const bool is_shortage = status == CLB_ERROR_NO_MEMORY && t->lasting;
    if (!t->fault->fired || !(is_shortage || (fits && strstr(clb_last_error(), cause))))
        fail_msg("%s: %s", clb_status_name(status), clb_last_error());
}

/* The driver may free a buffer's pages a moment later, on a thread of its own. */
static void assert_nothing_leaked(long blocks, long objects, long n)
{
    for (int i = 0; i < 1000 && mock_live_blocks() > blocks; i++)
        usleep(5000);
    if (mock_live_blocks() > blocks || mock_count.objects != objects)
        fail_msg("failure %ld leaked %ld blocks and %ld OpenCL objects", n,
                 mock_live_blocks() - blocks, mock_count.objects - objects);
}

/* False once the job has fewer than `n` calls to fail. */
static bool fail_nth(const trial *t, long n)
{
    assert_refused(clb_context_sync(NULL), CLB_ERROR_ARGUMENT, "NULL"); /* no stale message */
    const long blocks = mock_live_blocks();
    const long objects = mock_count.objects;
    clb_context *ctx = open_engine(t->on);
    *t->fault = (mock_fault){.countdown = n, .lasting = t->lasting};
    mock.call_error = CL_OUT_OF_RESOURCES;
    const clb_status status = t->run(ctx);
    assert_clear(status, t);
    const bool fired = t->fault->fired;
    if (!t->lasting) {
        mock_reset(NULL);
        if (status != CLB_OK && t->run != first_use)
            assert_ok(t->run(ctx));
    }
    assert_int_equal(stats_of(ctx).live_tensors, 0);
    clb_context_release(ctx);
    mock_reset(NULL);
    assert_nothing_leaked(blocks, objects, n);
    return fired;
}

static void sweep(job run, engine on, mock_fault *fault, bool lasting)
{
    const trial t = {run, on, fault, lasting};
    long n = 1;
    while (fail_nth(&t, n))
        n++;
    print_message("  %ld %s%s\n", n - 1, fault == &mock.call ? "OpenCL calls" : "allocations",
                  lasting ? ", and all after each" : "");
    assert_true(n > 3);
}

static void sweep_all(job run, engine on)
{
    /* What the process keeps for good is allocated by now, and the kernels are on disk. */
    CLB_AUTO(clb_context) *ctx = open_engine(on);
    assert_ok(run(ctx));
    mock_reset(NULL);
    sweep(run, on, &mock.allocation, false);
    if (on != ENGINE_REFERENCE)
        sweep(run, on, &mock.call, false);
    if (run != first_use)
        sweep(run, on, on == ENGINE_REFERENCE ? &mock.allocation : &mock.call, true);
}

typedef struct scenario {
    job run;
    engine on;
} scenario;

static void every_failure_is_survived(void **state)
{
    const scenario *s = *state;
    sweep_all(s->run, s->on);
}

static int set_up(void **state)
{
    (void)state;
    void *home;
    const int failed = enter_new_home(&home);
    scratch = home;
    return failed;
}

static int tear_down(void **state)
{
    (void)state;
    return leave_new_home(&(void *){(void *)scratch});
}

#define TEST(run, on)                                                                              \
    ((struct CMUnitTest){#run " on " #on, every_failure_is_survived, NULL, mock_reset,             \
                         &(scenario){run, on}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(views_and_overlap, ENGINE_CPU_LOOPS), TEST(views_and_overlap, ENGINE_REFERENCE),
        TEST(writes_in_turns, ENGINE_REFERENCE),   TEST(several_stages, ENGINE_GPU_LOOPS),
        TEST(several_stages, ENGINE_REFERENCE),    TEST(gradient_and_explanation, ENGINE_CPU_LOOPS),
        TEST(kept_constants, ENGINE_REFERENCE),    TEST(check_and_files, ENGINE_CPU_LOOPS),
        TEST(shared_memory, ENGINE_CPU_LOOPS),     TEST(across_the_bus, ENGINE_CPU_LOOPS),
        TEST(first_use, ENGINE_CPU_LOOPS),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

/* Long use leaves memory flat. */
#include "mock/mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { CALLS = 100000, WEIGHS_PROCESS = false }; /* sanitizers are slow, and hold freed memory */
#else
enum { CALLS = 1000000, WEIGHS_PROCESS = true };
#endif

enum { CALLS_PER_ROUND = 10 };

typedef struct usage {
    long resident_bytes;
    long blocks;
    long objects;
    clb_context_stats stats;
} usage;

static usage measure(clb_context *ctx)
{
    assert_ok(clb_context_sync(ctx));
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fgets(line, sizeof line, file));
    fclose(file);
    char *resident;
    (void)strtol(line, &resident, 10);
    return (usage){strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE), mock_live_blocks(),
                   mock_count.objects, stats_of(ctx)};
}

/* CALLS_PER_ROUND calls, besides the releases. The sizes go round a cycle of 64. */
static void play_round(clb_context *ctx, clb_tensor *x, int round)
{
    CLB_AUTO(clb_tensor) *view = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_tensor) *total = NULL;
    CLB_AUTO(clb_tensor) *flipped = NULL;
    CLB_AUTO(clb_tensor) *spare = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    const int rows = 2 + round % 64;
    assert_ok(clb_slice(&view, x, 0, 0, rows, 1));
    assert_ok(clb_eval(&y, "x, k -> x * k + 1", CLB_ARGS(view, round % 100)));
    assert_ok(clb_add_(y, view));
    assert_ok(clb_sum(&total, y, CLB_DIMS(0, 1), false));
    assert_ok(clb_transpose(&flipped, y, 0, 1));
    assert_ok(clb_tensor_empty(&spare, ctx, CLB_UINT8, CLB_DIMS(rows * 100)));
    assert_ok(clb_expr_parse(&e, "a, b -> a + b"));
    assert_refused(clb_add_(total, y), CLB_ERROR_SHAPE, "");
    assert_refused(clb_eval(&(clb_tensor *){NULL}, "x -> x +", CLB_ARGS(x)), CLB_ERROR_SYNTAX, "");
    if (round % 97 == 0)
        assert_values(total, rows * 16 * (round % 100 + 2));
    else
        assert_int_equal(stats_of(ctx).live_tensors, 6);
}

static void a_million_mixed_calls_leave_memory_flat(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_CPU_LOOPS);
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_ones(&x, ctx, CLB_FLOAT32, CLB_DIMS(66, 16)));
    enum { ROUNDS = CALLS / CALLS_PER_ROUND, WARM_UP = 2000 };
    for (int round = 0; round < WARM_UP; round++)
        play_round(ctx, x, round);
    const usage before = measure(ctx);
    for (int round = 0; round < ROUNDS; round++)
        play_round(ctx, x, round);
    const usage after = measure(ctx);
    assert_int_equal(after.blocks, before.blocks);
    assert_int_equal(after.objects, before.objects);
    assert_int_equal(after.stats.buffers_allocated, before.stats.buffers_allocated);
    assert_int_equal(after.stats.kernels_compiled, before.stats.kernels_compiled);
    if (WEIGHS_PROCESS)
        assert_in_range(after.resident_bytes, 0, before.resident_bytes + (4 << 20));
}

/* Every text and shape is new, so only a bound on the caches keeps them from growing. */
static void endless_variety_does_not_grow_the_caches(void **state)
{
    (void)state;
    enum { VARIANTS = 20000 };
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    long most[2] = {0};
    for (int i = 0; i < 2 * VARIANTS; i++) {
        CLB_AUTO(clb_tensor) *x = NULL;
        CLB_AUTO(clb_tensor) *y = NULL;
        char source[32];
        snprintf(source, sizeof source, "x -> x[:1] + %d", 100000 + i);
        assert_ok(clb_tensor_empty(&x, ctx, CLB_INT32, CLB_DIMS(2 + i)));
        assert_ok(clb_eval(&y, source, CLB_ARGS(x)));
        if (most[i / VARIANTS] < mock_live_blocks())
            most[i / VARIANTS] = mock_live_blocks();
    }
    assert_in_range(most[1], 1, most[0] + most[0] / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_mixed_calls_leave_memory_flat),
        cmocka_unit_test(endless_variety_does_not_grow_the_caches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

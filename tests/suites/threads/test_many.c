/* Many threads on one context and on several. cmocka's assertions are for the main thread only. */
#include "support/support.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 8, ROUNDS = 150, COUNT = 64 };

typedef struct worker {
    pthread_t thread;
    int number;
    clb_context *ctx; /* NULL to open its own */
    clb_tensor *ones;
    clb_tensor *tally;
    const clb_expr *scaled_sum;
    char failure[256];
} worker;

static void note(worker *w, bool is_right, const char *what)
{
    if (!is_right)
        snprintf(w->failure, sizeof w->failure, "wrong %s", what);
}

static clb_status play_round(worker *w, clb_context *ctx, clb_tensor *ones, int round)
{
    int32_t host[COUNT];
    for (int i = 0; i < COUNT; i++)
        host[i] = w->number;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_tensor) *named = NULL;
    CLB_AUTO(clb_tensor) *total = NULL;
    CLB_AUTO(clb_tensor) *wrapped = NULL;
    char name[16];
    snprintf(name, sizeof name, "d%d", round);
    CLB_TRY(clb_tensor_from_host(&x, ctx, CLB_INT32, CLB_DIMS(COUNT), host, sizeof host));
    CLB_TRY(clb_tensor_wrap_host(&wrapped, ctx, CLB_INT32, CLB_DIMS(COUNT), NULL, host, NULL));
    CLB_TRY(clb_rename(&named, x, CLB_NAMES(name)));
    CLB_TRY(clb_eval(&y, "x, y -> x + y", CLB_ARGS(x, ones)));
    CLB_TRY(clb_expr_eval(1, &total, w->scaled_sum, CLB_ARGS(y, 100 + round)));
    if (w->tally)
        CLB_TRY(clb_add_(w->tally, ones));
    if (round % 16 == w->number)
        CLB_TRY(clb_context_trim(ctx));
    if (round % 16 == w->number + 8)
        CLB_TRY(clb_context_sync(ctx));

    note(w, clb_tensor_find_dim(&(int64_t){0}, named, "none") == CLB_ERROR_SHAPE, "status");
    double value;
    CLB_TRY(clb_tensor_item(&value, total));
    note(w, strstr(clb_last_error(), name) != NULL, "message");
    note(w, value == COUNT * (w->number + 1) * (100 + round), "sum");
    return CLB_OK;
}

static clb_status play(worker *w)
{
    CLB_AUTO(clb_context) *ctx = clb_context_retain(w->ctx);
    CLB_AUTO(clb_tensor) *ones = clb_tensor_retain(w->ones);
    if (!ctx) {
        CLB_TRY(clb_context_create(&ctx, w->number % 4 ? NULL : "ref", NULL));
        CLB_TRY(clb_ones(&ones, ctx, CLB_INT32, CLB_DIMS(COUNT)));
    }
    for (int round = 0; round < ROUNDS; round++)
        CLB_TRY(play_round(w, ctx, ones, round));
    return CLB_OK;
}

static void *work(void *argument)
{
    worker *w = argument;
    if (play(w) != CLB_OK)
        snprintf(w->failure, sizeof w->failure, "%.250s", clb_last_error());
    return NULL;
}

static void run_workers(worker model)
{
    CLB_AUTO(clb_expr) *scaled_sum = NULL;
    assert_ok(clb_expr_parse(&scaled_sum, "x, k -> sum(x * k)"));
    model.scaled_sum = scaled_sum;
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = model;
        workers[i].number = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++)
        assert_string_equal(workers[i].failure, "");
}

static void threads_open_their_own_contexts_at_once(void **state)
{
    (void)state;
    run_workers((worker){0});
}

static void threads_share_a_context_and_lose_no_update(void **state)
{
    CLB_AUTO(clb_tensor) *ones = NULL;
    CLB_AUTO(clb_tensor) *tally = NULL;
    assert_ok(clb_ones(&ones, *state, CLB_INT32, CLB_DIMS(COUNT)));
    assert_ok(clb_zeros_like(&tally, ones));
    run_workers((worker){.ctx = *state, .ones = ones, .tally = tally});
    int32_t counts[COUNT];
    assert_ok(clb_tensor_read(counts, sizeof counts, tally));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(counts[i], THREADS * ROUNDS);
}

int main(void)
{
    /* First, so that the threads also race to load the driver. */
    const struct CMUnitTest apart[] = {cmocka_unit_test(threads_open_their_own_contexts_at_once)};
    const struct CMUnitTest together[] = {
        cmocka_unit_test(threads_share_a_context_and_lose_no_update)};
    const int failed = cmocka_run_group_tests(apart, NULL, NULL);
    return run_on_every_engine(together) || failed;
}

/* The child of a fork: every use of its parent's devices fails at once, and nothing hangs. */
#include "support/process.h"
#include "support/support.h"

#include <clbroadcast/opencl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static clb_context *ctx;
static clb_tensor *x, *wrapped;
static clb_device_list *list;
static atomic_bool stop;

/* The child's exit status is the line of the first check that fails. */
#define REQUIRE(condition) ((condition) ? (void)0 : _exit(__LINE__))
#define REFUSED(call) REQUIRE((call) == CLB_ERROR_DEVICE && strstr(clb_last_error(), "spawn"))

static void use_what_was_inherited(void)
{
    float values[4] = {0};
    clb_tensor *t = NULL;
    clb_context *other = NULL;
    REFUSED(clb_add(&t, x, 1));
    REFUSED(clb_mul_(wrapped, 2));
    REFUSED(clb_empty_like(&t, x));
    REFUSED(clb_zeros(&t, ctx, CLB_INT8, CLB_DIMS(3)));
    REFUSED(clb_tensor_wrap_host(&t, ctx, CLB_FLOAT32, CLB_DIMS(4), NULL, values, NULL));
    REFUSED(clb_tensor_read(values, sizeof values, x));
    REFUSED(clb_tensor_write(x, values, sizeof values));
    REFUSED(clb_tensor_sync(x));
    REFUSED(clb_context_sync(ctx));
    REFUSED(clb_context_trim(ctx));
    REFUSED(
        clb_context_get_stats(&(clb_context_stats){.struct_size = sizeof(clb_context_stats)}, ctx));
    REFUSED(clb_opencl_signal(&(cl_event){NULL}, ctx));
    REFUSED(clb_opencl_wait(ctx, 0, NULL));
    REFUSED(clb_stream_context_create(&other, 1, &ctx, NULL));
    REQUIRE(!clb_opencl_queue(ctx));
    clb_tensor_release(x);
    clb_tensor_release(wrapped);
    clb_context_release(ctx);
}

static void use_a_new_reference(void)
{
    clb_context *fresh = NULL;
    clb_tensor *one = NULL;
    clb_tensor *sum = NULL;
    double value = 0;
    REQUIRE(clb_context_create(&fresh, "ref", NULL) == CLB_OK);
    REQUIRE(clb_ones(&one, fresh, CLB_FLOAT32, CLB_DIMS(1)) == CLB_OK);
    REQUIRE(clb_eval(&sum, "a -> torch.lgamma(a) + 2", CLB_ARGS(one)) == CLB_OK);
    REQUIRE(clb_tensor_item(&value, sum) == CLB_OK && value == 2);
}

static void use_opencl(void)
{
    clb_context *fresh = NULL;
    clb_device_list *fresh_list = NULL;
    REFUSED(clb_context_create(&fresh, "auto", NULL));
    REFUSED(clb_device_list_create(&fresh_list));
    REFUSED(clb_device_list_select(&(clb_device_info){.struct_size = sizeof(clb_device_info)}, list,
                                   "auto"));
    REFUSED(clb_opencl_lend_buffer(&(cl_mem){NULL}, x));
}

static void check_child(bool on_device)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        if (on_device)
            use_opencl();
        use_what_was_inherited();
        use_a_new_reference();
        _exit(0);
    }
    assert_int_equal(wait_for(child), 0);
}

static void make_tensors(engine which)
{
    static float host[4];
    ctx = open_engine(which);
    x = tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(4), VALUES(1, 2, 3, 4));
    assert_ok(clb_tensor_wrap_host(&wrapped, ctx, CLB_FLOAT32, CLB_DIMS(4), NULL, host, NULL));
    assert_ok(clb_add_(wrapped, x));
}

static int release_all(void **state)
{
    (void)state;
    clb_tensor_release(x);
    clb_tensor_release(wrapped);
    clb_context_release(ctx);
    clb_device_list_release(list);
    return 0;
}

/* It holds the context's lock, and two that all contexts share, most of the time. */
static void *keep_locks_busy(void *unused)
{
    while (!stop)
        if (clb_eval_into(wrapped, "a -> torch.lgamma(a)", CLB_ARGS(x)) != CLB_OK)
            break;
    return unused;
}

static void a_lock_that_another_thread_held_hangs_no_child(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* the sanitizer's own heap lock may stay held in the child */
#endif
    make_tensors(ENGINE_REFERENCE);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_locks_busy, NULL), 0);
    for (int i = 0; i < 40; i++)
        check_child(false);
    stop = true;
    pthread_join(thread, NULL);
}

static void a_child_is_refused_opencl_and_its_parent_goes_on(void **state)
{
    (void)state;
    make_tensors(ENGINE_CPU_LOOPS);
    assert_ok(clb_device_list_create(&list));
    assert_ok(clb_context_sync(ctx));
    check_child(true);
    assert_ok(clb_add_(x, x));
    assert_values(x, 2, 4, 6, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_lock_that_another_thread_held_hangs_no_child, release_all),
        cmocka_unit_test_teardown(a_child_is_refused_opencl_and_its_parent_goes_on, release_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* While one thread is held inside the driver's compiler, another's warm calls go through. */
#include "support/support.h"

#include <clbroadcast/opencl.h>
#include <pthread.h>
#include <time.h>

/* A call that is not through after this long is taken to be waiting for the compiler. */
enum { PATIENCE_SECONDS = 60 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool holding;
static int held;
static bool gave_up;

typedef void(CL_CALLBACK *notifier)(cl_program, void *);
cl_int __real_clBuildProgram(cl_program, cl_uint, const cl_device_id *, const char *, notifier,
                             void *);
cl_int __wrap_clBuildProgram(cl_program, cl_uint, const cl_device_id *, const char *, notifier,
                             void *);

cl_int __wrap_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                             const char *options, notifier notify, void *user)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    pthread_mutex_lock(&lock);
    held += holding;
    pthread_cond_broadcast(&changed);
    while (holding && !gave_up)
        gave_up = pthread_cond_timedwait(&changed, &lock, &deadline) != 0;
    pthread_mutex_unlock(&lock);
    return __real_clBuildProgram(program, count, devices, options, notify, user);
}

static void set_holding(bool value)
{
    pthread_mutex_lock(&lock);
    holding = value;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

typedef struct cold_call {
    pthread_t thread;
    const clb_tensor *x;
    clb_tensor *result;
    clb_status status;
} cold_call;

static void *make_cold_call(void *argument)
{
    cold_call *call = argument;
    call->status = clb_eval(&call->result, "x -> x*x - x", CLB_ARGS(call->x));
    return NULL;
}

static void a_warm_call_does_not_wait_for_another_threads_compiling(void **state)
{
    clb_context *ctx = *state;
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_INT32, CLB_DIMS(3), VALUES(1, 2, 3));
    CLB_AUTO(clb_tensor) *longer = tensor_of(ctx, CLB_INT32, CLB_DIMS(4), VALUES(1, 2, 3, 4));
    CLB_AUTO(clb_tensor) *first = NULL, *again = NULL, *other_size = NULL;
    assert_ok(clb_add(&first, x, x));
    const uint64_t compiled = stats_of(ctx).kernels_compiled;

    set_holding(true);
    cold_call calls[2] = {{.x = x}, {.x = x}};
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&calls[i].thread, NULL, make_cold_call, &calls[i]), 0);
    pthread_mutex_lock(&lock);
    while (held == 0)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);

    assert_ok(clb_add(&again, x, x));
    assert_values(again, 2, 4, 6);
    assert_ok(clb_add(&other_size, longer, longer)); /* a new program with an old kernel */
    assert_values(other_size, 2, 4, 6, 8);
    set_holding(false);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(pthread_join(calls[i].thread, NULL), 0);
        assert_ok(calls[i].status);
        assert_values(calls[i].result, 0, 2, 6);
        clb_tensor_release(calls[i].result);
    }
    assert_false(gave_up);
    assert_int_equal(stats_of(ctx).kernels_compiled, compiled + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warm_call_does_not_wait_for_another_threads_compiling),
    };
    return run_on_engine(tests, ENGINE_CPU_LOOPS);
}

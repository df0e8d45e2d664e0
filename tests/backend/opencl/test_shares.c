/* However many threads divide a launch, each of its work-groups runs exactly once. */
#include "support/backends.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdlib.h>

static void add_ones(uint32_t cores, int64_t groups_in_range)
{
    enum { LAUNCHES = 100 };
    static const int64_t lengths[] = {70001, 300007, 1000003};
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_CPU_LOOPS);
    clbi_opencl *cl = clbi_opencl_of(ctx->backend);
    if (cl->shares.cores == 0)
        skip();
    cl->shares.cores = cores;
    cl->target.max_launch_items = groups_in_range;
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        CLB_AUTO(clb_tensor) *x = NULL;
        CLB_AUTO(clb_tensor) *expected = NULL;
        assert_ok(clb_linspace(&x, ctx, CLB_FLOAT32, 0, 0, lengths[i]));
        assert_ok(clb_linspace(&expected, ctx, CLB_FLOAT32, LAUNCHES, LAUNCHES, lengths[i]));
        for (int n = 0; n < LAUNCHES; n++)
            assert_ok(clb_eval_into(x, "x -> x + 1", CLB_ARGS(x)));
        assert_true(tensors_agree(x, expected, 0));
    }
}

static void threads_may_outnumber_the_shares(void **state)
{
    (void)state;
    add_ones(3, INT32_MAX);
}

static void shares_may_outnumber_the_threads_and_the_groups(void **state)
{
    (void)state;
    add_ones(CLBI_MOST_SHARES, INT32_MAX);
}

static void each_range_of_a_launch_is_divided_anew(void **state)
{
    (void)state;
    add_ones(7, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_may_outnumber_the_shares),
        cmocka_unit_test(shares_may_outnumber_the_threads_and_the_groups),
        cmocka_unit_test(each_range_of_a_launch_is_divided_anew),
    };
    if (setenv("POCL_MAX_PTHREAD_COUNT", "7", 1) != 0)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

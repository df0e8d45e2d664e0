/* The loop cases, in every configuration of every loop, against the reference.
 *
 * The cases that reach a loop take its configurations in turn. With TEST_EVERY_CONFIGURATION=1 each
 * case takes them all. An argument picks the family, and a second one the scale. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "loops/loop.h"
#include "report/loop_cases.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LOOPS = 64 };

static int64_t scale = 9;

static clbi_target *target_of(clb_context *ctx)
{
    return &clbi_opencl_of(ctx->backend)->target;
}

static loop_summary summarise(clb_context *ctx, const loop_case *c)
{
    loop_job job;
    loop_summary summary;
    assert_ok(loop_job_create(&job, c, ctx, c->dtype, scale, false));
    assert_ok(loop_job_summarise(&summary, &job));
    loop_job_release(&job);
    return summary;
}

/* Returns how many launches it took. */
static uint64_t check(clb_context *ctx, const loop_case *c)
{
    loop_job job;
    double wrong = 0;
    assert_ok(loop_job_create(&job, c, ctx, c->dtype, scale, true));
    const uint64_t before = stats_of(ctx).kernels_launched;
    assert_ok(loop_job_count_wrong(&wrong, &job));
    loop_job_release(&job);
    if (wrong > 0)
        fail_msg("%s: %.0f wrong in %s, configuration %d", c->name, wrong, summarise(ctx, c).names,
                 target_of(ctx)->configuration + 1);
    return stats_of(ctx).kernels_launched - before;
}

static bool can_run(clb_context *ctx, const loop_case *c)
{
    if (c->dtype != CLB_FLOAT64 || target_of(ctx)->has_float64)
        return true;
    print_message("skipped %s: the device has no float64\n", c->name);
    return false;
}

static size_t count_suitable(const clbi_loop *loop, const clbi_target *target)
{
    size_t count = 0;
    for (size_t i = 0; i < loop->nconfigs && loop->for_cpu == target->cpu_loops; i++)
        count += !loop->suits ||
                 loop->suits((const char *)loop->configs + i * loop->config_size, target);
    return count;
}

/* Whether a case's loops include one that has yet to run in the target's configuration. It then
 * has.
 */
static bool covers_more(bool *covered, clb_context *ctx, const loop_case *c)
{
    const loop_summary summary = summarise(ctx, c);
    bool more = false;
    for (size_t i = 0; clbi_loops[i]; i++) {
        const bool runs =
            strstr(summary.names, clbi_loops[i]->name) &&
            (size_t)target_of(ctx)->configuration < count_suitable(clbi_loops[i], target_of(ctx));
        more |= runs && !covered[i];
        covered[i] |= runs;
    }
    return more;
}

static void every_configuration_matches_the_reference(void **state)
{
    clbi_target *target = target_of(*state);
    const bool runs_all = getenv("TEST_EVERY_CONFIGURATION") != NULL;
    target->most_general_cost = 0;
    if (getenv("CLB_SHUFFLES")) /* or a failed proof would go unnoticed */
        assert_int_not_equal(target->shuffles, CLBI_SHUFFLES_NONE);
    if (target->matrix_unit.kind == CLBI_UNIT_NONE)
        assert_true(clbi_matrix_unit_parse(&target->matrix_unit, "nvidia:twin"));
    for (target->configuration = 0; target->configuration < 9; target->configuration++) {
        bool covered[MOST_LOOPS] = {false};
        for (size_t i = 0; i < loop_case_count; i++) {
            const loop_case *c = &loop_cases[i];
            const int offered = can_run(*state, c) ? summarise(*state, c).configurations : 0;
            if (target->configuration < offered && (covers_more(covered, *state, c) || runs_all ||
                                                    (int)i % offered == target->configuration))
                (void)check(*state, c);
        }
        for (size_t i = 0; clbi_loops[i]; i++)
            if ((size_t)target->configuration < count_suitable(clbi_loops[i], target) &&
                !covered[i])
                fail_msg("no case runs configuration %d of %s", target->configuration + 1,
                         clbi_loops[i]->name);
    }
    target->configuration = 0;
}

/* The twin stands in for the vendors' shuffles, unless CLB_SHUFFLES has named real ones. */
static void the_loops_with_shuffles_match_the_reference(void **state)
{
    clbi_target *target = target_of(*state);
    if (target->cpu_loops || target->shuffles != CLBI_SHUFFLES_NONE)
        skip();
    const clbi_target usual = *target;
    const bool runs_all = getenv("TEST_EVERY_CONFIGURATION") != NULL;
    target->shuffles = CLBI_SHUFFLES_TWIN;
    int count = 0;
    for (const loop_case *c = loop_cases; c < loop_cases + loop_case_count; c++) {
        if (!can_run(*state, c))
            continue;
        const loop_summary summary = summarise(*state, c);
        if (!strstr(summary.names, "gpu_reduce") && !strstr(summary.names, "gpu_scan"))
            continue;
        target->subgroup_size = 8 << count % 4;
        if (count++ % 3 == 0 || runs_all)
            (void)check(*state, c);
    }
    assert_true(count > 10);
    *target = usual;
}

/* The first case of each loop, which the test above has compiled. */
static void a_launch_may_be_cut_into_ranges(void **state)
{
    clbi_target *target = target_of(*state);
    const int64_t usual = target->max_launch_items;
    bool covered[MOST_LOOPS] = {false};
    for (const loop_case *c = loop_cases; c < loop_cases + loop_case_count; c++) {
        if (!can_run(*state, c) ||
            (!covers_more(covered, *state, c) && strcmp(c->name, "one sum") != 0))
            continue;
        /* The cut one goes first, lest it inherit a buffer with the answer in it. */
        assert_ok(clb_context_trim(*state));
        target->max_launch_items = 1;
        const uint64_t launches = check(*state, c);
        target->max_launch_items = usual;
        if (launches <= check(*state, c))
            fail_msg("%s was not cut", c->name);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_configuration_matches_the_reference),
        cmocka_unit_test(the_loops_with_shuffles_match_the_reference),
        cmocka_unit_test(a_launch_may_be_cut_into_ranges)};
    scale = argc > 2 ? strtol(argv[2], NULL, 10) : scale;
    const size_t count = argc > 2 ? 2 : 3; /* the smallest are too small to cut */
    int failed = 0;
    for (engine family = ENGINE_CPU_LOOPS; family < ENGINE_COUNT; family++)
        if (argc == 1 || strcmp(argv[1], family == ENGINE_CPU_LOOPS ? "cpu" : "gpu") == 0)
            failed += run_on_engines(tests, count, family, family + 1);
    return failed != 0;
}

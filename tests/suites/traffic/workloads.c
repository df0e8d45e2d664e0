/* workloads [WORD]: runs the loop cases on Oclgrind under counter.cpp, prints the table of
 * docs/gpu-traffic.md, and holds each row to its bounds. WORD picks the rows that contain it. */
#include "support/support.h"

#include "backend/opencl/opencl.h"
#include "counts.h"
#include "report/loop_cases.h"
#include "runtime/context.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The columns of the table. The least is each input read once, and the result written once. */
typedef struct ratios {
    double moved;     /* over the least */
    double used;      /* of each sector requested */
    double requested; /* over the least */
    double passes;    /* over those without bank conflicts */
} ratios;

static const ratios usual = {1.15, 0.5, 4, 1.1};

/* What is known to fall short is held to what it gets now. docs/gpu-traffic.md gives the causes. */
static const struct own_bounds {
    const char *name;
    ratios bounds;
} shortfalls[] = {
    {"strided", {1.15, 0.4, 4, 1.1}},
    {"product of doubles", {1.15, 0.5, 4, 1.6}},
    {"odd product of halves", {1.15, 0.38, 4, 1.1}},
    {"depthwise", {1.15, 0.5, 6.4, 1.1}},
    {"one query", {1.15, 0.5, 4, 1.25}},
    {"sort", {1.7, 0.5, 4, 2.2}},
    {"long sort", {3.6, 0.5, 5.2, 1.4}},
    {"selection", {2.55, 0.5, 5.2, 1.1}},
    {"histogram", {2.05, 0.5, 4, 1.1}},
    {"scatter", {1.6, 0.5, 4.1, 1.1}},
};

/* Rows are read once, or twice if they are too long for the registers, and written once. */
static const struct own_bounds exact_reads[] = {
    {"softmax", {1, 1, 1, 1.1}},
    {"longest held softmax", {1, 1, 1, 1.1}},
    {"longest held norm", {1, 1, 8.0 / 6, 1.1}}, /* both rows read the weights */
    {"long softmax", {1, 1, 1.5, 1.1}},
    {"long layer norm", {1, 1, 1.5, 1.1}},
    {"very long softmax", {1.51, 0.9, 1.6, 1.1}}, /* split, each vector asks for its row's sums */
};

/* These are counted on a large GPU too, for which even their inputs are split into parts. */
static const char *const also_split[] = {"one sum", "column sums", "very long softmax"};

static take_counts_function *take_counts;

static double sectors_of(const clb_tensor *t)
{
    return (double)clb_tensor_nbytes(t) / SECTOR_BYTES;
}

static ratios count(const loop_case *c, int64_t compute_units)
{
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);
    clbi_target *target = &clbi_opencl_of(ctx->backend)->target;
    target->compute_units = compute_units;
    target->most_general_cost = 0;
    if (!getenv("CLB_MATRIX_UNIT"))
        assert_true(clbi_matrix_unit_parse(&target->matrix_unit, "nvidia:twin"));
    loop_job job;
    CLB_AUTO(clb_tensor) *result = NULL;
    traffic_counts n;
    assert_ok(loop_job_create(&job, c, ctx, c->dtype, 1, true));
    assert_ok(clb_context_sync(ctx));
    take_counts(&n);
    assert_ok(clb_expr_eval(1, &result, job.expr, job.count, job.operands));
    assert_ok(clb_context_sync(ctx));
    take_counts(&n);
    double least = sectors_of(result);
    for (size_t k = 0; k < job.count; k++)
        least += sectors_of(job.tensors[k]);
    loop_job_release(&job);
    return (ratios){(double)n.moved / least, (double)n.needed / (double)n.requested,
                    (double)n.requested / least,
                    n.passes ? (double)n.passes / (double)n.needed_passes : 1};
}

static bool keeps_to_bounds(const loop_case *c, int64_t compute_units)
{
    const ratios r = count(c, compute_units), *bounds = &usual;
    for (size_t i = 0; i < sizeof shortfalls / sizeof *shortfalls; i++)
        if (strcmp(shortfalls[i].name, c->name) == 0)
            bounds = &shortfalls[i].bounds;
    const bool falls_short = bounds != &usual;
    for (size_t i = 0; i < sizeof exact_reads / sizeof *exact_reads; i++)
        if (strcmp(exact_reads[i].name, c->name) == 0)
            bounds = &exact_reads[i].bounds;
    /* Much less than the least would mean that the plugin has missed accesses. */
    const double fewest = strcmp(c->name, "strided") == 0 ? 0.99 : 1;
    const bool kept = r.moved >= fewest && r.moved <= bounds->moved && r.used >= bounds->used &&
                      r.requested <= bounds->requested && r.passes <= bounds->passes;
    print_message("| %s%s | `%s` | %.2f | %.0f%% | %.1f | %.1f |%s\n", c->name,
                  compute_units > 1 ? ", split" : "", clb_dtype_name(c->dtype), r.moved,
                  100 * r.used, r.requested, r.passes,
                  !kept         ? " OUT OF BOUNDS"
                  : falls_short ? " falls short"
                                : "");
    return kept;
}

static void every_case_keeps_to_its_bounds(void **state)
{
    size_t counted = 0, failures = 0;
    for (const loop_case *c = loop_cases; c < loop_cases + loop_case_count; c++) {
        if (!strstr(c->name, *state))
            continue;
        counted++;
        failures += !keeps_to_bounds(c, 1); /* for which even these inputs are large */
        for (size_t i = 0; i < sizeof also_split / sizeof *also_split; i++)
            failures += strcmp(also_split[i], c->name) == 0 && !keeps_to_bounds(c, 132);
    }
    assert_true(counted > 0);
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    const char *path = getenv("OCLGRIND_PLUGINS");
    void *plugin = path ? dlopen(path, RTLD_NOW) : NULL;
    void *symbol = plugin ? dlsym(plugin, "take_counts") : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", path ? dlerror() : "run this through tools/gpu-traffic.sh");
        return 2;
    }
    memcpy(&take_counts, &symbol, sizeof symbol);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_case_keeps_to_its_bounds, argc > 1 ? argv[1] : "")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* write_kernels TARGET FOLDER: writes the kernels that compile.sh hands to a GPU's compiler.
 *
 * wide-* and lean-* are the loop cases, which must spill nothing. The wide ones must also access
 * memory 128 bits at a time. ops-* hold every op and cast, many to a kernel, and must only compile.
 * The file `options` holds what the library would pass to the compiler.
 */
#include "support/scratch.h"

#include "backend/opencl/compiler.h"
#include "check/selftest.h"
#include "report/loop_cases.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *target, *folder;

static clb_context *open_target(void)
{
    clb_context *ctx = NULL;
    const clb_context_options options = {.struct_size = sizeof options, .target = target};
    assert_ok(clb_context_create(&ctx, NULL, &options));
    return ctx;
}

static bool has_dtype(clb_context *ctx, clb_dtype dtype)
{
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, ctx));
    return dtype != CLB_FLOAT64 || device.has_float64;
}

/* A kernel after the first of an expression only combines partial results. */
static void write_kernels(const char *name, const clb_expr *e, size_t nargs,
                          const clb_operand *args)
{
    static const char start[] = "/* ---- kernel source ---- */";
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, nargs, args, CLB_EXPLAIN_SOURCE));
    int count = 0;
    for (const char *at = strstr(text, start); at; at = strstr(at + 1, start), count++) {
        const char *end = strstr(at, "/* ---- end of kernel source ---- */");
        const bool demoted = count > 0 && strncmp(name, "wide", 4) == 0;
        char path[4096];
        snprintf(path, sizeof path, "%s/%s%s-%d.cl", folder, demoted ? "lean" : "",
                 demoted ? name + 4 : name, count);
        FILE *file = fopen(path, "w");
        assert_true(file && end);
        assert_int_equal(fwrite(at, (size_t)(end - at), 1, file), 1);
        assert_int_equal(fclose(file), 0);
    }
    assert_true(count > 0);
    clb_text_release(text);
}

/* With `only_new`, just the first case of each set of loops. */
static void write_cases(const char *variant, bool only_new)
{
    CLB_AUTO(clb_context) *ctx = open_target();
    char seen[4096] = "";
    for (const loop_case *c = loop_cases; c < loop_cases + loop_case_count; c++) {
        if (!has_dtype(ctx, c->dtype))
            continue;
        loop_job job;
        loop_summary summary;
        char name[128], loops[sizeof summary.names + 2];
        assert_ok(loop_job_create(&job, c, ctx, c->dtype, 4097, false));
        assert_ok(loop_job_summarise(&summary, &job));
        snprintf(loops, sizeof loops, "(%s)", summary.names);
        snprintf(name, sizeof name, "%s-%s%s", c->is_wide ? "wide" : "lean", c->name, variant);
        for (char *space = name; (space = strchr(space, ' '));)
            *space = '-';
        const bool is_new = !strstr(seen, loops);
        const bool is_offered = variant[0] != '-' || variant[1] - '0' <= summary.configurations;
        if (is_offered && (is_new || !only_new))
            write_kernels(name, job.expr, job.count, job.operands);
        if (is_new)
            strncat(seen, loops, sizeof seen - strlen(seen) - 1);
        loop_job_release(&job);
    }
}

static void writes_every_loop(void **state)
{
    (void)state;
    write_cases("", false);
    for (char variant[] = "-2"; variant[1] <= '9'; variant[1]++) {
        assert_int_equal(setenv("CLB_CONFIGURATION", variant + 1, 1), 0);
        write_cases(variant, true);
    }
    assert_int_equal(unsetenv("CLB_CONFIGURATION") | setenv("CLB_INDEX", "64", 1), 0);
    write_cases(" long indices", true);
    assert_int_equal(unsetenv("CLB_INDEX"), 0);
}

static void write_calls(clb_context *ctx, clb_dtype dtype)
{
    static clbi_selftest_calls calls;
    clb_operand operands[CLBI_SELFTEST_OPERANDS];
    clbi_selftest_list(&calls, dtype, has_dtype(ctx, CLB_FLOAT64));
    assert_ok(clbi_selftest_operands(operands, ctx, dtype, 0));
    for (size_t first = 0; first < calls.count; first += CLBI_SELFTEST_BATCH) {
        const size_t count = clbi_selftest_batch_size(&calls, first);
        CLB_AUTO(clb_expr) *e = NULL;
        char name[64];
        snprintf(name, sizeof name, "ops-%s-%zu", clb_dtype_name(dtype), first);
        assert_ok(clbi_selftest_parse(&e, &calls.items[first], count));
        write_kernels(name, e, CLBI_SELFTEST_OPERANDS, operands);
    }
    clbi_selftest_release(operands);
}

static void writes_every_op(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_target();
    for (clb_dtype dtype = CLB_BOOL; dtype <= CLB_FLOAT64; dtype++)
        if (has_dtype(ctx, dtype))
            write_calls(ctx, dtype);
}

/* They are those of a device that has `fma` and can round a division correctly. */
static void writes_the_options(void **state)
{
    (void)state;
    char path[4096];
    snprintf(path, sizeof path, "%s/options", folder);
    put_file(path, clbi_compiler_options(CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 0).text);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: write_kernels TARGET FOLDER\n", stderr);
        return 2;
    }
    target = argv[1];
    folder = argv[2];
    const struct CMUnitTest tests[] = {cmocka_unit_test(writes_the_options),
                                       cmocka_unit_test(writes_every_loop),
                                       cmocka_unit_test(writes_every_op)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

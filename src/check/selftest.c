/* clb_context_selftest: checks every op and cast against the reference, and writes a summary. */
#include "check/selftest.h"

#include "base/memory.h"
#include "base/text.h"
#include <clbroadcast/clbroadcast.h>
#include <inttypes.h>

typedef struct selftest {
    clb_context *ctx;
    clb_device_info device;
    clb_progress_fn progress;
    void *user;
    clbi_selftest_calls calls[CLBI_REAL_DTYPE_COUNT]; /* none for a dtype that the device lacks */
    uint64_t done, total;                             /* in calls */
    clb_operand operands[CLBI_SELFTEST_OPERANDS];
    clbi_text table, details;
    uint64_t mismatches;
} selftest;

static clb_status report_progress(const selftest *test)
{
    if (test->progress && !test->progress(test->user, test->done, test->total))
        return CLBI_FAIL(CLB_ERROR_CANCELLED, "the self-test was cancelled");
    return CLB_OK;
}

static clb_status check(clb_check_report *report, const selftest *test,
                        const clbi_selftest_call *calls, size_t count)
{
    clb_expr *e = NULL;
    *report = (clb_check_report){.struct_size = sizeof *report};
    CLB_TRY(clbi_selftest_parse(&e, calls, count));
    const clb_status status = clb_expr_check(report, e, CLBI_SELFTEST_OPERANDS, test->operands);
    clb_expr_release(e);
    return status;
}

static clb_status describe_operand(selftest *test, size_t position, int64_t index)
{
    clb_tensor *element = NULL;
    clbi_bits memory = 0;
    CLB_TRY(clb_select(&element, (clb_tensor *)test->operands[position].as.tensor, 0, index));
    const clb_dtype dtype = clb_tensor_dtype(element);
    const clb_status status = clb_tensor_read(&memory, clb_dtype_size(dtype), element);
    clb_tensor_release(element);

    const clb_operand number = clbi_bits_to_number(clbi_bits_load(&memory, dtype), dtype);
    clbi_text_printf(&test->details, "%s %c = ", position ? "," : "      at", "abc"[position]);
    if (number.kind == CLB_OPERAND_INT)
        clbi_text_printf(&test->details, "%" PRId64, number.as.i);
    else if (number.kind == CLB_OPERAND_UINT)
        clbi_text_printf(&test->details, "%" PRIu64, number.as.u);
    else
        clbi_text_printf(&test->details, "%.17g", clbi_number_to_double(number));
    return status;
}

static clb_status describe(selftest *test, const char *call, bool is_elementwise,
                           const clb_check_report *report)
{
    clbi_text_printf(
        &test->details, "  %s on %s: %" PRIu64 " wrong; %s gave %.17g, not %.17g (%.3g ULP)\n",
        call, clb_dtype_name(clb_tensor_dtype(test->operands[0].as.tensor)), report->mismatches,
        report->worst_op, report->worst_actual, report->worst_expected, report->worst_ulp);
    if (!is_elementwise)
        return CLB_OK;
    for (size_t position = 0; position < 3; position++)
        CLB_TRY(describe_operand(test, position, report->worst_index));
    clbi_text_add(&test->details, "\n");
    return CLB_OK;
}

/* A report names only its worst op, so a run of calls that fails is halved until each culprit
 * stands alone. */
static clb_status find_culprits(selftest *test, const clbi_selftest_call *calls, size_t count,
                                const clb_check_report *failure)
{
    if (count == 1)
        return describe(test, calls->text, calls->is_elementwise, failure);
    CLB_TRY(report_progress(test));
    const size_t half = count / 2;
    clb_check_report first, second;
    CLB_TRY(check(&first, test, calls, half));
    CLB_TRY(check(&second, test, calls + half, count - half));
    if (first.mismatches == 0 && second.mismatches == 0)
        return describe(test, "several calls, only when fused,", calls[count - 1].is_elementwise,
                        failure);
    if (first.mismatches)
        CLB_TRY(find_culprits(test, calls, half, &first));
    return second.mismatches ? find_culprits(test, calls + half, count - half, &second) : CLB_OK;
}

static clb_status check_dtype(selftest *test, clb_dtype dtype)
{
    const clbi_selftest_calls *calls = &test->calls[dtype];
    uint64_t checked = 0, mismatches = 0;
    CLB_TRY(clbi_selftest_operands(test->operands, test->ctx, dtype, CLBI_SELFTEST_RANDOM_VALUES));
    for (size_t first = 0; first < calls->count; first += CLBI_SELFTEST_BATCH) {
        const size_t count = clbi_selftest_batch_size(calls, first);
        clb_check_report report;
        CLB_TRY(check(&report, test, &calls->items[first], count));
        if (report.mismatches)
            CLB_TRY(find_culprits(test, &calls->items[first], count, &report));
        checked += report.checked;
        mismatches += report.mismatches;
        test->done += count;
        CLB_TRY(report_progress(test));
    }
    clbi_text_printf(&test->table, "%-9s %6zu %8" PRIu64 " %11" PRIu64 "\n", clb_dtype_name(dtype),
                     calls->count, checked, mismatches);
    test->mismatches += mismatches;
    return CLB_OK;
}

static void start_table(selftest *test)
{
    const clb_device_info *device = &test->device;
    clbi_text_printf(&test->table,
                     "clbroadcast %s self-test\n"
                     "Device:   %s (%s)\n"
                     "Platform: %s, %s, driver %s\n"
                     "float32 subnormals are %s.\n\n"
                     "dtype      calls   values  mismatches\n",
                     clb_version(), device->name, device->vendor, device->platform,
                     device->opencl_version, device->driver_version,
                     device->keeps_subnormals ? "kept" : "flushed to zero");
}

static clb_status finish_table(char **out, selftest *test)
{
    if (test->mismatches == 0) {
        clbi_text_printf(&test->table,
                         "\nPassed: all %" PRIu64 " calls agree with the reference.\n",
                         test->total);
        return clbi_text_finish(out, &test->table);
    }
    char *details = NULL;
    CLB_TRY(clbi_text_finish(&details, &test->details));
    clbi_text_printf(&test->table, "\nFAILED: %" PRIu64 " values differ from the reference.\n%s",
                     test->mismatches, details);
    clbi_free(details);
    return clbi_text_finish(out, &test->table);
}

static clb_status run(char **out, selftest *test)
{
    test->device.struct_size = sizeof test->device;
    CLB_TRY(clb_context_get_device(&test->device, test->ctx));
    for (clb_dtype dtype = 0; dtype < (int)CLBI_REAL_DTYPE_COUNT; dtype++) {
        if (dtype == CLB_FLOAT64 && !test->device.has_float64)
            continue;
        clbi_selftest_list(&test->calls[dtype], dtype, test->device.has_float64);
        test->total += test->calls[dtype].count;
    }

    start_table(test);
    CLB_TRY(report_progress(test));
    for (clb_dtype dtype = 0; dtype < (int)CLBI_REAL_DTYPE_COUNT; dtype++) {
        if (test->calls[dtype].count == 0)
            continue;
        const clb_status status = check_dtype(test, dtype);
        clbi_selftest_release(test->operands);
        if (status != CLB_OK)
            return CLBI_FAIL(status, "while testing %s: %s", clb_dtype_name(dtype),
                             clb_last_error());
    }
    if (!test->device.has_float64)
        clbi_text_add(&test->table, "float64   skipped: the device has none\n");
    return finish_table(out, test);
}

clb_status clb_context_selftest(char **out, uint64_t *mismatches, clb_context *ctx,
                                clb_progress_fn progress, void *user)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(mismatches);
    CLBI_REQUIRE(ctx);
    selftest *test = clbi_alloc(1, sizeof *test);
    if (!test)
        return CLB_ERROR_NO_MEMORY;
    test->ctx = ctx;
    test->progress = progress;
    test->user = user;

    const clb_status status = run(out, test);
    if (status == CLB_OK)
        *mismatches = test->mismatches;
    clbi_text_discard(&test->table);
    clbi_text_discard(&test->details);
    clbi_free(test);
    return status;
}

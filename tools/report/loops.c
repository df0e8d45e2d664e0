/* Checking a loop case in each of its variants. */
#include "report/loops.h"

#include "clb/message.h"

#include <stdlib.h>
#include <string.h>

/* Large enough that a CPU compiles the kernels of large tensors. */
enum { SCALE = 51 };

static int run_job(loop_summary *summary, const loop_job *job, const char *label)
{
    double wrong = 0;
    TRY(checked(loop_job_summarise(summary, job)));
    const char *loops = *summary->names ? summary->names : "no kernel";
    if (checked(loop_job_count_wrong(&wrong, job)) != STATUS_DONE) {
        printf("%-47s FAILED in %s\n", label, loops);
        return STATUS_FAILED;
    }
    printf("%-47s %s in %s\n", label, wrong > 0 ? "WRONG" : "right", loops);
    if (wrong > 0)
        printf("    %.0f elements of '%s' differ from the reference\n", wrong, job->c->formula);
    return wrong > 0 ? STATUS_MISMATCH : STATUS_DONE;
}

static int check_variant(loop_summary *summary, const loop_case *c, clb_dtype dtype,
                         const char *note)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    clb_device_info device = {.struct_size = sizeof device};
    TRY(checked(clb_context_create(&ctx, NULL, NULL)));
    TRY(checked(clb_context_get_device(&device, ctx)));
    char label[64];
    (void)snprintf(label, sizeof label, "%-20s %s%s", c->name, clb_dtype_name(dtype), note);
    if (dtype == CLB_FLOAT64 && !device.has_float64) {
        printf("%-47s skipped: the device has no float64\n", label);
        return STATUS_DONE;
    }
    loop_job job;
    int status = checked(loop_job_create(&job, c, ctx, dtype, SCALE, true));
    if (status == STATUS_DONE)
        status = run_job(summary, &job, label);
    loop_job_release(&job);
    return status;
}

static int check_with(const loop_case *c, const char *variable, const char *value, const char *note)
{
    if (setenv(variable, value, 1) != 0)
        return FAIL(STATUS_FAILED, "out of memory");
    const int status = check_variant(&(loop_summary){0}, c, c->dtype, note);
    (void)unsetenv(variable);
    return status;
}

int check_loop_case(const loop_case *c, bool quick)
{
    static const clb_dtype others[] = {CLB_UINT8, CLB_FLOAT16, CLB_INT64, CLB_FLOAT64};
    loop_summary summary = {0};
    int status = check_variant(&summary, c, c->dtype, "");
    if (quick)
        return status;
    for (int n = 2; n <= summary.configurations; n++) {
        char note[32];
        const int length = snprintf(note, sizeof note, ", configuration %d", n);
        status = worse_status(status, check_with(c, "CLB_CONFIGURATION", note + length - 1, note));
    }
    status = worse_status(status, check_with(c, "CLB_INDEX", "64", ", 64-bit indices"));
    for (size_t i = 0; i < sizeof others / sizeof *others && c->dtype == CLB_FLOAT32 && !c->rounds;
         i++)
        status = worse_status(status, check_variant(&summary, c, others[i], ""));
    return status;
}

/* The name of a vendor's section follows `mark` in the plan of a case that can use it. */
static int report_section(clb_context *ctx, const char *what, const char *mark, const loop_case *c)
{
    loop_job job;
    char *text = NULL;
    clb_status status = loop_job_create(&job, c, ctx, c->dtype, 1, false);
    if (status == CLB_OK)
        status = clb_expr_explain(&text, job.expr, job.count, job.operands, CLB_EXPLAIN_PLAN);
    const char *name = text ? strstr(text, mark) : NULL;
    if (name)
        printf("Proven %s: %.*s\n", what, (int)strcspn(name + strlen(mark), ",\n"),
               name + strlen(mark));
    else if (text)
        printf("Proven %s: none, so the loops take their portable form\n", what);
    clb_text_release(text);
    loop_job_release(&job);
    return checked(status);
}

int report_sections(void)
{
    static const char mark[] = "uses the matrix unit ";
    CLB_AUTO(clb_context) *ctx = NULL;
    TRY(checked(clb_context_create(&ctx, NULL, NULL)));
    TRY(report_section(ctx, "shuffles", "may use the shuffles ", loop_cases));
    loop_case product = {.formula = "a @ a", .dtype = CLB_FLOAT16, .shapes = {{512, 512}}};
    TRY(report_section(ctx, "matrix unit for float16", mark, &product));
    product.dtype = CLB_BFLOAT16;
    return report_section(ctx, "matrix unit for bfloat16", mark, &product);
}

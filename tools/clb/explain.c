/* clb explain: how an expression would run. It reads only the headers of files. */
#include "commands.h"
#include "device.h"
#include "job.h"
#include "message.h"
#include "program.h"
#include "wrt.h"

static int explain(job *work, wrt_list *wrt, const char *device, const char *target,
                   const strictness *strict, clb_explain_detail detail)
{
    clb_context_options options = {.struct_size = sizeof options, .target = target};
    if (device && target)
        return FAIL(STATUS_USAGE, "give --device or --target, not both");
    TRY(read_strictness(&options, strict));
    TRY(wrt_resolve(wrt, work));
    TRY(job_bind(work, device, &options));
    size_t nresults = 0;
    if (wrt->count > 0)
        TRY(job_count_results(&nresults, work));
    char *text;
    const clb_status status =
        wrt->count > 0
            ? clb_expr_explain_vjp(&text, work->expr, wrt->count, wrt->indices, work->count,
                                   work->args, nresults, upstream_ones(), detail)
            : clb_expr_explain(&text, work->expr, work->count, work->args, detail);
    if (status == CLB_OK)
        print_lines(text);
    clb_text_release(text);
    return checked(status);
}

int explain_command(int argc, char **argv)
{
    job work = {0};
    wrt_list wrt = {0};
    const char *device = NULL, *target = NULL;
    strictness strict = {0};
    bool with_source = false;
    const option_spec options[] = {
        program_option(&work.program_path),
        {"--source", .help = "also show the source of each kernel", .flag = &with_source},
        wrt_option(&wrt),
        device_option(&device),
        {"--target", NULL, "NAME", "plan for a kind of GPU that is not there", .value = &target},
        strict_option(&strict),
        {0},
    };
    const command_spec spec = {
        "EXPR|-f FILE NAME=VALUE... [OPTION]...",
        "Shows how the shapes align, and the strides, merged dimensions, stages and\n"
        "kernels that EXPR would use. It runs nothing, so a VALUE may also be only a\n"
        "dtype and a shape: float32:(64,256). With --wrt, it shows what 'clb grad' would\n"
        "run. See 'clb eval --help' for the rest.\n"
        "\n"
        "The targets are nvidia, amd-rdna3, amd-rdna4, amd-cdna, intel-arc, intel-xe2 and\n"
        "portable.\n",
        "  clb explain 'x*w + b' x='float32:(64,3,256,256)' w='float32:(3,1,1)' b=0.5\n"
        "  clb explain 'a + b' a='float32:(3,2)' b='float32:(4,3)'\n"
        "  clb explain 'softmax(x, -1)' x=logits.npy --target nvidia --source\n"
        "  clb explain '(x@w).sum()' x='float32:(64,8)' w='float32:(8,4)' --wrt w\n",
        options,
        0,
        MAX_WORDS,
    };
    int status;
    word_list words;
    if (!parse_command_line(&status, &words, &spec, argc, argv))
        return status;

    status = job_parse(&work, &words, false);
    if (status == STATUS_DONE)
        status = explain(&work, &wrt, device, target, &strict,
                         with_source ? CLB_EXPLAIN_SOURCE : CLB_EXPLAIN_PLAN);
    job_release(&work);
    return status;
}

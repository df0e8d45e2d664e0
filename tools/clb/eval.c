/* clb eval: evaluates an expression, and prints or saves its results. */
#include "commands.h"
#include "device.h"
#include "outputs.h"
#include "report.h"

#include <inttypes.h>

typedef struct eval_request {
    word_list words;
    const char *device;
    strictness strict;
    bool check;
    outputs out;
} eval_request;

static int check_against_reference(const job *work)
{
    clb_check_report found = {.struct_size = sizeof found};
    TRY(checked(clb_expr_check(&found, work->expr, work->count, work->args)));
    if (found.mismatches > 0)
        return FAIL(STATUS_MISMATCH,
                    "check FAILED on %s: %" PRIu64 " of %" PRIu64 " values differ from the "
                    "reference\nthe worst is element %" PRId64
                    " of %s: %.17g, not %.17g (%.3g ULP)",
                    device_name(work->ctx), found.mismatches, found.checked, found.worst_index,
                    found.worst_op, found.worst_actual, found.worst_expected, found.worst_ulp);
    if (is_reference(work->ctx))
        report("check passed, but it compared the reference with itself");
    else
        report("check passed: %" PRIu64 " values from %s agree with the reference", found.checked,
               device_name(work->ctx));
    return STATUS_DONE;
}

static int evaluate(clb_tensor **results, job *work, eval_request *request)
{
    outputs *out = &request->out;
    clb_context_options options = {.struct_size = sizeof options};
    TRY(read_strictness(&options, &request->strict));
    TRY(outputs_expect(out, clb_expr_result_count(work->expr)));
    TRY(job_bind(work, request->device, &options));
    TRY(checked(clb_expr_infer(out->count, results, work->expr, work->count, work->args)));
    TRY(outputs_open(out, results));
    release_tensors(out->count, results);

    TRY(job_load(work));
    if (request->check)
        TRY(check_against_reference(work));
    TRY(checked(clb_expr_eval(out->count, results, work->expr, work->count, work->args)));
    return outputs_deliver(out, results);
}

int eval_command(int argc, char **argv)
{
    eval_request request = {0};
    const option_spec options[] = {
        output_option(&request.out),
        device_option(&request.device),
        {"--check", .help = "compare with the reference; exit with 3 on a mismatch",
         .flag = &request.check},
        strict_option(&request.strict),
        {0},
    };
    const command_spec spec = {
        "EXPR NAME=VALUE... [OPTION]...",
        "Evaluates EXPR, a formula with PyTorch's syntax and broadcasting.\n"
        "\n"
        "A VALUE is a .npy file, a member of an archive (data.npz:key), a number, or a\n"
        "nested list with an optional dtype: [[1,2],[3,4]] or uint8:[1,2]. An EXPR that\n"
        "starts with '-' can follow '--'.\n",
        "  clb eval 'a + b' a='[[1,2,3]]' b='[[4],[5]]' --check\n"
        "  clb eval 'sigmoid(x*w + b)' x=x.npy w=w.npy b=0.5 -o y.npy\n"
        "  clb eval 'mean(x, 0), std(x, 0)' x=data.npz:images -o mean.npy -o std.npy\n",
        options,
        1,
        MAX_WORDS,
    };
    int status;
    if (!parse_command_line(&status, &request.words, &spec, argc, argv))
        return status;

    job work;
    clb_tensor *results[MAX_RESULTS] = {NULL};
    status = job_parse(&work, &request.words, true);
    if (status == STATUS_DONE)
        status = evaluate(results, &work, &request);
    release_tensors(MAX_RESULTS, results);
    outputs_release(&request.out);
    job_release(&work);
    return status;
}

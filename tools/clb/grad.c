/* clb grad: the gradients of an expression, with an upstream gradient of 1. */
#include "commands.h"
#include "device.h"
#include "message.h"
#include "outputs.h"
#include "program.h"
#include "progress.h"
#include "roles.h"
#include "wrt.h"

typedef struct grad_request {
    word_list words;
    wrt_list wrt;
    bool with_results;
    const char *device;
    strictness strict;
    outputs out;

    job work;
    clb_tensor *tensors[MAX_OUTPUTS]; /* the results, if they are wanted, then the gradients */
} grad_request;

static int prepare(grad_request *request)
{
    job *work = &request->work;
    clb_context_options options = {.struct_size = sizeof options};
    TRY(job_parse(work, &request->words, true));
    TRY(wrt_resolve(&request->wrt, work));
    TRY(read_strictness(&options, &request->strict));
    TRY(outputs_parse(&request->out));
    TRY(check_roles(work, &request->out, NULL));
    return job_bind(work, request->device, &options);
}

static int differentiate(grad_request *request)
{
    job *work = &request->work;
    const wrt_list *wrt = &request->wrt;
    size_t result_count;
    TRY(prepare(request));
    TRY(job_count_results(&result_count, work));
    const size_t nouts = request->with_results ? result_count : 0;
    clb_tensor **outs = request->tensors;
    clb_tensor **grads = outs + nouts;
    TRY(outputs_expect(&request->out, nouts + wrt->count));

    if (request->with_results)
        TRY(checked(clb_expr_infer(nouts, outs, work->expr, work->count, work->args)));
    for (size_t i = 0; i < wrt->count; i++)
        grads[i] = clb_tensor_retain(work->operands[wrt->indices[i]].tensor);
    TRY(outputs_open(&request->out, request->tensors));
    release_tensors(request->out.count, request->tensors);
    TRY(settled(job_load(work)));

    progress_keep_moving("computing");
    const clb_status outcome =
        request->with_results
            ? clb_expr_eval_vjp(nouts, outs, wrt->count, grads, work->expr, wrt->indices,
                                work->count, work->args, result_count, upstream_ones())
            : clb_expr_vjp(wrt->count, grads, work->expr, wrt->indices, work->count, work->args,
                           result_count, upstream_ones());
    TRY(settled(job_await(work, outcome)));
    return outputs_deliver(&request->out, request->tensors);
}

int grad_command(int argc, char **argv)
{
    grad_request request = {0};
    const option_spec options[] = {
        wrt_option(&request.wrt),
        {"--results", .help = "also give EXPR's results, before the gradients",
         .flag = &request.with_results},
        program_option(&request.work.program_path),
        output_option(&request.out),
        device_option(&request.device),
        strict_option(&request.strict),
        seed_option(&request.work),
        {0},
    };
    const command_spec spec = {
        "EXPR|-f FILE NAME=VALUE... --wrt A,B [OPTION]...",
        "Computes the gradient of the sum of EXPR's elements for each operand in --wrt,\n"
        "in that order, with the operand's shape and dtype. See 'clb eval --help' for\n"
        "EXPR and VALUE.\n",
        "  clb grad 'x*w + b' x='[[1.,2],[3,4]]' w='[.5,2]' b=1.0 --wrt w,b\n"
        "  clb grad 'mean((x@w - y)**2)' x=x.npy w=w.npy y=y.npy --wrt w -o dw.npy\n",
        options,
        0,
        MAX_WORDS,
    };
    int status;
    if (!parse_command_line(&status, &request.words, &spec, argc, argv))
        return status;
    if (request.wrt.words.count == 0)
        return FAIL(STATUS_USAGE, "say which gradients you want, as in: --wrt w,b");

    status = differentiate(&request);
    release_tensors(MAX_OUTPUTS, request.tensors);
    outputs_release(&request.out);
    job_release(&request.work);
    return status;
}

/* clb grad: the gradients of an expression, with an upstream gradient of 1. */
#include "commands.h"
#include "device.h"
#include "outputs.h"
#include "progress.h"
#include "report.h"
#include "roles.h"

#include <string.h>

typedef struct grad_request {
    word_list words;
    word_list wrt; /* each a list of names, parted by commas */
    const char *device;
    strictness strict;
    outputs out;
} grad_request;

typedef struct index_list {
    size_t count;
    size_t items[MAX_OPERANDS];
} index_list;

static int add_operand(index_list *wrt, job *work, const char *name, size_t length)
{
    size_t index = 0;
    while (index < work->count && (strlen(work->operands[index].name) != length ||
                                   strncmp(work->operands[index].name, name, length) != 0))
        index++;
    if (index == work->count)
        return FAIL(STATUS_USAGE, "--wrt names '%.*s', which is not an operand", (int)length, name);
    for (size_t i = 0; i < wrt->count; i++)
        if (wrt->items[i] == index)
            return FAIL(STATUS_USAGE, "--wrt names %.*s twice", (int)length, name);
    wrt->items[wrt->count++] = index;
    work->operands[index].value.number = clb_operand_none(); /* only a tensor has a gradient */
    return STATUS_DONE;
}

static int read_wrt(index_list *wrt, job *work, const word_list *lists)
{
    for (size_t i = 0; i < lists->count; i++) {
        const char *name = lists->items[i];
        do {
            name += strspn(name, " ");
            const size_t length = strcspn(name, ",");
            TRY(add_operand(wrt, work, name, length));
            name += length;
        } while (*name++);
    }
    return STATUS_DONE;
}

static int differentiate(clb_tensor **grads, job *work, grad_request *request)
{
    index_list wrt = {0};
    clb_context_options options = {.struct_size = sizeof options};
    TRY(read_wrt(&wrt, work, &request->wrt));
    TRY(read_strictness(&options, &request->strict));
    TRY(outputs_expect(&request->out, wrt.count));
    TRY(check_roles(work, &request->out.paths, NULL));
    TRY(job_bind(work, request->device, &options));

    clb_tensor *alike[MAX_OPERANDS];
    for (size_t i = 0; i < wrt.count; i++)
        alike[i] = work->operands[wrt.items[i]].tensor;
    TRY(outputs_open(&request->out, alike));
    TRY(settled(job_load(work)));

    clb_operand ones[MAX_RESULTS];
    for (size_t i = 0; i < MAX_RESULTS; i++)
        ones[i] = clb_operand_float(1);
    progress_keep_moving("computing");
    const clb_status outcome = clb_expr_vjp(wrt.count, grads, work->expr, wrt.items, work->count,
                                            work->args, clb_expr_result_count(work->expr), ones);
    TRY(settled(job_await(work, outcome)));
    return outputs_deliver(&request->out, grads);
}

int grad_command(int argc, char **argv)
{
    grad_request request = {0};
    const option_spec options[] = {
        {"--wrt", NULL, "A,B", "the float operands to differentiate by", .values = &request.wrt},
        output_option(&request.out),
        device_option(&request.device),
        strict_option(&request.strict),
        {0},
    };
    const command_spec spec = {
        "EXPR NAME=VALUE... --wrt A,B [OPTION]...",
        "Computes the gradient of the sum of EXPR's elements for each operand in --wrt,\n"
        "in that order, with the operand's shape and dtype. See 'clb eval --help' for\n"
        "EXPR and VALUE.\n",
        "  clb grad 'x*w + b' x='[[1.,2],[3,4]]' w='[.5,2]' b=1.0 --wrt w,b\n"
        "  clb grad 'mean((x@w - y)**2)' x=x.npy w=w.npy y=y.npy --wrt w -o dw.npy\n",
        options,
        1,
        MAX_WORDS,
    };
    int status;
    if (!parse_command_line(&status, &request.words, &spec, argc, argv))
        return status;
    if (request.wrt.count == 0)
        return FAIL(STATUS_USAGE, "say which gradients you want, as in: --wrt w,b");

    job work;
    clb_tensor *grads[MAX_OPERANDS] = {NULL};
    status = job_parse(&work, &request.words, true);
    if (status == STATUS_DONE)
        status = differentiate(grads, &work, &request);
    release_tensors(MAX_OPERANDS, grads);
    outputs_release(&request.out);
    job_release(&work);
    return status;
}

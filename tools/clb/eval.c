/* clb eval: evaluates an expression, and prints or saves its results. */
#include "eval.h"

#include "base/size.h"
#include "commands.h"
#include "device.h"
#include "message.h"
#include "program.h"
#include "roles.h"

#include <inttypes.h>

int check_against_reference(const evaluation *eval)
{
    if (!eval->check)
        return STATUS_DONE;
    const job *work = &eval->work;
    clb_check_report found = {.struct_size = sizeof found};
    TRY(attempted(clb_expr_check(&found, work->expr, work->count, work->args)));
    TRY(checked(clb_context_seed(work->ctx, work->seed))); /* so the results have those draws */
    if (eval->group.all.rank > 0)
        return found.mismatches > 0 ? STATUS_MISMATCH : STATUS_DONE;
    if (found.mismatches > 0)
        return FAIL(STATUS_MISMATCH,
                    "check FAILED on %s: %" PRIu64 " of %" PRIu64 " values differ from the "
                    "reference\nthe worst is element %" PRId64
                    " of %s: %.17g, not %.17g (%.3g ULP)",
                    device_name(work->ctx), found.mismatches, found.checked, found.worst_index,
                    found.worst_op, found.worst_actual, found.worst_expected, found.worst_ulp);
    if (is_reference(work->ctx))
        say("check passed, but it compared the reference with itself");
    else
        say("check passed: %" PRIu64 " values from %s agree with the reference", found.checked,
            device_name(work->ctx));
    return STATUS_DONE;
}

int infer_results(evaluation *eval)
{
    const job *work = &eval->work;
    release_tensors(eval->out.count, eval->results);
    size_t count;
    TRY(job_count_results(&count, work));
    TRY(outputs_expect(&eval->out, count));
    return checked(clb_expr_infer(count, eval->results, work->expr, work->count, work->args));
}

/* May return STATUS_NO_MEMORY, for an operand, an intermediate value or a result. */
static int compute_whole(evaluation *eval)
{
    job *work = &eval->work;
    release_tensors(eval->out.count, eval->results);
    TRY(job_load(work));
    if (eval->check)
        progress_keep_moving("checking");
    TRY(check_against_reference(eval));
    progress_keep_moving("computing");
    return job_await(
        work, clb_expr_eval(eval->out.count, eval->results, work->expr, work->count, work->args));
}

static int evaluate_whole(evaluation *eval)
{
    const char *selector = eval->selectors.count ? eval->selectors.items[0] : NULL;
    TRY(job_bind(&eval->work, selector, &eval->options));
    TRY(infer_results(eval));
    if (should_stream(eval))
        return evaluate_streamed(eval);
    TRY(outputs_open(&eval->out, eval->results));
    const int status = compute_whole(eval);
    if (status == STATUS_NO_MEMORY)
        return evaluate_streamed(eval);
    TRY(status);
    return outputs_deliver(&eval->out, eval->results);
}

static int read_request(evaluation *eval)
{
    TRY(read_strictness(&eval->options, &eval->strict));
    uint64_t *budget = &eval->options.max_memory_bytes;
    if (eval->max_memory && (!clbi_size_parse(budget, eval->max_memory) || *budget == 0))
        return FAIL(STATUS_USAGE, "--max-memory takes a size such as 512M or 2G, not '%s'",
                    eval->max_memory);
    TRY(job_parse(&eval->work, &eval->words, true));
    TRY(outputs_parse(&eval->out));
    return check_roles(&eval->work, &eval->out, eval->stats_path);
}

static int evaluate(evaluation *eval)
{
    ranks *group = &eval->group;
    if (eval->mpi)
        TRY(ranks_start(group));
    /* Rank 0 goes first, so that a mistake which all would find is reported once. */
    TRY(ranks_agree(group, group->all.rank == 0 ? read_request(eval) : STATUS_DONE));
    TRY(ranks_agree(group, group->all.rank > 0 ? read_request(eval) : STATUS_DONE));
    const clb_ranks *all = &group->all;
    if (all->count > 1 && !all->broadcast(all->user, &eval->work.seed, sizeof eval->work.seed, 0))
        ranks_abort(group, FAIL(STATUS_FAILED, "cannot share the seed"));
    const bool streams =
        eval->mpi || eval->max_memory || eval->stats_path || eval->selectors.count > 1;
    return streams ? evaluate_streamed(eval) : evaluate_whole(eval);
}

int eval_command(int argc, char **argv)
{
    evaluation eval = {.options.struct_size = sizeof eval.options, .group = ranks_alone()};
    const option_spec options[] = {
        program_option(&eval.work.program_path),
        output_option(&eval.out),
        {"--device", NULL, "SELECTOR", "the device to use; several share the work",
         .values = &eval.selectors},
        {"--check", .help = "compare with the reference; exit with 3 on a mismatch",
         .flag = &eval.check},
        strict_option(&eval.strict),
        seed_option(&eval.work),
        {"--max-memory", NULL, "SIZE", "stream through at most this much of each device",
         .value = &eval.max_memory},
        {"--mpi", .help = "share the work among the ranks of mpiexec", .flag = &eval.mpi},
        {"--stats", NULL, "FILE", "write each device's blocks and peak memory, as JSON",
         .value = &eval.stats_path},
        {0},
    };
    const command_spec spec = {
        "EXPR|-f FILE NAME=VALUE... [OPTION]...",
        "Evaluates EXPR, a formula or a program with PyTorch's syntax and broadcasting.\n"
        "\n"
        "A VALUE is a .npy file, a tensor in a safetensors or .npz file (data.npz:key), a\n"
        "number, or a nested list with an optional dtype: [[1,2],[3,4]] or uint8:[1,2].\n"
        "It may also be pasted as PyTorch or NumPy prints it. A sharded model opens by\n"
        "its index.json. An OUT is a .npy file or FILE.safetensors:KEY, which keeps the\n"
        "file's other tensors. An EXPR that starts with '-' can follow '--'. Data that\n"
        "does not fit the device is streamed.\n",
        "  clb eval 'a + b' a='[[1,2,3]]' b='[[4],[5]]' --check\n"
        "  clb eval 'sigmoid(x*w + b)' x=x.npy w=w.npy b=0.5 -o y.npy\n"
        "  clb eval 'mean(x, 0), std(x, 0)' x=data.npz:images -o mean.npy -o std.npy\n"
        "  clb eval -f layer.py x=x.npy w=model.safetensors:fc.weight -o out.safetensors:y\n"
        "  clb eval 'x - mean(x, 0)' x=huge.npy -o y.npy --max-memory 512M\n"
        "  mpiexec -n 4 clb eval --mpi 'softmax(x, -1)' x=huge.npy -o y.npy\n",
        options,
        0,
        MAX_WORDS,
    };
    int status;
    if (!parse_command_line(&status, &eval.words, &spec, argc, argv))
        return status;

    status = evaluate(&eval);
    release_tensors(MAX_RESULTS, eval.results);
    outputs_release(&eval.out);
    job_release(&eval.work);
    fleet_release(&eval.devices);
    ranks_finish(&eval.group);
    return status;
}

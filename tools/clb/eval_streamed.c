/* clb eval for large jobs: in blocks, on several devices, on several machines. */
#include "eval.h"
#include "input.h"
#include "interrupt.h"
#include "report.h"

enum {
    HOST_BYTES = 512 << 20, /* of tensors that a streamed job keeps in memory */
    /* Where the device's memory is the host's, loading more only doubles the page cache. */
    SHARED_MEMORY_BYTES = 1 << 30
};

bool can_stream(const evaluation *eval)
{
    for (size_t i = 0; i < eval->work.count; i++)
        if (eval->work.operands[i].location && !eval->work.operands[i].header)
            return false; /* a pipe, which has been read */
    return true;
}

typedef struct footprint {
    double total;
    double largest;
} footprint;

static void add_tensor(footprint *need, const clb_tensor *t)
{
    const double bytes = (double)clb_tensor_numel(t) * (double)clb_dtype_size(clb_tensor_dtype(t));
    need->total += bytes;
    need->largest = bytes > need->largest ? bytes : need->largest;
}

bool should_stream(const evaluation *eval)
{
    clb_device_info device = {.struct_size = sizeof device};
    if (!can_stream(eval) || clb_context_get_device(&device, eval->work.ctx) != CLB_OK)
        return false;
    footprint need = {0};
    for (size_t i = 0; i < eval->work.count; i++)
        add_tensor(&need, eval->work.operands[i].tensor);
    for (size_t i = 0; i < eval->out.count; i++)
        add_tensor(&need, eval->results[i]);
    const bool holds_results = eval->out.paths.count == 0 || eval->check;
    /* Half, because the driver and other programs need memory too. */
    return need.largest > (double)device.max_buffer_bytes ||
           need.total > (double)device.memory_bytes / 2 ||
           (device.shares_host_memory && !holds_results && need.total > SHARED_MEMORY_BYTES);
}

static bool on_progress(void *user, uint64_t done, uint64_t total)
{
    evaluation *eval = user;
    if (done == 0)
        eval->bar = progress_start("streaming");
    if (eval->group.all.rank == 0)
        (void)progress_update(&eval->bar, done, total);
    return !interrupt_is_pending();
}

/* For a failure that all ranks have, and one reports. */
static int checked_by_all(const evaluation *eval, clb_status status)
{
    if (status != CLB_OK && eval->group.all.rank > 0)
        return STATUS_FAILED;
    if (status == CLB_ERROR_CANCELLED)
        return FAIL(STATUS_FAILED, "interrupted; no output file was changed");
    return checked(status);
}

static int open_devices(evaluation *eval)
{
    if (!eval->work.ctx)
        return fleet_open(&eval->devices, &eval->selectors, &eval->options, &eval->group);
    eval->devices.contexts[eval->devices.count++] = clb_context_retain(eval->work.ctx);
    return STATUS_DONE;
}

/* Plain files stay on disk. Pipes and members of archives must be read through once. */
static int open_operands(job *work, clb_context *stream)
{
    TRY(job_bind_to(work, stream));
    for (size_t i = 0; i < work->count; i++) {
        job_operand *operand = &work->operands[i];
        if (!operand->header || input_classify(operand->location) != INPUT_FILE)
            continue;
        clb_npy_header_release(operand->header);
        operand->header = NULL;
        release_tensors(1, &operand->tensor);
        TRY(checked(clb_stream_open_npy(&operand->tensor, stream, operand->location)));
        work->args[i] = clb_operand_tensor(operand->tensor);
    }
    return job_load(work);
}

static int bind_to_stream(evaluation *eval)
{
    const ranks *group = &eval->group;
    TRY(ranks_agree(group, open_devices(eval)));
    const clb_stream_options options = {.struct_size = sizeof options,
                                        .max_host_bytes = HOST_BYTES,
                                        .progress = on_progress,
                                        .user = eval,
                                        .ranks = group->started ? &group->all : NULL};
    CLB_AUTO(clb_context) *stream = NULL;
    const int status = checked(
        clb_stream_context_create(&stream, eval->devices.count, eval->devices.contexts, &options));
    if (status != STATUS_DONE)
        ranks_abort(group, status);
    TRY(status);
    return ranks_agree(group, open_operands(&eval->work, stream));
}

/* Blocks finish in any order, so only regular files can be written as the work goes. */
static bool goes_to_files(const outputs *out)
{
    for (size_t i = 0; i < out->paths.count; i++)
        if (!clb_npy_writer_draft_path(out->writers[i]))
            return false;
    return out->paths.count > 0;
}

/* The library makes drafts of its own, and deletes them when a held signal cancels it. */
static int save(evaluation *eval)
{
    const job *work = &eval->work;
    outputs_release(&eval->out);
    delete_on_interrupt(NULL);
    hold_interrupts();
    const int status =
        checked_by_all(eval, clb_stream_save_npy(eval->out.count, eval->out.paths.items, work->expr,
                                                 work->count, work->args));
    /* The first rank to die has the others killed, so none may until the drafts are gone. */
    (void)ranks_agree(&eval->group, status);
    /* mpiexec may report success for ranks that die of a signal which it passed on. So they end in
     * the ordinary way. */
    if (eval->group.started && status != STATUS_DONE)
        return ignore_interrupts() ? STATUS_INTERRUPTED : status;
    resume_interrupts();
    return status;
}

static int hold_and_deliver(evaluation *eval)
{
    const job *work = &eval->work;
    release_tensors(eval->out.count, eval->results);
    TRY(checked(
        clb_expr_eval(eval->out.count, eval->results, work->expr, work->count, work->args)));
    return outputs_deliver(&eval->out, eval->results);
}

/* The streaming context would go on in temporary files, all for a few printed lines. */
static int check_printable(const evaluation *eval)
{
    footprint need = {0};
    for (size_t i = 0; i < eval->out.count; i++)
        add_tensor(&need, eval->results[i]);
    if (need.largest <= HOST_BYTES)
        return STATUS_DONE;
    return FAIL(STATUS_FAILED, "a result of %s is too large to hold: use -o to write it to a file",
                format_size((uint64_t)need.largest).text);
}

static int prepare_outputs(evaluation *eval)
{
    if (eval->stats_path)
        TRY(check_stats_path(eval->stats_path));
    TRY(open_outputs(eval));
    if (eval->out.paths.count == 0)
        return check_printable(eval);
    if (eval->group.all.count > 1 && !goes_to_files(&eval->out))
        return FAIL(STATUS_FAILED, "several ranks can write only to regular files");
    return STATUS_DONE;
}

int evaluate_streamed(evaluation *eval)
{
    const ranks *group = &eval->group;
    outputs_release(&eval->out);
    release_tensors(eval->out.count, eval->results);
    TRY(bind_to_stream(eval));
    TRY(ranks_agree(group, group->all.rank == 0 ? prepare_outputs(eval) : STATUS_DONE));
    const bool saves = group->all.rank == 0 ? goes_to_files(&eval->out) : eval->out.paths.count > 0;

    int status = check_against_reference(eval);
    if (status == STATUS_DONE && !saves)
        status = hold_and_deliver(eval);
    if (status == STATUS_FAILED) {
        outputs_release(&eval->out);
        ranks_abort(group, status);
    }
    TRY(status);
    if (saves)
        TRY(save(eval));
    if (!eval->stats_path)
        return STATUS_DONE;
    return fleet_write_stats(eval->stats_path, &eval->devices, eval->work.ctx, group);
}

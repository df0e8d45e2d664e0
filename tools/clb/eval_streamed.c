/* clb eval for large jobs: in blocks, on several devices, on several machines. */
#include "eval.h"
#include "interrupt.h"
#include "message.h"

#include <sys/mman.h>

enum {
    HOST_BYTES = 512 << 20, /* of tensors that a streamed job keeps in memory */
    /* Where the device's memory is the host's, loading more only doubles the page cache. */
    SHARED_MEMORY_BYTES = 1 << 30,
    /* Left for the driver, whose compiler ends the process if it finds no memory. */
    SPARE_BYTES = 128 << 20
};

/* To stream what came through a pipe, the job must first copy it back from the device. */
static bool has_read_a_pipe(const job *work)
{
    for (size_t i = 0; i < work->count; i++)
        if (work->operands[i].file.kind == INPUT_PIPE)
            return true;
    return false;
}

/* Whether limits such as `ulimit -v` let the process have this much more memory. */
static bool has_room(double bytes)
{
    if (bytes + SPARE_BYTES > (double)PTRDIFF_MAX / 2)
        return false;
    const size_t size = (size_t)bytes + SPARE_BYTES;
    void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, size) == 0;
}

/* What a streamed job keeps in memory. Half of the room is left for its blocks and threads. */
static uint64_t host_budget(void)
{
    uint64_t bytes = HOST_BYTES;
    while (bytes > HOST_BYTES / 64 && !has_room(2 * (double)bytes))
        bytes /= 2;
    return bytes;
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

static clb_status explain_streamed(const job *work, clb_tensor **stand_ins)
{
    CLB_AUTO(clb_context) *stream = NULL;
    CLB_TRY(clb_stream_context_create(&stream, 1, &work->ctx, NULL));
    clb_operand args[MAX_OPERANDS];
    for (size_t i = 0; i < work->count; i++) {
        const clb_tensor *t = work->operands[i].tensor;
        if (t)
            CLB_TRY(clb_tensor_placeholder(&stand_ins[i], stream, clb_tensor_dtype(t),
                                           clb_tensor_ndim(t), clb_tensor_shape(t)));
        args[i] = t ? clb_operand_tensor(stand_ins[i]) : work->args[i];
    }
    char *text;
    CLB_TRY(clb_expr_explain(&text, work->expr, work->count, args, CLB_EXPLAIN_PLAN));
    clb_text_release(text);
    return CLB_OK;
}

/* Indexing by tensors, scans and sorts cannot be cut into blocks. */
static bool can_stream(const job *work)
{
    clb_tensor *stand_ins[MAX_OPERANDS] = {NULL};
    const clb_status status = explain_streamed(work, stand_ins);
    release_tensors(work->count, stand_ins);
    return status != CLB_ERROR_UNSUPPORTED;
}

bool should_stream(const evaluation *eval)
{
    clb_device_info device = {.struct_size = sizeof device};
    if (has_read_a_pipe(&eval->work) || clb_context_get_device(&device, eval->work.ctx) != CLB_OK)
        return false;
    footprint need = {0};
    for (size_t i = 0; i < eval->work.count; i++)
        add_tensor(&need, eval->work.operands[i].tensor);
    for (size_t i = 0; i < eval->out.count; i++)
        add_tensor(&need, eval->results[i]);
    if (need.largest > (double)device.max_buffer_bytes ||
        (device.shares_host_memory && !has_room(need.total)))
        return true;
    const bool holds_results = eval->out.paths.count == 0 || eval->check;
    /* Half, because the driver and other programs need memory too. */
    const bool is_large =
        need.total > (double)device.memory_bytes / 2 ||
        (device.shares_host_memory && !holds_results && need.total > SHARED_MEMORY_BYTES);
    return is_large && can_stream(&eval->work);
}

static bool on_progress(void *user, uint64_t done, uint64_t total)
{
    evaluation *eval = user;
    if (done == 0) {
        eval->bar = progress_start("streaming");
        adopt_drafts();
    }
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
    /* What was loaded must go back to the system, and not only to the pool. */
    TRY(job_unload(&eval->work));
    TRY(checked(clb_context_sync(eval->work.ctx)));
    return checked(clb_context_trim(eval->work.ctx));
}

/* Plain files stay on disk. Pipes and members of archives must be read through once. */
static int open_operands(job *work, clb_context *stream)
{
    TRY(job_bind_to(work, stream));
    for (size_t i = 0; i < work->count; i++) {
        job_operand *operand = &work->operands[i];
        if (operand->file.kind != INPUT_FILE)
            continue;
        release_tensors(1, &operand->tensor);
        TRY(checked(clb_stream_open_npy(&operand->tensor, stream, operand->file.location)));
        input_release(&operand->file);
        work->args[i] = clb_operand_tensor(operand->tensor);
    }
    return settled(job_load(work));
}

static int bind_to_stream(evaluation *eval)
{
    const ranks *group = &eval->group;
    TRY(ranks_agree(group, open_devices(eval)));
    const clb_stream_options options = {.struct_size = sizeof options,
                                        .max_host_bytes = host_budget(),
                                        .progress = on_progress,
                                        .user = eval,
                                        .ranks = group->started ? &group->all : NULL};
    CLB_AUTO(clb_context) *stream = NULL;
    const int status = checked(
        clb_stream_context_create(&stream, eval->devices.count, eval->devices.contexts, &options));
    if (status != STATUS_DONE)
        ranks_abort(group, status);
    TRY(status);
    TRY(ranks_agree(group, open_operands(&eval->work, stream)));
    /* Rank 0 goes first, so that a mistake which all would find is reported once. */
    TRY(ranks_agree(group, group->all.rank == 0 ? infer_results(eval) : STATUS_DONE));
    return ranks_agree(group, group->all.rank > 0 ? infer_results(eval) : STATUS_DONE);
}

/* The library makes drafts of its own, and deletes them when a held signal cancels it. Only a crash
 * needs their names. */
static int save(evaluation *eval)
{
    const job *work = &eval->work;
    hold_interrupts();
    outputs_discard(&eval->out);
    const int status =
        checked_by_all(eval, clb_stream_save_npy(eval->out.count, eval->out.paths.items, work->expr,
                                                 work->count, work->args));
    /* The first rank to die has the others killed, so none may until the drafts are gone. */
    (void)ranks_agree(&eval->group, status);
    /* mpiexec may report success for ranks that die of a signal which it passed on. So they end in
     * the ordinary way. */
    if (eval->group.started && status != STATUS_DONE) {
        const int number = ignore_interrupts();
        return number ? STATUS_SIGNALLED + number : status;
    }
    forget_drafts();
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
    TRY(outputs_open(&eval->out, eval->results));
    if (eval->out.paths.count == 0)
        return check_printable(eval);
    if (eval->group.all.count > 1 && !outputs_are_npy_drafts(&eval->out))
        return FAIL(STATUS_FAILED, "several ranks can write only to regular files, and only .npy");
    return STATUS_DONE;
}

int evaluate_streamed(evaluation *eval)
{
    const ranks *group = &eval->group;
    release_tensors(eval->out.count, eval->results);
    TRY(bind_to_stream(eval));
    TRY(ranks_agree(group, group->all.rank == 0 ? prepare_outputs(eval) : STATUS_DONE));
    /* Blocks finish in any order, so nothing else can be written as the work goes. */
    const bool saves =
        group->all.rank == 0 ? outputs_are_npy_drafts(&eval->out) : eval->out.paths.count > 0;

    int status = settled(check_against_reference(eval));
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

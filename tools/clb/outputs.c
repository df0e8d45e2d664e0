/* Writing or printing results. */
#include "outputs.h"

#include "interrupt.h"
#include "progress.h"
#include "report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PROGRESS_STEP_BYTES = 64 << 20 };

option_spec output_option(outputs *out)
{
    return (option_spec){"--output", "-o", "OUT.npy",
                         "save instead of printing; once for each result", .values = &out->paths};
}

int outputs_expect(outputs *out, size_t count)
{
    const word_list *paths = &out->paths;
    out->count = count;
    if (paths->count > 0 && paths->count != count)
        return FAIL(STATUS_USAGE, "there %s %zu result%s but %zu -o: give one for each, or none",
                    count == 1 ? "is" : "are", count, count == 1 ? "" : "s", paths->count);
    for (size_t i = 0; i < paths->count; i++) {
        const char *extension = strrchr(paths->items[i], '.');
        if (extension && strcmp(extension, ".npz") == 0)
            return FAIL(STATUS_USAGE, "cannot write %s: results are saved as .npy files",
                        paths->items[i]);
    }
    return STATUS_DONE;
}

static int check_size(const clb_tensor *result)
{
    clb_device_info device = {.struct_size = sizeof device};
    TRY(checked(clb_context_get_device(&device, clb_tensor_context(result))));
    const clb_dtype dtype = clb_tensor_dtype(result);
    if ((uint64_t)clb_tensor_numel(result) <= device.max_buffer_bytes / clb_dtype_size(dtype))
        return STATUS_DONE;
    return FAIL(STATUS_FAILED,
                "a result of %" PRId64 " %s elements is too large to hold on this device, whose "
                "largest buffer is %s: use -o to write it to a file",
                clb_tensor_numel(result), clb_dtype_name(dtype),
                format_size(device.max_buffer_bytes).text);
}

static int open_writer(clb_npy_writer **out, const char *path, const clb_tensor *result)
{
    /* No signal may come between making a draft and noting it. But a pipe has no draft, and opening
     * one may wait for ever. */
    struct stat info;
    if (stat(path, &info) != 0 || S_ISREG(info.st_mode))
        hold_interrupts();
    const clb_status status = clb_npy_writer_create(
        out, path, clb_tensor_dtype(result), clb_tensor_ndim(result), clb_tensor_shape(result));
    delete_on_interrupt(clb_npy_writer_draft_path(*out));
    resume_interrupts();
    return checked(status);
}

int outputs_open(outputs *out, clb_tensor *const *results)
{
    for (size_t i = 0; i < out->count; i++) {
        const char *path = out->paths.items[i];
        if (out->paths.count == 0)
            TRY(check_size(results[i]));
        else if (!out->writers[i])
            TRY(open_writer(&out->writers[i], strcmp(path, "-") ? path : "/dev/stdout",
                            results[i]));
    }
    return STATUS_DONE;
}

static clb_status print_result(const clb_tensor *result)
{
    char *text;
    CLB_TRY(clb_tensor_format(&text, result));
    puts(text);
    clb_text_release(text);
    return CLB_OK;
}

static clb_status write_result(clb_npy_writer *writer, clb_tensor *result, const char *path)
{
    const size_t nbytes = clb_tensor_nbytes(result);
    if (nbytes <= PROGRESS_STEP_BYTES)
        return clb_npy_writer_append(writer, result);
    const int64_t rows = clb_tensor_shape(result)[0];
    const int64_t step = 1 + rows / (int64_t)(nbytes / PROGRESS_STEP_BYTES);
    progress bar = progress_start(path);
    for (int64_t row = 0; row < rows; row += step) {
        (void)progress_update(&bar, (uint64_t)row, (uint64_t)rows);
        CLB_AUTO(clb_tensor) *part = NULL;
        CLB_TRY(clb_slice(&part, result, 0, row, row + step, 1));
        CLB_TRY(clb_npy_writer_append(writer, part));
    }
    progress_erase();
    return CLB_OK;
}

int outputs_deliver(outputs *out, clb_tensor *const *results)
{
    for (size_t i = 0; i < out->count; i++)
        TRY(checked(out->paths.count == 0
                        ? print_result(results[i])
                        : write_result(out->writers[i], results[i], out->paths.items[i])));
    return outputs_commit(out);
}

int outputs_commit(outputs *out)
{
    hold_interrupts();
    const int status = checked(clb_npy_writer_commit(out->paths.count, out->writers));
    outputs_release(out);
    return status;
}

void outputs_discard(outputs *out)
{
    for (size_t i = 0; i < out->count; i++) {
        clb_npy_writer_release(out->writers[i]);
        out->writers[i] = NULL;
    }
}

void outputs_release(outputs *out)
{
    outputs_discard(out);
    forget_drafts();
    resume_interrupts();
}

/* Writing or printing results. */
#include "outputs.h"

#include "interrupt.h"
#include "message.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { PROGRESS_STEP_BYTES = 64 << 20 };

option_spec output_option(outputs *out)
{
    return (option_spec){"--output", "-o", "OUT", "save instead of printing; once for each result",
                         .values = &out->paths};
}

bool names_stdout(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

/* The end of the first ".safetensors" that ends `word` or comes before a colon; or NULL. */
static const char *safetensors_end(const char *word)
{
    static const char extension[] = ".safetensors";
    const size_t length = strlen(extension);
    for (const char *at = strchr(word, '.'); at; at = strchr(at + 1, '.'))
        if (strncasecmp(at, extension, length) == 0 && (at[length] == ':' || !at[length]))
            return at + length;
    return NULL;
}

/* Results share a safetensors file if they spell its path alike. */
static int find_file(output_file **found, outputs *out, const char *path, size_t length,
                     bool is_safetensors)
{
    for (*found = out->files; *found < out->files + out->file_count; ++*found)
        if (is_safetensors && strncmp((*found)->path, path, length) == 0 && !(*found)->path[length])
            return STATUS_DONE;
    **found = (output_file){strndup(path, length), is_safetensors, NULL};
    out->file_count++;
    return (*found)->path ? STATUS_DONE : FAIL(STATUS_FAILED, "out of memory");
}

static int parse_destination(destination *to, outputs *out, const char *word)
{
    const char *end = safetensors_end(word);
    if (end && (!end[0] || !end[1]))
        return FAIL(STATUS_USAGE, "a result needs a name in %.*s: write -o %.*s:KEY",
                    (int)(end - word), word, (int)(end - word), word);
    const char *extension = strrchr(word, '.');
    if (!end && extension && strcmp(extension, ".npz") == 0)
        return FAIL(STATUS_USAGE,
                    "cannot write %s: results are saved as .npy files or FILE.safetensors:KEY",
                    word);
    to->key = end ? end + 1 : NULL;
    return find_file(&to->file, out, word, end ? (size_t)(end - word) : strlen(word), end != NULL);
}

int outputs_parse(outputs *out)
{
    for (size_t i = 0; i < out->paths.count; i++)
        TRY(parse_destination(&out->destinations[i], out, out->paths.items[i]));
    return STATUS_DONE;
}

int outputs_expect(outputs *out, size_t count)
{
    const word_list *paths = &out->paths;
    out->count = count;
    if (paths->count > 0 && paths->count != count)
        return FAIL(STATUS_USAGE, "there %s %zu result%s but %zu -o: give one for each, or none",
                    count == 1 ? "is" : "are", count, count == 1 ? "" : "s", paths->count);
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

/* The results that go to one file, in the order in which they are stored. */
typedef struct contents {
    size_t count;
    const char *keys[MAX_OUTPUTS];
    clb_tensor *tensors[MAX_OUTPUTS];
} contents;

/* Larger elements come first, so that each tensor is aligned. */
static void collect(contents *found, const outputs *out, const output_file *file,
                    clb_tensor *const *results)
{
    found->count = 0;
    for (size_t size = sizeof(uint64_t); size > 0; size /= 2) {
        for (size_t i = 0; i < out->count; i++) {
            if (out->destinations[i].file == file &&
                clb_dtype_size(clb_tensor_dtype(results[i])) == size) {
                found->keys[found->count] = out->destinations[i].key;
                found->tensors[found->count++] = results[i];
            }
        }
    }
}

static int open_writer(output_file *file, const contents *held)
{
    const char *path = names_stdout(file->path) ? "/dev/stdout" : file->path;
    /* No signal may come between making a draft and noting it. But a pipe has no draft, and opening
     * one may wait for ever. */
    struct stat info;
    if (stat(path, &info) != 0 || S_ISREG(info.st_mode))
        hold_interrupts();
    const clb_tensor *first = held->tensors[0];
    const clb_status status =
        file->is_safetensors
            ? clb_safetensors_writer_create(&file->writer, path, held->count, held->keys,
                                            held->tensors)
            : clb_npy_writer_create(&file->writer, path, clb_tensor_dtype(first),
                                    clb_tensor_ndim(first), clb_tensor_shape(first));
    delete_on_interrupt(clb_npy_writer_draft_path(file->writer));
    resume_interrupts();
    return checked(status);
}

int outputs_open(outputs *out, clb_tensor *const *results)
{
    for (size_t i = 0; i < out->count && out->file_count == 0; i++)
        TRY(check_size(results[i]));
    contents held = {0};
    size_t on_stdout = 0;
    for (output_file *file = out->files; file < out->files + out->file_count; file++) {
        collect(&held, out, file, results);
        /* Opening sends a header, which must not come before an earlier result's elements. */
        const bool must_wait = names_stdout(file->path) && on_stdout++ > 0;
        if (!file->writer && !must_wait)
            TRY(open_writer(file, &held));
    }
    return STATUS_DONE;
}

bool outputs_are_npy_drafts(const outputs *out)
{
    for (size_t i = 0; i < out->file_count; i++)
        if (out->files[i].is_safetensors || !clb_npy_writer_draft_path(out->files[i].writer))
            return false;
    return out->file_count > 0;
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

static int commit(outputs *out)
{
    clb_npy_writer *writers[MAX_WORDS];
    for (size_t i = 0; i < out->file_count; i++)
        writers[i] = out->files[i].writer;
    hold_interrupts();
    const int status = checked(clb_npy_writer_commit(out->file_count, writers));
    outputs_release(out);
    return status;
}

int outputs_deliver(outputs *out, clb_tensor *const *results)
{
    for (size_t i = 0; i < out->count && out->file_count == 0; i++)
        TRY(checked(print_result(results[i])));
    contents held = {0};
    for (output_file *file = out->files; file < out->files + out->file_count; file++) {
        collect(&held, out, file, results);
        if (!file->writer)
            TRY(open_writer(file, &held));
        for (size_t i = 0; i < held.count; i++)
            TRY(checked(write_result(file->writer, held.tensors[i], file->path)));
    }
    return commit(out);
}

void outputs_discard(outputs *out)
{
    for (size_t i = 0; i < out->file_count; i++) {
        clb_npy_writer_release(out->files[i].writer);
        out->files[i].writer = NULL;
    }
}

void outputs_release(outputs *out)
{
    outputs_discard(out);
    forget_drafts();
    resume_interrupts();
    while (out->file_count > 0)
        free(out->files[--out->file_count].path);
}

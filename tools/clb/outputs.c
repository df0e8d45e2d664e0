/* Writing or printing results. */
#include "outputs.h"

#include "interrupt.h"
#include "io/formats.h"
#include "message.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { PROGRESS_STEP_BYTES = 64 << 20, PATH_BYTES = 4096 };

option_spec output_option(outputs *out)
{
    return (option_spec){"--output", "-o", "OUT", "save instead of printing; once for each result",
                         .values = &out->paths};
}

bool names_stdout(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

/* How much of `word` is a path: all but a ":KEY" after an archive, or after a format's ending. In a
 * folder's name, only that of safetensors counts, since its keys may hold slashes. */
static size_t path_length(const char *word)
{
    for (const char *colon = strchr(word, ':'); colon; colon = strchr(colon + 1, ':')) {
        const clbi_format *format = clbi_format_by_ending(word, (size_t)(colon - word));
        if (format && (format->kind == CLBI_FORMAT_SAFETENSORS || !strchr(colon, '/')))
            return (size_t)(colon - word);
    }
    return input_is_archive(word) ? input_path_length(word) : strlen(word);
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
    const size_t length = path_length(word);
    const int width = (int)length;
    const clbi_format *format = clbi_format_by_ending(word, length);
    to->key = word[length] ? word + length + 1 : NULL;
    const bool is_safetensors = format ? format->kind == CLBI_FORMAT_SAFETENSORS : to->key != NULL;
    if (is_safetensors && (!to->key || !*to->key))
        return FAIL(STATUS_USAGE, "a result needs a name in %.*s: write -o %.*s:KEY", width, word,
                    width, word);
    if (format && !is_safetensors && (format->kind != CLBI_FORMAT_NPY || to->key))
        return FAIL(STATUS_USAGE,
                    "cannot write %s: its ending says that it is %s, but results are saved as "
                    "FILE.npy or FILE.safetensors:KEY",
                    word, format->name);
    return find_file(&to->file, out, word, length, is_safetensors);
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

/* The results that go to one file. */
typedef struct contents {
    size_t count;
    const char *keys[MAX_OUTPUTS];
    clb_tensor *tensors[MAX_OUTPUTS];
} contents;

static void collect(contents *found, const outputs *out, const output_file *file,
                    clb_tensor *const *results)
{
    found->count = 0;
    for (size_t i = 0; i < out->count; i++) {
        if (out->destinations[i].file == file) {
            found->keys[found->count] = out->destinations[i].key;
            found->tensors[found->count++] = results[i];
        }
    }
}

/* No signal may come between making a draft and noting it. But a pipe has no draft, and opening one
 * may wait for ever. */
static void hold_interrupts_for(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 || S_ISREG(info.st_mode))
        hold_interrupts();
    else
        resume_interrupts();
}

static int open_npy(output_file *file, const clb_tensor *result)
{
    const char *path = names_stdout(file->path) ? "/dev/stdout" : file->path;
    hold_interrupts_for(path);
    const clb_status status =
        clb_npy_writer_create(&file->writer, path, clb_tensor_dtype(result),
                              clb_tensor_ndim(result), clb_tensor_shape(result));
    delete_on_interrupt(clb_npy_writer_draft_path(file->writer));
    resume_interrupts();
    return checked(status);
}

static bool stop_at_once(void *user, uint64_t done, uint64_t total)
{
    (void)user, (void)done, (void)total;
    return false;
}

/* The real draft is made after the work, since other commands may set keys meanwhile. */
static int try_safetensors(const output_file *file, const contents *held)
{
    struct stat info;
    if (stat(file->path, &info) == 0 && S_ISFIFO(info.st_mode))
        return STATUS_DONE; /* its reader would take the trial for the whole */
    clb_npy_writer *none;
    hold_interrupts();
    const clb_status status = clb_safetensors_draft_update(
        &none, file->path, held->count, held->keys, held->tensors, stop_at_once, NULL);
    resume_interrupts();
    return status == CLB_ERROR_CANCELLED ? STATUS_DONE : checked(status);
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
        if (file->is_safetensors)
            TRY(try_safetensors(file, &held));
        else if (!file->writer && !must_wait)
            TRY(open_npy(file, held.tensors[0]));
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

static bool show_until_interrupted(void *bar, uint64_t done, uint64_t total)
{
    return progress_update(bar, done, total) && !interrupt_is_pending();
}

/* A signal waits, and stops the copying, so that the library deletes its draft and its lock. */
static int draft_safetensors(output_file *file, const contents *held)
{
    progress bar = progress_start(file->path);
    hold_interrupts_for(file->path);
    const clb_status status =
        clb_safetensors_draft_update(&file->writer, file->path, held->count, held->keys,
                                     held->tensors, show_until_interrupted, &bar);
    progress_erase();
    delete_on_interrupt(clb_npy_writer_draft_path(file->writer));
    if (status == CLB_ERROR_CANCELLED)
        return FAIL(STATUS_FAILED, "interrupted; no output file was changed");
    return checked(status);
}

/* The same however the path is spelt. The file need not exist. */
static void resolve(char resolved[2 * PATH_BYTES], const char *path)
{
    if (realpath(path, resolved))
        return;
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char folder[PATH_BYTES];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    const size_t length = realpath(folder, resolved) ? strlen(resolved) : 0;
    (void)snprintf(resolved + length, PATH_BYTES, "/%s", name);
}

/* A draft of a safetensors file locks it. They come last, so that they are held briefly, and in one
 * order for all commands, so that two cannot wait for each other. */
static int by_turn(const void *left, const void *right)
{
    const output_file *a = *(output_file *const *)left;
    const output_file *b = *(output_file *const *)right;
    if (a->is_safetensors != b->is_safetensors)
        return a->is_safetensors - b->is_safetensors;
    if (!a->is_safetensors)
        return (a > b) - (a < b);
    char paths[2][2 * PATH_BYTES];
    resolve(paths[0], a->path);
    resolve(paths[1], b->path);
    return strcmp(paths[0], paths[1]);
}

int outputs_deliver(outputs *out, clb_tensor *const *results)
{
    for (size_t i = 0; i < out->count && out->file_count == 0; i++)
        TRY(checked(print_result(results[i])));
    output_file *turns[MAX_WORDS];
    for (size_t i = 0; i < out->file_count; i++)
        turns[i] = &out->files[i];
    qsort(turns, out->file_count, sizeof(output_file *), by_turn);
    contents held = {0};
    for (size_t i = 0; i < out->file_count; i++) {
        output_file *file = turns[i];
        collect(&held, out, file, results);
        if (file->is_safetensors) {
            TRY(draft_safetensors(file, &held));
            continue;
        }
        if (!file->writer)
            TRY(open_npy(file, held.tensors[0]));
        TRY(checked(write_result(file->writer, held.tensors[0], file->path)));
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

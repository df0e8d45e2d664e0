/* Reading an operand from a file, a pipe or an archive. */
#include "input.h"

#include "io/formats.h"
#include "message.h"
#include "progress.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct archive_list {
    archive_list *next;
    clb_archive *archive;
    char path[];
};

/* A .npy file or a pipe while it is read. */
typedef struct npy_stream {
    clb_reader reader;
    FILE *file;
    const char *problem; /* why a read failed */
    uint64_t position;
    progress bar;
} npy_stream;

enum { PATH_BYTES = 4096 };

typedef enum file_kind {
    FILE_NONE,
    FILE_SPECIAL,
    FILE_FOLDER,
    FILE_REGULAR,
    FILE_ARCHIVE
} file_kind;

/* What the first `length` bytes of `location` name. As in NumPy, an archive is known by its first
 * bytes, and not by its name's ending. */
static file_kind examine(const char *location, size_t length)
{
    char path[PATH_BYTES];
    struct stat info;
    if (snprintf(path, sizeof path, "%.*s", (int)length, location) >= PATH_BYTES ||
        stat(path, &info) != 0)
        return FILE_NONE;
    if (!S_ISREG(info.st_mode))
        return S_ISDIR(info.st_mode) ? FILE_FOLDER : FILE_SPECIAL;
    char start[CLBI_FORMAT_START_BYTES];
    FILE *file = fopen(path, "rb");
    if (!file)
        return FILE_REGULAR;
    const clbi_format *format =
        clbi_format_identify(path, start, fread(start, 1, sizeof start, file));
    (void)fclose(file);
    const bool is_archive =
        format && (format->kind == CLBI_FORMAT_NPZ || format->kind == CLBI_FORMAT_SAFETENSORS ||
                   format->kind == CLBI_FORMAT_JSON);
    return is_archive ? FILE_ARCHIVE : FILE_REGULAR;
}

/* Both a path and a key may hold colons. The whole is a path if it exists. Otherwise the path ends
 * at the colon before which stands an archive or, failing that, some other file. */
size_t input_path_length(const char *location)
{
    size_t length = strlen(location);
    if (examine(location, length) != FILE_NONE)
        return length;
    file_kind best = FILE_SPECIAL;
    for (const char *colon = strchr(location, ':'); colon; colon = strchr(colon + 1, ':')) {
        const file_kind kind = examine(location, (size_t)(colon - location));
        if (kind > best) {
            best = kind;
            length = (size_t)(colon - location);
        }
    }
    return length;
}

bool input_is_archive(const char *location)
{
    return examine(location, input_path_length(location)) == FILE_ARCHIVE;
}

bool input_exists(const char *location)
{
    return examine(location, input_path_length(location)) != FILE_NONE;
}

static input_kind classify(const char *location)
{
    const size_t length = input_path_length(location);
    const file_kind kind = examine(location, length);
    if (kind == FILE_ARCHIVE || kind == FILE_FOLDER || location[length] == ':')
        return INPUT_MEMBER;
    return kind == FILE_SPECIAL ? INPUT_PIPE : INPUT_FILE;
}

static int64_t read_stream(void *user, void *data, size_t nbytes)
{
    npy_stream *from = user;
    const size_t count = fread(data, 1, nbytes, from->file);
    if (ferror(from->file)) {
        from->problem = strerror(errno);
        return -1;
    }
    from->position += count;
    (void)progress_update(&from->bar, from->position, from->reader.nbytes);
    return (int64_t)count;
}

static int cannot_open(const char *location, int error)
{
    const char *colon = strrchr(location, ':');
    if (error == ENOENT && colon && examine(location, (size_t)(colon - location)) == FILE_SPECIAL)
        return FAIL(STATUS_FAILED, "cannot read %s: an archive must be a regular file", location);
    return FAIL(STATUS_FAILED, "cannot read %s: %s", location, strerror(error));
}

static int open_stream(npy_stream *from, const char *location)
{
    *from = (npy_stream){.reader = {sizeof from->reader, read_stream, from, location, 0},
                         .bar = progress_start(location)};
    from->file = fopen(location, "rb");
    if (!from->file)
        return cannot_open(location, errno);
    struct stat info;
    if (fstat(fileno(from->file), &info) == 0 && S_ISREG(info.st_mode))
        from->reader.nbytes = (uint64_t)info.st_size;
    return STATUS_DONE;
}

static int close_stream(npy_stream *from, clb_status outcome)
{
    progress_erase();
    const int status =
        from->problem ? FAIL(STATUS_FAILED, "cannot read %s: %s", from->reader.name, from->problem)
                      : attempted(outcome);
    (void)fclose(from->file);
    return status;
}

static int describe_file(input *in)
{
    npy_stream from;
    TRY(open_stream(&from, in->location));
    TRY(settled(close_stream(&from, clb_npy_header_load_from(&in->header, &from.reader))));
    const clb_npy_header *header = in->header;
    in->info = (clb_archive_info){sizeof in->info, header->dtype, header->fortran_order,
                                  header->ndim, header->shape};
    return STATUS_DONE;
}

static int open_archive(clb_archive **found, archive_list **archives, const char *path,
                        size_t length)
{
    archive_list *item = *archives;
    while (item && (strncmp(item->path, path, length) != 0 || item->path[length]))
        item = item->next;
    if (!item) {
        item = calloc(1, sizeof *item + length + 1);
        if (!item)
            return FAIL(STATUS_FAILED, "out of memory");
        item->next = *archives;
        *archives = item;
        memcpy(item->path, path, length);
        TRY(checked(clb_archive_open(&item->archive, item->path)));
    }
    *found = item->archive;
    return STATUS_DONE;
}

/* Every key is listed, since this is how to look into a model. Those of a hostile file could hold
 * control characters, which a terminal would obey. */
static int ask_for_key(const input *in)
{
    const size_t count = clb_archive_count(in->archive);
    (void)fprintf(stderr, "clb: %s is an archive: write %s:KEY (its keys: %s", in->location,
                  in->location, count ? "" : "none");
    for (size_t i = 0; i < count; i++) {
        (void)fputs(i ? ", " : "", stderr);
        for (const char *at = clb_archive_key(in->archive, i); *at; at++)
            (void)fputc(iscntrl((unsigned char)*at) ? '?' : *at, stderr);
    }
    (void)fputs(")\n", stderr);
    return STATUS_USAGE;
}

static int describe_member(input *in, archive_list **archives)
{
    const size_t length = input_path_length(in->location);
    TRY(open_archive(&in->archive, archives, in->location, length));
    if (!in->location[length])
        return ask_for_key(in);
    in->key = in->location + length + 1;
    return checked(clb_archive_get_info(&in->info, in->archive, in->key));
}

int input_open(input *in, archive_list **archives, const char *location)
{
    *in = (input){classify(location), location, .info.struct_size = sizeof in->info};
    if (in->kind == INPUT_PIPE)
        return STATUS_DONE;
    return in->kind == INPUT_MEMBER ? describe_member(in, archives) : describe_file(in);
}

int input_load(clb_tensor **out, clb_context *ctx, const input *in)
{
    if (in->kind != INPUT_MEMBER) {
        npy_stream from;
        TRY(open_stream(&from, in->location));
        return close_stream(&from, clb_npy_load_from(out, ctx, &from.reader));
    }
    progress bar = progress_start(in->location);
    clb_archive_set_progress(in->archive, progress_update, &bar);
    const clb_status outcome = clb_archive_load(out, ctx, in->archive, in->key);
    clb_archive_set_progress(in->archive, NULL, NULL);
    progress_erase();
    return attempted(outcome);
}

void input_release(input *in)
{
    clb_npy_header_release(in->header);
    *in = (input){INPUT_NONE, .location = NULL};
}

void archive_list_release(archive_list *archives)
{
    while (archives) {
        archive_list *next = archives->next;
        clb_archive_release(archives->archive);
        free(archives);
        archives = next;
    }
}

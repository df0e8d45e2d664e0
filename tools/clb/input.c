/* Reading an operand from a file, a pipe or an archive. */
#include "input.h"

#include "npz.h"
#include "progress.h"
#include "report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct input {
    clb_reader reader;
    FILE *file; /* or else `member` */
    npz_member *member;
    const char *problem; /* why a read failed */
    uint64_t position;
    progress bar;
} input;

enum { PATH_BYTES = 4096 };

typedef enum file_kind { FILE_NONE, FILE_SPECIAL, FILE_REGULAR, FILE_ZIP } file_kind;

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
        return FILE_SPECIAL;
    char start[4] = "";
    FILE *file = fopen(path, "rb");
    if (file) {
        (void)!fread(start, 1, sizeof start, file);
        (void)fclose(file);
    }
    const bool is_zip = memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0;
    return is_zip ? FILE_ZIP : FILE_REGULAR;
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

bool input_exists(const char *location)
{
    return examine(location, input_path_length(location)) != FILE_NONE;
}

input_kind input_classify(const char *location)
{
    const size_t length = input_path_length(location);
    const file_kind kind = examine(location, length);
    if (kind == FILE_ZIP || location[length] == ':')
        return INPUT_MEMBER;
    return kind == FILE_SPECIAL ? INPUT_PIPE : INPUT_FILE;
}

static int64_t read_input(void *user, void *data, size_t nbytes)
{
    input *in = user;
    const int64_t count =
        in->file ? (int64_t)fread(data, 1, nbytes, in->file) : npz_read(in->member, data, nbytes);
    if (in->file ? ferror(in->file) : count < 0) {
        in->problem = in->file ? strerror(errno) : npz_problem(in->member);
        return -1;
    }
    in->position += (uint64_t)count;
    (void)progress_update(&in->bar, in->position, in->reader.nbytes);
    return count;
}

static int open_member(input *in, const char *location)
{
    const char *end = location + input_path_length(location);
    char *path = strndup(location, (size_t)(end - location));
    if (!path)
        return FAIL(STATUS_FAILED, "out of memory");
    const int status = npz_open(&in->member, &in->reader.nbytes, path, *end ? end + 1 : NULL);
    free(path);
    return status;
}

static int cannot_open(const char *location, int error)
{
    const char *colon = strrchr(location, ':');
    if (error == ENOENT && colon && examine(location, (size_t)(colon - location)) == FILE_SPECIAL)
        return FAIL(STATUS_FAILED, "cannot read %s: an archive must be a regular file", location);
    return FAIL(STATUS_FAILED, "cannot read %s: %s", location, strerror(error));
}

static int open_input(input *in, const char *location)
{
    *in = (input){.reader = {sizeof in->reader, read_input, in, location, 0},
                  .bar = progress_start(location)};
    if (input_classify(location) == INPUT_MEMBER)
        return open_member(in, location);
    in->file = fopen(location, "rb");
    if (!in->file)
        return cannot_open(location, errno);
    struct stat info;
    if (fstat(fileno(in->file), &info) == 0 && S_ISREG(info.st_mode))
        in->reader.nbytes = (uint64_t)info.st_size;
    return STATUS_DONE;
}

static int close_input(input *in, clb_status outcome)
{
    progress_erase();
    const int status = in->problem
                           ? FAIL(STATUS_FAILED, "cannot read %s: %s", in->reader.name, in->problem)
                           : attempted(outcome);
    if (in->file)
        (void)fclose(in->file);
    npz_close(in->member);
    return status;
}

int input_read_header(clb_npy_header **out, const char *location)
{
    input in;
    TRY(open_input(&in, location));
    return settled(close_input(&in, clb_npy_header_load_from(out, &in.reader)));
}

int input_load(clb_tensor **out, clb_context *ctx, const char *location)
{
    input in;
    TRY(open_input(&in, location));
    const clb_status outcome = clb_npy_load_from(out, ctx, &in.reader);
    /* An archive's checksum is compared at the member's end. */
    char rest[4096];
    while (outcome == CLB_OK && in.member && read_input(&in, rest, sizeof rest) > 0)
        continue;
    return close_input(&in, outcome);
}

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

/* Where the archive's name ends, or NULL if `location` names none. */
static const char *archive_end(const char *location)
{
    for (const char *at = strstr(location, ".npz"); at; at = strstr(at + 1, ".npz"))
        if (at[4] == ':' || at[4] == '\0')
            return at + 4;
    return NULL;
}

input_kind input_classify(const char *location)
{
    struct stat info;
    const bool exists = stat(location, &info) == 0;
    const char *end = archive_end(location);
    if (end && !(exists && *end))
        return INPUT_MEMBER;
    return exists && !S_ISREG(info.st_mode) ? INPUT_PIPE : INPUT_FILE;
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
    const char *end = archive_end(location);
    char *path = strndup(location, (size_t)(end - location));
    if (!path)
        return FAIL(STATUS_FAILED, "out of memory");
    const int status = npz_open(&in->member, &in->reader.nbytes, path, *end ? end + 1 : NULL);
    free(path);
    return status;
}

static int open_input(input *in, const char *location)
{
    *in = (input){.reader = {sizeof in->reader, read_input, in, location, 0},
                  .bar = progress_start(location)};
    if (input_classify(location) == INPUT_MEMBER)
        return open_member(in, location);
    in->file = fopen(location, "rb");
    if (!in->file)
        return FAIL(STATUS_FAILED, "cannot read %s: %s", location, strerror(errno));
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
                           : checked(outcome);
    if (in->file)
        (void)fclose(in->file);
    npz_close(in->member);
    return status;
}

int input_read_header(clb_npy_header **out, const char *location)
{
    input in;
    TRY(open_input(&in, location));
    return close_input(&in, clb_npy_header_load_from(out, &in.reader));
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

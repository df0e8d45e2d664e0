/* An open archive, and what each format does for it. */
#ifndef CLBI_FILES_ARCHIVE_H
#define CLBI_FILES_ARCHIVE_H

#include "failure.h"
#include "io/formats.h"
#include <clbroadcast/files.h>

#include <stdio.h>

typedef struct clbi_archive_format {
    /* Sets `state`, and adds the keys. After a failure, `close` is still called. */
    clb_status (*open)(clb_archive *archive);
    /* The index of the tensor that `key` names, or else the count. */
    size_t (*find)(const clb_archive *archive, const char *key);
    clb_status (*describe)(clb_archive_info *info, clb_archive *archive, size_t index);
    clb_status (*load)(clb_tensor **out, clb_context *ctx, clb_archive *archive, size_t index);
    void (*close)(clb_archive *archive);
} clbi_archive_format;

/* Each is defined only in a build that has its library. */
extern const clbi_archive_format clbi_index_format;
extern const clbi_archive_format clbi_npz_format;
extern const clbi_archive_format clbi_safetensors_format;

struct clb_archive {
    const clbi_archive_format *format;
    void *state; /* the format's own */
    FILE *file;
    uint64_t bytes; /* the file's length when it was opened */
    size_t count;
    char **keys;    /* the array and each key come from malloc */
    char ***sorted; /* the places in `keys`, in the order of their keys */
    clb_progress_fn progress;
    void *user;
    char path[];
};

/* Like clb_archive_open, but for a single safetensors file only. */
clb_status clbi_safetensors_open(clb_archive **out, const char *path);

/* For a format's `open`: makes room for the keys, and adds a copy of the next one. */
clb_status clbi_archive_reserve_keys(clb_archive *archive, size_t count);
clb_status clbi_archive_add_key(clb_archive *archive, const char *key);

/* The index of the last key that equals `key`, or else the count. */
size_t clbi_archive_find_key(const clb_archive *archive, const char *key);

/* Fills `data` with the file's bytes from `at` on. */
clb_status clbi_archive_read(void *data, size_t bytes, const clb_archive *archive, uint64_t at);

/* Fails with a message that names the file's format, and says what to do with it. */
clb_status clbi_archive_refuse(const clb_archive *archive, const clbi_format *format);

/* Tells the caller's callback how far a load is, and fails if that asks to stop. */
static inline clb_status clbi_archive_advance(const clb_archive *archive, uint64_t done,
                                              uint64_t total)
{
    if (archive->progress && !archive->progress(archive->user, done, total))
        return FAIL(CLB_ERROR_CANCELLED, "loading from %s was cancelled", archive->path);
    return CLB_OK;
}

#endif

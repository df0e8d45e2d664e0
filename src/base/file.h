/* Reading files, and replacing them atomically. Every error message names the file. */
#ifndef CLBI_BASE_FILE_H
#define CLBI_BASE_FILE_H

#include "base/error.h"

typedef struct clbi_file {
    const char *path; /* borrowed */
    int descriptor;
    uint64_t bytes; /* UINT64_MAX for a pipe or a device */
} clbi_file;

clb_status clbi_file_open(clbi_file *file, const char *path);

/* Fills `data`, unless the file ends first; *count says how far it got. */
clb_status clbi_file_read(size_t *count, void *data, size_t bytes, clbi_file *file);

void clbi_file_close(clbi_file *file);

/* New content for a path, written under a hidden name beside it and then renamed over it, so that
 * a reader sees the old file or the whole new one. A symbolic link is followed and stays a link,
 * and the file keeps its permissions. What cannot be replaced (a pipe, a device, /dev/stdout) is
 * written directly. */
typedef struct clbi_draft clbi_draft;

clb_status clbi_draft_create(clbi_draft **out, const char *path);

/* Deletes the draft unless it was committed. Accepts NULL, and keeps the error message. */
void clbi_draft_release(clbi_draft *draft);

/* Waits until no other draft of the same file holds its lock, in any process, and holds it until
 * this one is released. Whoever makes new content from the old takes it before reading. */
clb_status clbi_draft_lock(clbi_draft *draft);

clb_status clbi_draft_write(clbi_draft *draft, const void *data, size_t bytes);

/* The absolute hidden name; NULL if the draft is written directly. */
const char *clbi_draft_path(const clbi_draft *draft);

/* Grows the draft to `bytes`, taking the disk space now where the system can. */
clb_status clbi_draft_reserve(clbi_draft *draft, uint64_t bytes);

/* Puts all the drafts in place, or none. Either way they can only be released afterwards. */
clb_status clbi_draft_commit(size_t count, clbi_draft *const *drafts);

/* A whole draft in one call. */
clb_status clbi_file_replace(const char *path, const void *data, size_t bytes);

#endif

/* Regular files that any number of threads read and write at given positions.
 *
 * Unlike a mapping, this turns a full disk or a file cut short into an error instead of a signal,
 * holds no page in the process, and lets machines write side by side in one file. */
#ifndef CLBI_BASE_RANDOM_ACCESS_H
#define CLBI_BASE_RANDOM_ACCESS_H

#include "base/error.h"

typedef struct clbi_random_file clbi_random_file;

typedef enum clbi_file_mode { CLBI_FILE_READ, CLBI_FILE_WRITE } clbi_file_mode;

/* Opens a file that exists. Messages call it `name`. */
clb_status clbi_random_open(clbi_random_file **out, const char *path, const char *name,
                            clbi_file_mode mode);

/* A file of `bytes` in the temporary folder, which vanishes when it is closed. */
clb_status clbi_random_scratch(clbi_random_file **out, uint64_t bytes);

/* Accepts NULL. */
void clbi_random_close(clbi_random_file *file);

/* The length that the file had when it was opened. */
uint64_t clbi_random_bytes(const clbi_random_file *file);

clb_status clbi_random_read(void *data, size_t bytes, clbi_random_file *file, uint64_t at);
clb_status clbi_random_write(clbi_random_file *file, uint64_t at, const void *data, size_t bytes);

/* Waits until the disk, or the file server, has what was written. */
clb_status clbi_random_flush(clbi_random_file *file);

#endif

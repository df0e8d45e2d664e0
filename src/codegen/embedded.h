/* The files of kernels/, which the build embeds. */
#ifndef CLBI_CODEGEN_EMBEDDED_H
#define CLBI_CODEGEN_EMBEDDED_H

#include <string.h>

typedef struct clbi_embedded_file {
    const char *path; /* below kernels/, such as "ops/arithmetic.cl" */
    const char *text;
} clbi_embedded_file;

/* Sorted by path. */
extern const clbi_embedded_file clbi_embedded_files[];
extern const size_t clbi_embedded_count;

/* The text of a file that exists. */
static inline const char *clbi_embedded_text(const char *path)
{
    const clbi_embedded_file *file = clbi_embedded_files;
    while (strcmp(file->path, path) != 0)
        file++;
    return file->text;
}

#endif

/* The files of kernels/, which the build embeds. */
#ifndef CLBI_CODEGEN_EMBEDDED_H
#define CLBI_CODEGEN_EMBEDDED_H

#include <stddef.h>

typedef struct clbi_embedded_file {
    const char *path; /* below kernels/, such as "ops/arithmetic.cl" */
    const char *text;
} clbi_embedded_file;

/* Sorted by path. */
extern const clbi_embedded_file clbi_embedded_files[];
extern const size_t clbi_embedded_count;

#endif

/* Telling a file's format from its first bytes or its name, for the formats that are read and for
 * those that users are likely to try. This needs nothing else of the library, so the companion
 * library and the command compile it too. */
#ifndef CLBI_IO_FORMATS_H
#define CLBI_IO_FORMATS_H

#include <stdbool.h>
#include <stddef.h>

enum { CLBI_FORMAT_START_BYTES = 128 }; /* enough to tell a format */

typedef enum clbi_format_kind {
    CLBI_FORMAT_FOREIGN, /* not read */
    CLBI_FORMAT_NPY,
    CLBI_FORMAT_NPZ,
    CLBI_FORMAT_SAFETENSORS,
    CLBI_FORMAT_JSON, /* read if it is the index of a sharded model */
    CLBI_FORMAT_TEXT
} clbi_format_kind;

typedef struct clbi_format {
    clbi_format_kind kind;
    const char *name;    /* completes "it is ..." */
    const char *endings; /* in lower case, each followed by a space */
    const char *magic;   /* what a file starts with, or NULL */
    const char *advice;  /* what to do with a file that was given in place of another format */
} clbi_format;

/* The format that the ending of path[0..length) stands for, in either case; or NULL. */
const clbi_format *clbi_format_by_ending(const char *path, size_t length);

/* The format of a file whose first `count` bytes are `start`; or NULL. Its path decides only where
 * the bytes do not. */
const clbi_format *clbi_format_identify(const char *path, const char *start, size_t count);

/* The format that the ending of `path` promises, unless that is `kind`; or NULL. */
const clbi_format *clbi_format_other_than(clbi_format_kind kind, const char *path);

#endif

/* The .clb files below this folder, which the build embeds. */
#ifndef CLBI_LANG_LIBRARY_FILES_H
#define CLBI_LANG_LIBRARY_FILES_H

#include <stddef.h>

typedef struct clbi_library_file {
    const char *path; /* such as "torch/scans.clb"; the folder is the module */
    const char *text;
} clbi_library_file;

/* Sorted by path. */
extern const clbi_library_file clbi_library_files[];
extern const size_t clbi_library_count;

#endif

/* The library's folders in the user's home, and the files in them. */
#ifndef CLBI_BASE_FOLDER_H
#define CLBI_BASE_FOLDER_H

#include "base/error.h"

typedef struct clbi_path {
    char text[4096];
} clbi_path;

typedef enum clbi_folder_kind {
    CLBI_CACHE_FOLDER,
    CLBI_TUNING_FOLDER,
    CLBI_CONFIG_FOLDER
} clbi_folder_kind;

/* The path of the file `name` in a folder, or of the folder itself if `name` is NULL. */
clb_status clbi_folder_path(clbi_path *path, clbi_folder_kind kind, const char *name);

/* Makes the folder and those above it, for the user alone: cached kernels are code. */
clb_status clbi_folder_create(clbi_folder_kind kind);

typedef struct clbi_folder_entry {
    char name[64];
    uint64_t bytes;
    int64_t modified; /* in seconds */
} clbi_folder_entry;

/* The regular files whose names fit an entry, for the caller to free. A missing folder has none. */
clb_status clbi_folder_list(clbi_folder_entry **entries, size_t *count, clbi_folder_kind kind);

/* A missing file is no failure. */
clb_status clbi_folder_remove(clbi_folder_kind kind, const char *name);

/* A whole regular file and a terminator, for the caller to free; NULL if there is no such file. */
clb_status clbi_path_read(char **data, size_t *bytes, const clbi_path *path, size_t max_bytes);

/* Sets the time of modification to now, if it may. */
void clbi_path_touch(const clbi_path *path);

#endif

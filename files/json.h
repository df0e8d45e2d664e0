/* Parsing a stretch of an archive as JSON. */
#ifndef CLBI_FILES_JSON_H
#define CLBI_FILES_JSON_H

#include "archive.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Succeeds if the bytes could be read. If they are not JSON, or have a key twice, *out is NULL and
 * `error` says why. A file may start with the byte order mark that editors on Windows add. */
static inline clb_status clbi_archive_read_json(json_t **out, json_error_t *error,
                                                const clb_archive *archive, uint64_t at,
                                                size_t length)
{
    *out = NULL;
    char *text = calloc(length + 1, 1);
    if (!text)
        return OUT_OF_MEMORY(archive->path);
    const clb_status status = clbi_archive_read(text, length, archive, at);
    const size_t mark = at == 0 && strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (status == CLB_OK)
        *out = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, error);
    free(text);
    return status;
}

#endif

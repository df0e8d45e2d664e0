/* Reading an operand from FILE.npy, from a pipe, or from ARCHIVE:KEY. */
#ifndef CLB_TOOL_INPUT_H
#define CLB_TOOL_INPUT_H

#include <clbroadcast/io.h>

typedef enum input_kind {
    INPUT_FILE,   /* a regular file, which can be mapped; or one that is missing */
    INPUT_MEMBER, /* of an archive */
    INPUT_PIPE    /* can be read only once, so its header cannot be read first */
} input_kind;

input_kind input_classify(const char *location);

/* How much of `location` is the path of a file: all but a member's ":KEY". */
size_t input_path_length(const char *location);

/* Whether there is a file at that path. */
bool input_exists(const char *location);

int input_read_header(clb_npy_header **out, const char *location);

/* Shows a progress bar if it takes long. May return STATUS_NO_MEMORY. */
int input_load(clb_tensor **out, clb_context *ctx, const char *location);

#endif

/* Reading an operand from FILE.npy, from a pipe, or from ARCHIVE:KEY. */
#ifndef CLB_TOOL_INPUT_H
#define CLB_TOOL_INPUT_H

#include <clbroadcast/files.h>

typedef enum input_kind {
    INPUT_NONE,   /* the operand comes from no file */
    INPUT_FILE,   /* a regular file, which can be mapped; or one that is missing */
    INPUT_MEMBER, /* of an archive */
    INPUT_PIPE    /* can be read only once, so its header cannot be read first */
} input_kind;

/* The archives that are open, so that a model's hundreds of operands share one. Start from NULL. */
typedef struct archive_list archive_list;

typedef struct input {
    input_kind kind;
    const char *location;
    clb_archive_info info;  /* of a file or a member; its shape is lent by one of the next two */
    clb_npy_header *header; /* of a file */
    clb_archive *archive;   /* of a member; lent by the list */
    const char *key;
} input;

/* How much of `location` is the path of a file: all but a member's ":KEY". */
size_t input_path_length(const char *location);

/* Whether there is a file at that path, and whether it is an archive. */
bool input_exists(const char *location);
bool input_is_archive(const char *location);

/* Reads the header, unless `location` is a pipe. Release the input whatever the outcome. */
int input_open(input *in, archive_list **archives, const char *location);

static inline bool input_has_info(const input *in)
{
    return in->kind == INPUT_FILE || in->kind == INPUT_MEMBER;
}

/* Shows a progress bar if it takes long. May return STATUS_NO_MEMORY. */
int input_load(clb_tensor **out, clb_context *ctx, const input *in);

/* Leaves an input of INPUT_NONE. */
void input_release(input *in);

void archive_list_release(archive_list *archives);

#endif

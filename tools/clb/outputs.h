/* Where results go: to the -o files, which change together or not at all, or to standard output. */
#ifndef CLB_TOOL_OUTPUTS_H
#define CLB_TOOL_OUTPUTS_H

#include "job.h"

/* Start from {0}. */
typedef struct outputs {
    word_list paths; /* none: the results are printed */
    size_t count;    /* of results */
    clb_npy_writer *writers[MAX_RESULTS];
} outputs;

option_spec output_option(outputs *out);

/* Sets `count`, and checks that the paths are as many, or none. */
int outputs_expect(outputs *out, size_t count);

/* Starts the drafts that are not started yet, so that a bad path shows before the work is done.
 * `results` may be placeholders. Without paths, it refuses a result that is too large to hold. */
int outputs_open(outputs *out, clb_tensor *const *results);

/* Prints the results, or writes and commits them. */
int outputs_deliver(outputs *out, clb_tensor *const *results);

/* Replaces the files with the drafts, for a caller that has filled them itself. */
int outputs_commit(outputs *out);

/* Deletes the drafts that were not committed. */
void outputs_discard(outputs *out);

/* The same, and then signals no longer wait, or look for drafts. */
void outputs_release(outputs *out);

#endif

/* Where results go: to the -o files, which change together or not at all, or to standard output. */
#ifndef CLB_TOOL_OUTPUTS_H
#define CLB_TOOL_OUTPUTS_H

#include "job.h"

enum { MAX_OUTPUTS = MAX_RESULTS + MAX_OPERANDS }; /* results and gradients */

typedef struct output_file {
    char *path;
    bool is_safetensors;    /* it takes any number of results, and a .npy file takes one */
    clb_npy_writer *writer; /* of a safetensors file, only while the results are delivered */
} output_file;

typedef struct destination {
    output_file *file;
    const char *key; /* in a safetensors file */
} destination;

/* Start from {0}. */
typedef struct outputs {
    word_list paths;                     /* as they were given; none: the results are printed */
    destination destinations[MAX_WORDS]; /* what each of those means */
    size_t file_count;
    output_file files[MAX_WORDS];
    size_t count; /* of results */
} outputs;

option_spec output_option(outputs *out);

bool names_stdout(const char *path);

/* Works out the files and the destinations from the paths. */
int outputs_parse(outputs *out);

/* Sets `count`, and checks that the paths are as many, or none. */
int outputs_expect(outputs *out, size_t count);

/* Starts the drafts of .npy files that are not started yet, and tries those of safetensors files,
 * so that a bad path shows before the work is done. `results` may be placeholders. Without paths,
 * it refuses a result that is too large to hold. */
int outputs_open(outputs *out, clb_tensor *const *results);

/* Prints the results, or writes and commits them. */
int outputs_deliver(outputs *out, clb_tensor *const *results);

/* Whether the open outputs are all drafts of .npy files, which can be filled in any order. */
bool outputs_are_npy_drafts(const outputs *out);

/* Deletes the drafts that were not committed. */
void outputs_discard(outputs *out);

/* The same, and then signals no longer wait, or look for drafts. No file remains to be opened. */
void outputs_release(outputs *out);

#endif

/* What the two forms of clb eval share: whole arrays on one device, and streaming. */
#ifndef CLB_TOOL_EVAL_H
#define CLB_TOOL_EVAL_H

#include "fleet.h"
#include "outputs.h"
#include "progress.h"

typedef struct evaluation {
    /* From the command line. */
    word_list words;
    word_list selectors;
    strictness strict;
    const char *max_memory;
    const char *stats_path;
    bool mpi;
    bool check;
    outputs out;

    clb_context_options options;
    ranks group;
    job work;
    clb_tensor *results[MAX_RESULTS];
    fleet devices;
    progress bar;
} evaluation;

/* Puts placeholders in `results`, and checks that the outputs are as many. */
int infer_results(evaluation *eval);

/* Does nothing without --check. May return STATUS_NO_MEMORY. */
int check_against_reference(const evaluation *eval);

/* Whether a job that is bound to one device, with placeholders in `results`, is better streamed. */
bool should_stream(const evaluation *eval);

/* The whole job, through the device that it is bound to, or else through those asked for.
 * Outputs that are open already stay so, since a pipe has been sent its header. */
int evaluate_streamed(evaluation *eval);

#endif

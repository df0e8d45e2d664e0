/* The devices that one rank streams through, and their statistics. */
#ifndef CLB_TOOL_FLEET_H
#define CLB_TOOL_FLEET_H

#include "options.h"
#include "ranks.h"

/* Start from {0}. */
typedef struct fleet {
    size_t count;
    clb_context *contexts[MAX_WORDS];
} fleet;

/* Opens this rank's share of the devices that `selectors` name, which may be none. */
int fleet_open(fleet *devices, const word_list *selectors, const clb_context_options *options,
               const ranks *group);

/* Finds out before the work whether fleet_write_stats could write `path`, and changes nothing. */
int check_stats_path(const char *path);

/* Collects the statistics of every rank, and writes them on rank 0. All ranks must call it. */
int fleet_write_stats(const char *path, const fleet *devices, clb_context *stream,
                      const ranks *group);

void fleet_release(fleet *devices);

#endif

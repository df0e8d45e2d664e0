/* A progress bar on standard error. It shows only on a terminal, and only once work has taken half
 * a second. One thread at a time may use it. */
#ifndef CLB_TOOL_PROGRESS_H
#define CLB_TOOL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    const char *label; /* borrowed; it may be changed between updates */
    double started;
    double next_draw;
} progress;

progress progress_start(const char *label);

/* A clb_progress_fn whose `user` is a `progress *`. It never asks to stop, and erases the bar when
 * `done` reaches `total`. */
bool progress_update(void *user, uint64_t done, uint64_t total);

/* For work that cannot tell how far it is, such as one long kernel: a thread keeps the bar moving
 * and counts the seconds, until the next progress_erase. */
void progress_keep_moving(const char *label);

/* Erases the bar, if one shows, so that something else can be printed. */
void progress_erase(void);

#endif

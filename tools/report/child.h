/* Running work in a process of its own, so that a driver which crashes or hangs ends only that. */
#ifndef CLB_REPORT_CHILD_H
#define CLB_REPORT_CHILD_H

#include <stdio.h>

typedef struct child_work {
    const char *name;                 /* for the progress bar */
    int (*run)(const void *argument); /* returns an exit status */
    const void *argument;
} child_work;

typedef struct child_outcome {
    int status;       /* STATUS_DONE, STATUS_MISMATCH or STATUS_FAILED */
    char failure[96]; /* how it ended, in words, unless it is done */
} child_outcome;

/* All that the work prints goes to `output`. It is killed after `seconds`, or when an interrupt is
 * pending. The caller must never have used OpenCL, which does not survive a fork. */
child_outcome run_in_child(FILE *output, const child_work *work, long seconds);

#endif

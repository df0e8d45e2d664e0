/* Leaving no draft behind when a signal, such as Ctrl-C's, ends the command. */
#ifndef CLB_TOOL_INTERRUPT_H
#define CLB_TOOL_INTERRUPT_H

#include <stdbool.h>

/* From now on a signal deletes this file, says so, and then ends the process as it would have.
 * `path` is copied, and may be NULL. */
void delete_on_interrupt(const char *path);

/* Between these two a signal waits, so that it cannot come between two files' replacement. The
 * second also forgets the files. */
void hold_interrupts(void);
void resume_interrupts(void);

/* For a command that is ending anyway. Returns whether a signal was waiting. */
bool ignore_interrupts(void);

/* Whether a signal is waiting, so that work which holds them can stop early. */
bool interrupt_is_pending(void);

#endif

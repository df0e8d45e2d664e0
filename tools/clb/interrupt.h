/* Leaving no draft behind when a signal, such as Ctrl-C's, ends the command. */
#ifndef CLB_TOOL_INTERRUPT_H
#define CLB_TOOL_INTERRUPT_H

#include <stdbool.h>

/* Takes charge of the signals that end a process. Call it before any thread is started. */
void watch_interrupts(void);

/* From now on a signal deletes this file, says so, and then ends the process as it would have.
 * `path` is copied, and may be NULL. */
void delete_on_interrupt(const char *path);

/* Does the same for the drafts that the library has since made beside those, for a streamed save.
 */
void adopt_drafts(void);

/* Undoes every delete_on_interrupt, once the files are gone. */
void forget_drafts(void);

/* Between these two a signal waits, so that it cannot come between two files' replacement. */
void hold_interrupts(void);
void resume_interrupts(void);

/* For a command that is ending anyway. Returns the signal that was waiting, or 0. */
int ignore_interrupts(void);

/* Whether a signal is waiting, so that work which holds them can stop early. */
bool interrupt_is_pending(void);

#endif

/* Running a function when the process begins to end. */
#ifndef CLBI_BASE_EARLY_EXIT_H
#define CLBI_BASE_EARLY_EXIT_H

/* Makes `exit` call `handler` before any function that was registered with atexit. This works only
 * with glibc, and only if the main thread both calls this and exits. Later calls do nothing. */
void clbi_at_early_exit(void (*handler)(void *unused));

#endif

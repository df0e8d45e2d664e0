/* Running a function when the process begins to end. */
#ifndef CLBI_BASE_EARLY_EXIT_H
#define CLBI_BASE_EARLY_EXIT_H

/* Has the main thread's `exit` call `handler` before all that atexit was given, however late. It
 * does so only with glibc, and only the first call from the main thread counts. */
void clbi_at_early_exit(void (*handler)(void *unused));

#endif

/* Child processes and scratch folders, for what shows only from one process to the next. */
#ifndef TESTS_PROCESS_H
#define TESTS_PROCESS_H

#include <sys/types.h>

/* Runs this program again with `role` as its one argument, in the present environment. */
pid_t start_self(const char *role);

/* The child's exit status, or 128 plus the signal that ended it. */
int wait_for(pid_t child);

/* A cmocka setup that points XDG_CACHE_HOME and XDG_CONFIG_HOME at a new folder, whose path is
 * *state, and turns the disk cache on; and the teardown that removes the folder. */
int enter_new_home(void **state);
int leave_new_home(void **state);

#endif

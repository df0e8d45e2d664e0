/* Forks. A child has its parent's memory, but only the thread that forked. So a driver's threads
 * are gone there, and a lock that another thread held stays locked for ever. */
#ifndef CLBI_BASE_FORK_H
#define CLBI_BASE_FORK_H

#include "base/error.h"
#include "base/lock.h"

/* A number above 0, which differs from the one that any ancestor of this process was given. */
unsigned clbi_process_generation(void);

/* Fails, and says what to do, unless `theirs` is this process's generation. */
clb_status clbi_check_not_forked(unsigned theirs);

/* From now on a fork waits until the lock is free. lock.c calls it for CLBI_LOCK_INIT. */
void clbi_fork_guard(clbi_lock *lock);

#endif

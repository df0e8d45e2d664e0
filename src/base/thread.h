/* Threads, and a condition for one to wait on. */
#ifndef CLBI_BASE_THREAD_H
#define CLBI_BASE_THREAD_H

#include "base/error.h"
#include "base/lock.h"

#ifdef _WIN32
typedef void *clbi_thread_handle;
typedef struct clbi_condition {
    void *state; /* a CONDITION_VARIABLE */
} clbi_condition;
#else
typedef pthread_t clbi_thread_handle;
typedef pthread_cond_t clbi_condition;
#endif

typedef struct clbi_thread {
    clbi_thread_handle handle;
    void (*work)(void *argument);
    void *argument;
} clbi_thread;

/* `thread` must stay where it is until it is joined. */
clb_status clbi_thread_start(clbi_thread *thread, void (*work)(void *), void *argument);
void clbi_thread_join(clbi_thread *thread);

void clbi_condition_init(clbi_condition *condition);
void clbi_condition_destroy(clbi_condition *condition);
void clbi_condition_signal(clbi_condition *condition);

/* Releases the lock while it waits. It may return unsignalled. */
void clbi_condition_wait(clbi_condition *condition, clbi_lock *lock);

#endif

/* A mutex that can be initialised statically, and so cannot fail. */
#ifndef CLBI_BASE_LOCK_H
#define CLBI_BASE_LOCK_H

#ifdef _WIN32
typedef struct clbi_lock {
    void *state; /* an SRWLOCK */
} clbi_lock;
#define CLBI_LOCK_INIT                                                                             \
    {                                                                                              \
        0                                                                                          \
    }
#else
#include <pthread.h>
typedef pthread_mutex_t clbi_lock;
#define CLBI_LOCK_INIT PTHREAD_MUTEX_INITIALIZER
#endif

void clbi_lock_init(clbi_lock *lock);
void clbi_lock_destroy(clbi_lock *lock);
void clbi_lock_acquire(clbi_lock *lock);
void clbi_lock_release(clbi_lock *lock);

#endif

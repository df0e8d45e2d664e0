/* A mutex that can be initialised statically, and so cannot fail. */
#ifndef CLBI_BASE_LOCK_H
#define CLBI_BASE_LOCK_H

/* A fork waits for a lock made by CLBI_LOCK_INIT, so that the child finds it free. It does not wait
 * for a CLBI_DRIVER_LOCK_INIT, which may be held during calls to a driver: drivers fork too, and a
 * child never calls one. */
// clang-format off
#ifdef _WIN32
typedef struct clbi_lock {
    void *state; /* an SRWLOCK */
} clbi_lock;
#define CLBI_LOCK_INIT {0}
#define CLBI_DRIVER_LOCK_INIT {0}
#else
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
typedef struct clbi_lock {
    pthread_mutex_t mutex;
    atomic_bool needs_guard; /* these two are fork.c's */
    struct clbi_lock *next_guarded;
} clbi_lock;
#define CLBI_LOCK_INIT {.mutex = PTHREAD_MUTEX_INITIALIZER, .needs_guard = true}
#define CLBI_DRIVER_LOCK_INIT {.mutex = PTHREAD_MUTEX_INITIALIZER}
#endif
// clang-format on

void clbi_lock_init(clbi_lock *lock);
void clbi_lock_destroy(clbi_lock *lock);
void clbi_lock_acquire(clbi_lock *lock);
void clbi_lock_release(clbi_lock *lock);

#endif

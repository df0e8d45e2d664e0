/* The mutex, on Windows and on POSIX. */
#include "base/lock.h"

#ifdef _WIN32
#include <windows.h>

void clbi_lock_init(clbi_lock *lock)
{
    InitializeSRWLock((PSRWLOCK)lock);
}

void clbi_lock_destroy(clbi_lock *lock)
{
    (void)lock;
}

void clbi_lock_acquire(clbi_lock *lock)
{
    AcquireSRWLockExclusive((PSRWLOCK)lock);
}

void clbi_lock_release(clbi_lock *lock)
{
    ReleaseSRWLockExclusive((PSRWLOCK)lock);
}

#else
#include "base/fork.h"

void clbi_lock_init(clbi_lock *lock)
{
    atomic_init(&lock->needs_guard, false);
    (void)pthread_mutex_init(&lock->mutex, NULL);
}

void clbi_lock_destroy(clbi_lock *lock)
{
    (void)pthread_mutex_destroy(&lock->mutex);
}

void clbi_lock_acquire(clbi_lock *lock)
{
    if (lock->needs_guard)
        clbi_fork_guard(lock);
    (void)pthread_mutex_lock(&lock->mutex);
}

void clbi_lock_release(clbi_lock *lock)
{
    (void)pthread_mutex_unlock(&lock->mutex);
}

#endif

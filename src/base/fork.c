/* Noticing forks, and keeping static locks usable across them. */
#include "base/fork.h"

static unsigned generation = 1; /* it changes only while the process has a single thread */

clb_status clbi_check_not_forked(unsigned theirs)
{
    if (theirs == generation)
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_DEVICE,
                     "this process was forked after its parent began to use a device, and devices "
                     "and their tensors do not survive a fork: start it with exec or posix_spawn "
                     "(in Python, multiprocessing.get_context(\"spawn\")), or fork before the "
                     "first use");
}

#ifdef _WIN32

unsigned clbi_process_generation(void)
{
    return generation;
}

#else

static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static clbi_lock *guarded;

/* Unlocks the list, and its locks before `end`. */
static void unlock_until(const clbi_lock *end)
{
    for (clbi_lock *lock = guarded; lock != end; lock = lock->next_guarded)
        (void)pthread_mutex_unlock(&lock->mutex);
    (void)pthread_mutex_unlock(&list_mutex);
}

/* Other threads nest these locks in their own order, so this holds none while it waits for one. */
static void before_fork(void)
{
    for (;;) {
        (void)pthread_mutex_lock(&list_mutex);
        clbi_lock *lock = guarded;
        while (lock && pthread_mutex_trylock(&lock->mutex) == 0)
            lock = lock->next_guarded;
        if (!lock)
            return;
        unlock_until(lock);
        (void)pthread_mutex_lock(&lock->mutex);
        (void)pthread_mutex_unlock(&lock->mutex);
    }
}

static void in_parent(void)
{
    unlock_until(NULL);
}

static void in_child(void)
{
    generation++;
    unlock_until(NULL);
}

static void add_handlers(void)
{
    (void)pthread_atfork(before_fork, in_parent, in_child);
}

static void watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, add_handlers);
}

unsigned clbi_process_generation(void)
{
    watch_forks();
    return generation;
}

void clbi_fork_guard(clbi_lock *lock)
{
    watch_forks();
    (void)pthread_mutex_lock(&list_mutex);
    if (lock->needs_guard) {
        lock->next_guarded = guarded;
        guarded = lock;
        lock->needs_guard = false;
    }
    (void)pthread_mutex_unlock(&list_mutex);
}

#endif

/* Finishing every queue before the process ends.
 *
 * PoCL needs its compiler's static objects for work that is still queued. The compiler makes them
 * on first use, and exit destroys them before it runs any handler that was registered earlier. So
 * the queues are finished in a hook that runs before all handlers (base/early_exit.h). Where there
 * is no such hook, an ordinary handler does it. That one is registered again after each of the
 * first few compilations, so that it stays ahead of the compiler's destructors.
 *
 * They are finished only once: after the hook, Oclgrind's thread-local objects are gone, and any
 * call to it uses freed memory. */
#include "backend/opencl/exit.h"

#include "backend/opencl/device.h"
#include "base/early_exit.h"
#include "base/list.h"

#include <stdlib.h>

enum { MAX_RENEWALS = 8 }; /* C promises room for only 32 handlers */

static clbi_lock lock = CLBI_DRIVER_LOCK_INIT;
static clbi_opencl *live;
static atomic_bool has_begun, have_finished;

static void finish_queues(void *unused)
{
    (void)unused;
    if (atomic_exchange(&have_finished, true))
        return;
    if (clbi_opencl_claim() != CLB_OK) /* the child of a fork would wait for ever */
        return;
    clbi_lock_acquire(&lock);
    for (const clbi_opencl *cl = live; cl; cl = cl->next)
        (void)clbi_opencl_finish(cl, cl->queue);
    clbi_lock_release(&lock);
}

static void begin_exit(void)
{
    atomic_store(&has_begun, true);
    finish_queues(NULL);
}

void clbi_exit_watch(clbi_opencl *cl)
{
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered))
        (void)atexit(begin_exit);
    clbi_at_early_exit(finish_queues);
    clbi_lock_acquire(&lock);
    CLBI_LIST_PUSH(live, cl);
    clbi_lock_release(&lock);
}

void clbi_exit_forget(clbi_opencl *cl)
{
    clbi_lock_acquire(&lock);
    CLBI_LIST_REMOVE(cl);
    clbi_lock_release(&lock);
}

void clbi_exit_note_compilation(void)
{
    static atomic_uint_least64_t compilations;
    if (atomic_fetch_add(&compilations, 1) < MAX_RENEWALS)
        (void)atexit(begin_exit);
}

bool clbi_exit_has_begun(void)
{
    return atomic_load(&has_begun);
}

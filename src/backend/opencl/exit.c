/* Finishing every queue before the process ends.
 *
 * Exit handlers and the destructors of static objects run in reverse order of registration. A
 * driver's compiler makes its static objects on first use, and PoCL needs them for work that is
 * still queued. So the queues are finished before any handler runs, where the system allows that.
 * For other systems and threads, an ordinary handler is registered again after the first few
 * compilations. */
#include "backend/opencl/exit.h"

#include "base/early_exit.h"
#include "base/fork.h"

#include <stdlib.h>

enum { MAX_RENEWALS = 8 }; /* C promises room for only 32 handlers */

static clbi_lock lock = CLBI_DRIVER_LOCK_INIT;
static clbi_opencl *live;
static atomic_uint owner; /* the generation of the process that has the driver's threads */
static atomic_bool has_begun;

static void finish_queues(void *unused)
{
    (void)unused;
    /* The child of a fork would wait for ever. */
    if (atomic_load(&owner) != clbi_process_generation())
        return;
    clbi_lock_acquire(&lock);
    for (const clbi_opencl *cl = live; cl; cl = cl->next_live)
        (void)clbi_opencl_finish(cl, cl->queue);
    clbi_lock_release(&lock);
}

static void finish_once(void)
{
    if (!atomic_exchange(&has_begun, true))
        finish_queues(NULL);
}

void clbi_exit_watch(clbi_opencl *cl)
{
    clbi_at_early_exit(finish_queues);
    clbi_lock_acquire(&lock);
    if (atomic_exchange(&owner, clbi_process_generation()) == 0)
        (void)atexit(finish_once);
    cl->next_live = live;
    live = cl;
    clbi_lock_release(&lock);
}

void clbi_exit_forget(clbi_opencl *cl)
{
    clbi_lock_acquire(&lock);
    clbi_opencl **link = &live;
    while (*link != cl)
        link = &(*link)->next_live;
    *link = cl->next_live;
    clbi_lock_release(&lock);
}

void clbi_exit_note_compilation(void)
{
    static atomic_uint_least64_t compilations;
    if (atomic_fetch_add(&compilations, 1) < MAX_RENEWALS)
        (void)atexit(finish_once);
}

bool clbi_exit_has_begun(void)
{
    return atomic_load(&has_begun);
}

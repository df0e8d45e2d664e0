/* A thread's set of cores, and its scheduling policy. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "base/affinity.h"

#ifdef __linux__
#include <sched.h>

int clbi_count_allowed_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

void clbi_bind_to_core(int nth)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && nth-- != 0)
            CPU_CLR(core, &allowed);
    (void)sched_setaffinity(0, sizeof allowed, &allowed); /* which refuses an empty set */
}

void clbi_wake_without_preempting(void)
{
    if (sched_getscheduler(0) == SCHED_OTHER)
        (void)sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

#else

int clbi_count_allowed_cores(void)
{
    return 0;
}

void clbi_bind_to_core(int nth)
{
    (void)nth;
}

void clbi_wake_without_preempting(void)
{
}

#endif

/* The handler is registered as the destructor of a C++ thread_local object, which `exit` runs
 * first. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "base/early_exit.h"

#include <stdlib.h>

#ifdef __GLIBC__
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *in_this_library);

void clbi_at_early_exit(void (*handler)(void *unused))
{
    static bool done;
    if (syscall(SYS_gettid) == getpid() && !done)
        done = __cxa_thread_atexit_impl(handler, NULL, &done) == 0;
}

#else

void clbi_at_early_exit(void (*handler)(void *unused))
{
    (void)handler;
}

#endif

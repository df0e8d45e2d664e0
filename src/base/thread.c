/* Threads and conditions, on Windows and on POSIX. */
#include "base/thread.h"

#include <errno.h>
#include <string.h>

static clb_status cannot_start(int code)
{
    return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "cannot start a thread: %s", strerror(code));
}

#ifdef _WIN32
#include <process.h>
#include <windows.h>

static unsigned __stdcall enter(void *argument)
{
    const clbi_thread *thread = argument;
    thread->work(thread->argument);
    return 0;
}

clb_status clbi_thread_start(clbi_thread *thread, void (*work)(void *), void *argument)
{
    *thread = (clbi_thread){.work = work, .argument = argument};
    thread->handle = (void *)_beginthreadex(NULL, 0, enter, thread, 0, NULL);
    return thread->handle ? CLB_OK : cannot_start(errno);
}

void clbi_thread_join(clbi_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void clbi_condition_init(clbi_condition *condition)
{
    InitializeConditionVariable((PCONDITION_VARIABLE)condition);
}

void clbi_condition_destroy(clbi_condition *condition)
{
    (void)condition;
}

void clbi_condition_signal(clbi_condition *condition)
{
    WakeConditionVariable((PCONDITION_VARIABLE)condition);
}

void clbi_condition_wait(clbi_condition *condition, clbi_lock *lock)
{
    SleepConditionVariableSRW((PCONDITION_VARIABLE)condition, (PSRWLOCK)lock, INFINITE, 0);
}

#else

static void *enter(void *argument)
{
    const clbi_thread *thread = argument;
    thread->work(thread->argument);
    return NULL;
}

clb_status clbi_thread_start(clbi_thread *thread, void (*work)(void *), void *argument)
{
    *thread = (clbi_thread){.work = work, .argument = argument};
    const int code = pthread_create(&thread->handle, NULL, enter, thread);
    return code == 0 ? CLB_OK : cannot_start(code);
}

void clbi_thread_join(clbi_thread *thread)
{
    (void)pthread_join(thread->handle, NULL);
}

void clbi_condition_init(clbi_condition *condition)
{
    (void)pthread_cond_init(condition, NULL);
}

void clbi_condition_destroy(clbi_condition *condition)
{
    (void)pthread_cond_destroy(condition);
}

void clbi_condition_signal(clbi_condition *condition)
{
    (void)pthread_cond_signal(condition);
}

void clbi_condition_wait(clbi_condition *condition, clbi_lock *lock)
{
    // NOLINTNEXTLINE(*-wake-up-functions,cert-con*): callers loop
    (void)pthread_cond_wait(condition, &lock->mutex);
}

#endif

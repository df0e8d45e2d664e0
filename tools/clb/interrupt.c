/* Leaving no draft behind when a signal ends the command. The handler may run on one of a driver's
 * threads, so it shares only atomics and storage that is never freed. */
#include "interrupt.h"

#include "job.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static char drafts[MAX_RESULTS][4096];
static atomic_int draft_count;
static atomic_bool held;
static atomic_int pending;

static void on_signal(int number)
{
    static const char message[] = "\nclb: interrupted; no output file was changed\n";
    if (held) {
        pending = number;
        return;
    }
    for (int i = 0; i < draft_count; i++)
        (void)unlink(drafts[i]);
    if (draft_count > 0 && number != SIGPIPE)
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    (void)sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            (void)sigaction(numbers[i], &action, NULL);
    }
}

void delete_on_interrupt(const char *path)
{
    if (draft_count == 0)
        catch_signals();
    if (!path || draft_count == MAX_RESULTS)
        return;
    (void)snprintf(drafts[draft_count], sizeof *drafts, "%s", path);
    draft_count++;
}

void hold_interrupts(void)
{
    held = true;
}

void resume_interrupts(void)
{
    draft_count = 0;
    held = false;
    if (pending)
        (void)raise(pending);
}

bool ignore_interrupts(void)
{
    (void)signal(SIGINT, SIG_IGN);
    const bool was_pending = pending != 0;
    pending = 0;
    return was_pending;
}

bool interrupt_is_pending(void)
{
    return pending != 0;
}

/* Running work in a process of its own. */
#include "report/child.h"

#include "clb/interrupt.h"
#include "clb/message.h"
#include "clb/progress.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 50, SECONDS_TO_DIE = 5 };

#define FAILURE(outcome, ...)                                                                      \
    (void)snprintf((outcome).failure, sizeof(outcome).failure, __VA_ARGS__)

static void be_the_child(FILE *output, const child_work *work)
{
    if (dup2(fileno(output), STDOUT_FILENO) < 0 || dup2(fileno(output), STDERR_FILENO) < 0)
        _exit(STATUS_FAILED);
    (void)setvbuf(stdout, NULL, _IOLBF, 0); /* so that a crash loses no line */
    exit(work->run(work->argument));
}

static bool has_ended_in_a_tick(int *ending, pid_t child)
{
    (void)poll(NULL, 0, 1000 / TICKS_PER_SECOND);
    return waitpid(child, ending, WNOHANG) == child;
}

/* False if the child had to be killed. Counting ticks leaves out the time spent suspended. A
 * process that is stuck in a GPU's kernel driver may never die, so that wait has an end too. */
static bool await(int *ending, pid_t child, long seconds)
{
    for (long tick = 0; tick / TICKS_PER_SECOND < seconds && !interrupt_is_pending(); tick++)
        if (has_ended_in_a_tick(ending, child))
            return true;
    (void)kill(child, SIGKILL);
    for (long tick = 0; tick / TICKS_PER_SECOND < SECONDS_TO_DIE; tick++)
        if (has_ended_in_a_tick(ending, child))
            break;
    return false;
}

static child_outcome outcome_of(int ending)
{
    child_outcome outcome = {.status = STATUS_FAILED};
    if (WIFSIGNALED(ending)) {
        FAILURE(outcome, "crashed with signal %d (%s)", WTERMSIG(ending),
                strsignal(WTERMSIG(ending)));
    } else if (WEXITSTATUS(ending) == STATUS_MISMATCH) {
        outcome.status = STATUS_MISMATCH;
        FAILURE(outcome, "gave wrong values");
    } else if (WEXITSTATUS(ending) != STATUS_DONE) {
        FAILURE(outcome, "ended with status %d", WEXITSTATUS(ending));
    } else {
        outcome.status = STATUS_DONE;
    }
    return outcome;
}

child_outcome run_in_child(FILE *output, const child_work *work, long seconds)
{
    child_outcome outcome = {.status = STATUS_FAILED};
    (void)signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be nothing to wait for */
    (void)fflush(NULL);             /* or the child would write the same text again */
    const pid_t child = fork();
    if (child == 0)
        be_the_child(output, work);
    if (child < 0) {
        FAILURE(outcome, "could not start: %s", strerror(errno));
        return outcome;
    }
    int ending = 0;
    progress_keep_moving(work->name);
    if (await(&ending, child, seconds))
        outcome = outcome_of(ending);
    else if (interrupt_is_pending())
        FAILURE(outcome, "was interrupted");
    else
        FAILURE(outcome, "was stopped after %ld s", seconds);
    progress_erase();
    return outcome;
}

/* Leaving no draft behind when a signal ends the command.
 *
 * Libraries install handlers of their own whenever they like: LLVM, inside PoCL, swallows SIGQUIT
 * and SIGUSR1, and UCX, under MPI, takes SIGHUP. So the signals that come from outside are blocked
 * in every thread, where no handler sees them, and one thread waits for them. Only those that a
 * thread brings on itself need a handler. Both ways share only atomics and static storage. */
#include "interrupt.h"

#include "options.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The signals whose default is to end the process, besides the real-time ones. */
static const int from_outside[] = {
    SIGABRT,   SIGALRM, SIGHUP,  SIGINT,    SIGPROF, SIGQUIT,
    SIGTERM,   SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU,
#ifdef __linux__
    SIGPOLL,   SIGPWR,
#endif
#ifdef SIGSTKFLT
    SIGSTKFLT,
#endif
};
static const int from_within[] = {SIGABRT, SIGBUS,  SIGFPE, SIGILL,
                                  SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP};

enum { WATCHER_STACK_BYTES = 256 << 10, PATH_BYTES = 4096, MAX_DRAFTS = MAX_WORDS };

/* A state above 0 is the number of a signal that is being held. */
enum { RUNNING = 0, HOLDING = -1, IGNORING = -2, ENDING = -3 };

static atomic_int state;
static char *drafts[MAX_DRAFTS]; /* never freed, since a handler may be reading one */
static atomic_int draft_count;
static sigset_t ignored_at_start;
static sigset_t watched;
static struct sigaction earlier[NSIG];

static void delete_drafts(void)
{
    for (int i = 0; i < draft_count; i++)
        (void)unlink(drafts[i]);
}

static void end_by(int number)
{
    static const char message[] = "\nclb: interrupted; no output file was changed\n";
    delete_drafts();
    if (draft_count > 0 && number != SIGPIPE)
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    sigset_t only;
    (void)sigemptyset(&only);
    (void)sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    (void)pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    /* A container's first process is immune to signals that it does not handle. */
    _exit(128 + number);
}

static void interrupt(int number)
{
    int seen = state;
    while (seen == RUNNING || seen == HOLDING) {
        if (!atomic_compare_exchange_weak(&state, &seen, seen == RUNNING ? ENDING : number))
            continue;
        if (seen == RUNNING)
            end_by(number);
        return;
    }
}

static void *watch(void *unused)
{
    int number;
    while (sigwait(&watched, &number) == 0)
        interrupt(number);
    return unused;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool was_sent = info->si_code == SI_USER || info->si_code == SI_QUEUE;
    if (was_sent || number == SIGPIPE) {
        interrupt(number);
        return;
    }
    /* A crash cannot wait. The earlier handler may have more to say about it, and PoCL's even
     * carries on after a kernel's SIGFPE. */
    if (number != SIGFPE)
        delete_drafts();
    (void)sigaction(number, &earlier[number], NULL);
    if (number != SIGSEGV && number != SIGBUS && number != SIGILL && number != SIGFPE)
        (void)raise(number); /* those four come again by themselves */
}

/* A signal that the command was started to ignore, as under nohup, stays ignored. */
static void note_ignored(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            (void)sigaddset(&ignored_at_start, number);
    }
}

#if defined(__ELF__) && defined(__GNUC__)
/* UCX replaces nohup's setting in a constructor, and only this section runs before those. */
__attribute__((section(".preinit_array"),
               used)) static void (*before_libraries)(void) = note_ignored;
#endif

static void add_signal(sigset_t *blocked, int number)
{
    struct sigaction action;
    if (number == SIGPROF && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
        return; /* a profiler is at work */
    (void)sigaddset(blocked, number);
    if (!sigismember(&ignored_at_start, number))
        (void)sigaddset(&watched, number);
}

void watch_interrupts(void)
{
    note_ignored();
    sigset_t blocked;
    (void)sigemptyset(&blocked);
    (void)sigemptyset(&watched);
    for (size_t i = 0; i < sizeof from_outside / sizeof *from_outside; i++)
        add_signal(&blocked, from_outside[i]);
#ifdef SIGRTMIN
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        add_signal(&blocked, number);
#endif
    sigset_t before;
    (void)pthread_sigmask(SIG_BLOCK, &blocked, &before);

    pthread_attr_t attributes;
    pthread_t watcher;
    (void)pthread_attr_init(&attributes);
    (void)pthread_attr_setstacksize(&attributes, WATCHER_STACK_BYTES);
    (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&watcher, &attributes, watch, NULL) != 0)
        (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    (void)pthread_attr_destroy(&attributes);
}

/* Done once the driver is loaded, so that these handlers come before the driver's. */
static void catch_signals(void)
{
    static bool caught;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    (void)sigemptyset(&action.sa_mask);
    for (size_t i = 0; !caught && i < sizeof from_within / sizeof *from_within; i++)
        if (!sigismember(&ignored_at_start, from_within[i]))
            (void)sigaction(from_within[i], &action, &earlier[from_within[i]]);
    caught = true;
}

void delete_on_interrupt(const char *path)
{
    catch_signals();
    if (!path || draft_count == MAX_DRAFTS)
        return;
    for (int i = 0; i < draft_count; i++)
        if (strcmp(drafts[i], path) == 0)
            return;
    if (!drafts[draft_count])
        drafts[draft_count] = malloc(PATH_BYTES);
    if (!drafts[draft_count])
        return;
    (void)snprintf(drafts[draft_count], PATH_BYTES, "%s", path);
    draft_count++;
}

/* A draft is FOLDER/.clb-PID-N.tmp, so this process's drafts differ only in N. */
static void adopt_beside(const char *draft)
{
    const char *name = strrchr(draft, '/') + 1;
    const size_t shared_bytes = (size_t)(strrchr(name, '-') + 1 - name);
    char path[PATH_BYTES];
    const int length = snprintf(path, sizeof path, "%.*s", (int)(name - draft), draft);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        (void)snprintf(path + length, sizeof path - (size_t)length, "%s", entry->d_name);
        if (strncmp(entry->d_name, name, shared_bytes) == 0)
            delete_on_interrupt(path);
    }
    (void)closedir(folder);
}

void adopt_drafts(void)
{
    for (int i = draft_count; i-- > 0;) {
        const size_t shared_bytes = (size_t)(strrchr(drafts[i], '-') - drafts[i]);
        if (i == 0 || strncmp(drafts[i], drafts[i - 1], shared_bytes) != 0)
            adopt_beside(drafts[i]);
    }
}

void forget_drafts(void)
{
    draft_count = 0;
}

void hold_interrupts(void)
{
    catch_signals();
    int seen = RUNNING;
    (void)atomic_compare_exchange_strong(&state, &seen, HOLDING);
    while (state == ENDING)
        (void)pause(); /* another thread is deleting the drafts, and will end the process */
}

void resume_interrupts(void)
{
    int seen = HOLDING;
    if (!atomic_compare_exchange_strong(&state, &seen, RUNNING) && seen > 0)
        end_by(seen);
}

int ignore_interrupts(void)
{
    const int seen = atomic_exchange(&state, IGNORING);
    return seen > 0 ? seen : 0;
}

bool interrupt_is_pending(void)
{
    return state > 0;
}

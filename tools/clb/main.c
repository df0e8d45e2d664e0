/* The clb command: picks a subcommand and runs it. */
#include "bench/bench.h"
#include "commands.h"
#include "interrupt.h"
#include "message.h"
#include "report/report.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"eval", eval_command, "evaluate an expression on numbers, lists and files"},
    {"grad", grad_command, "compute an expression's gradients"},
    {"explain", explain_command, "show how shapes align and which kernels would run"},
    {"run", run_command, "run a model that clb.export wrote"},
    {"functions", functions_command, "list the functions that an expression can call"},
    {"devices", devices_command, "list the OpenCL devices and their abilities"},
    {"select", select_command, "show what a selector picks, or make it the default"},
    {"selftest", selftest_command, "test every op and dtype on a device"},
    {"bench", bench_command, "time common workloads on a device"},
    {"tune", tune_command, "find and save the kernel settings that suit a device"},
    {"report", report_command, "test and measure a device, and write a file to send"},
    {"cache", cache_command, "describe or empty the cache of compiled kernels"},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_overview(FILE *stream)
{
    fputs("Usage: clb COMMAND [ARGUMENT]...\n"
          "\n"
          "PyTorch-style broadcasting on any OpenCL device.\n"
          "\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\n"
          "Examples:\n"
          "  clb eval 'a + b' a='[[1,2,3]]' b='[[4],[5]]' --check\n"
          "  clb eval 'sigmoid(x*w + b)' x=x.npy w=w.npy b=0.5 -o y.npy\n"
          "\n"
          "'clb COMMAND --help' tells more, and 'clb --version' gives the version.\n"
          "Exit status: 0 done, 1 failed, 2 wrong usage, 3 a check found a mismatch.\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    if (argv[0][0] == '-')
        return FAIL(STATUS_USAGE, "expected a command before '%s'; see 'clb --help'", argv[0]);
    return FAIL(STATUS_USAGE, "unknown command '%s'; see 'clb --help'", argv[0]);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    const bool help = strcmp(argv[1], "help") == 0;
    if (help && argc > 2)
        return dispatch(2, (char *[]){argv[2], (char[]){"--help"}, NULL});
    if (help || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        printf("clb %s\n", clb_version());
    else
        return dispatch(argc - 1, argv + 1);
    return STATUS_DONE;
}

/* glibc sets aside 64 MiB of addresses for each thread's heap, which count against `ulimit -v`. */
static void save_addresses(void)
{
#ifdef __GLIBC__
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        (void)mallopt(M_ARENA_MAX, 1);
#endif
}

/* Each operand and each result may keep a file open, and the usual limit is 1,024 files. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    /* Past `ulimit -f` a write then fails like one to a full disk, and no draft is left. */
    (void)signal(SIGXFSZ, SIG_IGN);
    save_addresses();
    allow_many_files();
    watch_interrupts();
    const int status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_DONE)
        return FAIL(STATUS_FAILED, "cannot write to standard output: %s", strerror(errno));
    return status;
}

/* clb report: the command line, and which checks go in which section. Only the checks use OpenCL,
 * each in a process of its own. */
#include "report/report.h"

#include "bench/bench.h"
#include "bench/workloads.h"
#include "clb/commands.h"
#include "clb/device.h"
#include "clb/interrupt.h"
#include "clb/message.h"
#include "io/formats.h"
#include "report/document.h"
#include "report/loops.h"
#include "report/transfers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

enum { DEFAULT_TIMEOUT = 900, SELECTOR_BYTES = 32 };

static bool quick;

/* The checks */

static int list_devices(const void *unused)
{
    (void)unused;
    struct utsname host;
    if (uname(&host) == 0)
        printf("%s %s on %s\n\n", host.sysname, host.release, host.machine);
    return devices_command(1, (char *[]){"devices", NULL});
}

typedef struct choice {
    const char *wanted;
    char *exact; /* shared with the parent process */
} choice;

static int choose_device(const void *argument)
{
    const choice *selector = argument;
    CLB_AUTO(clb_context) *ctx = NULL;
    clb_device_info device = {.struct_size = sizeof device};
    TRY(checked(clb_context_create(&ctx, selector->wanted, NULL)));
    TRY(checked(clb_context_get_device(&device, ctx)));
    printf("\nThis is the %s report on %s, %s.\n", quick ? "quick" : "full", device.selector,
           device.name);
    (void)snprintf(selector->exact, SELECTOR_BYTES, "%s", device.selector);
    char *tuning;
    TRY(checked(clb_context_get_tuning(&tuning, ctx)));
    print_lines(tuning);
    clb_text_release(tuning);
    return STATUS_DONE;
}

static int run_selftest(const void *unused)
{
    (void)unused;
    return selftest_command(1, (char *[]){"selftest", NULL});
}

static int run_transfers(const void *unused)
{
    (void)unused;
    return check_transfers();
}

static int run_sections(const void *unused)
{
    (void)unused;
    return report_sections();
}

static int run_loop_case(const void *c)
{
    return check_loop_case(c, quick);
}

static int run_bench_set(const void *set)
{
    return bench_command(quick ? 3 : 2, (char *[]){"bench", (char *)set, "--rounds=1", NULL});
}

/* The sections */

/* It makes the device the default. Otherwise `auto` could pass on to another one after a crash. */
static bool add_devices(document *doc, const char *wanted)
{
    const choice selector = {wanted, mmap(NULL, SELECTOR_BYTES, PROT_READ | PROT_WRITE,
                                          MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (selector.exact == MAP_FAILED) {
        doc->status = FAIL(STATUS_FAILED, "cannot share memory: %s", strerror(errno));
        return false;
    }
    document_begin_section(doc, "Devices");
    (void)document_add_check(doc, &(child_work){"listing", list_devices, NULL});
    (void)document_add_check(doc, &(child_work){"choosing", choose_device, &selector});
    document_end_section(doc);
    const bool chosen = *selector.exact && setenv("CLB_DEVICE", selector.exact, 1) == 0;
    (void)munmap(selector.exact, SELECTOR_BYTES);
    if (!chosen && !interrupt_is_pending())
        say("there is no working device to test; the report says why");
    return chosen;
}

static void add_one_check(document *doc, const char *title, int (*run)(const void *))
{
    document_begin_section(doc, title);
    (void)document_add_check(doc, &(child_work){title, run, NULL});
    document_end_section(doc);
}

static void add_loops(document *doc)
{
    document_begin_section(doc, "Loops");
    (void)document_add_check(doc, &(child_work){"shuffles and matrix units", run_sections, NULL});
    for (const loop_case *c = loop_cases; c < loop_cases + loop_case_count; c++)
        (void)document_add_check(doc, &(child_work){c->name, run_loop_case, c});
    document_end_section(doc);
}

static void add_benchmark(document *doc)
{
    document_begin_section(doc, "Benchmark");
    size_t count;
    const workload *workloads = list_workloads(&count, 1);
    for (size_t i = 0; i < count; i++) {
        const char *set = workloads[i].set;
        const bool starts_set = i == 0 || strcmp(set, workloads[i - 1].set) != 0;
        if (starts_set && (!quick || strcmp(set, "main") == 0))
            (void)document_add_check(doc, &(child_work){set, run_bench_set, set});
    }
    document_end_section(doc);
}

static int write_report(const char *path, const char *selector, long timeout)
{
    document doc;
    TRY(document_open(&doc, path, timeout));
    if (add_devices(&doc, selector)) {
        add_one_check(&doc, "Transfers", run_transfers);
        add_loops(&doc);
        add_one_check(&doc, "Self-test", run_selftest);
        add_benchmark(&doc);
    }
    return document_close(&doc);
}

int report_command(int argc, char **argv)
{
    const char *selector = NULL;
    const char *path = NULL;
    const char *timeout = NULL;
    quick = false;
    const option_spec options[] = {
        device_option(&selector),
        {"--quick", .help = "fewer dtypes and workloads; about two minutes", .flag = &quick},
        {"--output", "-o", "FILE", "the file to write (default clb-report.md)", .value = &path},
        {"--timeout", NULL, "SECONDS", "when to stop a check that hangs (default 900)",
         .value = &timeout},
        {0},
    };
    const command_spec spec = {
        "[--device SELECTOR] [--quick] [-o FILE]",
        "Tests and measures a device, and writes one Markdown file to send with a bug\n"
        "report. It checks transfers and every kind of loop, runs the self-test, and\n"
        "times the benchmark against the device's copy bandwidth. It goes on after a\n"
        "failure or a crash, and includes the source and log of a kernel that the driver\n"
        "rejects. The exit status is 3 if a value is wrong, and 1 after another failure.\n",
        "  clb report --quick\n"
        "  clb report --device nvidia -o nvidia.md\n",
        .options = options,
    };
    int status;
    if (!parse_command_line(&status, NULL, &spec, argc, argv))
        return status;
    char *end = NULL;
    const long seconds = timeout ? strtol(timeout, &end, 10) : DEFAULT_TIMEOUT;
    if ((end && *end) || seconds < 1)
        return FAIL(STATUS_USAGE, "--timeout takes a whole number of seconds, not '%s'", timeout);
    const clbi_format *other = path ? clbi_format_other_than(CLBI_FORMAT_TEXT, path) : NULL;
    if (other)
        return FAIL(STATUS_USAGE, "cannot write %s as Markdown: its ending says that it is %s",
                    path, other->name);

    /* An interrupt stops the checks, and ends the command once the file is finished. */
    hold_interrupts();
    status = write_report(path ? path : "clb-report.md", selector, seconds);
    resume_interrupts();
    return status;
}

/* clb report on a driver that rejects kernels, crashes and hangs. The report forks, so this process
 * must never use OpenCL itself. */
#include "clb/message.h"
#include "mock/mock.h"
#include "report/child.h"
#include "report/loops.h"
#include "report/report.h"
#include "support/scratch.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *text_of(const char *path)
{
    static char text[1 << 22];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    assert_int_equal(fclose(file), 0);
    return text;
}

/* Returns what follows the words. */
static const char *find(const char *text, const char *words)
{
    const char *at = strstr(text, words);
    if (!at)
        fail_msg("no '%s' in:\n%.6000s", words, text);
    return at + strlen(words);
}

/* It builds only the proof of the device and the GPU-shaped tiles. It dies on a scan. */
static const char *compile_badly(const char *source)
{
    if (strstr(source, "_scan.cl ===="))
        (void)raise(SIGKILL);
    const bool works =
        strstr(source, "x[get_global_id(0)] +=") || strstr(source, "gpu_tiles.cl ====");
    return works ? source : "#error planted by the mock\n";
}

static void the_report_goes_on_after_failures_and_keeps_the_kernels(void **state)
{
    (void)state;
    assert_int_equal(setenv("TMPDIR", ".", 1) | setenv("CLB_CACHE", "off", 1) |
                         setenv("CLB_KERNELS", "gpu", 1),
                     0);
    mock.replace_source = compile_badly;
    assert_int_equal(report_command(2, (char *[]){"report", "--quick", NULL}), STATUS_FAILED);
    assert_int_equal(unsetenv("TMPDIR") | unsetenv("CLB_FAILED_KERNELS"), 0);
    assert_int_equal(count_files(), 1);

    const char *const in_order[] = {
        "This is the quick report on",
        "Tuning: every loop has its default",
        "write and read       right",
        "rejected a kernel",
        "FAILED: 'Transfers' ended with status 1",
        "FAILED: 'same shape' ended with status 1",
        "right in gpu_tiles",
        "FAILED: 'column scans' crashed with signal 9",
        "FAILED: 'Self-test'",
        "FAILED: 'main'",
        "| Devices | 2 | 0 |",
        "## Kernels that did not build",
        "Options: -cl-std=CL1.2",
        "planted by the mock",
        "void stage(",
    };
    const char *rest = text_of("clb-report.md");
    for (size_t i = 0; i < sizeof in_order / sizeof *in_order; i++)
        rest = find(rest, in_order[i]);
}

static void without_a_device_the_report_says_why(void **state)
{
    (void)state;
    char *words[] = {"report", "--device=no such card", "-o", "x.md", NULL};
    assert_int_equal(report_command(4, words), STATUS_FAILED);
    const char *text = text_of("x.md");
    (void)find(text, "no working OpenCL device matches \"no such card\"");
    assert_null(strstr(text, "Self-test"));
}

static child_outcome outcome_of(int (*run)(const void *), const void *argument, long seconds)
{
    FILE *output = fopen("output", "w");
    assert_non_null(output);
    const child_outcome outcome = run_in_child(output, &(child_work){"", run, argument}, seconds);
    assert_int_equal(fclose(output), 0);
    return outcome;
}

static int hang(const void *unused)
{
    (void)unused;
    return pause();
}

static void a_check_that_hangs_is_stopped(void **state)
{
    (void)state;
    const child_outcome outcome = outcome_of(hang, NULL, 1);
    assert_int_equal(outcome.status, STATUS_FAILED);
    assert_string_equal(outcome.failure, "was stopped after 1 s");
}

/* The proof passes, and from then on the device computes nothing. */
static int run_on_a_dead_device(const void *c)
{
    mock_pose_as((mock_device){.driver_version = "dying"});
    clb_context_release(open_engine(ENGINE_GPU_LOOPS));
    mock_pose_as((mock_device){.driver_version = "dying", .runs_nothing = true});
    return check_loop_case(c, true);
}

static void a_wrong_value_is_found(void **state)
{
    (void)state;
    assert_int_equal(outcome_of(run_on_a_dead_device, loop_cases, 1000).status, STATUS_MISMATCH);
    (void)find(text_of("output"), "WRONG in");
}

static int leave(void **state)
{
    return mock_reset(state) || leave_scratch(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wrong_value_is_found),
        TEST(a_check_that_hangs_is_stopped),
        TEST(without_a_device_the_report_says_why),
        TEST(the_report_goes_on_after_failures_and_keeps_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

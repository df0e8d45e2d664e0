/* Which cores PoCL's threads may run on. Binding lasts for the process, so the order matters. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "support/support.h"

#include "base/affinity.h"

#include <clbroadcast/opencl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CORES = 1024 };

/* How many different cores have a thread of this process that may run nowhere else. */
static int count_taken_cores(void)
{
    static const char label[] = "Cpus_allowed_list:";
    bool taken[MOST_CORES] = {false};
    int count = 0;
    glob_t threads;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "r");
        assert_non_null(file);
        char line[4096] = "", *end;
        while (strncmp(line, label, strlen(label)) != 0)
            assert_non_null(fgets(line, sizeof line, file));
        const long core = strtol(line + strlen(label), &end, 10) % MOST_CORES;
        count += *end == '\n' && !taken[core];
        taken[core] |= *end == '\n';
        assert_int_equal(fclose(file), 0);
    }
    globfree(&threads);
    return count;
}

static int count_batch_threads(void)
{
    int count = 0;
#ifdef __linux__
    glob_t threads;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        const long id = strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
        count += sched_getscheduler((pid_t)id) == SCHED_BATCH;
    }
    globfree(&threads);
#endif
    return count;
}

static void each_worker_gets_a_core_unless_the_user_says_otherwise(void **state)
{
    (void)state;
    const int cores = clbi_count_allowed_cores();
    assert_int_equal(setenv("POCL_AFFINITY", "0", 1), 0);
    CLB_AUTO(clb_context) *unbound = open_engine(ENGINE_CPU_LOOPS);
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, unbound));
    if (!strstr(device.platform, "Portable") || cores < 2 ||
        device.compute_units != (uint64_t)cores)
        skip();
    assert_int_equal(count_taken_cores(), 0);

    assert_int_equal(unsetenv("POCL_AFFINITY"), 0);
    CLB_AUTO(clb_context) *adopter = NULL;
    assert_ok(clb_opencl_adopt_queue(&adopter, clb_opencl_queue(unbound), NULL));
    assert_int_equal(count_taken_cores(), 0);

    const int inherited = count_batch_threads(); /* all, if the test itself is run that way */
    clb_context_release(open_engine(ENGINE_CPU_LOOPS));
    assert_int_equal(count_batch_threads(), inherited ? inherited : cores);
    assert_int_equal(count_taken_cores(), cores);
    assert_int_equal(clbi_count_allowed_cores(), cores); /* the caller's thread stays free */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_worker_gets_a_core_unless_the_user_says_otherwise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the command does when a device is wrong. No real device is, so the linker puts stand-ins in
 * place of the two calls that would find out. */
#include "clb/commands.h"
#include "support/scratch.h"

#include <stdlib.h>
#include <string.h>

clb_status __wrap_clb_expr_check(clb_check_report *found, const clb_expr *e, size_t nargs,
                                 const clb_operand *args);
clb_status __wrap_clb_context_selftest(char **out, uint64_t *mismatches, clb_context *ctx,
                                       clb_progress_fn progress, void *user);

static uint64_t planted;

clb_status __wrap_clb_expr_check(clb_check_report *found, const clb_expr *e, size_t nargs,
                                 const clb_operand *args)
{
    (void)e, (void)nargs, (void)args;
    *found =
        (clb_check_report){sizeof *found, .checked = 1, .mismatches = planted, .worst_op = "add"};
    return CLB_OK;
}

clb_status __wrap_clb_context_selftest(char **out, uint64_t *mismatches, clb_context *ctx,
                                       clb_progress_fn progress, void *user)
{
    (void)ctx;
    assert_true(progress(user, 0, 1));
    *out = strdup("a summary");
    *mismatches = planted;
    return CLB_OK;
}

static void a_failed_check_exits_with_3_and_writes_nothing(void **state)
{
    (void)state;
    char *words[] = {"eval", "x + 1", "x=[1]", "--check", "--device=ref", "-o", "y.npy"};
    put_file("y.npy", "old");
    planted = 1;
    assert_int_equal(eval_command(7, words), 3);
    assert_string_equal(text_in("y.npy"), "old");
    assert_int_equal(count_files(), 1);
    planted = 0;
    assert_int_equal(eval_command(7, words), 0);
    assert_memory_equal(text_in("y.npy"), "\x93NUMPY", 6);
}

static void a_failed_selftest_exits_with_3(void **state)
{
    (void)state;
    char *words[] = {"selftest", "--device=ref"};
    planted = 1;
    assert_int_equal(selftest_command(2, words), 3);
    planted = 0;
    assert_int_equal(selftest_command(2, words), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_failed_check_exits_with_3_and_writes_nothing),
        cmocka_unit_test(a_failed_selftest_exits_with_3),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

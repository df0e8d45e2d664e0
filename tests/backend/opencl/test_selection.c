/* Listing devices and choosing one, on machines that the mock makes up. */
#include "base/file.h"
#include "base/folder.h"
#include "mock/mock.h"
#include "support/process.h"

#include <stdlib.h>
#include <string.h>

#define GPU CL_DEVICE_TYPE_GPU
#define CPU CL_DEVICE_TYPE_CPU

static const mock_platform workstation[] = {
    {"Failing Inc.", .error = CL_OUT_OF_HOST_MEMORY},
    {"Intel(R) OpenCL", .ndevices = 2,
     .devices = {{"  Core i7  ", .type = CPU}, {"Iris Xe", .type = GPU}}},
    {"NVIDIA CUDA", .ndevices = 3,
     .devices = {{"RTX 3050", .type = GPU, .discrete = true, .memory_bytes = 4 << 20},
                 {"RTX 4090", .type = GPU, .discrete = true, .memory_bytes = 24 << 20},
                 {"RTX dud", .type = GPU, .discrete = true, .memory_bytes = 48 << 20,
                  .runs_nothing = true}}},
    {"rusticl", .ndevices = 1, .devices = {{"llvmpipe", .type = GPU}}},
    {"Portable Computing Language", .error = CL_DEVICE_NOT_FOUND},
};

static int set_up(void **state)
{
    mock = (mock_settings){.platforms = workstation, .nplatforms = 5};
    return unsetenv("CLB_DEVICE") || enter_new_home(state);
}

static void assert_picks(const char *selector, const char *expected)
{
    CLB_AUTO(clb_device_list) *list = NULL;
    CLB_AUTO(clb_context) *ctx = NULL;
    clb_device_info info = {.struct_size = sizeof info};
    assert_ok(clb_device_list_create(&list));
    assert_ok(clb_device_list_select(&info, list, selector));
    assert_string_equal(info.selector, expected);
    assert_ok(clb_context_create(&ctx, selector, NULL));
    assert_ok(clb_context_get_device(&info, ctx));
    assert_string_equal(info.selector, expected);
}

#define assert_cannot_open(selector, status, words)                                                \
    assert_refused(clb_context_create(&(clb_context *){NULL}, selector, NULL), status, words)

static void a_failing_platform_hides_no_other(void **state)
{
    (void)state;
    CLB_AUTO(clb_device_list) *list = NULL;
    assert_ok(clb_device_list_create(&list));
    assert_int_equal(clb_device_list_count(list), 6);
    clb_device_info info = {.struct_size = sizeof info};
    assert_ok(clb_device_list_get_info(&info, list, 0));
    assert_string_equal(info.name, "Core i7");
    assert_string_equal(info.selector, "1:0");
    assert_refused(clb_device_list_get_info(&info, list, 6), CLB_ERROR_ARGUMENT, "no device 6");
    assert_non_null(strstr(clb_device_list_problems(list), "(Failing Inc.) was left out"));
    assert_non_null(strstr(clb_device_list_problems(list), "POCL_CACHE_DIR"));
}

static void each_kind_of_selector_picks_the_best_working_match(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {NULL, "2:1"},    {"auto", "2:1"},  {"GPU", "2:1"},          {"cpu", "1:0"},
        {"ref", "ref"},   {"1", "1:1"},     {"2:0", "2:0"},          {"nViDiA", "2:1"},
        {"intel", "1:1"}, {"3050", "2:0"},  {" core i7 , 1", "1:0"}, {"amd,dud,cpu", "1:0"},
        {"l", "1:1"},     {"02:00", "2:0"}, {"llvm", "3:0"},         {"9,7:7,ref", "ref"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_picks(cases[i][0], cases[i][1]);
}

static void a_number_after_a_type_or_a_name_counts_its_matches_as_listed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cpu:0", "1:0"},  {"GPU:0", "1:1"},   {"gpu:1", "2:0"},     {"cuda:0", "2:0"},
        {"cuda:1", "2:1"}, {"intel:1", "1:1"}, {"cpu:1,ref", "ref"}, {"rtx:2,rtx:0", "2:0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_picks(cases[i][0], cases[i][1]);
    assert_cannot_open("cpu:1", CLB_ERROR_NO_DEVICE, "1:0 is Core i7");
    assert_cannot_open("cpu:", CLB_ERROR_NO_DEVICE, "1:0 is Core i7");
}

static void a_name_that_holds_a_colon_and_a_number_is_still_a_name(void **state)
{
    (void)state;
    static const mock_platform machine = {
        "Any", .ndevices = 2, .devices = {{"card:1", .type = GPU}, {"card:0", .type = GPU}}};
    mock = (mock_settings){.platforms = &machine, .nplatforms = 1};
    assert_picks("card:0", "0:1");
}

static void the_saved_choice_may_come_from_any_editor(void **state)
{
    (void)state;
    static const char *const contents[] = {"iris", "iris\r\n", "\ufeffiris\n", "\n \n\tiris \n\n"};
    clbi_path path;
    assert_ok(clbi_folder_create(CLBI_CONFIG_FOLDER));
    assert_ok(clbi_folder_path(&path, CLBI_CONFIG_FOLDER, "device"));
    for (size_t i = 0; i < sizeof contents / sizeof *contents; i++) {
        assert_ok(clbi_file_replace(path.text, contents[i], strlen(contents[i])));
        assert_picks(NULL, "1:1");
    }
    assert_ok(clbi_file_replace(path.text, "i\0r\0i\0s\0", 8));
    assert_cannot_open(NULL, CLB_ERROR_SYNTAX, "UTF-16");
}

static void a_failed_search_says_what_there_is(void **state)
{
    (void)state;
    assert_cannot_open("amd", CLB_ERROR_NO_DEVICE, "1:1 is Iris Xe");
    assert_cannot_open("dud", CLB_ERROR_NO_DEVICE, "2:2 does not work: a test kernel");
    mock.nplatforms = 0;
    assert_cannot_open("auto", CLB_ERROR_NO_DEVICE, "apt install pocl-opencl-icd");
    assert_picks("auto,ref", "ref");
}

static void a_malformed_selector_is_refused_whole(void **state)
{
    (void)state;
    static const char *const malformed[] = {"",       " ",  "ref,",  ",ref",
                                            "ref,1:", ":1", "1:2:3", "a\n"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++) {
        assert_cannot_open(malformed[i], CLB_ERROR_SYNTAX, "selector");
        assert_refused(clb_selector_save(malformed[i]), CLB_ERROR_SYNTAX, "selector");
    }
    char long_name[1026] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    assert_cannot_open(long_name, CLB_ERROR_LIMIT, "1024");
}

static void passing_over_devices_leaves_the_message_alone(void **state)
{
    (void)state;
    assert_cannot_open("", CLB_ERROR_SYNTAX, "empty term");
    assert_picks("dud,cpu", "1:0");
    assert_non_null(strstr(clb_last_error(), "empty term"));
}

static void the_variable_comes_before_the_saved_choice_and_that_before_auto(void **state)
{
    (void)state;
    assert_ok(clb_selector_save("iris"));
    assert_picks(NULL, "1:1");
    assert_picks("cpu", "1:0");
    setenv("CLB_DEVICE", "ref", 1);
    assert_picks(NULL, "ref");
    setenv("CLB_DEVICE", "amd", 1);
    assert_cannot_open(NULL, CLB_ERROR_NO_DEVICE, "comes from CLB_DEVICE");
    unsetenv("CLB_DEVICE");

    assert_ok(clb_selector_save("amd"));
    assert_cannot_open(NULL, CLB_ERROR_NO_DEVICE, "comes from the saved choice");
    char *selector;
    assert_ok(clb_selector_get_default(&selector));
    assert_string_equal(selector, "amd");
    clb_text_release(selector);
    assert_ok(clb_selector_save(NULL));
    assert_ok(clb_selector_save(NULL));
    assert_ok(clb_selector_get_default(&selector));
    assert_null(selector);
}

static void the_reference_calls_no_driver(void **state)
{
    (void)state;
    mock.call.countdown = 1;
    CLB_AUTO(clb_context) *ctx = NULL;
    assert_ok(clb_context_create(&ctx, "ref,gpu", NULL));
    assert_false(mock.call.fired);
}

static void a_misspelt_setting_is_refused_and_not_passed_over(void **state)
{
    (void)state;
    static const char *const variables[] = {"CLB_KERNELS", "CLB_INDEX", "CLB_CACHE"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        setenv(variables[i], "12x", 1);
        assert_cannot_open("cpu,ref", CLB_ERROR_ARGUMENT, variables[i]);
        unsetenv(variables[i]);
    }
    clb_context *ctx;
    clb_context_options options = {.struct_size = sizeof options, .strict = (clb_strict)7};
    assert_refused(clb_context_create(&ctx, "ref", &options), CLB_ERROR_ARGUMENT, "strict");
    options = (clb_context_options){.struct_size = sizeof options, .kernels = (clb_kernels)-1};
    assert_refused(clb_context_create(&ctx, "ref", &options), CLB_ERROR_ARGUMENT, "kernels");
    assert_null(ctx);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, leave_new_home)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_failing_platform_hides_no_other),
        TEST(each_kind_of_selector_picks_the_best_working_match),
        TEST(a_number_after_a_type_or_a_name_counts_its_matches_as_listed),
        TEST(a_name_that_holds_a_colon_and_a_number_is_still_a_name),
        TEST(the_saved_choice_may_come_from_any_editor),
        TEST(a_failed_search_says_what_there_is),
        TEST(a_malformed_selector_is_refused_whole),
        TEST(passing_over_devices_leaves_the_message_alone),
        TEST(the_variable_comes_before_the_saved_choice_and_that_before_auto),
        TEST(the_reference_calls_no_driver),
        TEST(a_misspelt_setting_is_refused_and_not_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

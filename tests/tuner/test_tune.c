/* Tuning, by a clock that counts launches: what wins, what is saved, and what is ignored. */
#include "backend/opencl/device.h"
#include "base/folder.h"
#include "loops/tuning.h"
#include "mock/mock.h"
#include "runtime/context.h"
#include "support/scratch.h"
#include "tuner/tuner.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MEMORY = 8 << 20 };

/* Of the loop that is tuned first. */
static size_t first_place(void)
{
    size_t place = 0;
    while (clbi_loops[place + 1])
        place++;
    return place;
}

static clb_context *open_small(uint64_t bytes)
{
    const clb_context_options options = {
        .struct_size = sizeof options, .kernels = CLB_KERNELS_GPU, .max_memory_bytes = bytes};
    clb_context *ctx = NULL;
    assert_ok(clb_context_create(&ctx, NULL, &options));
    return ctx;
}

static int chosen_by_a_new_context(void)
{
    CLB_AUTO(clb_context) *ctx = open_small(0);
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    char *plan;
    assert_ok(clb_tensor_placeholder(&x, ctx, CLB_FLOAT32, CLB_DIMS(1 << 20)));
    assert_ok(clb_expr_parse(&e, "x -> x + 1"));
    assert_ok(clb_expr_explain(&plan, e, CLB_ARGS(x), CLB_EXPLAIN_PLAN));
    const long chosen = strtol(strstr(plan, "configuration ") + 14, NULL, 10);
    clb_text_release(plan);
    return (int)chosen;
}

static void save(int number)
{
    CLB_AUTO(clb_context) *ctx = open_small(0);
    clbi_device device;
    clbi_identity identity;
    clbi_target target = {0};
    assert_ok(clbi_device_describe(&device, clb_opencl_device(ctx)));
    clbi_device_identify(&identity, &device);
    target.tuned[first_place()] = (uint8_t)(number - 1);
    assert_ok(clbi_tuning_save(&target, identity.text));
}

static clbi_path saved_file(void)
{
    clbi_folder_entry *files;
    size_t count;
    clbi_path path;
    assert_ok(clbi_folder_list(&files, &count, CLBI_TUNING_FOLDER));
    assert_int_equal(count, 1);
    assert_ok(clbi_folder_path(&path, CLBI_TUNING_FOLDER, files[0].name));
    clbi_free(files);
    return path;
}

/* The device that the clock makes up. */
static struct {
    uint64_t now, second_config_time;
    uint64_t done, stop_at;
    bool cancels;
    const clbi_opencl *cl;
    clbi_backend_calls calls;
    const clbi_backend_calls *real;
    enum { SOUND, RUNS_NOTHING, REFUSES } second_config;
} fake;

static clb_status run_on_the_clock(clbi_backend *backend, clbi_task *task,
                                   const clbi_binding *operands, const clbi_bits *numbers)
{
    const bool is_second = fake.cl->target.tuned[first_place()] == 1;
    fake.now += is_second ? fake.second_config_time : 5000;
    assert_true(backend->stats.peak_bytes <= MEMORY);
    if (is_second && fake.second_config != SOUND)
        return fake.second_config == RUNS_NOTHING ? CLB_OK : CLB_ERROR_DEVICE;
    return fake.real->run(backend, task, operands, numbers);
}

static uint64_t fake_clock(clb_context *ctx)
{
    if (!fake.cl) {
        fake.cl = clbi_opencl_of(ctx->backend);
        fake.real = ctx->backend->calls;
        fake.calls = *fake.real;
        fake.calls.run = run_on_the_clock;
        ctx->backend->calls = &fake.calls;
    }
    return fake.now;
}

/* After the first loop, the time is up or the user cancels. */
static bool watch(void *user, uint64_t done, uint64_t total)
{
    (void)user;
    assert_in_range(done, fake.done, total);
    fake.done = done;
    if (done >= fake.stop_at && !fake.cancels)
        fake.now += 60000000;
    return done < fake.stop_at || !fake.cancels;
}

static clb_status tune_first_loop(const char *words, uint64_t time, int behaviour, bool cancels)
{
    CLB_AUTO(clb_context) *ctx = open_small(MEMORY);
    clbi_samples samples;
    assert_ok(clbi_tuner_find_samples(&samples, first_place(), ctx, 1 << 18));
    memset(&fake, 0, sizeof fake);
    fake.second_config_time = time;
    fake.second_config = behaviour;
    fake.stop_at = samples.count;
    fake.cancels = cancels;
    char *summary;
    CLB_TRY(clbi_tune(&summary, ctx, 60, watch, NULL, fake_clock));
    if (!strstr(summary, words) || !strstr(summary, "out of time"))
        fail_msg("no '%s' in:\n%s", words, summary);
    clb_text_release(summary);
    return CLB_OK;
}

static void a_winner_serves_later_contexts_until_it_is_reset(void **state)
{
    (void)state;
    const long objects = mock_count.objects;
    assert_int_equal(chosen_by_a_new_context(), 1);
    assert_ok(tune_first_loop("2.00 times as fast", 2500, SOUND, false));
    assert_int_equal(mock_count.objects, objects);
    assert_int_equal(chosen_by_a_new_context(), 2);

    CLB_AUTO(clb_context) *ctx = open_small(0);
    char *text;
    assert_ok(clb_context_get_tuning(&text, ctx));
    assert_non_null(strstr(text, "gpu_flat has configuration 2 of"));
    clb_text_release(text);

    const long launches = mock_count.launches; /* with no time, it runs and changes nothing */
    assert_ok(clb_context_tune(&text, ctx, 1e-9, NULL, NULL));
    clb_text_release(text);
    assert_int_equal(mock_count.launches, launches);
    assert_int_equal(chosen_by_a_new_context(), 2);

    assert_ok(clb_context_reset_tuning(ctx));
    assert_int_equal(chosen_by_a_new_context(), 1);
}

static void a_quick_one_that_is_wrong_or_fails_loses(void **state)
{
    (void)state;
    save(2);
    assert_ok(tune_first_loop("configuration 2 gave ANOTHER", 1, RUNS_NOTHING, false));
    assert_int_equal(chosen_by_a_new_context(), 1);
    assert_ok(tune_first_loop("configuration 2 failed to run", 1, REFUSES, false));
    assert_int_equal(chosen_by_a_new_context(), 1);
}

static void cancelling_saves_nothing(void **state)
{
    (void)state;
    assert_refused(tune_first_loop("", 2500, SOUND, true), CLB_ERROR_CANCELLED, "cancelled");
    assert_int_equal(chosen_by_a_new_context(), 1);
}

static void a_damaged_file_is_ignored(void **state)
{
    (void)state;
    save(2);
    const clbi_path path = saved_file();
    char sound[1024], text[1024];
    (void)snprintf(sound, sizeof sound, "%s", text_in(path.text));
    const size_t length = strlen(sound);
    const size_t places[] = {0, strcspn(sound, " ") + 1, length / 2, length - 2};
    for (size_t i = 0; i < 2 * CLBI_COUNT(places); i++) {
        memcpy(text, sound, sizeof text);
        text[places[i / 2]] = i % 2 ? 0 : text[places[i / 2]] == '2' ? '1' : '2';
        put_file(path.text, text);
        assert_int_equal(chosen_by_a_new_context(), 1);
    }
    put_file(path.text, sound);
    assert_int_equal(chosen_by_a_new_context(), 2);
}

static void a_choice_holds_only_for_its_driver_and_only_if_it_is_offered(void **state)
{
    (void)state;
    mock_pose_as((mock_device){.driver_version = "new"});
    save(200);
    assert_int_equal(chosen_by_a_new_context(), 1);
    const clbi_path for_new = saved_file();
    assert_int_equal(remove(for_new.text), 0);

    mock_pose_as((mock_device){.driver_version = "old"});
    save(2);
    assert_int_equal(chosen_by_a_new_context(), 2);
    assert_int_equal(setenv("CLB_CONFIGURATION", "1", 1), 0);
    assert_int_equal(chosen_by_a_new_context(), 1);
    assert_int_equal(unsetenv("CLB_CONFIGURATION"), 0);

    assert_int_equal(rename(saved_file().text, for_new.text), 0);
    mock_pose_as((mock_device){.driver_version = "new"});
    assert_int_equal(chosen_by_a_new_context(), 1);
}

static void what_cannot_be_tuned_is_refused(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *reference = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_context) *ctx = open_small(MEMORY / 2);
    char *text;
    assert_refused(clb_context_tune(&text, reference, 0, NULL, NULL), CLB_ERROR_UNSUPPORTED,
                   "OpenCL");
    assert_refused(clb_context_tune(&text, ctx, -1, NULL, NULL), CLB_ERROR_ARGUMENT, "-1 seconds");
    assert_refused(clb_context_tune(&text, ctx, 0, NULL, NULL), CLB_ERROR_NO_MEMORY, "8 MiB");
}

/* The second of two configurations, whose ratio on two samples is 1.3 in the first `lost` rounds.
 */
static int winner(double first, double second, int lost)
{
    clbi_contest contest = {.samples.count = 2, .count = 2};
    for (int round = 0; round < CLBI_TUNER_ROUNDS; round++) {
        contest.configs[1].ratio[0][round] = round < lost ? 1.3 : first;
        contest.configs[1].ratio[1][round] = round < lost ? 1.3 : second;
    }
    double ratio;
    return clbi_contest_winner(&ratio, &contest);
}

static void only_a_clear_gain_wins(void **state)
{
    (void)state;
    assert_int_equal(winner(0.9, 0.9, 1), 1);
    assert_int_equal(winner(0.7, 1.01, 0), 1);
    assert_int_equal(winner(0.97, 0.97, 0), 0);
    assert_int_equal(winner(0.5, 0.5, 2), 0);
    assert_int_equal(winner(0.5, 1.1, 0), 0);
}

static void some_sample_reaches_every_loop_with_a_choice(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *gpu = NULL;
    CLB_AUTO(clb_context) *cpu = NULL;
    clb_context_options options = {.struct_size = sizeof options, .kernels = CLB_KERNELS_CPU};
    assert_ok(clb_context_create(&cpu, NULL, &options));
    options = (clb_context_options){.struct_size = sizeof options, .target = "nvidia"};
    assert_ok(clb_context_create(&gpu, NULL, &options));
    for (size_t i = 0; clbi_loops[i]; i++) {
        const clbi_loop *loop = clbi_loops[i];
        clbi_samples samples;
        assert_ok(clbi_tuner_find_samples(&samples, i, loop->for_cpu ? cpu : gpu, 1 << 26));
        if (loop->nconfigs > 1 && samples.count == 0)
            fail_msg("nothing in tuner/samples.c reaches %s: give it a .sample", loop->name);
    }
}

static int enter(void **state)
{
    char folder[4096];
    return enter_scratch(state) || !getcwd(folder, sizeof folder) ||
           setenv("XDG_CACHE_HOME", folder, 1) || unsetenv("CLB_CONFIGURATION");
}

static int leave(void **state)
{
    (void)mock_reset(state);
    clbi_folder_entry *files;
    size_t count;
    assert_ok(clbi_folder_list(&files, &count, CLBI_TUNING_FOLDER));
    for (size_t i = 0; i < count; i++)
        assert_ok(clbi_folder_remove(CLBI_TUNING_FOLDER, files[i].name));
    clbi_free(files);
    (void)rmdir("clbroadcast/tuning");
    return leave_scratch(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_winner_serves_later_contexts_until_it_is_reset),
        TEST(a_quick_one_that_is_wrong_or_fails_loses),
        TEST(cancelling_saves_nothing),
        TEST(a_damaged_file_is_ignored),
        TEST(a_choice_holds_only_for_its_driver_and_only_if_it_is_offered),
        TEST(what_cannot_be_tuned_is_refused),
        TEST(only_a_clear_gain_wins),
        TEST(some_sample_reaches_every_loop_with_a_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

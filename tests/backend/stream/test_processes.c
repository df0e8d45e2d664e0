/* Teams of processes. Threads play the processes, so that these tests need no MPI. */
#include "arrays.h"

#include <pthread.h>

enum { MAX_PROCESSES = 5, RESULTS = 6 };

static const char source[] = "x -> y = exp(x); y, y - amax(y, 0), argmax(x), var(x, 0), "
                             "softmax(x, -1), logsumexp(x.T, 1)";
static const char *const paths[RESULTS] = {"0.npy", "1.npy", "2.npy", "3.npy", "4.npy", "5.npy"};

typedef struct member {
    struct crew *crew;
    size_t process;
    const char *input;
    const char *source;  /* in place of the usual one */
    uint64_t cancels_at; /* unless it is 0 */
    const void *offered; /* in the current collective */
    size_t offered_bytes;
    clb_status status;
    char message[2048];
    clb_stream_stats work;
    clb_tensor *results[RESULTS];
} member;

typedef struct crew {
    size_t count;
    bool saves;
    pthread_barrier_t barrier;
    member members[MAX_PROCESSES];
} crew;

/* Copies the offers of processes `first` to `last`. If they are not in the same collective, it
 * fails or hangs. */
static bool collect(member *self, void *to, const void *mine, size_t bytes, size_t first,
                    size_t last)
{
    const member *all = self->crew->members;
    self->offered = mine;
    self->offered_bytes = bytes;
    pthread_barrier_wait(&self->crew->barrier);
    bool agree = true;
    for (size_t process = 0; process < self->crew->count; process++)
        agree &= all[process].offered_bytes == bytes;
    for (size_t process = first; agree && process <= last; process++)
        if (to != all[process].offered)
            memcpy((char *)to + (process - first) * bytes, all[process].offered, bytes);
    pthread_barrier_wait(&self->crew->barrier);
    return agree;
}

static bool broadcast(void *user, void *data, size_t nbytes, size_t root)
{
    return collect(user, data, data, nbytes, root, root);
}

static bool allgather(void *user, void *all, const void *mine, size_t nbytes)
{
    return collect(user, all, mine, nbytes, 0, ((member *)user)->crew->count - 1);
}

static bool progress(void *user, uint64_t done, uint64_t total)
{
    (void)total;
    const member *self = user;
    return self->cancels_at == 0 || done < self->cancels_at;
}

static clb_status take_part(member *self)
{
    const clb_ranks ranks = {.struct_size = sizeof ranks,
                             .rank = self->process,
                             .count = self->crew->count,
                             .broadcast = broadcast,
                             .allgather = allgather,
                             .user = self};
    /* The processes must settle on the smallest of their block sizes. */
    const clb_stream_options options = {.struct_size = sizeof options,
                                        .max_block_bytes = 300 + 50 * self->process,
                                        .progress = progress,
                                        .user = self,
                                        .ranks = &ranks};
    CLB_AUTO(clb_context) *device = NULL;
    CLB_AUTO(clb_context) *stream = NULL;
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_TRY(clb_context_create(&device, "ref", NULL));
    CLB_TRY(clb_stream_context_create(&stream, 1, &device, &options));
    CLB_TRY(clb_stream_open_npy(&x, stream, self->input ? self->input : "x.npy"));
    CLB_TRY(clb_expr_parse(&e, self->source ? self->source : source));
    CLB_TRY(self->crew->saves ? clb_stream_save_npy(RESULTS, paths, e, CLB_ARGS(x))
                              : clb_expr_eval(RESULTS, self->results, e, CLB_ARGS(x)));
    self->work.struct_size = sizeof self->work;
    return clb_stream_get_stats(&self->work, stream, 0);
}

static void *run_member(void *argument)
{
    member *self = argument;
    self->status = take_part(self);
    (void)snprintf(self->message, sizeof self->message, "%s", clb_last_error());
    return NULL;
}

static void run_crew(crew *team, clb_status expected, const char *words)
{
    pthread_t threads[MAX_PROCESSES];
    assert_int_equal(pthread_barrier_init(&team->barrier, NULL, (unsigned)team->count), 0);
    for (size_t process = 0; process < team->count; process++) {
        team->members[process].crew = team;
        team->members[process].process = process;
        assert_int_equal(
            pthread_create(&threads[process], NULL, run_member, &team->members[process]), 0);
    }
    for (size_t process = 0; process < team->count; process++)
        pthread_join(threads[process], NULL);
    pthread_barrier_destroy(&team->barrier);
    for (const member *one = team->members; one < team->members + team->count; one++)
        if (one->status != expected || !strstr(one->message, words))
            fail_msg("process %zu: %s: %s", one->process, clb_status_name(one->status),
                     one->message);
}

static void make_input(clb_tensor **expected, const char *path, int64_t rows, int64_t columns)
{
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *x = seeded(ctx, 1, CLB_DIMS(rows, columns));
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_npy_save(path, x));
    assert_ok(clb_expr_parse(&e, source));
    if (expected)
        assert_ok(clb_expr_eval(RESULTS, expected, e, CLB_ARGS(x)));
}

static void several_processes_give_the_result_of_one_device(void **state)
{
    (void)state;
    static const int64_t shapes[][2] = {{83, 7}, {2, 3}, {1, 50}, {1, 1}};
    for (size_t round = 0; round < 8; round++) {
        clb_tensor *expected[RESULTS];
        make_input(expected, "x.npy", shapes[round / 2][0], shapes[round / 2][1]);
        crew saving = {.count = round % 2 ? 3 : 5, .saves = true};
        crew holding = {.count = saving.count};
        run_crew(&saving, CLB_OK, "");
        run_crew(&holding, CLB_OK, "");
        for (size_t i = 0; i < RESULTS; i++) {
            assert_file_holds(paths[i], expected[i], i < 3 ? 0 : 1e-5);
            for (size_t process = 0; process < holding.count; process++) {
                clb_tensor *held = holding.members[process].results[i];
                assert_file_holds(paths[i], held, 0);
                clb_tensor_release(held);
            }
            clb_tensor_release(expected[i]);
        }
    }
}

static void each_process_reads_only_its_share(void **state)
{
    (void)state;
    make_input(NULL, "x.npy", 256, 8);
    crew one = {.count = 1, .saves = true};
    crew four = {.count = 4, .saves = true};
    run_crew(&one, CLB_OK, "");
    run_crew(&four, CLB_OK, "");
    const uint64_t all = one.members[0].work.bytes_to_device;
    for (size_t process = 0; process < 4; process++)
        assert_in_range(four.members[process].work.bytes_to_device, all / 5, all / 3);
}

static void one_failure_fails_every_process_and_leaves_the_old_output(void **state)
{
    (void)state;
    make_input(NULL, "x.npy", 41, 7);
    make_input(NULL, "other.npy", 42, 7);
    make_input(NULL, "empty.npy", 0, 7);
    make_input(NULL, paths[0], 1, 1);
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *old = NULL;
    assert_ok(clb_npy_load(&old, ctx, paths[0]));

    run_crew(&(crew){.count = 3, .saves = true, .members[2].cancels_at = 5}, CLB_ERROR_CANCELLED,
             "rank 2: cancelled");
    run_crew(&(crew){.count = 3, .saves = true, .members[1].input = "other.npy"},
             CLB_ERROR_ARGUMENT, "ranks 0 and 1 were given different work");
    run_crew(&(crew){.count = 3, .saves = true, .members[1].input = "empty.npy"}, CLB_ERROR_SHAPE,
             "rank 1: ");
    assert_file_holds(paths[0], old, 0);
    assert_int_equal(count_files(), 4);
}

static void processes_that_differ_only_in_a_slice_are_refused(void **state)
{
    (void)state;
    make_input(NULL, "x.npy", 41, 7);
    crew team = {.count = 2,
                 .saves = true,
                 .members[0].source = "x -> x[1:], x, x, x, x, x",
                 .members[1].source = "x -> x[:-1], x, x, x, x, x"};
    run_crew(&team, CLB_ERROR_ARGUMENT, "ranks 0 and 1 were given different work");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(several_processes_give_the_result_of_one_device),
        scratch_test(each_process_reads_only_its_share),
        scratch_test(one_failure_fails_every_process_and_leaves_the_old_output),
        scratch_test(processes_that_differ_only_in_a_slice_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

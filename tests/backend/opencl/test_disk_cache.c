/* The disk cache: as a store, and as new processes meet it. */
#include "backend/opencl/disk_cache.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"
#include "mock/mock.h"
#include "support/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

enum { MB = 1 << 20 };

static clb_cache_info cache_info(void)
{
    clb_cache_info info = {.struct_size = sizeof info};
    assert_ok(clb_cache_get_info(&info));
    return info;
}

static bool holds(const char *key)
{
    size_t bytes;
    unsigned char *data = clbi_disk_cache_load(&bytes, key);
    clbi_free(data);
    return data != NULL;
}

static clbi_path path_of(const char *name)
{
    clbi_path path;
    assert_ok(clbi_folder_path(&path, CLBI_CACHE_FOLDER, name));
    return path;
}

static clbi_path file_of(const char *key)
{
    char name[32];
    snprintf(name, sizeof name, "%016llx.bin",
             (unsigned long long)clbi_hash(CLBI_HASH_START, key, strlen(key)));
    return path_of(name);
}

static void put(clbi_path path, const void *data, size_t bytes, time_t age)
{
    FILE *file = fopen(path.text, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    fclose(file);
    assert_int_equal(utime(path.text, &(struct utimbuf){.modtime = time(NULL) - age}), 0);
}

static void any_damage_is_a_miss(void **state)
{
    (void)state;
    assert_true(clbi_disk_cache_store("key", "some binary", 11, MB));
    const clbi_path path = file_of("key");
    char *file;
    size_t bytes;
    assert_ok(clbi_path_read(&file, &bytes, &path, MB));
    for (size_t i = 0; i < bytes; i++) {
        put(path, file, i, 0);
        assert_false(holds("key"));
        file[i] ^= 1;
        put(path, file, bytes, 0);
        assert_false(holds("key"));
        file[i] ^= 1;
    }
    put(path, file, bytes + 1, 0);
    assert_false(holds("key"));
    put(file_of("kez"), file, bytes, 0);
    assert_false(holds("kez"));
    put(path, file, bytes, 0);
    clbi_free(file);
    unsigned char *data = clbi_disk_cache_load(&bytes, "key");
    assert_int_equal(bytes, 11);
    assert_memory_equal(data, "some binary", 11);
    clbi_free(data);
}

static void the_entries_longest_unused_make_room(void **state)
{
    (void)state;
    static const char data[4000];
    static const char *const keys[] = {"a", "b", "c"};
    for (int i = 0; i < 3; i++) {
        assert_true(clbi_disk_cache_store(keys[i], data, 1000, 3500));
        utime(file_of(keys[i]).text, &(struct utimbuf){.modtime = time(NULL) - 100 + i});
    }
    assert_true(holds("a"));
    assert_true(clbi_disk_cache_store("d", data, 1000, 3500));
    assert_false(clbi_disk_cache_store("e", data, 4000, 3500));
    assert_true(holds("a") && !holds("b") && holds("c") && holds("d"));
    assert_in_range(cache_info().bytes, 3000, 3500);
}

static void clearing_removes_entries_and_abandoned_drafts_only(void **state)
{
    (void)state;
    assert_ok(clb_cache_clear());
    assert_true(clbi_disk_cache_store("key", "", 0, MB));
    put(path_of(".clb-1-0.tmp"), "x", 1, 86400);
    put(path_of(".clb-2-0.tmp"), "x", 1, 0);
    put(path_of("notes.bin"), "x", 1, 86400);
    assert_int_equal(cache_info().entries, 1);
    assert_ok(clb_cache_clear());
    assert_int_equal(cache_info().entries, 0);
    assert_int_equal(access(path_of(".clb-1-0.tmp").text, F_OK), -1);
    assert_int_equal(access(path_of(".clb-2-0.tmp").text, F_OK), 0);
    assert_int_equal(access(path_of("notes.bin").text, F_OK), 0);
    setenv("CLB_CACHE", "64M", 1);
    assert_int_equal(cache_info().max_bytes, 64 * MB);
    setenv("CLB_CACHE", "1.5G", 1);
    assert_int_equal(cache_info().max_bytes, 1536 * MB);
}

/* A limit on the size of files makes a write stop short, as a full disk does. */
static void a_full_disk_leaves_no_trace(void **state)
{
    (void)state;
    static const char data[4000];
    assert_refused(clb_cache_get_path(NULL), CLB_ERROR_ARGUMENT, "is NULL");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    const bool stored = clbi_disk_cache_store("key", data, sizeof data, MB);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(stored);
    assert_non_null(strstr(clb_last_error(), "is NULL"));
    assert_int_equal(rmdir(path_of(NULL).text), 0);
}

/* A child computes once, and exits with 10 for each build from source plus 1 for each binary. A
 * build from source is the proof that the device works, or the kernel. */
enum { FROM_SOURCE = 10, FROM_BINARY = 1 };

static int compute(const char *role)
{
    mock_pose_as((mock_device){.driver_version = strcmp(role, "updated") == 0 ? "2.0" : "1.0"});
    mock.refuses_binaries = strcmp(role, "refusing") == 0;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_CPU_LOOPS);
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_UINT8, CLB_DIMS(2), VALUES(1, 2));
    assert_ok(clb_add_(x, 1));
    assert_values(x, 2, 3);
    assert_int_equal(stats_of(ctx).kernels_compiled, 1);
    assert_string_equal(clb_last_error(), "");
    return (int)(mock_count.source_builds * FROM_SOURCE + mock_count.binary_builds);
}

#define assert_builds(role, expected) assert_int_equal(wait_for(start_self(role)), expected)

static void a_second_process_compiles_nothing_until_the_driver_changes(void **state)
{
    (void)state;
    assert_builds("usual", 2 * FROM_SOURCE);
    assert_builds("usual", FROM_BINARY);
    assert_builds("refusing", FROM_SOURCE);
    assert_builds("updated", 2 * FROM_SOURCE);
    setenv("CLB_CACHE", "off", 1);
    assert_builds("usual", 2 * FROM_SOURCE);
    assert_ok(clb_cache_clear());
    assert_builds("usual", 2 * FROM_SOURCE);
    assert_int_equal(cache_info().entries, 0);
}

/* A file in the folder's place stops even root, whom permissions do not. */
static void a_folder_that_cannot_be_written_is_harmless(void **state)
{
    (void)state;
    put(path_of(NULL), "x", 1, 0);
    assert_builds("usual", 2 * FROM_SOURCE);
}

static void several_processes_fill_one_cold_cache(void **state)
{
    (void)state;
    pid_t children[4];
    for (int i = 0; i < 4; i++)
        children[i] = start_self("usual");
    for (int i = 0; i < 4; i++)
        assert_in_range(wait_for(children[i]), FROM_BINARY, 2 * FROM_SOURCE);
    assert_int_equal(cache_info().entries, 2);
    assert_builds("usual", FROM_BINARY);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_new_home, leave_new_home)

int main(int argc, char **argv)
{
    if (argc > 1)
        return compute(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(any_damage_is_a_miss),
        TEST(the_entries_longest_unused_make_room),
        TEST(clearing_removes_entries_and_abandoned_drafts_only),
        TEST(a_full_disk_leaves_no_trace),
        TEST(a_second_process_compiles_nothing_until_the_driver_changes),
        TEST(a_folder_that_cannot_be_written_is_harmless),
        TEST(several_processes_fill_one_cold_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

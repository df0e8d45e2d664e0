/* Atomic replacement of files. */
#include "base/file.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static clbi_draft *draft_of(const char *path, const char *text)
{
    clbi_draft *draft;
    assert_ok(clbi_draft_create(&draft, path));
    assert_ok(clbi_draft_write(draft, text, strlen(text)));
    return draft;
}

static void the_old_file_stays_until_the_commit(void **state)
{
    (void)state;
    put_file("a", "old");
    clbi_draft_release(draft_of("a", "abandoned"));
    clbi_draft *draft = draft_of("a", "new");
    assert_string_equal(text_in("a"), "old");
    assert_string_equal(text_in(clbi_draft_path(draft)), "new");
    assert_ok(clbi_draft_commit(1, &draft));
    clbi_draft_release(draft);
    assert_string_equal(text_in("a"), "new");
    assert_int_equal(count_files(), 1);
}

static void a_full_disk_costs_nothing(void **state)
{
    (void)state;
    put_file("a", "old");
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    const clb_status status = clbi_file_replace("a", "too long", 8);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_refused(status, CLB_ERROR_IO, "cannot write a: File too large");
    assert_string_equal(text_in("a"), "old");
    assert_int_equal(count_files(), 1);
}

static void permissions_are_kept_and_a_new_file_obeys_the_umask(void **state)
{
    (void)state;
    put_file("old", "");
    assert_int_equal(chmod("old", 0604), 0);
    const mode_t before = umask(027);
    assert_ok(clbi_file_replace("old", "x", 1));
    assert_ok(clbi_file_replace("new", "x", 1));
    umask(before);
    struct stat info;
    assert_true(stat("old", &info) == 0 && (info.st_mode & 0777) == 0604);
    assert_true(stat("new", &info) == 0 && (info.st_mode & 0777) == 0640);
}

static void links_are_followed_even_to_a_missing_file(void **state)
{
    (void)state;
    assert_true(mkdir("sub", 0700) == 0 && symlink("sub/second", "first") == 0 &&
                symlink("file", "sub/second") == 0 && symlink("loop", "loop") == 0);
    assert_ok(clbi_file_replace("first", "one", 3));
    assert_string_equal(text_in("sub/file"), "one");
    assert_ok(clbi_file_replace("first", "two", 3));
    assert_string_equal(text_in("sub/file"), "two");
    struct stat info;
    assert_true(lstat("first", &info) == 0 && S_ISLNK(info.st_mode));
    assert_refused(clbi_file_replace("loop", "", 0), CLB_ERROR_IO, "symbolic links");
}

static void a_descriptor_is_written_at_its_position(void **state)
{
    (void)state;
    put_file("log", "first ");
    const int descriptor = open("log", O_WRONLY | O_APPEND);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    assert_ok(clbi_file_replace(path, "second ", 7));
    assert_int_equal(write(descriptor, "third", 5), 5);
    close(descriptor);
    assert_string_equal(text_in("log"), "first second third");
}

static void a_pipe_is_written_and_not_replaced(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    clbi_draft *draft = draft_of("pipe", "abc");
    assert_null(clbi_draft_path(draft));
    assert_refused(clbi_draft_reserve(draft, 10), CLB_ERROR_UNSUPPORTED, "not a regular file");
    assert_ok(clbi_draft_commit(1, &draft));
    clbi_draft_release(draft);
    char got[8] = "";
    assert_int_equal(read(reader, got, sizeof got), 3);
    close(reader);
}

static void a_late_failure_puts_back_the_files_already_replaced(void **state)
{
    (void)state;
    put_file("a", "old");
    clbi_draft *drafts[] = {draft_of("a", "new"), draft_of("b", "new"), draft_of("c", "new")};
    assert_int_equal(mkdir("c", 0700), 0);
    assert_refused(clbi_draft_commit(3, drafts), CLB_ERROR_IO, "cannot replace c");
    for (size_t i = 0; i < 3; i++)
        clbi_draft_release(drafts[i]);
    assert_string_equal(text_in("a"), "old");
    assert_int_equal(count_files(), 2);
}

static void two_names_for_one_file_are_refused(void **state)
{
    (void)state;
    clbi_draft *drafts[] = {draft_of("a", "one"), draft_of("./a", "two")};
    assert_refused(clbi_draft_commit(2, drafts), CLB_ERROR_ARGUMENT, "a and ./a are the same");
    clbi_draft_release(drafts[0]);
    clbi_draft_release(drafts[1]);
    assert_int_equal(count_files(), 0);
}

static void unusable_paths_are_refused_and_the_longest_name_works(void **state)
{
    (void)state;
    assert_refused(clbi_file_replace("", "", 0), CLB_ERROR_IO, "No such file");
    assert_refused(clbi_file_replace("no/a", "", 0), CLB_ERROR_IO, "no/a: No such file");
    assert_refused(clbi_file_replace(".", "", 0), CLB_ERROR_IO, "Is a directory");
    static char name[5000];
    memset(name, 'n', 255);
    assert_ok(clbi_file_replace(name, "", 0));
    memset(name, 'n', sizeof name - 1);
    assert_refused(clbi_file_replace(name, "", 0), CLB_ERROR_IO, "cannot write nnn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_old_file_stays_until_the_commit),
        scratch_test(a_full_disk_costs_nothing),
        scratch_test(permissions_are_kept_and_a_new_file_obeys_the_umask),
        scratch_test(links_are_followed_even_to_a_missing_file),
        scratch_test(a_descriptor_is_written_at_its_position),
        scratch_test(a_pipe_is_written_and_not_replaced),
        scratch_test(a_late_failure_puts_back_the_files_already_replaced),
        scratch_test(two_names_for_one_file_are_refused),
        scratch_test(unusable_paths_are_refused_and_the_longest_name_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

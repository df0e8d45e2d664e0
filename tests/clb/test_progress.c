/* The progress bar shows on a terminal, after a while, and nowhere else. */
#include "clb/progress.h"
#include "support/support.h"

#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *label = "work";

/* What reaches `from` when standard error is `to` and work that is `seconds` old runs to its end.
 */
static const char *drawn(int from, int to, double seconds)
{
    const int saved = dup(STDERR_FILENO);
    dup2(to, STDERR_FILENO);
    progress bar = progress_start(label);
    bar.started -= seconds;
    bar.next_draw -= seconds;
    progress_update(&bar, 1, 4);
    progress_update(&bar, 4, 4);
    dup2(saved, STDERR_FILENO);
    close(saved);

    static char text[256];
    assert_int_equal(write(to, "$", 1), 1);
    size_t length = 0;
    while (length + 1 < sizeof text && read(from, text + length, 1) == 1 && text[length] != '$')
        length++;
    text[length] = '\0';
    return text;
}

static int open_terminal(int *outside)
{
    int terminal;
    if (openpty(outside, &terminal, NULL, NULL, NULL) != 0)
        skip();
    setenv("TERM", "xterm", 1);
    return terminal;
}

static void a_terminal_gets_a_bar_for_long_work_only(void **state)
{
    (void)state;
    int outside;
    const int terminal = open_terminal(&outside);
    const char *text = drawn(outside, terminal, 1000);
    assert_non_null(strstr(text, "\rwork [######------------------]  25%, 30"));
    assert_non_null(strstr(text, " s left\033[K\r\033[K"));
    assert_string_equal(drawn(outside, terminal, -1000), "");
    setenv("TERM", "dumb", 1);
    assert_string_equal(drawn(outside, terminal, 1000), "");
}

static void the_bar_fits_a_terminal_of_any_width(void **state)
{
    (void)state;
    int outside;
    const int terminal = open_terminal(&outside);
    label = "results/of/a/long/r\u00e9sum\u00e9/of/runs.npy";
    for (unsigned short columns = 1; columns <= 100; columns++) {
        assert_int_equal(ioctl(terminal, TIOCSWINSZ, &(struct winsize){24, columns, 0, 0}), 0);
        const char *line = drawn(outside, terminal, 1000) + 1;
        assert_in_range(strcspn(line, "\033"), 0, columns - 1);
        assert_true(columns <= 4 || strstr(line, " 25%"));
        assert_true(columns < 60 || strstr(line, "#-"));
        assert_null(strstr(line, "\xc3 ")); /* half a letter */
    }
}

static void a_pipe_gets_none(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    setenv("TERM", "xterm", 1);
    assert_string_equal(drawn(ends[0], ends[1], 1000), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_gets_a_bar_for_long_work_only),
        cmocka_unit_test(the_bar_fits_a_terminal_of_any_width),
        cmocka_unit_test(a_pipe_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Drivers that reject or miscompile a vendor's shuffles, or the faster forms of a loop. The mock
 * makes the twin stand in for the vendor's section, so that there is something to get wrong. */
#include "mock/mock.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 6, LENGTH = 520 };

static long builds_with_shuffles;

/* Overwrites the first occurrence with words of the same length. */
static bool overwrite(char *text, const char *old, const char *new)
{
    char *at = strstr(text, old);
    for (size_t i = 0; at && new[i]; i++)
        at[i] = new[i];
    return at != NULL;
}

static char *with_the_twin(const char *source)
{
    static char copy[1 << 18];
    assert_true(strlen(source) < sizeof copy);
    memcpy(copy, source, strlen(source) + 1);
    if (overwrite(copy, "#define SHUFFLES 2", "#define SHUFFLES 1"))
        builds_with_shuffles++;
    return copy;
}

static const char *compile_well(const char *source)
{
    return with_the_twin(source);
}

static const char *reject_them(const char *source)
{
    return strstr(source, "#define SHUFFLES 2") ? "#error planted by the mock\n" : source;
}

static const char *miscompile_them(const char *source)
{
    char *copy = with_the_twin(source);
    (void)overwrite(copy, "twin[first + lane]", "twin[first       ]");
    return copy;
}

/* It passes the proof, and then takes only the plainest kernels. */
static const char *reject_the_loops(const char *source)
{
    const bool is_fast =
        strstr(source, "A stage in the loop") &&
        (!strstr(source, "#define BATCH 1\n") || strstr(source, "#define SHUFFLES 2"));
    return is_fast ? "#error planted by the mock\n" : with_the_twin(source);
}

typedef struct driver {
    const char *version; /* so that it inherits no other's proof */
    const char *(*compile)(const char *source);
    bool is_proven;
    long builds_with_shuffles; /* the proof's included */
} driver;

static void row_sums_are_right(void **state)
{
    const driver *d = *state;
    mock_pose_as((mock_device){.driver_version = d->version});
    mock.replace_source = d->compile;
    builds_with_shuffles = 0;
    assert_int_equal(setenv("CLB_SHUFFLES", "nvidia", 1), 0);
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_GPU_LOOPS);

    static double values[ROWS * LENGTH], sums[ROWS];
    memset(sums, 0, sizeof sums);
    for (int i = 0; i < ROWS * LENGTH; i++) {
        values[i] = i % 97;
        sums[i / LENGTH] += values[i];
    }
    CLB_AUTO(clb_tensor) *x =
        tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(ROWS, LENGTH), (size_t)ROWS * LENGTH, values);
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    char *text = NULL;
    assert_ok(clb_expr_parse(&e, "x -> x.sum(1)"));
    assert_ok(clb_expr_eval(1, &y, e, CLB_ARGS(x)));
    check_values(y, ROWS, sums, __FILE__, __LINE__);
    assert_null(strstr(clb_last_error(), "planted"));
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(x), CLB_EXPLAIN_PLAN));
    assert_int_equal(strstr(text, "shuffles nvidia:32") != NULL, d->is_proven);
    clb_text_release(text);
    assert_int_equal(builds_with_shuffles, d->builds_with_shuffles);
}

#define ON(compile, ...)                                                                           \
    ((struct CMUnitTest){"row_sums_are_right " #compile, row_sums_are_right, NULL, mock_reset,     \
                         &(driver){#compile, compile, __VA_ARGS__}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(compile_well, true, 2),
        ON(reject_them, false, 0),
        ON(miscompile_them, false, 1),
        ON(reject_the_loops, true, 1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

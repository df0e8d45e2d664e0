/* A kernel gets the op bodies that it calls, each once, and no others. */
#include "support/support.h"

#include "base/memory.h"
#include "codegen/sections.h"
#include <string.h>

static clb_status source_of(char **out, const char *code)
{
    clbi_text text = {0};
    const clb_status status = clbi_sections_append(&text, code);
    assert_ok(clbi_text_finish(out, &text));
    return status;
}

static int occurrences(const char *text, const char *words)
{
    int count = 0;
    for (const char *at = strstr(text, words); at; at = strstr(at + 1, words))
        count++;
    return count;
}

static void callees_come_first_and_once(void **state)
{
    (void)state;
    char *source = NULL;
    assert_ok(source_of(&source, "floor_divide_int16(fmod_int16(a, b), b)"));
    assert_int_equal(occurrences(source, "INLINE WORD OP(whole_quotient)"), 1);
    assert_true(strstr(source, "WORD OP(whole_quotient)") < strstr(source, "T OP(trunc_divide)"));
    assert_true(strstr(source, "T OP(trunc_divide)") < strstr(source, "T OP(fmod)"));
    assert_true(strstr(source, "T OP(trunc_divide)") < strstr(source, "T OP(floor_divide)"));
    assert_null(strstr(source, "OP(remainder)"));
    assert_int_equal(occurrences(source, "#define "),
                     occurrences(source, "#undef ") + occurrences(source, "#else\n#define "));
    clbi_free(source);
}

static void a_name_does_not_match_a_longer_one(void **state)
{
    (void)state;
    char *source = NULL;
    assert_ok(source_of(&source, "log_float64(other(x))"));
    assert_null(strstr(source, "OP(log2)"));
    assert_non_null(strstr(source, "OP(log)"));
    clbi_free(source);
}

static void a_cast_brings_the_cast_that_it_calls(void **state)
{
    (void)state;
    char *source = NULL;
    assert_ok(source_of(&source, "cast_int64_bfloat16(x)"));
    assert_int_equal(occurrences(source, "#define TARGET bfloat16"), 2);
    assert_non_null(strstr(source, "#define DTYPE float32"));
    assert_null(strstr(source, "double"));
    clbi_free(source);
}

static void a_missing_body_is_named(void **state)
{
    (void)state;
    char *source = NULL;
    assert_refused(source_of(&source, "exp_int8(x)"), CLB_ERROR_UNSUPPORTED,
                   "no OpenCL body for exp on int8");
    clbi_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callees_come_first_and_once),
        cmocka_unit_test(a_name_does_not_match_a_longer_one),
        cmocka_unit_test(a_cast_brings_the_cast_that_it_calls),
        cmocka_unit_test(a_missing_body_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

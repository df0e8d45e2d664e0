/* No op calls a driver's maths library on a vector. Which of its vector forms a driver uses depends
 * on the processor, so running the ops on one machine cannot show that they are right on others. */
#include "support/support.h"

#include "codegen/embedded.h"
#include <stdio.h>
#include <string.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Keywords, BY_ELEMENT's parameter, and built-in functions that processors have instructions for.
 * Macros, and so our own functions, start with a capital. */
static const char allowed[] = " if for while return defined function clz fma sqrt rsqrt ";

/* The first name in `text` that is called and is not allowed, or "". */
static const char *forbidden_call(const char *text)
{
    static char word[64];
    while (*text) {
        const size_t length = strspn(text, NAME_CHARACTERS);
        if (strncmp(text, "/*", 2) == 0) {
            text = strstr(text, "*/");
            assert_non_null(text);
        } else if (strchr(LOWER_CASE, *text) && text[length + strspn(text + length, " ")] == '(') {
            (void)snprintf(word, sizeof word, " %.*s ", (int)length, text);
            if (!strstr(allowed, word))
                return word + 1;
        }
        text += length ? length : 1;
    }
    return "";
}

static void a_vector_call_is_told_from_a_scalar_one(void **state)
{
    (void)state;
    assert_string_equal(forbidden_call("return fma(x, x, pow(x, y));"), "pow ");
    assert_string_equal(forbidden_call("/* exp(x) */ OP(exp)(x) + BY_ELEMENT(sin, x)"), "");
}

static void no_op_calls_the_drivers_vector_maths(void **state)
{
    (void)state;
    int files = 0;
    for (size_t i = 0; i < clbi_embedded_count; i++) {
        const clbi_embedded_file *file = &clbi_embedded_files[i];
        if (strncmp(file->path, "ops/", 4) != 0)
            continue;
        files++;
        const char *name = forbidden_call(file->text);
        if (*name)
            fail_msg("%s calls %son a vector; use OP or BY_ELEMENT", file->path, name);
    }
    assert_true(files > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vector_call_is_told_from_a_scalar_one),
        cmocka_unit_test(no_op_calls_the_drivers_vector_maths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

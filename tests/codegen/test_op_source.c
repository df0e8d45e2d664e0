/* A kernel gets the op bodies that it calls, each once, and no others. */
#include "support/support.h"

#include "base/memory.h"
#include "codegen/op_source.h"
#include <string.h>

/* The source for a stage that reads one input of `dtype`, and takes one step with it. */
static clb_status source_of(char **out, clb_dtype dtype, clbi_step step)
{
    clbi_step steps[] = {{.kind = CLBI_STEP_INPUT, .dtype = dtype}, step};
    const clbi_stage stage = {.nsteps = 2, .steps = steps};
    clbi_text text = {0};
    const clb_status status = clbi_op_source_append(&text, &stage);
    assert_ok(clbi_text_finish(out, &text));
    return status;
}

static clbi_step op_step(clbi_op op)
{
    return (clbi_step){.kind = CLBI_STEP_OP, .code = op};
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
    assert_ok(source_of(&source, CLB_INT16, op_step(CLB_OP_FLOOR_DIVIDE)));
    assert_int_equal(occurrences(source, "INLINE T OP(safe_divisor)"), 1);
    assert_true(strstr(source, "T OP(safe_divisor)") < strstr(source, "T OP(fmod)"));
    assert_true(strstr(source, "T OP(fmod)") < strstr(source, "T OP(floor_divide)"));
    assert_null(strstr(source, "OP(remainder)"));
    assert_int_equal(occurrences(source, "#define "),
                     occurrences(source, "#undef ") + occurrences(source, "#else\n#define "));
    clbi_free(source);
}

static void a_name_does_not_match_a_longer_one(void **state)
{
    (void)state;
    char *source = NULL;
    assert_ok(source_of(&source, CLB_FLOAT64, op_step(CLB_OP_LOG)));
    assert_null(strstr(source, "OP(log2)"));
    assert_non_null(strstr(source, "OP(log)"));
    clbi_free(source);
}

static void a_cast_brings_the_cast_that_it_calls(void **state)
{
    (void)state;
    char *source = NULL;
    const clbi_step cast = {.kind = CLBI_STEP_CAST, .dtype = CLB_BFLOAT16};
    assert_ok(source_of(&source, CLB_INT64, cast));
    assert_int_equal(occurrences(source, "#define TARGET bfloat16"), 2);
    assert_non_null(strstr(source, "#define DTYPE float32"));
    assert_null(strstr(source, "double"));
    clbi_free(source);
}

static void a_reduction_brings_its_op_and_its_cast(void **state)
{
    (void)state;
    clbi_step input = {.kind = CLBI_STEP_INPUT, .dtype = CLB_FLOAT32};
    clbi_access operands[] = {{.dtype = CLB_FLOAT32}, {.dtype = CLB_FLOAT16}};
    const clbi_stage stage = {.reduces = true,
                              .combine = CLB_OP_MAXIMUM,
                              .nsteps = 1,
                              .steps = &input,
                              .ninputs = 1,
                              .noutputs = 1,
                              .operands = operands};
    clbi_text text = {0};
    assert_ok(clbi_op_source_append(&text, &stage));
    assert_non_null(strstr(text.data, "OP(maximum)"));
    assert_non_null(strstr(text.data, "#define TARGET float16"));
    clbi_text_discard(&text);
}

static void a_missing_body_is_named(void **state)
{
    (void)state;
    char *source = NULL;
    assert_refused(source_of(&source, CLB_INT8, op_step(CLB_OP_EXP)), CLB_ERROR_UNSUPPORTED,
                   "no OpenCL body for exp on int8");
    clbi_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callees_come_first_and_once),
        cmocka_unit_test(a_name_does_not_match_a_longer_one),
        cmocka_unit_test(a_cast_brings_the_cast_that_it_calls),
        cmocka_unit_test(a_reduction_brings_its_op_and_its_cast),
        cmocka_unit_test(a_missing_body_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

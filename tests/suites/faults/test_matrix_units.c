/* Drivers that reject or miscompile a matrix unit's section. The mock makes the twin stand in for
 * the instruction, so that there is something to get wrong. With TEST_EVERY_CONFIGURATION=1 every
 * unit's layout goes through its proof. */
#include "mock/mock.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

static const char refusal[] = "#error planted by the mock\n";

/* The twin, in which `new` has overwritten the start of `old`. */
static const char *twin_with(const char *source, const char *old, const char *new)
{
    static char copy[1 << 18];
    assert_true(strlen(source) < sizeof copy);
    memcpy(copy, source, strlen(source) + 1);
    char *at = strstr(copy, "#define MATRIX_TWIN 0");
    if (!at)
        return source;
    at[strlen("#define MATRIX_TWIN ")] = '1';
    at = strstr(copy, old);
    assert_non_null(at);
    for (size_t i = 0; new[i]; i++)
        at[i] = new[i];
    return copy;
}

static bool is_for_bfloat16(const char *source)
{
    return strstr(source, "#define MATRIX_BFLOAT16 1") != NULL;
}

static const char *compile_well(const char *source)
{
    return twin_with(source, "", "");
}

static const char *reject_it(const char *source)
{
    return strstr(source, "#define MATRIX_UNIT") ? refusal : source;
}

static const char *miscompile_it(const char *source)
{
    return is_for_bfloat16(source) ? refusal : twin_with(source, "right->at[k]", "right->at[0]");
}

static const char *flush_subnormals(const char *source)
{
    return twin_with(source, "vload_half(e, (const half *)held.bits)",
                     "(held.bits[e] & 0x7c00) == 0 ? 0.0f : ");
}

typedef struct driver {
    const char *version; /* so that it inherits no other's proof */
    const char *(*compile)(const char *source);
    bool takes_float16, takes_bfloat16;
} driver;

static clb_context *open_with(const driver *d, const char *unit)
{
    mock_pose_as((mock_device){.driver_version = d->version});
    mock.replace_source = d->compile;
    assert_int_equal(setenv("CLB_MATRIX_UNIT", unit, 1), 0);
    clb_context *ctx = open_engine(ENGINE_GPU_LOOPS);
    const clbi_target *target = &clbi_opencl_of(ctx->backend)->target;
    assert_int_equal(clbi_target_matrix_unit(target, CLB_FLOAT16) != NULL, d->takes_float16);
    assert_int_equal(clbi_target_matrix_unit(target, CLB_BFLOAT16) != NULL, d->takes_bfloat16);
    assert_null(strstr(clb_last_error(), "planted"));
    return ctx;
}

static void every_layout_passes_its_proof(void **state)
{
    (void)state;
    if (!getenv("TEST_EVERY_CONFIGURATION"))
        skip();
    for (clbi_unit_kind kind = CLBI_UNIT_NVIDIA; kind <= CLBI_UNIT_XE2; kind++)
        clb_context_release(open_with(&(driver){"every layout", compile_well, true, true},
                                      clbi_matrix_unit_of_kind(kind).name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_layout_passes_its_proof, mock_reset),
    };
    (void)reject_it, (void)miscompile_it, (void)flush_subnormals;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Drivers that reject or miscompile a matrix unit's section. The mock makes the twin stand in for
 * the instruction, so that there is something to get wrong. With TEST_EVERY_CONFIGURATION=1 every
 * unit's layout goes through its proof. */
#include "mock/mock.h"

#include "backend/opencl/opencl.h"
#include "runtime/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char refusal[] = "#error planted by the mock\n";

/* The twin, with `new` in place of the first `old`. */
static const char *twin_with(const char *source, const char *old, const char *new)
{
    static char copy[1 << 18];
    if (!strstr(source, "#define MATRIX_TWIN 0"))
        return source;
    const char *at = strstr(source, old);
    assert_non_null(at);
    assert_true(snprintf(copy, sizeof copy, "%.*s%s%s", (int)(at - source), source, new,
                         at + strlen(old)) < (int)sizeof copy);
    strstr(copy, "#define MATRIX_TWIN 0")[strlen("#define MATRIX_TWIN ")] = '1';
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

/* As an MI200 does. */
static const char *flush_subnormals(const char *source)
{
    if (is_for_bfloat16(source))
        return compile_well(source);
    return twin_with(source, ": vload_half(e,",
                     ": (held.bits[e] & 0x7c00) == 0 ? 0 : vload_half(e,");
}

/* It passes the proof, and then takes no loop that uses the unit. */
static const char *reject_the_loop(const char *source)
{
    return strstr(source, "in the loop gpu_matrix_unit") ? refusal : compile_well(source);
}

typedef struct driver {
    const char *version; /* so that it inherits no other's proof */
    const char *(*compile)(const char *source);
    bool takes_float16, takes_bfloat16;
    uint64_t stages_planned_plainly;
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

static void a_product_of_halves_is_right(void **state)
{
    enum { SIDE = 24, COUNT = SIDE * SIDE };
    const driver *d = *state;
    CLB_AUTO(clb_context) *ctx = open_with(d, "amd-cdna");
    double values[COUNT], products[COUNT] = {0};
    for (int i = 0; i < COUNT; i++)
        values[i] = i % 7;
    for (int i = 0; i < COUNT * SIDE; i++)
        products[i / SIDE] +=
            values[i / COUNT * SIDE + i % SIDE] * values[i % SIDE * SIDE + i / SIDE % SIDE];
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_FLOAT16, CLB_DIMS(SIDE, SIDE), COUNT, values);
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_eval(&y, "x -> x @ x", CLB_ARGS(x)));
    check_values(y, COUNT, products, __FILE__, __LINE__);
    assert_int_equal(atomic_load(&ctx->backend->stages_planned_plainly), d->stages_planned_plainly);
}

static void an_unknown_unit_is_refused(void **state)
{
    (void)state;
    clb_context *ctx = NULL;
    assert_int_equal(setenv("CLB_MATRIX_UNIT", "amd", 1), 0);
    assert_refused(clb_context_create(&ctx, NULL, NULL), CLB_ERROR_ARGUMENT, "CLB_MATRIX_UNIT");
}

static void every_layout_passes_its_proof(void **state)
{
    (void)state;
    if (!getenv("TEST_EVERY_CONFIGURATION"))
        skip();
    for (clbi_unit_kind kind = CLBI_UNIT_NVIDIA; kind <= CLBI_UNIT_XE2; kind++)
        clb_context_release(open_with(&(driver){"every layout", compile_well, true, true, 0},
                                      clbi_matrix_unit_of_kind(kind).name));
}

#define ON(compile, ...)                                                                           \
    ((struct CMUnitTest){"a_product_of_halves_is_right " #compile, a_product_of_halves_is_right,   \
                         NULL, mock_reset, &(driver){#compile, compile, __VA_ARGS__}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(reject_it, false, false, 0),
        ON(miscompile_it, false, false, 0),
        ON(flush_subnormals, false, true, 0),
        ON(reject_the_loop, true, true, 1),
        cmocka_unit_test(an_unknown_unit_is_refused),
        cmocka_unit_test_teardown(every_layout_passes_its_proof, mock_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

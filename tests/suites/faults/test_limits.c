/* The library's limits: what is within them works, and what is past them is an error. */
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Evaluates "x -> " followed by `count` openings, an x and `count` closings. */
static clb_status evaluate_repeated(clb_tensor **out, clb_context *ctx, int count,
                                    const char *opening, const char *closing)
{
    clbi_text text = {0};
    clbi_text_add(&text, "x -> ");
    for (int i = 0; i < 2 * count + 1; i++)
        clbi_text_add(&text, i < count ? opening : i == count ? "x" : closing);
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_INT32, CLB_DIMS(2), VALUES(1, 2));
    const clb_status status = clb_eval(out, text.data, CLB_ARGS(x));
    clbi_text_discard(&text);
    return status;
}

static void long_and_deep_expressions_work(void **state)
{
    CLB_AUTO(clb_tensor) *chain = NULL;
    CLB_AUTO(clb_tensor) *nest = NULL;
    assert_ok(evaluate_repeated(&chain, *state, 3000, "", " + x"));
    assert_values(chain, 3001, 6002);
    assert_ok(evaluate_repeated(&nest, *state, CLBI_MAX_NESTING - 1, "(x + ", ")"));
    assert_values(nest, CLBI_MAX_NESTING, 2 * CLBI_MAX_NESTING);
}

static void longer_and_deeper_ones_are_refused(void **state)
{
    clb_tensor *y;
    assert_refused(evaluate_repeated(&y, *state, CLBI_MAX_NODES + 1, "", " + x"), CLB_ERROR_LIMIT,
                   "100000");
    assert_refused(evaluate_repeated(&y, *state, 100000, "(", ")"), CLB_ERROR_LIMIT, "200");
    assert_refused(evaluate_repeated(&y, *state, 100000, "-", ""), CLB_ERROR_LIMIT, "");
    assert_refused(evaluate_repeated(&y, *state, 100000, "x**", ""), CLB_ERROR_LIMIT, "");
    assert_refused(evaluate_repeated(&y, *state, CLBI_MAX_NODES + 1, "", ".T"), CLB_ERROR_LIMIT,
                   "");
    assert_refused(evaluate_repeated(&y, *state, CLBI_MAX_SOURCE_BYTES, " ", ""), CLB_ERROR_LIMIT,
                   "");
    assert_refused(evaluate_repeated(&y, *state, CLBI_MAX_RANK, "", "[None]"), CLB_ERROR_LIMIT,
                   "32");
}

static void the_most_operands_and_results_work_together(void **state)
{
    enum { COUNT = CLBI_MAX_PARAMETERS };
    clbi_text text = {0};
    clb_tensor *inputs[COUNT];
    clb_operand operands[COUNT];
    for (int i = 0; i < COUNT; i++) {
        clbi_text_printf(&text, "%sa%d", i ? ", " : "", i);
        inputs[i] = tensor_of(*state, CLB_INT32, CLB_DIMS(2), VALUES(i, -i));
        operands[i] = CLB_ARG(inputs[i]);
    }
    for (int i = 0; i < COUNT; i++)
        clbi_text_printf(&text, "%s a%d * a%d", i ? "," : " ->", i, (i + 1) % COUNT);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, text.data));
    clbi_text_add(&text, ", a0");
    assert_refused(clb_expr_parse(&(clb_expr *){NULL}, text.data), CLB_ERROR_LIMIT, "4096");
    clbi_text_discard(&text);

    clb_tensor *results[COUNT];
    assert_ok(clb_expr_eval(COUNT, results, e, COUNT, operands));
    for (int i = 0; i < COUNT; i++) {
        assert_values(results[i], i * ((i + 1) % COUNT), i * ((i + 1) % COUNT));
        clb_tensor_release(results[i]);
        clb_tensor_release(inputs[i]);
    }
}

static void sizes_that_would_overflow_are_refused(void **state)
{
    const int64_t big = INT64_C(1) << 32;
    CLB_AUTO(clb_tensor) *one = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_tensor) *wide = NULL;
    assert_ok(clb_expand(&wide, one, CLB_DIMS(big)));
    clb_tensor *y;
    assert_refused(clb_tensor_empty(&y, *state, CLB_UINT8, CLB_DIMS(big, big)), CLB_ERROR_LIMIT,
                   "");
    assert_refused(clb_eval(&y, "x -> x[:, None] + x", CLB_ARGS(wide)), CLB_ERROR_LIMIT, "");
    assert_refused(clb_repeat(&y, wide, CLB_DIMS(big)), CLB_ERROR_LIMIT, "");
}

static void a_result_past_ulimit_v_is_an_error(void **state)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* the sanitizers end a process whose address space runs out */
#endif
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, *state));
    char pages[32] = "";
    FILE *usage = fopen("/proc/self/statm", "r");
    if (!usage || !fgets(pages, sizeof pages, usage) || fclose(usage) ||
        device.type == CLB_DEVICE_GPU)
        skip();

    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_INT32, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_tensor) *wide = NULL;
    assert_ok(clb_expand(&wide, x, CLB_DIMS(1 << 28)));
    struct rlimit usual;
    getrlimit(RLIMIT_AS, &usual);
    const rlim_t used = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
    setrlimit(RLIMIT_AS, &(struct rlimit){used + (512 << 20), usual.rlim_max});
    clb_tensor *y;
    const clb_status status = clb_add(&y, wide, 1);
    setrlimit(RLIMIT_AS, &usual);
    assert_refused(status, CLB_ERROR_NO_MEMORY, "1073741");
    assert_values(x, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_and_deep_expressions_work),
        cmocka_unit_test(longer_and_deeper_ones_are_refused),
        cmocka_unit_test(the_most_operands_and_results_work_together),
        cmocka_unit_test(sizes_that_would_overflow_are_refused),
        cmocka_unit_test(a_result_past_ulimit_v_is_an_error),
    };
    return run_on_every_engine(tests);
}

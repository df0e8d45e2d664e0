/* clb_expr_check finds a planted wrong value, and raises no false alarm. */
#include "support/support.h"

#include "runtime/tensor.h"

#include <string.h>

/* A back end that spoils one float32 output element of its next run, whose stage has one input. */
static struct {
    const clbi_backend_calls *honest;
    clbi_backend_calls calls;
    size_t element;
    uint32_t flipped_bits;
} saboteur;

static clb_status run_and_spoil(clbi_backend *backend, clbi_task *task,
                                const clbi_binding *operands, const clbi_bits *numbers)
{
    backend->calls = saboteur.honest;
    CLB_TRY(backend->calls->run(backend, task, operands, numbers));
    uint32_t bits;
    CLB_TRY(backend->calls->read(backend, &bits, operands[1].buffer, saboteur.element * 4, 4));
    bits ^= saboteur.flipped_bits;
    return backend->calls->write(backend, operands[1].buffer, saboteur.element * 4, &bits, 4);
}

static void spoil_next_run(clb_context *ctx, size_t element, uint32_t flipped_bits)
{
    saboteur.honest = ctx->backend->calls;
    saboteur.calls = *saboteur.honest;
    saboteur.calls.run = run_and_spoil;
    saboteur.element = element;
    saboteur.flipped_bits = flipped_bits;
    ctx->backend->calls = &saboteur.calls;
}

static clb_check_report check(const char *source, const clb_tensor *x)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, source));
    clb_check_report report = {.struct_size = sizeof report};
    assert_ok(clb_expr_check(&report, e, CLB_ARGS(x)));
    return report;
}

static clb_tensor *ramp(clb_context *ctx, int64_t rows, int64_t columns)
{
    CLB_AUTO(clb_tensor) *line = NULL;
    clb_tensor *matrix = NULL;
    assert_ok(clb_linspace(&line, ctx, CLB_FLOAT32, 1, 9, rows * columns));
    assert_ok(clb_view(&matrix, line, CLB_DIMS(rows, columns)));
    return matrix;
}

static void one_wrong_bit_in_a_million_values_is_reported(void **state)
{
    CLB_AUTO(clb_tensor) *x = ramp(*state, 1000, 1000);
    spoil_next_run(*state, 765432, 1);
    const clb_check_report report = check("x -> x*x + 1", x);
    assert_int_equal(report.mismatches, 1);
    assert_int_equal(report.checked, 2000000);
    assert_int_equal(report.worst_index, 765432);
    assert_string_equal(report.worst_op, "add");
    assert_true(report.worst_actual != report.worst_expected);
    assert_true(report.worst_ulp >= 0.5 && report.worst_ulp <= 1.5);
}

static void a_wrong_sum_in_an_early_stage_is_reported(void **state)
{
    CLB_AUTO(clb_tensor) *x = ramp(*state, 10, 1000);
    spoil_next_run(*state, 7, 1 << 9);
    const clb_check_report report = check("x -> x[:1].T - mean(x, 0)", x);
    assert_int_equal(report.mismatches, 1);
    assert_int_equal(report.worst_index, 7);
    assert_string_equal(report.worst_op, "sum");
}

/* The steps after the sum agree with its true value, and so not with the stored one. */
static void a_wrong_sum_inside_a_stage_is_reported(void **state)
{
    CLB_AUTO(clb_tensor) *x = ramp(*state, 10, 1000);
    spoil_next_run(*state, 7, 1 << 9);
    assert_true(check("x -> x - sum(x, 1, keepdim=True)", x).mismatches > 1);
}

static void cancellation_and_steps_raise_no_false_alarm(void **state)
{
    CLB_AUTO(clb_tensor) *x = ramp(*state, 100, 1000);
    const clb_check_report report =
        check("x -> floor(exp(x)), exp(x) - exp(x + 1e-6), exp(x) > 100", x);
    assert_int_equal(report.mismatches, 0);
    assert_true(report.checked >= 600000);
}

static void every_stage_of_a_composite_is_checked(void **state)
{
    CLB_AUTO(clb_tensor) *x = ramp(*state, 10, 1000);
    const clb_check_report report = check("x -> softmax(x, -1)", x);
    assert_int_equal(report.mismatches, 0);
    assert_true(report.checked > 30000);
}

static void explain_covers_every_stage_and_runs_nothing(void **state)
{
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_tensor_placeholder(&x, *state, CLB_FLOAT32, CLB_DIMS(1000000, 1000000)));
    assert_ok(clb_expr_parse(&e, "x -> amax(x - x[0], 0), amin(x, 1)"));
    const clb_context_stats before = stats_of(*state);
    char *text = NULL;
    assert_ok(clb_expr_explain(&text, e, CLB_ARGS(x), CLB_EXPLAIN_PLAN));
    assert_non_null(strstr(text, "reduces with maximum over dimensions 0"));
    assert_non_null(strstr(text, "Stage 2 of 2"));
    assert_non_null(strstr(text, ".*"));
    clb_text_release(text);
    assert_int_equal(stats_of(*state).kernels_compiled, before.kernels_compiled);
    assert_int_equal(stats_of(*state).kernels_launched, before.kernels_launched);
}

static void explain_marks_the_dimension_that_clashes(void **state)
{
    CLB_AUTO(clb_tensor) *a = ramp(*state, 3, 2);
    CLB_AUTO(clb_tensor) *b = ramp(*state, 3, 4);
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, "a, b -> a + b"));
    char *text = NULL;
    assert_refused(clb_expr_explain(&text, e, CLB_ARGS(a, b), CLB_EXPLAIN_PLAN), CLB_ERROR_SHAPE,
                   "    operand 1   3   2 \n"
                   "    operand 2   3   4 \n"
                   "    clash           ^ ");
    assert_null(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_bit_in_a_million_values_is_reported),
        cmocka_unit_test(a_wrong_sum_in_an_early_stage_is_reported),
        cmocka_unit_test(a_wrong_sum_inside_a_stage_is_reported),
        cmocka_unit_test(cancellation_and_steps_raise_no_false_alarm),
        cmocka_unit_test(every_stage_of_a_composite_is_checked),
        cmocka_unit_test(explain_covers_every_stage_and_runs_nothing),
        cmocka_unit_test(explain_marks_the_dimension_that_clashes),
    };
    return run_on_every_engine(tests);
}

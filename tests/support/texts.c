/* Runs texts on a few fixed operands, and spells their results. */
#include "support/texts.h"

#include "base/limits.h"
#include "base/text.h"
#include "runtime/tensor.h"

#include <stdlib.h>

static void spell(clbi_text *text, const clb_tensor *t)
{
    clbi_text_printf(text, "%s%s=", clb_dtype_name(t->dtype),
                     clbi_shape_spell(&t->layout.shape).text);
    double *values = values_of(t);
    for (int64_t i = 0; i < clb_tensor_numel(t); i++)
        clbi_text_printf(text, "%s%.6g", i ? " " : "", values[i]);
    free(values);
}

static clb_status run_on(clbi_text *text, const char *source, clb_tensor *a, clb_tensor *b)
{
    CLB_AUTO(clb_expr) *e = NULL;
    CLB_TRY(clb_expr_parse_with(&e, source, CLB_NAMES("a", "b", "c")));
    const clb_operand args[] = {clb_operand_tensor(a), clb_operand_tensor(b), clb_operand_int(2)};
    const size_t nargs = clb_expr_parameter_count(e);
    assert_in_range(nargs, 1, 3);
    size_t count;
    CLB_TRY(clb_expr_count_results(&count, e, nargs, args));
    if (clb_expr_result_count(e) != 0)
        assert_int_equal(clb_expr_result_count(e), count);
    clb_tensor *results[CLBI_MAX_RESULTS];
    CLB_TRY(clb_expr_eval(count, results, e, nargs, args));
    for (size_t i = 0; i < count; i++) {
        clbi_text_add(text, i ? "; " : "");
        spell(text, results[i]);
        clb_tensor_release(results[i]);
    }
    return CLB_OK;
}

static clb_status run(clbi_text *text, const char *source)
{
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *a =
        tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(2, 3), VALUES(1, -2, 3, 4, 5, -6));
    CLB_AUTO(clb_tensor) *b = tensor_of(ctx, CLB_FLOAT32, CLB_DIMS(3), VALUES(0.5, 2, 4));
    return run_on(text, source, a, b);
}

void check_gives(const char *source, const char *expected, const char *file, int line)
{
    clbi_text text = {0};
    check_status(run(&text, source), CLB_OK, "", file, line);
    _assert_string_equal(text.data, expected, file, line);
    clbi_text_discard(&text);
}

void check_same(const char *source, const char *other, const char *file, int line)
{
    clbi_text text = {0};
    check_status(run(&text, other), CLB_OK, "", file, line);
    check_gives(source, text.data, file, line);
    clbi_text_discard(&text);
}

void check_fails(const char *source, clb_status status, const char *words, const char *file,
                 int line)
{
    clbi_text text = {0};
    check_status(run(&text, source), status, words, file, line);
    clbi_text_discard(&text);
}

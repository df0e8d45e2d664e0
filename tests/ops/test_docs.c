/* docs/ops.md has a row for each op, in order, that says what the op table says. */
#include "support/support.h"

#include "base/memory.h"
#include "base/text.h"
#include "ops/op.h"
#include <stdio.h>
#include <string.h>

static void add_signature(clbi_text *row, clbi_op op)
{
    const clbi_op_info *info = clbi_op_get(op);
    clbi_text_printf(row, "`%s(", info->name);
    for (int i = 0; i < clbi_op_arity(op); i++) {
        const double value = clbi_number_to_double(info->defaults[i]);
        clbi_text_printf(row, "%s%s", i > 0 ? ", " : "", info->parameters[i]);
        if (i < info->required)
            continue;
        /* logit's stand-in for None is a negative eps. */
        if (info->defaults[i].kind == CLB_OPERAND_NONE || op == CLB_OP_LOGIT)
            clbi_text_add(row, "=None");
        else if (info->defaults[i].kind == CLB_OPERAND_BOOL)
            clbi_text_add(row, value != 0 ? "=True" : "=False");
        else
            clbi_text_printf(row, "=%g", value);
    }
    clbi_text_add(row, ")`");
}

/* What the op gives for tensors of one dtype, as typing itself says. */
static const char *result_for(clbi_op op, clb_dtype dtype)
{
    const clbi_op_info *info = clbi_op_get(op);
    clbi_operand_type operands[CLBI_MAX_ARITY];
    for (int i = 0; i < clbi_op_arity(op); i++) {
        const bool is_mask = info->roles[i] == CLBI_ROLE_MASK;
        operands[i] = (clbi_operand_type){clb_operand_tensor(NULL), is_mask ? CLB_BOOL : dtype,
                                          .has_dims = false};
    }
    clbi_typed_call call;
    if (clbi_op_type(&call, op, (size_t)clbi_op_arity(op), operands) != CLB_OK)
        return "-";
    return call.result == dtype && dtype != CLB_BOOL ? "same" : clb_dtype_name(call.result);
}

static void add_results(clbi_text *row, clbi_op op, clb_dtype first, clb_dtype last)
{
    for (clb_dtype dtype = first; dtype <= last; dtype++)
        assert_string_equal(result_for(op, dtype), result_for(op, first));
    clbi_text_printf(row, " | %s", result_for(op, first));
}

static void add_bound(clbi_text *row, clbi_op op, clb_dtype dtype)
{
    const clbi_bound bound = clbi_op_bound(op, dtype);
    if (strcmp(result_for(op, dtype), "-") == 0)
        clbi_text_add(row, " | -");
    else if (bound.ulp == 0)
        clbi_text_add(row, " | exact");
    else
        clbi_text_printf(row, " | %g", bound.ulp);
    if (bound.absolute > 0)
        clbi_text_printf(row, " or %.2g", bound.absolute);
}

static char *row_of(clbi_op op)
{
    clbi_text row = {0};
    clbi_text_add(&row, "| ");
    add_signature(&row, op);
    add_results(&row, op, CLB_BOOL, CLB_BOOL);
    add_results(&row, op, CLB_UINT8, CLB_INT64);
    add_results(&row, op, CLB_FLOAT16, CLB_FLOAT64);
    add_bound(&row, op, CLB_FLOAT32);
    add_bound(&row, op, CLB_FLOAT64);
    clbi_text_add(&row, " |\n");
    char *text = NULL;
    assert_ok(clbi_text_finish(&text, &row));
    return text;
}

static bool read_row(char *line, int size, FILE *file)
{
    while (fgets(line, size, file)) {
        if (strncmp(line, "| `", 3) == 0)
            return true;
    }
    return false;
}

static void the_page_is_in_step_with_the_table(void **state)
{
    (void)state;
    FILE *file = fopen(PROJECT_ROOT "/docs/ops.md", "r");
    assert_non_null(file);
    char line[512];
    int stale = 0;
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
        if (op >= CLBI_OP_PUBLIC_COUNT && op < CLBI_OP_FIRST_OF_LIBRARY)
            continue;
        char *row = row_of(op);
        if (!read_row(line, sizeof line, file) || strcmp(line, row) != 0) {
            print_error("docs/ops.md should have: %s", row);
            stale++;
        }
        clbi_free(row);
    }
    stale += read_row(line, sizeof line, file);
    fclose(file);
    assert_int_equal(stale, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_is_in_step_with_the_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

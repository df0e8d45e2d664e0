/* The dtype of every op for every form of operand, against a table that PyTorch made. */
#include "support/support.h"

#include "ops/op.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORM_COUNT = 2 * CLBI_REAL_DTYPE_COUNT + 3 };

static clbi_operand_type form(int index)
{
    const clb_operand numbers[] = {clb_operand_bool(true), clb_operand_int(5),
                                   clb_operand_float(5.5)};
    if (index >= 2 * CLBI_REAL_DTYPE_COUNT)
        return (clbi_operand_type){.value = numbers[index - 2 * CLBI_REAL_DTYPE_COUNT]};
    return (clbi_operand_type){clb_operand_tensor(NULL), (clb_dtype)(index % CLBI_REAL_DTYPE_COUNT),
                               .has_dims = index < CLBI_REAL_DTYPE_COUNT};
}

static clbi_op op_named(const char *name)
{
    clbi_op op = 0;
    while (op < CLBI_OP_PUBLIC_COUNT && strcmp(clbi_op_get(op)->name, name) != 0)
        op++;
    assert_true(op < CLBI_OP_PUBLIC_COUNT);
    return op;
}

static char letter_of(clbi_op op, size_t noperands, int first, int others)
{
    const clbi_operand_type operands[] = {form(CLB_BOOL), form(first), form(others), form(others)};
    const bool has_condition = op == CLB_OP_WHERE;
    clbi_typed_call call;
    const clb_status status =
        clbi_op_type(&call, op, noperands + has_condition, operands + !has_condition);
    if (status != CLB_OK)
        return status == CLB_ERROR_DTYPE ? '-' : '!';
    return "?BHILbhilegfd"[call.result];
}

static int count_differences(char *line)
{
    const clbi_op op = op_named(strtok(line, " "));
    const size_t noperands = strtoul(strtok(NULL, " "), NULL, 10);
    int differences = 0;
    for (int first = 0; first < FORM_COUNT; first++) {
        const char *word = strtok(NULL, " \n");
        assert_int_equal(strlen(word), noperands == 1 ? 1 : FORM_COUNT);
        for (int others = 0; word[others]; others++) {
            const char letter = letter_of(op, noperands, first, others);
            if (word[others] != '.' && word[others] != letter) {
                print_error("%s of forms %d and %d: %c, where PyTorch has %c\n",
                            clbi_op_get(op)->name, first, others, letter, word[others]);
                differences++;
            }
        }
    }
    return differences;
}

static void every_op_has_the_dtype_that_pytorch_gives(void **state)
{
    (void)state;
    FILE *file = fopen(TEST_DATA "/torch_dtypes.txt", "r");
    assert_non_null(file);
    char line[1024];
    int ops = 0;
    int differences = 0;
    while (fgets(line, sizeof line, file)) {
        if (line[0] != '#') {
            differences += count_differences(line);
            ops++;
        }
    }
    fclose(file);
    assert_int_equal(differences, 0);
    assert_int_equal(ops, CLBI_OP_PUBLIC_COUNT - 2); /* fill and masked_fill do not promote */
}

static void wide_unsigned_integers_promote_as_in_numpy(void **state)
{
    (void)state;
    const clb_dtype rows[][3] = {
        {CLB_UINT16, CLB_BOOL, CLB_UINT16},   {CLB_UINT16, CLB_UINT8, CLB_UINT16},
        {CLB_UINT16, CLB_INT8, CLB_INT32},    {CLB_UINT16, CLB_INT16, CLB_INT32},
        {CLB_UINT16, CLB_INT32, CLB_INT32},   {CLB_UINT16, CLB_INT64, CLB_INT64},
        {CLB_UINT32, CLB_INT8, CLB_INT64},    {CLB_UINT32, CLB_INT32, CLB_INT64},
        {CLB_UINT32, CLB_UINT64, CLB_UINT64}, {CLB_UINT64, CLB_FLOAT16, CLB_FLOAT16},
    };
    clb_dtype result = CLB_BOOL;
    for (size_t i = 0; i < 2 * sizeof rows / sizeof *rows; i++) {
        assert_ok(clbi_dtype_promote(&result, rows[i / 2][i % 2], rows[i / 2][1 - i % 2]));
        assert_int_equal(result, rows[i / 2][2]);
    }
    assert_refused(clbi_dtype_promote(&result, CLB_INT8, CLB_UINT64), CLB_ERROR_DTYPE,
                   "uint64 and int8");
}

static void tiers_apply_before_signs_can_clash(void **state)
{
    (void)state;
    assert_int_equal(letter_of(CLB_OP_ADD, 2, CLB_UINT64, CLBI_REAL_DTYPE_COUNT + CLB_INT64), 'L');
    assert_int_equal(letter_of(CLB_OP_ADD, 2, CLB_INT8, CLBI_REAL_DTYPE_COUNT + CLB_UINT64), 'b');
    assert_int_equal(letter_of(CLB_OP_ADD, 2, CLB_INT8, CLB_UINT64), '-');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_has_the_dtype_that_pytorch_gives),
        cmocka_unit_test(wide_unsigned_integers_promote_as_in_numpy),
        cmocka_unit_test(tiers_apply_before_signs_can_clash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

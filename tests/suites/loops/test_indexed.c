/* Loads and stores with masks and indices, in stages that are built by hand, on every engine. The
 * checker judges each run too. */
#include "support/support.h"

#include "check/check.h"
#include "runtime/tensor.h"
#include "schedule/builder.h"

#include <stdlib.h>

enum { ROWS = 37, COLUMNS = 45, TABLE_ROWS = 41 };
enum { TABLE, INDICES, OUTPUT, SLOTS };

static clbi_builder builder;

/* Row r wants row index_of(r) of the table. No two want the same, and some are out of range. */
static int64_t index_of(int64_t row)
{
    return row * 7 % 47 - 2;
}

static bool is_in_range(int64_t index)
{
    return index >= 0 && index < TABLE_ROWS;
}

static int add_number(int64_t value)
{
    return clbi_builder_number(&builder, (clbi_number){-1, clb_operand_int(value), CLB_INT64});
}

static int add_op(clbi_op op, clb_dtype dtype, int a, int b)
{
    return clbi_builder_step(&builder, CLBI_STEP_OP, dtype, op, 2, (const int[]){a, b});
}

/* Gives the mask and the index that reach each row's row of the table. */
static void start(int guard[2], clbi_dims inner)
{
    clbi_builder_start(&builder, 2, (const int64_t[]){ROWS, COLUMNS}, inner);
    const clbi_access indices = {.slot = INDICES, .dtype = CLB_INT64, .stride = {1, 0}};
    const int index = clbi_builder_access(&builder, CLBI_STEP_LOAD, &indices, 0, NULL);
    const int above = add_op(CLB_OP_GE, CLB_BOOL, index, add_number(0));
    const int below = add_op(CLB_OP_LT, CLB_BOOL, index, add_number(TABLE_ROWS));
    guard[0] = add_op(CLB_OP_LOGICAL_AND, CLB_BOOL, above, below);
    guard[1] = add_op(CLB_OP_MUL, CLB_INT64, index, add_number(COLUMNS));
}

static clbi_access indexed(int slot)
{
    return (clbi_access){
        .slot = slot, .dtype = CLB_FLOAT32, .stride = {0, 1}, .span = TABLE_ROWS * COLUMNS};
}

/* Runs the built stage. The table counts from 1, and the output starts as -1 everywhere. */
static double *run(clb_context *ctx)
{
    double indices[ROWS];
    for (int64_t row = 0; row < ROWS; row++)
        indices[row] = (double)index_of(row);
    clb_tensor *tensors[SLOTS] = {[INDICES] =
                                      tensor_of(ctx, CLB_INT64, CLB_DIMS(ROWS), ROWS, indices)};
    assert_ok(clb_linspace(&tensors[TABLE], ctx, CLB_FLOAT32, 1, TABLE_ROWS * COLUMNS,
                           TABLE_ROWS * COLUMNS));
    assert_ok(clb_eval(&tensors[OUTPUT], "t -> t*0 - 1", CLB_ARGS(tensors[TABLE])));

    clbi_stage stage;
    assert_ok(clbi_builder_finish(&stage, &builder));
    clbi_binding operands[SLOTS];
    clbi_bits numbers[SLOTS];
    for (size_t k = 0; k < stage.noperands; k++)
        operands[k] = (clbi_binding){tensors[stage.operands[k].slot]->buffer, 0};
    for (size_t i = 0; i < stage.nnumbers; i++)
        numbers[i] = clbi_number_to_bits(stage.numbers[i].constant, stage.numbers[i].dtype);
    clbi_task *task = NULL;
    clbi_judge judge = {0};
    assert_ok(clbi_backend_prepare(&task, ctx->backend, &stage));
    assert_ok(ctx->backend->calls->run(ctx->backend, task, operands, numbers));
    assert_ok(clbi_check_stage(&judge, ctx->backend, &stage, operands, numbers));
    assert_true(judge.report.checked > ROWS && judge.report.mismatches == 0);
    clbi_backend_discard(ctx->backend, task);
    clbi_stage_destroy(&stage);

    double *output = values_of(tensors[OUTPUT]);
    for (int slot = 0; slot < SLOTS; slot++)
        clb_tensor_release(tensors[slot]);
    return output;
}

static double in_table(int64_t row, int64_t column)
{
    return is_in_range(row) ? (double)(row * COLUMNS + column + 1) : 0;
}

static void an_indexed_load_gives_zero_outside_its_mask(void **state)
{
    int guard[2];
    start(guard, 0);
    const clbi_access table = indexed(TABLE);
    const int value = clbi_builder_access(&builder, CLBI_STEP_LOAD, &table, 2, guard);
    const clbi_access dense = {.slot = OUTPUT, .dtype = CLB_FLOAT32, .stride = {COLUMNS, 1}};
    (void)clbi_builder_access(&builder, CLBI_STEP_STORE, &dense, 1, &value);
    double *output = run(*state);
    for (int64_t i = 0; i < ROWS * COLUMNS; i++)
        assert_true(output[i] == in_table(index_of(i / COLUMNS), i % COLUMNS));
    free(output);
}

static void an_indexed_load_feeds_a_reduction_along_either_dimension(void **state)
{
    for (int dim = 0; dim < 2; dim++) {
        int guard[2];
        start(guard, (clbi_dims)1 << dim);
        const clbi_access table = indexed(TABLE);
        int value = clbi_builder_access(&builder, CLBI_STEP_LOAD, &table, 2, guard);
        value = clbi_builder_step(&builder, CLBI_STEP_REDUCE, CLB_FLOAT32, CLB_OP_ADD, 1, &value);
        const clbi_access sums = {.slot = OUTPUT, .dtype = CLB_FLOAT32, .stride = {dim, !dim}};
        (void)clbi_builder_access(&builder, CLBI_STEP_STORE, &sums, 1, &value);
        double *output = run(*state);
        for (int64_t i = 0; i < ROWS * COLUMNS; i++)
            output[dim ? i / COLUMNS : i % COLUMNS] -= in_table(index_of(i / COLUMNS), i % COLUMNS);
        for (int64_t i = 0; i < (dim ? ROWS : COLUMNS); i++)
            assert_true(output[i] == 0);
        free(output);
    }
}

static void an_indexed_store_touches_only_what_its_mask_allows(void **state)
{
    int operands[3];
    start(operands + 1, 0);
    const clbi_access dense = {.slot = TABLE, .dtype = CLB_FLOAT32, .stride = {COLUMNS, 1}};
    operands[0] = clbi_builder_access(&builder, CLBI_STEP_LOAD, &dense, 0, NULL);
    const clbi_access scattered = indexed(OUTPUT);
    (void)clbi_builder_access(&builder, CLBI_STEP_STORE, &scattered, 3, operands);
    double *output = run(*state);
    for (int64_t i = 0; i < TABLE_ROWS * COLUMNS; i++) {
        double expected = -1;
        for (int64_t row = 0; row < ROWS; row++)
            expected = index_of(row) == i / COLUMNS ? in_table(row, i % COLUMNS) : expected;
        assert_true(output[i] == expected);
    }
    free(output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_indexed_load_gives_zero_outside_its_mask),
        cmocka_unit_test(an_indexed_load_feeds_a_reduction_along_either_dimension),
        cmocka_unit_test(an_indexed_store_touches_only_what_its_mask_allows),
    };
    return run_on_every_engine(tests);
}

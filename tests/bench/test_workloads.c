/* The benchmark's workloads are well formed, and its check tells right results from wrong ones. */
#include "support/support.h"

#include "bench/check.h"
#include "clb/message.h"

#include <math.h>
#include <string.h>

/* Equal sizes stay equal, so the operands still broadcast. */
static workload shrunk(const workload *row)
{
    workload small = *row;
    for (workload_operand *operand = small.operands; operand->name; operand++)
        for (int64_t *size = operand->shape; *size; size++)
            if (*size > 5)
                *size = 2 + *size % 5;
    return small;
}

static check_outcome check(const trial *work, const workload *row, check_extent extent)
{
    check_outcome outcome;
    assert_int_equal(check_results(&outcome, work->results, row, extent), STATUS_DONE);
    return outcome;
}

static void run(trial *work, clb_context *ctx, const workload *row)
{
    assert_int_equal(trial_open(work, ctx, row), STATUS_DONE);
    assert_int_equal(trial_run(work), STATUS_DONE);
}

static void every_workload_runs_and_its_slices_cover_its_result(void **state)
{
    for (const workload *whole = kernel_workloads; whole->name; whole++) {
        const workload row = shrunk(whole);
        trial work;
        run(&work, *state, &row);
        const check_outcome outcome = check(&work, &row, CHECK_ALL);
        assert_int_equal(outcome.checked, clb_tensor_numel(work.results[0]));
        assert_int_equal(outcome.mismatches, 0);
        trial_close(&work);
    }
}

/* Programs name their sizes, so they cannot shrink. This types them, and runs nothing. */
static void type_every_text(void **state, int scale)
{
    size_t count;
    const workload *rows = list_scaled_workloads(&count, 7, scale);
    for (const workload *row = rows; row < rows + count; row++) {
        const size_t noperands = operand_count(row);
        const char *names[WORKLOAD_OPERANDS];
        clb_tensor *tensors[WORKLOAD_OPERANDS];
        clb_operand args[WORKLOAD_OPERANDS];
        for (size_t i = 0; i < noperands; i++) {
            const workload_operand *operand = &row->operands[i];
            CLB_AUTO(clb_tensor) *one = tensor_of(*state, operand->dtype, 0, NULL, VALUES(1));
            assert_ok(clb_expand(&tensors[i], one, operand_rank(operand), operand->shape));
            names[i] = operand->name;
            args[i] = clb_operand_tensor(tensors[i]);
        }
        CLB_AUTO(clb_expr) *e = NULL;
        size_t nresults = 0;
        assert_ok(clb_expr_parse_with(&e, row->expression, noperands, names));
        assert_ok(clb_expr_count_results(&nresults, e, noperands, args));
        assert_in_range(nresults, 1, WORKLOAD_OPERANDS);
        for (size_t i = 0; i < noperands; i++)
            clb_tensor_release(tensors[i]);
    }
}

static void every_text_suits_its_operands(void **state)
{
    type_every_text(state, 1);
    type_every_text(state, 8);
}

static int scale_for(clb_device_type type, bool shares, uint64_t gib)
{
    return workload_scale(&(clb_device_info){.type = type,
                                             .shares_host_memory = shares,
                                             .memory_bytes = gib << 30,
                                             .max_buffer_bytes = gib << 28});
}

static void only_a_gpu_gets_larger_workloads(void **state)
{
    (void)state;
    assert_int_equal(scale_for(CLB_DEVICE_CPU, true, 512), 1);
    assert_int_equal(scale_for(CLB_DEVICE_REFERENCE, true, 512), 1);
    assert_int_equal(scale_for(CLB_DEVICE_GPU, false, 2), 1);
    assert_int_equal(scale_for(CLB_DEVICE_GPU, false, 12), 4);
    assert_int_equal(scale_for(CLB_DEVICE_GPU, false, 80), 8);
    assert_int_equal(scale_for(CLB_DEVICE_GPU, true, 64), 2);
}

static uint64_t bytes_at(int scale, size_t index)
{
    size_t count;
    const workload *row = &list_scaled_workloads(&count, 1, scale)[index];
    uint64_t bytes = 0;
    for (const workload_operand *operand = row->operands; operand->name; operand++)
        bytes += operand_bytes(operand);
    return bytes;
}

static void all_grow_but_those_that_measure_latency(void **state)
{
    (void)state;
    size_t count;
    const workload *rows = list_workloads(&count, 1);
    assert_int_equal(bytes_at(8, 0), 1 << 30);
    for (size_t i = 0; i < count; i++) {
        const bool stays = strcmp(rows[i].set, "small") == 0 ||
                           strcmp(rows[i].set, "queued") == 0 ||
                           strcmp(rows[i].name, "training_step") == 0;
        const uint64_t usual = bytes_at(1, i), large = bytes_at(8, i);
        if ((large == usual) != stays || large > UINT64_C(2) << 30)
            fail_msg("%s has the wrong size", rows[i].name);
    }
}

static void names_pick_one_workload_or_one_set(void **state)
{
    (void)state;
    size_t workload_count;
    const workload *workloads = list_workloads(&workload_count, 1);
    for (size_t i = 0; i < workload_count; i++)
        for (size_t j = 0; j < workload_count; j++) {
            assert_true(i == j || strcmp(workloads[i].name, workloads[j].name) != 0);
            assert_string_not_equal(workloads[i].name, workloads[j].set);
        }
}

enum { ROWS = 100, COLUMNS = 8 };

/* The mismatches that the check finds after one element of a row was multiplied by `factor`. */
static uint64_t found(clb_context *ctx, double tolerance, check_extent extent, size_t spoiled,
                      float factor)
{
    const workload row = {.expression = "a * 3",
                          .operands = {{"a", CLB_FLOAT32, 0, .shape = {ROWS, COLUMNS}}},
                          .tolerance = tolerance};
    trial work;
    run(&work, ctx, &row);
    float values[ROWS][COLUMNS];
    assert_ok(clb_tensor_read(values, sizeof values, work.results[0]));
    values[spoiled][COLUMNS - 1] *= factor;
    assert_ok(clb_tensor_write(work.results[0], values, sizeof values));
    const uint64_t mismatches = check(&work, &row, extent).mismatches;
    trial_close(&work);
    return mismatches;
}

static void the_check_finds_a_planted_wrong_value(void **state)
{
    const float last_bit = nextafterf(1, 2);
    assert_int_equal(found(*state, 0, CHECK_ALL, 50, last_bit), 1);
    assert_int_equal(found(*state, 1e-5, CHECK_ALL, 50, last_bit), 0);
    assert_int_equal(found(*state, 1e-5, CHECK_ALL, 50, 1.01f), 1);
    assert_int_equal(found(*state, 1e-5, CHECK_ALL, 50, NAN), 1);
}

static void a_sample_holds_the_first_row_and_the_last(void **state)
{
    assert_int_equal(found(*state, 0, CHECK_SAMPLE, 0, 2), 1);
    assert_int_equal(found(*state, 0, CHECK_SAMPLE, ROWS - 1, 2), 1);
}

static int open_reference(void **state)
{
    *state = open_engine(ENGINE_REFERENCE);
    return 0;
}

static int close_reference(void **state)
{
    clb_context_release(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_workload_runs_and_its_slices_cover_its_result),
        cmocka_unit_test(every_text_suits_its_operands),
        cmocka_unit_test(only_a_gpu_gets_larger_workloads),
        cmocka_unit_test(all_grow_but_those_that_measure_latency),
        cmocka_unit_test(names_pick_one_workload_or_one_set),
        cmocka_unit_test(the_check_finds_a_planted_wrong_value),
        cmocka_unit_test(a_sample_holds_the_first_row_and_the_last),
    };
    return cmocka_run_group_tests(tests, open_reference, close_reference);
}

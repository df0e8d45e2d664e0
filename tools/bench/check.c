/* Running a workload, or slices of it, on the reference, and comparing. */
#include "bench/check.h"

#include "clb/message.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_STEP = 31 };

static int copy_to(clb_tensor **out, clb_context *ctx, const clb_tensor *t)
{
    const size_t bytes = clb_tensor_nbytes(t);
    void *data;
    TRY(allocate_zeros(&data, bytes));
    clb_status status = clb_tensor_read(data, bytes, t);
    if (status == CLB_OK)
        status = clb_tensor_from_host(out, ctx, clb_tensor_dtype(t), clb_tensor_ndim(t),
                                      clb_tensor_shape(t), data, bytes);
    free(data);
    return checked(status);
}

static int read_doubles(void **out, const clb_tensor *t)
{
    CLB_AUTO(clb_tensor) *wide = NULL;
    TRY(checked(clb_cast(&wide, t, CLB_FLOAT64)));
    TRY(allocate_zeros(out, clb_tensor_nbytes(wide)));
    return checked(clb_tensor_read(*out, clb_tensor_nbytes(wide), wide));
}

static uint64_t count_mismatches(const double *actual, const double *expected, size_t count,
                                 double tolerance)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += expected[i] * expected[i];
    const double typical = sqrt(squares / (double)count);
    uint64_t mismatches = 0;
    for (size_t i = 0; i < count; i++)
        mismatches += !(fabs(actual[i] - expected[i]) <= tolerance * (fabs(expected[i]) + typical));
    return mismatches;
}

static int compare(check_outcome *outcome, const clb_tensor *actual, const clb_tensor *expected,
                   double tolerance)
{
    const size_t count = (size_t)clb_tensor_numel(expected);
    if ((size_t)clb_tensor_numel(actual) != count)
        return FAIL(STATUS_MISMATCH, "the result has the wrong number of elements");
    void *actual_values = NULL;
    void *expected_values = NULL;
    int status = read_doubles(&actual_values, actual);
    if (status == STATUS_DONE)
        status = read_doubles(&expected_values, expected);
    if (status == STATUS_DONE) {
        outcome->checked += count;
        outcome->mismatches += count_mismatches(actual_values, expected_values, count, tolerance);
    }
    free(actual_values);
    free(expected_values);
    return status;
}

static int take_every_step(clb_tensor **out, clb_tensor *t, int dim, int64_t first)
{
    if (dim != NOT_SPLIT && first != NOT_SPLIT)
        return checked(clb_slice(out, t, dim, first, INT64_MAX, SAMPLE_STEP));
    *out = clb_tensor_retain(t);
    return STATUS_DONE;
}

/* Checks every SAMPLE_STEP-th index from `first` on, or all if that is NOT_SPLIT. */
static int check_slice(check_outcome *outcome, const trial *whole, const workload *row,
                       int64_t first)
{
    trial part = *whole;
    for (size_t i = 0; i < WORKLOAD_OPERANDS; i++)
        part.tensors[i] = part.results[i] = NULL;
    (void)clb_expr_retain(part.expr);
    (void)clb_expr_retain(part.update);
    int status = STATUS_DONE;
    for (size_t i = 0; i < part.count && status == STATUS_DONE; i++) {
        status =
            take_every_step(&part.tensors[i], whole->tensors[i], row->operands[i].split, first);
        part.args[i] = clb_operand_tensor(part.tensors[i]);
    }
    if (status == STATUS_DONE)
        status = trial_run(&part);
    for (size_t i = 0; i < part.nresults && status == STATUS_DONE; i++) {
        CLB_AUTO(clb_tensor) *actual = NULL;
        status = take_every_step(&actual, whole->results[i], row->split, first);
        if (status == STATUS_DONE)
            status = compare(outcome, actual, part.results[i], row->tolerance);
    }
    trial_close(&part);
    return status;
}

static int check_slices(check_outcome *outcome, const trial *whole, const workload *row,
                        check_extent extent)
{
    bool splits = false;
    for (size_t i = 0; i < whole->count; i++)
        splits |= row->operands[i].split != NOT_SPLIT;
    if (!splits)
        return check_slice(outcome, whole, row, NOT_SPLIT);
    const int64_t last = clb_tensor_shape(whole->results[0])[row->split] - 1;
    for (int64_t first = 0; first <= last && first < SAMPLE_STEP; first++)
        if (extent == CHECK_ALL || first == 0 || first == last % SAMPLE_STEP)
            TRY(check_slice(outcome, whole, row, first));
    return STATUS_DONE;
}

int check_results(check_outcome *outcome, clb_tensor *const *results, const workload *row,
                  check_extent extent)
{
    *outcome = (check_outcome){0};
    if (extent == CHECK_NONE || (extent == CHECK_SAMPLE && row->is_slow_to_check))
        return STATUS_DONE;
    CLB_AUTO(clb_context) *reference = NULL;
    TRY(checked(clb_context_create(&reference, "ref", NULL)));
    trial whole;
    int status = trial_open(&whole, reference, row);
    for (size_t i = 0; i < whole.nresults && status == STATUS_DONE; i++)
        status = copy_to(&whole.results[i], reference, results[i]);
    if (status == STATUS_DONE)
        status = check_slices(outcome, &whole, row, extent);
    trial_close(&whole);
    return status;
}

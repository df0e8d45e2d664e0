/* Making a workload's operands, running it, and checking its result. */
#include "bench/trial.h"

#include "clb/message.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_STEP = 31 };

static int allocate(void **out, uint64_t bytes)
{
    *out = bytes == (size_t)bytes ? calloc((size_t)bytes, 1) : NULL;
    return *out ? STATUS_DONE : FAIL(STATUS_FAILED, "cannot allocate %s", format_size(bytes).text);
}

/* Floats lie within (-2, 2) and are never subnormal, which would slow some devices down. */
static void fill_randomly(void *data, size_t count, clb_dtype dtype, uint64_t state)
{
    for (size_t i = 0; i < count; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const uint32_t bits = (uint32_t)(state >> 40);
        const double value = ((double)bits + 0.5) / (1 << 22) - 2;
        if (dtype == CLB_FLOAT32)
            ((float *)data)[i] = (float)value;
        else if (dtype == CLB_FLOAT64)
            ((double *)data)[i] = value;
        else if (dtype == CLB_FLOAT16) /* any sign and fraction; the exponent from -3 to 0 */
            ((uint16_t *)data)[i] = (uint16_t)((bits & 0x8fff) | 0x3000);
        else
            ((uint8_t *)data)[i] = (uint8_t)(bits >> (dtype == CLB_BOOL ? 23 : 16));
    }
}

static int make_operand(clb_tensor **out, clb_context *ctx, const workload_operand *operand,
                        uint64_t seed)
{
    const uint64_t bytes = operand_bytes(operand);
    void *data;
    TRY(allocate(&data, bytes));
    fill_randomly(data, (size_t)bytes / clb_dtype_size(operand->dtype), operand->dtype, seed);
    const clb_status status = clb_tensor_from_host(out, ctx, operand->dtype, operand_rank(operand),
                                                   operand->shape, data, (size_t)bytes);
    free(data);
    return checked(status);
}

int trial_open(trial *work, clb_context *ctx, const workload *row)
{
    *work = (trial){.count = operand_count(row)};
    const char *names[WORKLOAD_OPERANDS] = {0};
    for (size_t i = 0; i < work->count; i++) {
        names[i] = row->operands[i].name;
        TRY(make_operand(&work->tensors[i], ctx, &row->operands[i], i + 1));
        work->args[i] = clb_operand_tensor(work->tensors[i]);
    }
    return checked(clb_expr_parse_with(&work->expr, row->expression, work->count, names));
}

void trial_close(trial *work)
{
    clb_expr_release(work->expr);
    for (size_t i = 0; i < work->count; i++)
        clb_tensor_release(work->tensors[i]);
    clb_tensor_release(work->result);
    *work = (trial){0};
}

int trial_run(trial *work)
{
    clb_tensor_release(work->result);
    return checked(clb_expr_eval(1, &work->result, work->expr, work->count, work->args));
}

/* Checking */

static int copy_to(clb_tensor **out, clb_context *ctx, const clb_tensor *t)
{
    const size_t bytes = clb_tensor_nbytes(t);
    void *data;
    TRY(allocate(&data, bytes));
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
    TRY(allocate(out, clb_tensor_nbytes(wide)));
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
    if (dim != NOT_SPLIT)
        return checked(clb_slice(out, t, dim, first, INT64_MAX, SAMPLE_STEP));
    *out = clb_tensor_retain(t);
    return STATUS_DONE;
}

/* Checks whole->result[first::SAMPLE_STEP]. */
static int check_slice(check_outcome *outcome, const trial *whole, const workload *row,
                       int64_t first)
{
    trial part = {.expr = clb_expr_retain(whole->expr), .count = whole->count};
    CLB_AUTO(clb_tensor) *actual = NULL;
    int status = take_every_step(&actual, whole->result, 0, first);
    for (size_t i = 0; i < part.count && status == STATUS_DONE; i++) {
        status =
            take_every_step(&part.tensors[i], whole->tensors[i], row->operands[i].split, first);
        part.args[i] = clb_operand_tensor(part.tensors[i]);
    }
    if (status == STATUS_DONE)
        status = trial_run(&part);
    if (status == STATUS_DONE)
        status = compare(outcome, actual, part.result, row->tolerance);
    trial_close(&part);
    return status;
}

int check_result(check_outcome *outcome, const clb_tensor *result, const workload *row,
                 check_extent extent)
{
    *outcome = (check_outcome){0};
    if (extent == CHECK_NONE)
        return STATUS_DONE;
    CLB_AUTO(clb_context) *reference = NULL;
    TRY(checked(clb_context_create(&reference, "ref", NULL)));
    trial whole;
    int status = trial_open(&whole, reference, row);
    if (status == STATUS_DONE)
        status = copy_to(&whole.result, reference, result);
    const int64_t last = clb_tensor_shape(result)[0] - 1;
    for (int64_t first = 0; first <= last && first < SAMPLE_STEP; first++)
        if (status == STATUS_DONE &&
            (extent == CHECK_ALL || first == 0 || first == last % SAMPLE_STEP))
            status = check_slice(outcome, &whole, row, first);
    trial_close(&whole);
    return status;
}

/* Making a workload's operands, and running it. */
#include "bench/trial.h"

#include "clb/message.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int allocate_zeros(void **out, uint64_t bytes)
{
    *out = bytes == (size_t)bytes ? calloc((size_t)bytes, 1) : NULL;
    return *out ? STATUS_DONE : FAIL(STATUS_FAILED, "cannot allocate %s", format_size(bytes).text);
}

/* Floats are never subnormal, which would slow some devices down. */
static void fill_randomly(void *data, size_t count, const workload_operand *operand, uint64_t state)
{
    const clb_dtype dtype = operand->dtype;
    const bool is_usual = operand->low == operand->high;
    const double low = !is_usual ? operand->low : dtype == CLB_INT32 ? -100 : -2;
    const double high = is_usual ? -low : operand->high;
    for (size_t i = 0; i < count; i++) {
        const uint32_t bits = random_bits(&state);
        const double value = low + ((double)bits + 0.5) / (1 << 24) * (high - low);
        if (dtype == CLB_FLOAT32)
            ((float *)data)[i] = (float)value;
        else if (dtype == CLB_FLOAT64)
            ((double *)data)[i] = value;
        else if (dtype == CLB_INT32)
            ((int32_t *)data)[i] = (int32_t)floor(value);
        else if (dtype == CLB_INT64)
            ((int64_t *)data)[i] = (int64_t)floor(value);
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
    TRY(allocate_zeros(&data, bytes));
    fill_randomly(data, (size_t)bytes / clb_dtype_size(operand->dtype), operand, seed);
    const clb_status status = clb_tensor_from_host(out, ctx, operand->dtype, operand_rank(operand),
                                                   operand->shape, data, (size_t)bytes);
    free(data);
    return checked(status);
}

/* The gradients are the update's last parameters, and a first line gathers them. */
static int parse_update(trial *work, const char *update, const char **names)
{
    char own_names[WORKLOAD_OPERANDS][8];
    char text[2000] = "grads = ";
    for (size_t i = 0; i < work->nwrt; i++) {
        (void)snprintf(own_names[i], sizeof *own_names, "grad%d", (int)i % 100);
        names[work->count + i] = own_names[i];
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s,", own_names[i]);
    }
    (void)snprintf(text + strlen(text), sizeof text - strlen(text), "\n%s", update);
    TRY(checked(clb_expr_parse_with(&work->update, text, work->count + work->nwrt, names)));
    for (size_t i = 0; i < work->nwrt; i++) /* a gradient has the shape of its operand */
        work->args[work->count + i] = work->args[work->wrt[i]];
    return checked(clb_expr_count_results(&work->nresults, work->update, work->count + work->nwrt,
                                          work->args));
}

int trial_open(trial *work, clb_context *ctx, const workload *row)
{
    *work = (trial){.count = operand_count(row)};
    const char *names[2 * WORKLOAD_OPERANDS] = {0};
    for (size_t i = 0; i < work->count; i++) {
        names[i] = row->operands[i].name;
        TRY(make_operand(&work->tensors[i], ctx, &row->operands[i], i + 1));
        work->args[i] = clb_operand_tensor(work->tensors[i]);
        if (row->operands[i].wrt)
            work->wrt[work->nwrt++] = i;
    }
    TRY(checked(clb_expr_parse_with(&work->expr, row->expression, work->count, names)));
    work->nresults = work->nwrt;
    if (!work->nwrt)
        TRY(checked(clb_expr_count_results(&work->nresults, work->expr, work->count, work->args)));
    return row->update ? parse_update(work, row->update, names) : STATUS_DONE;
}

static void release_all(clb_tensor *tensors[WORKLOAD_OPERANDS])
{
    for (size_t i = 0; i < WORKLOAD_OPERANDS && tensors[i]; i++) {
        clb_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

void trial_close(trial *work)
{
    clb_expr_release(work->expr);
    clb_expr_release(work->update);
    release_all(work->tensors);
    release_all(work->results);
    *work = (trial){0};
}

static clb_status run_gradients(trial *work)
{
    clb_tensor *gradients[WORKLOAD_OPERANDS] = {NULL};
    CLB_TRY(clb_expr_vjp(work->nwrt, work->update ? gradients : work->results, work->expr,
                         work->wrt, work->count, work->args, CLB_ARGS(1)));
    if (!work->update)
        return CLB_OK;
    for (size_t i = 0; i < work->nwrt; i++)
        work->args[work->count + i] = clb_operand_tensor(gradients[i]);
    const clb_status status = clb_expr_eval(work->nresults, work->results, work->update,
                                            work->count + work->nwrt, work->args);
    release_all(gradients);
    return status;
}

int trial_run(trial *work)
{
    release_all(work->results);
    if (work->nwrt)
        return checked(run_gradients(work));
    return checked(
        clb_expr_eval(work->nresults, work->results, work->expr, work->count, work->args));
}

int trial_save(const trial *work, const workload *row, const char *folder)
{
    char path[4096];
    for (size_t i = 0; i < work->count; i++) {
        (void)snprintf(path, sizeof path, "%s/%s.npy", folder, row->operands[i].name);
        TRY(checked(clb_npy_save(path, work->tensors[i])));
    }
    for (size_t i = 0; i < work->nresults; i++) {
        (void)snprintf(path, sizeof path, "%s/result-%zu.npy", folder, i);
        TRY(checked(clb_npy_save(path, work->results[i])));
    }
    return STATUS_DONE;
}

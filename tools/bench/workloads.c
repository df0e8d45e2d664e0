/* The list of all workloads at the size of a device, and questions about one. */
#include "bench/workloads.h"

#include <stdio.h>
#include <string.h>

enum { MOST_WORKLOADS = 200 + RANDOM_LAYOUTS, NAME_LENGTH = 32 };

/* Drivers report a GPU's cache wrongly, but cache and bandwidth both go with its memory. An
 * integrated one reports the host's. Each step of scale leaves room for the peers too. */
int workload_scale(const clb_device_info *device)
{
    const uint64_t memory_for_each = UINT64_C(2560) << 20, buffer_for_each = UINT64_C(128) << 20;
    int scale = device->type != CLB_DEVICE_GPU ? 1 : device->shares_host_memory ? 2 : 8;
    while (scale > 1 && (device->memory_bytes / memory_for_each < (uint64_t)scale ||
                         device->max_buffer_bytes / buffer_for_each < (uint64_t)scale))
        scale /= 2;
    return scale;
}

static bool grows(const workload *row, const workload_operand *operand, size_t dim)
{
    if (!row->grows)
        return operand->split == (int)dim;
    char list[64], word[32];
    (void)snprintf(list, sizeof list, " %s ", row->grows);
    (void)snprintf(word, sizeof word, " %s%zu ", operand->name, dim);
    return strstr(list, word) != NULL;
}

/* An odd size stays odd. The host holds each operand too, so none grows past a limit. */
static workload scaled(workload row, int64_t scale)
{
    const uint64_t most_bytes = UINT64_C(1536) << 20;
    if (row.is_quadratic)
        scale = scale >= 4 ? 2 : 1;
    for (const workload_operand *operand = row.operands; operand->name; operand++)
        while (scale > 1 && operand_bytes(operand) * (uint64_t)scale > most_bytes)
            scale /= 2;
    for (workload_operand *operand = row.operands; operand->name && scale > 1; operand++)
        for (size_t d = 0; operand->shape[d]; d++)
            if (grows(&row, operand, d))
                operand->shape[d] = operand->shape[d] * scale + operand->shape[d] % 2;
    return row;
}

/* A row of "main", with no line a whole number of vectors and no stride a power of two. Images get
 * a fourth channel. */
static workload at_odd_sizes(workload row, char name[NAME_LENGTH])
{
    (void)snprintf(name, NAME_LENGTH, "%s_odd", row.name);
    row.name = name;
    row.set = "odd_main";
    row.rival = RIVAL_NONE;
    for (workload_operand *operand = row.operands; operand->name; operand++)
        for (int64_t *size = operand->shape; *size; size++)
            *size += *size >= 64 ? -3 : *size >= 16 ? -1 : *size == 3;
    return row;
}

const workload *list_scaled_workloads(size_t *count, uint64_t seed, int scale)
{
    static workload rows[MOST_WORKLOADS];
    static char names[MOST_WORKLOADS][NAME_LENGTH];
    static layout_text texts[RANDOM_LAYOUTS];
    const workload *const tables[] = {kernel_workloads, program_workloads, layer_workloads,
                                      model_workloads};
    *count = 0;
    for (size_t i = 0; i < sizeof tables / sizeof(workload *); i++)
        for (const workload *row = tables[i]; row->name; row++)
            rows[(*count)++] = scaled(*row, scale);
    for (const workload *row = kernel_workloads; strcmp(row->set, "main") == 0; row++, ++*count)
        rows[*count] = scaled(at_odd_sizes(*row, names[*count]), scale);
    for (int i = 0; i < RANDOM_LAYOUTS; i++)
        random_layout(&rows[(*count)++], &texts[i], i, seed, scale);
    return rows;
}

size_t operand_count(const workload *row)
{
    size_t count = 0;
    while (row->operands[count].name)
        count++;
    return count;
}

size_t operand_rank(const workload_operand *operand)
{
    size_t rank = 0;
    while (operand->shape[rank])
        rank++;
    return rank;
}

uint64_t operand_bytes(const workload_operand *operand)
{
    uint64_t bytes = clb_dtype_size(operand->dtype);
    for (size_t d = 0; operand->shape[d]; d++)
        bytes *= (uint64_t)operand->shape[d];
    return bytes;
}

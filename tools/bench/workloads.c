/* The list of all workloads, and questions about one. */
#include "bench/workloads.h"

enum { MOST_WORKLOADS = 100 + RANDOM_LAYOUTS };

const workload *list_workloads(size_t *count, uint64_t seed)
{
    static workload rows[MOST_WORKLOADS];
    static layout_text texts[RANDOM_LAYOUTS];
    const workload *const tables[] = {kernel_workloads, program_workloads};
    *count = 0;
    for (size_t i = 0; i < sizeof tables / sizeof(workload *); i++)
        for (const workload *row = tables[i]; row->name; row++)
            rows[(*count)++] = *row;
    for (int i = 0; i < RANDOM_LAYOUTS; i++)
        random_layout(&rows[(*count)++], &texts[i], i, seed);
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

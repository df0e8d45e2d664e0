/* Combining terms into a bin, one after another. */
#include "backend/reference/bins.h"

#include "backend/reference/element.h"
#include "backend/reference/reference.h"
#include "base/memory.h"
#include "graph/graph.h"

static bool sums_floats(const clbi_access *access)
{
    return access->combine == CLB_OP_ADD && clbi_dtype_kind(access->dtype) == CLBI_KIND_FLOAT;
}

clbi_bin *clbi_bins_create(const clbi_access *access, const void *elements)
{
    const clb_dtype dtype = sums_floats(access) ? CLB_FLOAT64 : access->dtype;
    clbi_bin *bins = clbi_alloc((size_t)access->span, sizeof *bins);
    for (size_t i = 0; bins && i < (size_t)access->span; i++)
        bins[i].value =
            access->combine == CLB_OP_COPY
                ? clbi_bits_load((const char *)elements + i * clb_dtype_size(dtype), dtype)
                : clbi_number_to_bits(clbi_bin_identity(access->combine, dtype), dtype);
    return bins;
}

void clbi_bin_add(clbi_bin *bin, const clbi_access *access, clbi_bits term)
{
    if (!sums_floats(access)) {
        const clbi_bits pair[CLBI_MAX_ARITY] = {bin->value, term};
        bin->value = access->combine == CLB_OP_COPY
                         ? term
                         : clbi_reference_op(access->combine, access->dtype, pair);
        return;
    }
    const double total = clbi_bits_to_double(bin->value, CLB_FLOAT64);
    const double x = clbi_bits_to_double(term, access->dtype);
    const double sum = total + x, taken = sum - total;
    if (access->dtype == CLB_FLOAT64)
        bin->lost += (total - (sum - taken)) + (x - taken);
    bin->value = clbi_number_to_bits(clb_operand_float(sum), CLB_FLOAT64);
}

clbi_bits clbi_bin_outcome(const clbi_bin *bin, const clbi_access *access)
{
    if (!sums_floats(access))
        return bin->value;
    const double total = clbi_bits_to_double(bin->value, CLB_FLOAT64);
    const bool has_lost = bin->lost < 0 || bin->lost > 0; /* it is NaN once the sum is infinite */
    return clbi_number_to_bits(clb_operand_float(has_lost ? total + bin->lost : total),
                               access->dtype);
}

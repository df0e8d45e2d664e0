/* The lifetime and the properties of a parsed expression. */
#include "expr/expr.h"

#include "base/memory.h"

clb_expr *clb_expr_retain(clb_expr *e)
{
    if (e)
        atomic_fetch_add_explicit(&e->references, 1, memory_order_relaxed);
    return e;
}

void clb_expr_release(clb_expr *e)
{
    if (!e || atomic_fetch_sub_explicit(&e->references, 1, memory_order_acq_rel) != 1)
        return;
    for (size_t i = 0; e->parameter_names && i < e->nparameters; i++)
        clbi_free(e->parameter_names[i]);
    clbi_free(e->parameter_names);
    clbi_free(e->nodes);
    clbi_free(e->items);
    clbi_free(e->results);
    clbi_free(e);
}

size_t clb_expr_parameter_count(const clb_expr *e)
{
    return e ? e->nparameters : 0;
}

const char *clb_expr_parameter_name(const clb_expr *e, size_t index)
{
    return e && e->parameter_names && index < e->nparameters ? e->parameter_names[index] : NULL;
}

size_t clb_expr_result_count(const clb_expr *e)
{
    return e ? e->nresults : 0;
}

clb_status clbi_expr_parse_once(const clb_expr **out, clbi_fixed_expr *fixed)
{
    clb_expr *kept = atomic_load(&fixed->parsed);
    if (!kept) {
        clb_expr *parsed;
        CLB_TRY(clbi_expr_parse_internal(&parsed, fixed->source, 0, NULL));
        if (atomic_compare_exchange_strong(&fixed->parsed, &kept, parsed))
            kept = parsed;
        else
            clb_expr_release(parsed);
    }
    *out = kept;
    return CLB_OK;
}

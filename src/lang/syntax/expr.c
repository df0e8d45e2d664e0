/* The lifetime and the properties of a parsed expression. */
#include "lang/syntax/expr.h"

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
    clbi_arena_destroy(&e->arena);
    clbi_free(e);
}

size_t clb_expr_parameter_count(const clb_expr *e)
{
    return e ? e->nparameters : 0;
}

const char *clb_expr_parameter_name(const clb_expr *e, size_t index)
{
    return e && index < e->nparameters ? e->parameters[index].name : NULL;
}

size_t clb_expr_result_count(const clb_expr *e)
{
    return e ? e->nresults : 0;
}

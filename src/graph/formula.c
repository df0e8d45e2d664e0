/* Formulas, parsed on first use and kept for the life of the process. */
#include "graph/formula.h"

#include "base/lock.h"
#include "base/memory.h"

typedef struct parsed_formula {
    const char *text;
    const char *const *names; /* the linker may merge equal texts that have different parameters */
    clb_expr *expr;
} parsed_formula;

static clbi_lock lock = CLBI_LOCK_INIT;
static parsed_formula *parsed;
static size_t nparsed, capacity;

static clb_status find_or_parse(const clb_expr **out, const char *text, size_t count,
                                const char *const *names)
{
    size_t i = 0;
    while (i < nparsed && (parsed[i].text != text || parsed[i].names != names))
        i++;
    if (i == nparsed) {
        CLB_TRY(CLBI_RESERVE(parsed, capacity, nparsed + 1));
        parsed[i] = (parsed_formula){.text = text, .names = names};
        CLB_TRY(clbi_expr_parse_internal(&parsed[i].expr, text, count, names));
        nparsed++;
    }
    *out = parsed[i].expr;
    return CLB_OK;
}

clb_status clbi_expr_parse_once(const clb_expr **out, const char *source, size_t nnames,
                                const char *const *names)
{
    clbi_lock_acquire(&lock);
    const clb_status status = find_or_parse(out, source, nnames, names);
    clbi_lock_release(&lock);
    return status;
}

clb_status clbi_formula_apply(clbi_value *results, clbi_graph *graph, const char *text,
                              clbi_dims dims, size_t count, const char *const *names,
                              const clbi_value *arguments)
{
    const clb_expr *e = NULL;
    CLB_TRY(clbi_expr_parse_once(&e, text, count, names));

    for (int i = 0; i < CLBI_MAX_ARITY; i++)
        results[i] = clbi_value_of_constant(clb_operand_none());
    const clbi_lowering lowering = {.graph = graph, .dims = dims};
    return clbi_lower(results, &lowering, e, arguments);
}

/* Printing the statement of each step. */
#include "codegen/statements.h"

#include "codegen/accesses.h"

static void print_expression(clbi_printer *p, size_t s)
{
    const clbi_step *step = &p->stage->steps[s];
    if (clbi_step_has_access(step)) {
        clbi_print_access(p, step);
        return;
    }
    if (step->kind == CLBI_STEP_REDUCE) {
        CLBI_PRINT(p, "total->t%zu", s);
        return;
    }
    const clb_dtype key = clbi_step_key_dtype(p->stage, step);
    if (step->kind == CLBI_STEP_CAST)
        CLBI_PRINT(p, "cast_%s_%s(", clb_dtype_name(key), clb_dtype_name(step->dtype));
    else
        clbi_print_call(p, clbi_op_get(step->code)->name, key);
    for (int k = 0; k < step->noperands; k++) {
        CLBI_PRINT(p, "%s", k > 0 ? ", " : "");
        clbi_print_value(p, step->operands[k]);
    }
    CLBI_PRINT(p, ")");
}

static void print_step(clbi_printer *p, size_t s, bool runs, int sweep)
{
    const clbi_step *step = &p->stage->steps[s];
    const clbi_step_plan *timing = &p->plan->steps[s];
    const bool in_scratch = timing->kept && !step->per_row;
    if (!runs && !(in_scratch && timing->used >> sweep & 1))
        return;

    CLBI_PRINT(p, "%*s", p->indent, "");
    if (step->kind != CLBI_STEP_STORE) {
        clbi_print_value(p, (int)s);
        CLBI_PRINT(p, " = ");
    }
    if (runs) {
        print_expression(p, s);
    } else {
        clbi_print_call(p, "load_private", step->dtype);
        CLBI_PRINT(p, "o->scratch->t%zu + l->buffered + i)", s);
    }
    CLBI_PRINT(p, ";\n");
    if (runs && in_scratch) {
        CLBI_PRINT(p, "%*s", p->indent, "");
        clbi_print_call(p, "store_private", step->dtype);
        CLBI_PRINT(p, "o->scratch->t%zu + l->buffered + i, v->t%zu);\n", s, s);
    }
}

/* A number has no statement, and the loop gives a scan its value. */
static unsigned kind_of(const clbi_step *step)
{
    if (step->kind == CLBI_STEP_NUMBER || step->kind == CLBI_STEP_SCAN)
        return 0;
    if (step->kind == CLBI_STEP_STORE)
        return CLBI_STORES;
    return step->noperands == 0 ? CLBI_LOADS : CLBI_ARITHMETIC;
}

void clbi_print_statements(clbi_printer *p, unsigned kinds, int sweep, const bool *wanted)
{
    const clbi_step *steps = p->stage->steps;
    const bool per_row = kinds & CLBI_OF_ROWS;
    for (unsigned kind = CLBI_LOADS; kind <= CLBI_STORES; kind *= 2)
        for (size_t s = 0; s < p->stage->nsteps && kinds & kind; s++)
            if (kind_of(&steps[s]) == kind && steps[s].per_row == per_row)
                print_step(p, s, wanted ? wanted[s] : p->plan->steps[s].runs >> sweep & 1, sweep);
}

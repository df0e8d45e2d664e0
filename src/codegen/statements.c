/* Printing the statement of each step. */
#include "codegen/statements.h"

#include "codegen/accesses.h"

static void print_scan_call(clbi_printer *p, size_t s)
{
    const clbi_step *step = &p->stage->steps[s];
    CLBI_PRINT(p, "scan_%zu(o, ", s);
    clbi_print_value(p, step->operands[0]);
    CLBI_PRINT(p, ", ");
    if (step->noperands > 1)
        clbi_print_value(p, step->operands[1]);
    else
        CLBI_PRINT(p, "(uchar%d)0", p->plan->lanes);
    CLBI_PRINT(p, ", &total->t%zu, &lost->t%zu)", s, s);
}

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
    if (step->kind == CLBI_STEP_SCAN) {
        print_scan_call(p, s);
        return;
    }
    const clb_dtype key = clbi_step_key_dtype(p->stage, step);
    if (step->kind == CLBI_STEP_CAST)
        clbi_print_cast(p, key, step->dtype);
    else
        clbi_print_call(p, clbi_op_get(step->code)->name, key);
    for (int k = 0; k < step->noperands; k++) {
        CLBI_PRINT(p, "%s", k > 0 ? ", " : "");
        clbi_print_value(p, step->operands[k]);
    }
    CLBI_PRINT(p, ")");
}

/* `when` is a sweep or a gap, as in clbi_step_plan. */
static void print_step(clbi_printer *p, size_t s, int when, const char *indent)
{
    const clbi_step *step = &p->stage->steps[s];
    const clbi_step_plan *timing = &p->plan->steps[s];
    const bool runs = timing->runs >> when & 1;
    const bool buffered = timing->kept && !step->per_row;
    if (step->kind == CLBI_STEP_NUMBER || (p->wanted && !p->wanted[s]) ||
        !(runs || (buffered && timing->used >> when & 1)))
        return;

    CLBI_PRINT(p, "%s", indent);
    if (step->kind != CLBI_STEP_STORE) {
        if (!step->per_row || !timing->kept) {
            CLBI_PRINT(p, "const ");
            clbi_print_vector_type(p, step->dtype);
            CLBI_PRINT(p, " ");
        }
        clbi_print_value(p, (int)s);
        CLBI_PRINT(p, " = ");
    }
    if (runs) {
        print_expression(p, s);
    } else {
        clbi_print_call(p, "load_private", step->dtype);
        CLBI_PRINT(p, "o->buffers->t%zu + l->buffered + i)", s);
    }
    CLBI_PRINT(p, ";\n");
    if (runs && buffered) {
        CLBI_PRINT(p, "%s", indent);
        clbi_print_call(p, "store_private", step->dtype);
        CLBI_PRINT(p, "o->buffers->t%zu + l->buffered + i, t%zu);\n", s, s);
    }
}

/* The loads go first, so that a device that runs in order waits for all of them at once. */
void clbi_print_statements(clbi_printer *p, bool per_row, int when, const char *indent)
{
    const clbi_step *steps = p->stage->steps;
    for (size_t s = 0; s < p->stage->nsteps; s++)
        if (steps[s].per_row == per_row && steps[s].noperands == 0)
            print_step(p, s, when, indent);
    for (size_t s = 0; s < p->stage->nsteps; s++)
        if (steps[s].per_row == per_row && steps[s].noperands > 0)
            print_step(p, s, when, indent);
}

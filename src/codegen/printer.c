/* The smallest pieces of generated code. */
#include "codegen/printer.h"

void clbi_print_call(clbi_printer *p, const char *name, clb_dtype dtype)
{
    CLBI_PRINT(p, "%s_%s(", name, clb_dtype_name(dtype));
}

void clbi_print_value(clbi_printer *p, int step)
{
    const clbi_step *own = &p->stage->steps[step];
    if (own->kind == CLBI_STEP_NUMBER) {
        clbi_print_call(p, "number", own->dtype);
        CLBI_PRINT(p, "o->m, %d)", own->code);
    } else {
        CLBI_PRINT(p, own->per_row && p->plan->steps[step].kept ? "l->row.t%d" : "v->t%d", step);
    }
}

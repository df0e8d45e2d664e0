/* The smallest pieces of generated code. */
#include "codegen/printer.h"

#include "base/memory.h"
#include "graph/graph.h"

#include <inttypes.h>

void clbi_printer_destroy(clbi_printer *p)
{
    clbi_text_discard(&p->text);
    clbi_free(p->sections);
}

static void note_section(clbi_printer *p, clbi_section section)
{
    for (const clbi_section *noted = p->sections; noted && noted < p->sections + p->nsections;
         noted++)
        if (noted->name == section.name && noted->dtype == section.dtype &&
            noted->target == section.target)
            return;
    if (CLBI_RESERVE(p->sections, p->section_capacity, p->nsections + 1) == CLB_OK)
        p->sections[p->nsections++] = section;
    else
        p->text.failed = true;
}

void clbi_print_call(clbi_printer *p, const char *name, clb_dtype dtype)
{
    note_section(p, (clbi_section){name, dtype, dtype});
    CLBI_PRINT(p, "%s_%s(", name, clb_dtype_name(dtype));
}

void clbi_print_cast(clbi_printer *p, clb_dtype from, clb_dtype to)
{
    note_section(p, (clbi_section){"cast", from, to});
    CLBI_PRINT(p, "cast_%s_%s(", clb_dtype_name(from), clb_dtype_name(to));
}

void clbi_print_vector_type(clbi_printer *p, clb_dtype dtype)
{
    CLBI_PRINT(p, "%s%d", clbi_opencl_type(dtype), p->plan->lanes);
}

void clbi_print_value(clbi_printer *p, int step)
{
    const clbi_step *own = &p->stage->steps[step];
    if (own->kind == CLBI_STEP_NUMBER) {
        clbi_print_call(p, "number", own->dtype);
        CLBI_PRINT(p, "o->m, %d)", own->code);
    } else {
        CLBI_PRINT(p, own->per_row && p->plan->steps[step].kept ? "l->row.t%d" : "t%d", step);
    }
}

void clbi_print_identity(clbi_printer *p, const clbi_step *reduction)
{
    const clb_dtype dtype = reduction->dtype;
    const clbi_bits bits =
        clbi_number_to_bits(clbi_reduction_identity(reduction->code, dtype), dtype);
    CLBI_PRINT(p, "(");
    clbi_print_vector_type(p, dtype);
    if (bits == 0)
        CLBI_PRINT(p, ")0");
    else
        CLBI_PRINT(p, ")as_%s((%s)0x%" PRIx64 "UL)", clbi_opencl_type(dtype),
                   clbi_opencl_unsigned_type(dtype), bits);
}

/* Printing scans. Where nothing restarts, the compiler drops what depends on that. */
#include "codegen/scans.h"

/* Starts an expression that is the scan's identity in the lanes that restart, and else what
 * follows. */
static void print_unless_restarted(clbi_printer *p, const clbi_step *scan)
{
    clbi_print_call(p, "where", scan->dtype);
    CLBI_PRINT(p, "restart, nothing, ");
}

/* Each round joins a lane to the one `distance` below it, unless a restart lies between them. */
static void print_scan_of_lanes(clbi_printer *p, const clbi_step *scan)
{
    CLBI_PRINT(
        p, "    UNROLLED for (int distance = 1; distance < LANES; distance *= 2) {\n        x = ");
    clbi_print_call(p, clbi_op_get(scan->code)->name, scan->dtype);
    print_unless_restarted(p, scan);
    clbi_print_call(p, "shift_lanes", scan->dtype);
    CLBI_PRINT(p, "x, distance, nothing)), x);\n        restart |= ");
    clbi_print_call(p, "shift_lanes", CLB_BOOL);
    CLBI_PRINT(p, "restart, distance, (uchar%d)0);\n    }\n", p->plan->lanes);
}

static bool shares_rows(const clbi_printer *p)
{
    return p->plan->for_gpu && !clbi_stage_scans_in_turn(p->stage);
}

/* The same among the work-items of a row. */
static void print_scan_of_items(clbi_printer *p, size_t step)
{
    const clbi_step *scan = &p->stage->steps[step];
    CLBI_PRINT(
        p,
        "    for (uint distance = 1; distance < items_in_row(o->m); distance *= 2) {\n"
        "        const bool joins = place_in_row(o->m) >= distance;\n"
        "        const uint place = (place_in_row(o->m) - distance) & (items_in_row(o->m) - 1);\n"
        "        const ");
    clbi_print_vector_type(p, scan->dtype);
    CLBI_PRINT(p, " before = ");
    clbi_print_call(p, "last_point_at", scan->dtype);
    CLBI_PRINT(p, "x, o->buffers->t%zu, o->m, place);\n        x = ", step);
    clbi_print_call(p, clbi_op_get(scan->code)->name, scan->dtype);
    print_unless_restarted(p, scan);
    CLBI_PRINT(p, "joins ? before : nothing), x);\n");
    if (scan->noperands > 1) {
        CLBI_PRINT(p, "        restart |= (uchar)joins & ");
        clbi_print_call(p, "last_point_at", CLB_BOOL);
        CLBI_PRINT(p, "restart, o->buffers->restarts, o->m, place);\n");
    }
    CLBI_PRINT(p, "    }\n");
}

static void print_carry(clbi_printer *p, size_t step, const char *to, const char *from)
{
    CLBI_PRINT(p, "    *%s = ", to);
    clbi_print_call(p, shares_rows(p) ? "last_point_at" : "last_point",
                    p->stage->steps[step].dtype);
    if (shares_rows(p))
        CLBI_PRINT(p, "%s, o->buffers->t%zu, o->m, items_in_row(o->m) - 1);\n", from, step);
    else
        CLBI_PRINT(p, "%s);\n", from);
}

void clbi_print_scan(clbi_printer *p, size_t step)
{
    const clbi_step *scan = &p->stage->steps[step];
    const char *type = clbi_opencl_type(scan->dtype);
    const int n = p->plan->lanes;
    CLBI_PRINT(p,
               "\nINLINE %s%d scan_%zu(const operands *o, %s%d x, uchar%d restart, %s%d *total, "
               "%s%d *lost)\n{\n",
               type, n, step, type, n, n, type, n, type, n);
    CLBI_PRINT(p, "    const %s%d nothing = ", type, n);
    clbi_print_identity(p, scan);
    CLBI_PRINT(p, ";\n");
    if (p->plan->lane_dim > 0)
        print_scan_of_lanes(p, scan);
    if (shares_rows(p))
        print_scan_of_items(p, step);

    const bool compensates = clbi_step_is_float_sum(scan);
    if (compensates) {
        CLBI_PRINT(p, "    %s%d loss = ", type, n);
        print_unless_restarted(p, scan);
        CLBI_PRINT(p, "*lost);\n");
    }
    CLBI_PRINT(p, "    x = ");
    clbi_print_call(p, compensates ? "add_keeping_loss" : clbi_op_get(scan->code)->name,
                    scan->dtype);
    print_unless_restarted(p, scan);
    CLBI_PRINT(p, "*total), x%s);\n", compensates ? ", &loss" : "");
    print_carry(p, step, "total", "x");
    if (compensates) {
        print_carry(p, step, "lost", "loss");
        CLBI_PRINT(p, "    x = ");
        clbi_print_call(p, "add_loss", scan->dtype);
        CLBI_PRINT(p, "x, loss);\n");
    }
    CLBI_PRINT(p, "    return x;\n}\n");
}

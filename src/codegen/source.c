/* Assembling a kernel's source. */
#include "codegen/source.h"

#include "codegen/accesses.h"
#include "codegen/declarations.h"
#include "codegen/embedded.h"
#include "codegen/steps.h"
#include "plan/contraction.h"

#include <stdio.h>
#include <string.h>

/* The printed lines, which go in three places: constants, then the stage, then the entry point. */
typedef struct printed {
    clbi_printer printer;
    size_t stage_start, entry_start;
} printed;

static void print(printed *lines, const clbi_plan *plan)
{
    clbi_printer *p = &lines->printer;
    *p = (clbi_printer){.plan = plan, .stage = plan->stage};
    clbi_print_constants(p);
    lines->stage_start = p->text.length;
    clbi_print_types(p);
    clbi_print_steps(p);
    clbi_print_access_functions(p);
    lines->entry_start = p->text.length;
    clbi_print_entry(p);
}

static void append_file(clbi_text *source, const char *folder, const char *name)
{
    char path[64];
    (void)snprintf(path, sizeof path, "%s%s.cl", folder, name);
    for (size_t i = 0; i < clbi_embedded_count; i++)
        if (strcmp(clbi_embedded_files[i].path, path) == 0)
            clbi_text_printf(source, "\n/* ==== kernels/%s ==== */\n%s", path,
                             clbi_embedded_files[i].text);
}

static clb_status assemble(clbi_text *source, const printed *lines, const clbi_plan *plan)
{
    const clbi_printer *p = &lines->printer;
    if (p->text.failed)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of memory for the source of a kernel");
    const bool for_gpu = plan->for_gpu;
    clbi_text_append(source, p->text.data, lines->stage_start);
    append_file(source, "", "prelude");
    append_file(source, "loops/", "metadata");
    append_file(source, "loops/", for_gpu ? "gpu" : "cpu");
    clbi_text_add(source, "\n/* ==== from kernels/access/ and kernels/ops/ ==== */");
    CLB_TRY(clbi_sections_append(source, p->nsections, p->sections));
    clbi_text_add(source, "\n/* ==== the stage ==== */");
    clbi_text_append(source, p->text.data + lines->stage_start,
                     lines->entry_start - lines->stage_start);
    if (clbi_plan_is_contraction(plan))
        append_file(source, "loops/", "contraction");
    else if (clbi_plan_is_rectangle(plan))
        append_file(source, "loops/", "gpu_rectangle");
    else if (!for_gpu && plan->loop != CLBI_LOOP_CPU_COLUMNS && plan->loop != CLBI_LOOP_CPU_SCAN)
        append_file(source, "loops/", "cpu_run");
    append_file(source, "loops/", clbi_loop_name(plan->loop));
    clbi_text_add(source, p->text.data + lines->entry_start);
    return CLB_OK;
}

/* One kernel serves every sort, so nothing is printed for it. */
clb_status clbi_source_append(clbi_text *source, const clbi_plan *plan)
{
    if (clbi_stage_sorts(plan->stage)) {
        append_file(source, "loops/", "sort");
        append_file(source, "loops/", clbi_loop_name(plan->loop));
        return CLB_OK;
    }
    printed lines;
    print(&lines, plan);
    const clb_status status = assemble(source, &lines, plan);
    clbi_printer_destroy(&lines.printer);
    return status;
}

void clbi_source_key(clbi_text *key, const clbi_plan *plan)
{
    if (clbi_stage_sorts(plan->stage)) {
        clbi_text_add(key, clbi_loop_name(plan->loop));
        return;
    }
    printed lines;
    print(&lines, plan);
    key->failed |= lines.printer.text.failed;
    if (!key->failed)
        clbi_text_append(key, lines.printer.text.data, lines.printer.text.length);
    clbi_printer_destroy(&lines.printer);
}

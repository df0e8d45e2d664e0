/* Assembling a kernel's source. */
#include "codegen/source.h"

#include "codegen/template.h"

#include <inttypes.h>

static void define(clbi_printer *p, const char *name, int64_t value)
{
    CLBI_PRINT(p, "#define %s %" PRId64 "\n", name, value);
}

static void print_constants(clbi_printer *p)
{
    const clbi_plan *plan = p->plan;
    CLBI_PRINT(p, "/* A stage in the loop %s. src/plan/plan.h explains the first constants. */\n",
               plan->loop_name);
    define(p, "CPU_LOOPS", plan->target->cpu_loops);
    define(p, "WIDTH", plan->width);
    define(p, "GROUP", plan->group_size);
    define(p, "STRIPED", plan->striped);
    define(p, "WIDE_INDICES", plan->wide);
    define(p, "METADATA_IN_BUFFER", plan->metadata_in_buffer);
    if (clbi_stage_uses_dtype(p->stage, CLB_FLOAT64))
        define(p, "USES_FLOAT64", 1);
    define(p, "OPERANDS", (int64_t)p->stage->noperands);
    define(p, "NUMBERS", p->stage->nnumbers > 0 ? (int64_t)p->stage->nnumbers : 1);
    define(p, "RANK", plan->rank);
    define(p, "KEPT", plan->kept);
    define(p, "VECTOR_DIM", plan->vector_dim);
    define(p, "SWEEPS", plan->nsweeps);
    define(p, "REDUCING_SWEEPS", plan->nreducing);
    for (size_t i = 0; i < plan->nconstants; i++)
        define(p, plan->constants[i].name, plan->constants[i].value);
}

static clb_status append(clbi_text *text, const clbi_plan *plan, bool whole)
{
    clbi_printer p = {.plan = plan, .stage = plan->stage};
    print_constants(&p);
    clb_status status = clbi_template_expand(&p, whole);
    if (status == CLB_OK) {
        const char *rest = p.text.data + p.sections_at;
        clbi_text_append(text, p.text.data, p.sections_at);
        if (whole && p.sections_at > 0)
            status = clbi_sections_append(text, rest);
        clbi_text_add(text, rest);
    }
    clbi_text_discard(&p.text);
    return status;
}

clb_status clbi_source_append(clbi_text *source, const clbi_plan *plan)
{
    return append(source, plan, true);
}

clb_status clbi_source_key(clbi_text *key, const clbi_plan *plan)
{
    return append(key, plan, false);
}

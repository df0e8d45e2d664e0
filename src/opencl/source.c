/* Assembling a kernel's source. Only numbers and the library's own names go into it. */
#include "opencl/source.h"

#include "expr/graph.h"
#include "opencl/embedded.h"
#include "opencl/op_source.h"

#include <inttypes.h>
#include <string.h>

/* A loop's file, after the one that it builds on. */
static const char *const loop_files[][2] = {
    [CLBI_LOOP_CPU_RUNS] = {"loops/cpu_run.cl", "loops/cpu_runs.cl"},
    [CLBI_LOOP_CPU_TILES] = {"loops/cpu_run.cl", "loops/cpu_tiles.cl"},
    [CLBI_LOOP_CPU_ROWS] = {"loops/reduce.cl", "loops/cpu_rows.cl"},
    [CLBI_LOOP_CPU_COLUMNS] = {"loops/reduce.cl", "loops/cpu_columns.cl"},
    [CLBI_LOOP_GPU_FLAT] = {"", "loops/gpu_flat.cl"},
    [CLBI_LOOP_GPU_TILES] = {"", "loops/gpu_tiles.cl"},
    [CLBI_LOOP_GPU_REDUCE] = {"loops/reduce.cl", "loops/gpu_reduce.cl"},
};

const char *clbi_loop_path(clbi_loop loop)
{
    return loop_files[loop][1];
}

static void append_file(clbi_text *source, const char *path)
{
    for (size_t i = 0; i < clbi_embedded_count; i++)
        if (strcmp(clbi_embedded_files[i].path, path) == 0)
            clbi_text_printf(source, "\n%s\n", clbi_embedded_files[i].text);
}

bool clbi_stage_uses_float64(const clbi_stage *stage)
{
    for (size_t i = 0; i < stage->nsteps; i++)
        if (stage->steps[i].dtype == CLB_FLOAT64)
            return true;
    return stage->operands[stage->ninputs].dtype == CLB_FLOAT64;
}

/* Whether the body is short enough to repeat in an unrolled loop. */
static bool is_light(const clbi_stage *stage)
{
    enum { MOST_LIGHT_STEPS = 12 };
    for (size_t i = 0; i < stage->nsteps; i++) {
        const clbi_step *step = &stage->steps[i];
        if (step->kind == CLBI_STEP_OP &&
            clbi_op_bound(step->code, clbi_step_key_dtype(stage, step)).ulp > 0)
            return false;
    }
    return stage->nsteps <= MOST_LIGHT_STEPS;
}

static void define(clbi_text *source, const char *name, int64_t value)
{
    clbi_text_printf(source, "#define %s %" PRId64 "\n", name, value);
}

static void define_form(clbi_text *source, const clbi_stage *stage, const clbi_kernel_form *kernel)
{
    const clbi_form *form = &kernel->plan;
    const bool for_gpu = clbi_loop_is_for_gpu(form->loop);
    define(source, "CPU_LOOPS", !for_gpu);
    define(source, "DIVIDERS", for_gpu);
    define(source, "WIDE_INDICES", form->wide);
    define(source, "METADATA_IN_BUFFER", kernel->metadata_in_buffer);
    define(source, "OPERANDS", (int64_t)(stage->ninputs + stage->noutputs));
    define(source, "NUMBERS", stage->nnumbers > 0 ? (int64_t)stage->nnumbers : 1);
    define(source, "RANK", form->rank);
    define(source, "KEPT", form->kept);
    define(source, "LANE_DIM", form->lane_dim);
    if (for_gpu) {
        define(source, "TILE", CLBI_GPU_TILE);
        define(source, "GROUP", CLBI_GPU_GROUP);
        return;
    }
    define(source, "FOLDED", form->folded);
    define(source, "PERIOD", form->period);
    define(source, "BRIEF", form->brief);
    define(source, "LIGHT", is_light(stage));
    define(source, "BLOCK", CLBI_CPU_BLOCK);
    define(source, "COLUMNS", CLBI_CPU_COLUMNS);
    define(source, "TILE_ROWS", CLBI_CPU_TILE_ROWS);
    define(source, "TILE_COLUMNS", CLBI_CPU_TILE_COLUMNS);
}

typedef enum operand_list { MEMORY_INPUTS, POSITION_INPUTS, OUTPUTS, RESULTS } operand_list;

/* RESULTS are the outputs, in the type that the body computes; a reduction casts them later. */
static void define_list(clbi_text *source, operand_list list, const clbi_stage *stage,
                        const clbi_form *form)
{
    static const char *const lists[] = {"MEMORY_INPUTS", "POSITION_INPUTS", "OUTPUTS", "RESULTS"};
    static const char *const routes[] = {"DIRECT", "STAGED", "FLAT", "SCATTERED"};
    clbi_text_printf(source, "#define %s(X)", lists[list]);
    const size_t end = stage->ninputs + (list >= OUTPUTS ? stage->noutputs : 0);
    for (size_t k = list >= OUTPUTS ? stage->ninputs : 0; k < end; k++) {
        const clbi_access *access = &stage->operands[k];
        const clbi_operand_form *operand = &form->operands[k];
        const clb_dtype dtype = list == RESULTS ? stage->steps[access->step].dtype : access->dtype;
        if (access->is_position == (list == POSITION_INPUTS))
            clbi_text_printf(source, " X(%zu, %s, %s, %d, %d)", k, clbi_opencl_type(dtype),
                             routes[operand->route], operand->step, operand->aligned);
    }
    clbi_text_add(source, "\n");
}

static const char *unsigned_type(clb_dtype dtype)
{
    static const char *const by_size[] = {
        [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    return by_size[clb_dtype_size(dtype)];
}

static void define_reduction(clbi_text *source, const clbi_stage *stage)
{
    const clbi_access *output = &stage->operands[stage->ninputs];
    const clb_dtype dtype = stage->steps[output->step].dtype;
    const char *type = clbi_opencl_type(dtype);
    const clbi_bits identity =
        clbi_number_to_bits(clbi_reduction_identity(stage->combine, dtype), dtype);
    define(source, "OUTPUT_NUMBER", (int64_t)stage->ninputs);
    define(source, "COMPENSATED",
           stage->combine == CLB_OP_ADD && clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT);
    clbi_text_printf(source, "#define ACCUMULATOR %s\n", type);
    clbi_text_printf(source, "#define LANE_MASK %s\n", unsigned_type(dtype));
    clbi_text_printf(source, "#define IDENTITY as_%s((%s)0x%" PRIx64 "UL)\n", type,
                     unsigned_type(dtype), identity);
    clbi_text_printf(source, "#define COMBINE %s_%s\n", clbi_op_get(stage->combine)->name,
                     clb_dtype_name(dtype));
    clbi_text_add(source, "#define FINISH");
    if (output->dtype != dtype)
        clbi_text_printf(source, " cast_%s_%s", clb_dtype_name(dtype),
                         clb_dtype_name(output->dtype));
    clbi_text_add(source, "\n");
}

static void append_step(clbi_text *source, const clbi_stage *stage, const clbi_step *step)
{
    const char *type = clbi_opencl_type(step->dtype);
    if (step->kind == CLBI_STEP_INPUT) {
        clbi_text_printf(source, step->dtype == CLB_BOOL ? "as_truth(v->x%d)" : "v->x%d",
                         step->code);
        return;
    }
    if (step->kind == CLBI_STEP_NUMBER) {
        clbi_text_printf(source, "(VECTOR(%s))(as_%s((%s)m->number[%d]))", type, type,
                         unsigned_type(step->dtype), step->code);
        return;
    }
    const char *key = clb_dtype_name(clbi_step_key_dtype(stage, step));
    if (step->kind == CLBI_STEP_CAST)
        clbi_text_printf(source, "cast_%s_%s(", key, clb_dtype_name(step->dtype));
    else
        clbi_text_printf(source, "%s_%s(", clbi_op_get(step->code)->name, key);
    for (int k = 0; k < clbi_step_arity(step); k++)
        clbi_text_printf(source, "%st%d", k ? ", " : "", step->operands[k]);
    clbi_text_add(source, ")");
}

static void append_body(clbi_text *source, const clbi_stage *stage)
{
    clbi_text_add(source, "INLINE void compute(values *v, const metadata *m)\n{\n");
    for (size_t i = 0; i < stage->nsteps; i++) {
        clbi_text_printf(
            source, "    const VECTOR(%s) t%zu = ", clbi_opencl_type(stage->steps[i].dtype), i);
        append_step(source, stage, &stage->steps[i]);
        clbi_text_add(source, ";\n");
    }
    for (size_t k = stage->ninputs; k < stage->ninputs + stage->noutputs; k++)
        clbi_text_printf(source, "    v->x%zu = t%d;\n", k, stage->operands[k].step);
    clbi_text_add(source, "}\n");
}

clb_status clbi_source_append(clbi_text *source, const clbi_stage *stage,
                              const clbi_kernel_form *form)
{
    define(source, "LANES", form->plan.lanes);
    if (clbi_stage_uses_float64(stage))
        define(source, "USES_FLOAT64", 1);
    append_file(source, "prelude.cl");
    CLB_TRY(clbi_op_source_append(source, stage));

    define_form(source, stage, form);
    for (operand_list list = MEMORY_INPUTS; list <= RESULTS; list++)
        define_list(source, list, stage, &form->plan);
    if (stage->reduces)
        define_reduction(source, stage);
    append_file(source, "loops/metadata.cl");
    append_file(source, "loops/access.cl");
    append_body(source, stage);
    append_file(source, loop_files[form->plan.loop][0]);
    append_file(source, loop_files[form->plan.loop][1]);
    return CLB_OK;
}

void clbi_source_key(clbi_text *key, const clbi_stage *stage, const clbi_kernel_form *form)
{
    const size_t head[] = {stage->nsteps, stage->ninputs, stage->noutputs,
                           stage->reduces ? (size_t)stage->combine : 0};
    clbi_text_append(key, (const char *)head, sizeof head);
    clbi_text_append(key, (const char *)stage->steps, stage->nsteps * sizeof *stage->steps);
    for (size_t k = 0; k < stage->ninputs + stage->noutputs; k++) {
        const clbi_access *access = &stage->operands[k];
        const uint16_t facts[] = {(uint16_t)access->dtype, access->is_position, access->step};
        clbi_text_append(key, (const char *)facts, sizeof facts);
    }
    clbi_text_append(key, (const char *)form, sizeof *form);
}

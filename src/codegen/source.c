/* Assembling a kernel's source. Only numbers and the library's own names go into it. */
#include "codegen/source.h"

#include "codegen/embedded.h"
#include "codegen/op_source.h"
#include "graph/graph.h"

#include <inttypes.h>
#include <string.h>

/* A loop's file, after the one that it builds on. */
static const char *const loop_files[][2] = {
    [CLBI_LOOP_CPU_RUNS] = {"loops/cpu_run.cl", "loops/cpu_runs.cl"},
    [CLBI_LOOP_CPU_TILES] = {"loops/cpu_run.cl", "loops/cpu_tiles.cl"},
    [CLBI_LOOP_CPU_ROWS] = {"loops/reduce.cl", "loops/cpu_rows.cl"},
    [CLBI_LOOP_CPU_COLUMNS] = {"loops/reduce.cl", "loops/cpu_columns.cl"},
    [CLBI_LOOP_CPU_SWEEPS] = {"loops/cpu_run.cl", "loops/cpu_sweeps.cl"},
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

/* The ops that are not exact are those with a polynomial or a division. */
static bool is_costly(const clbi_stage *stage, const clbi_step *step)
{
    return step->kind == CLBI_STEP_OP &&
           clbi_op_bound(step->code, clbi_step_key_dtype(stage, step)).ulp > 0;
}

/* Whether the body is short enough to repeat in an unrolled loop. */
static bool is_light(const clbi_stage *stage)
{
    enum { MOST_LIGHT_STEPS = 12 };
    for (size_t i = 0; i < stage->nsteps; i++)
        if (is_costly(stage, &stage->steps[i]))
            return false;
    return stage->nsteps <= MOST_LIGHT_STEPS;
}

/* Of a chain: a value that one sweep computes and the later ones read back. */
typedef struct carry {
    size_t step;
    size_t sweep; /* the chain's `ntotals` if nothing is carried */
} carry;

/* The term of a total, if it is costly and used again, as the exponential of a softmax is. */
static carry choose_carry(const clbi_stage *stage)
{
    carry chosen = {stage->nsteps, stage->ntotals};
    size_t sweep = 0;
    for (const clbi_access *input = stage->operands; sweep < stage->ntotals; input++) {
        if (!input->is_total)
            continue;
        for (const clbi_step *user = stage->steps; user < stage->steps + stage->nsteps; user++)
            for (int k = 0; k < clbi_step_arity(user); k++)
                if (user->operands[k] == input->step && chosen.step != input->step &&
                    is_costly(stage, &stage->steps[input->step]))
                    chosen = (carry){input->step, sweep};
        sweep++;
    }
    return chosen;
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
    define(source, "TILED", form->loop == CLBI_LOOP_CPU_TILES);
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

static void define_accumulator(clbi_text *source, clb_dtype dtype)
{
    clbi_text_printf(source, "#define ACCUMULATOR %s\n#define LANE_MASK %s\n",
                     clbi_opencl_type(dtype), unsigned_type(dtype));
}

static void append_identity(clbi_text *source, clbi_op combine, clb_dtype dtype)
{
    clbi_text_printf(source, "as_%s((%s)0x%" PRIx64 "UL)", clbi_opencl_type(dtype),
                     unsigned_type(dtype),
                     clbi_number_to_bits(clbi_reduction_identity(combine, dtype), dtype));
}

static void define_totals(clbi_text *source, const clbi_stage *stage)
{
    clb_dtype dtype = CLB_FLOAT32;
    clbi_text_add(source, "#define TOTALS(X)");
    for (size_t k = 0, sweep = 0; k < stage->ninputs; k++) {
        const clbi_access *total = &stage->operands[k];
        if (!total->is_total)
            continue;
        dtype = total->dtype;
        clbi_text_printf(source, " X(%zu, %zu, %s_%s, ", sweep++, k,
                         clbi_op_get(total->combine)->name, clb_dtype_name(dtype));
        append_identity(source, total->combine, dtype);
        clbi_text_add(source, ")");
    }
    clbi_text_add(source, "\n");
    define_accumulator(source, dtype);
    define(source, "SWEEPS", (int64_t)stage->ntotals);
    define(source, "CARRIED_SWEEP", (int64_t)choose_carry(stage).sweep);
    define(source, "LONGEST_SWEEP", CLBI_CPU_LONGEST_SWEEP);
}

static void define_reduction(clbi_text *source, const clbi_stage *stage)
{
    const clbi_access *output = &stage->operands[stage->ninputs];
    const clb_dtype dtype = stage->steps[output->step].dtype;
    define(source, "OUTPUT_NUMBER", (int64_t)stage->ninputs);
    define(source, "COMPENSATED",
           stage->combine == CLB_OP_ADD && clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT);
    define_accumulator(source, dtype);
    clbi_text_add(source, "#define IDENTITY ");
    append_identity(source, stage->combine, dtype);
    clbi_text_printf(source, "\n#define COMBINE %s_%s\n", clbi_op_get(stage->combine)->name,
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
    const carry carried = choose_carry(stage);
    for (size_t i = 0; i < stage->nsteps; i++) {
        clbi_text_printf(
            source, "    const VECTOR(%s) t%zu = ", clbi_opencl_type(stage->steps[i].dtype), i);
        if (i == carried.step)
            clbi_text_add(source, "v->carried = v->sweep > CARRIED_SWEEP ? v->carried : ");
        append_step(source, stage, &stage->steps[i]);
        clbi_text_add(source, ";\n");
    }
    for (size_t k = stage->ninputs; k < stage->ninputs + stage->noutputs; k++)
        clbi_text_printf(source, "    v->x%zu = t%d;\n", k, stage->operands[k].step);
    for (size_t k = 0, sweep = 0; k < stage->ninputs; k++)
        if (stage->operands[k].is_total)
            clbi_text_printf(source, "    if (v->sweep == %zu)\n        v->term = t%d;\n", sweep++,
                             stage->operands[k].step);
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
    if (stage->ntotals > 0)
        define_totals(source, stage);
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
        const uint16_t facts[] = {(uint16_t)access->dtype, access->is_position, access->step,
                                  access->is_total, (uint16_t)access->combine};
        clbi_text_append(key, (const char *)facts, sizeof facts);
    }
    clbi_text_append(key, (const char *)form, sizeof *form);
}

/* A kernel's constants, types and entry point. */
#include "codegen/declarations.h"

#include "plan/contraction.h"
#include "plan/sweeps.h"

#include <inttypes.h>

static void define(clbi_printer *p, const char *name, int64_t value)
{
    CLBI_PRINT(p, "#define %s %" PRId64 "\n", name, value);
}

static int light_sweeps(const clbi_plan *plan)
{
    int light = 0;
    for (int sweep = 0; sweep < plan->stage->nsweeps; sweep++)
        light |= clbi_plan_sweep_is_light(plan, sweep) << sweep;
    return light;
}

static void define_for_contraction(clbi_printer *p)
{
    enum { PLAIN_TERMS_OF_A_SUM = 32 };
    const clbi_plan *plan = p->plan;
    const clbi_step *term = &p->stage->steps[clbi_stage_reduction(p->stage)->operands[0]];
    define(p, "RIGHT", 0);
    define(p, "LEFT", 1);
    define(p, "RIGHT_LANE_DIM", plan->factors[0].lane_dim);
    define(p, "LEFT_LANE_DIM", plan->factors[1].lane_dim);
    const bool is_product = term->code == CLBI_OP_TERM;
    define(p, "PLAIN_TERMS", is_product ? CLBI_PLAIN_TERMS : PLAIN_TERMS_OF_A_SUM);
    define(p, "PANEL_DEPTH", plan->for_gpu ? CLBI_GPU_PANEL_DEPTH : CLBI_CPU_PANEL_DEPTH);
    if (plan->for_gpu) {
        define(p, "PANEL", CLBI_GPU_PANEL);
        define(p, "COMPENSATES", !is_product);
        return;
    }
    define(p, "THIN", plan->thin);
    define(p, "MICRO_LINES", CLBI_CPU_MICRO_LINES);
    define(p, "MICRO_VECTORS", plan->micro_vectors);
    define(p, "COLUMNS", plan->columns);
    define(p, "TOTAL_LINES", CLBI_CPU_TOTAL_LINES);
}

void clbi_print_constants(clbi_printer *p)
{
    const clbi_plan *plan = p->plan;
    CLBI_PRINT(p, "/* A stage in the loop %s. src/plan/plan.h explains the constants. */\n",
               clbi_loop_name(plan->loop));
    define(p, "CPU_LOOPS", !plan->for_gpu);
    define(p, "LANES", plan->lanes);
    define(p, "GROUP", plan->group_size);
    if (plan->for_gpu) {
        define(p, "SPREAD", plan->spread);
    } else {
        define(p, "BRIEF", plan->brief);
        define(p, "VECTORS", plan->vectors);
        define(p, "LIGHT_SWEEPS", light_sweeps(plan));
    }
    define(p, "WIDE_INDICES", plan->wide);
    if (clbi_stage_uses_dtype(p->stage, CLB_FLOAT64))
        define(p, "USES_FLOAT64", 1);
    define(p, "OPERANDS", (int64_t)p->stage->noperands);
    define(p, "NUMBERS", p->stage->nnumbers > 0 ? (int64_t)p->stage->nnumbers : 1);
    define(p, "RANK", plan->rank);
    if (plan->kept < plan->rank) {
        define(p, "KEPT", plan->kept);
        define(p, "LANE_DIM", plan->lane_dim);
    }
    if (clbi_plan_is_contraction(plan)) {
        define_for_contraction(p);
    } else if (p->stage->inner) {
        define(p, "SWEEPS", p->stage->nsweeps);
        define(p, "REDUCING_SWEEPS", p->stage->nreducing);
    }
    if (plan->loop == CLBI_LOOP_CPU_RUNS) {
        define(p, "FOLDED", plan->folded);
        define(p, "BUFFERS", clbi_plan_buffers_inputs(plan));
        define(p, "PERIOD", plan->period);
    } else if (plan->loop == CLBI_LOOP_CPU_COLUMNS) {
        define(p, "COLUMNS", plan->columns);
        define(p, "PERIOD", plan->period);
    } else if (plan->loop == CLBI_LOOP_CPU_SCAN) {
        define(p, "COLUMNS", plan->columns);
    } else if (plan->loop == CLBI_LOOP_CPU_TILES) {
        define(p, "FOLDED", plan->folded);
    } else if (clbi_plan_is_rectangle(plan)) {
        define(p, "ITEM_DIM", plan->item_dim);
        define(p, "SHARED_LANES", plan->lane_dim ? 1 : plan->lanes);
    } else if (plan->loop == CLBI_LOOP_GPU_TILES) {
        const bool upright = plan->columns < CLBI_GPU_TILE;
        define(p, "TILE_LINES", CLBI_GPU_TILE * CLBI_GPU_TILE / plan->columns);
        define(p, "TILE_COLUMNS", plan->columns);
        define(p, "LINE_PITCH", upright ? 1 : plan->pitch);
        define(p, "COLUMN_PITCH", upright ? plan->pitch : 1);
    }
}

static bool is_kept_in_buffer(const clbi_printer *p, size_t s)
{
    return p->plan->steps[s].kept && !p->stage->steps[s].per_row;
}

static bool has_buffers(const clbi_printer *p)
{
    bool any = clbi_plan_is_rectangle(p->plan) || p->plan->loop == CLBI_LOOP_GPU_CONTRACTION;
    any |= clbi_plan_buffers_inputs(p->plan);
    for (size_t s = 0; s < p->stage->nsteps; s++)
        any |= is_kept_in_buffer(p, s);
    return any;
}

static void print_buffers(clbi_printer *p)
{
    const clbi_plan *plan = p->plan;
    const char *on_line = plan->for_gpu ? "" : " __attribute__((aligned(64)))";
    CLBI_PRINT(p, "\n/* What the loop keeps in fast memory. */\ntypedef struct {\n");
    for (size_t s = 0; s < p->stage->nsteps && clbi_plan_is_rectangle(plan); s++)
        if (clbi_step_combines(&p->stage->steps[s]))
            CLBI_PRINT(p, "    %s t%zu[SHARED_LANES * GROUP];\n",
                       clbi_opencl_type(p->stage->steps[s].dtype), s);
    if (plan->loop == CLBI_LOOP_GPU_SCAN)
        CLBI_PRINT(p, "    uchar restarts[SHARED_LANES * GROUP];\n");
    /* The spare vector spreads a column over the banks. */
    if (plan->loop == CLBI_LOOP_GPU_CONTRACTION)
        CLBI_PRINT(p, "    factors panels[2 * PANEL_DEPTH * (PANEL / LANES + 1)];\n");
    for (size_t k = 0; k < p->stage->ninputs; k++) {
        if (plan->operands[k].route != CLBI_ROUTE_BUFFERED)
            continue;
        CLBI_PRINT(p, "    %s x%zu[", clbi_opencl_type(p->stage->operands[k].dtype), k);
        if (plan->loop == CLBI_LOOP_CPU_RUNS)
            CLBI_PRINT(p, "%d + LANES]%s;\n", CLBI_CPU_RUN_BUFFER, on_line);
        else if (plan->loop == CLBI_LOOP_CPU_TILES)
            CLBI_PRINT(p, "%d]%s;\n    index columns%zu[%d];\n", plan->columns, on_line, k,
                       CLBI_CPU_TILE_COLUMNS);
        else
            CLBI_PRINT(p, "%s];\n",
                       plan->columns < CLBI_GPU_TILE ? "TILE_COLUMNS * COLUMN_PITCH"
                                                     : "TILE_LINES * LINE_PITCH");
    }
    for (size_t s = 0; s < p->stage->nsteps; s++)
        if (is_kept_in_buffer(p, s))
            CLBI_PRINT(p, "    %s t%zu[%d]%s;\n", clbi_opencl_type(p->stage->steps[s].dtype), s,
                       CLBI_CPU_SWEEP_BUFFER, on_line);
    CLBI_PRINT(p, "} buffers;\n");
}

static void print_member(clbi_printer *p, size_t s)
{
    CLBI_PRINT(p, "    ");
    clbi_print_vector_type(p, p->stage->steps[s].dtype);
    CLBI_PRINT(p, " t%zu;\n", s);
}

static void print_partial(clbi_printer *p)
{
    CLBI_PRINT(p, "\n/* A vector of terms, or of their totals, for each reduction or scan. */\n"
                  "typedef struct {\n");
    for (size_t s = 0; s < p->stage->nsteps; s++)
        if (clbi_step_combines(&p->stage->steps[s]))
            print_member(p, s);
    CLBI_PRINT(p, "%s} partial;\n", p->stage->nreductions == 0 ? "    char none;\n" : "");
}

static void print_row(clbi_printer *p)
{
    const clbi_stage *stage = p->stage;
    CLBI_PRINT(p, "\n/* The values of whole rows that later steps need. */\ntypedef struct {\n");
    const size_t empty = p->text.length;
    for (size_t s = 0; s < stage->nsteps; s++)
        if (stage->steps[s].per_row && p->plan->steps[s].kept)
            print_member(p, s);
    CLBI_PRINT(p, "%s} row;\n", p->text.length == empty ? "    char none;\n" : "");
}

static void print_line(clbi_printer *p)
{
    const clbi_plan *plan = p->plan;
    CLBI_PRINT(p, "\n/* The start of a line of points along the lane dimension. */\n"
                  "typedef struct {\n    index offset[OPERANDS];\n");
    if (plan->for_gpu)
        CLBI_PRINT(p, "    index point; /* its number in the walk */\n"
                      "    int spacing; /* of the lanes' points */\n");
    if (plan->loop != CLBI_LOOP_GPU_FLAT && !clbi_plan_is_rectangle(plan))
        CLBI_PRINT(p, "    index buffered; /* its place in the buffers */\n");
    if (plan->loop == CLBI_LOOP_CPU_RUNS || plan->loop == CLBI_LOOP_CPU_TILES)
        CLBI_PRINT(p, "    index lines_ahead; /* to one whose memory may be asked for */\n");
    if (plan->kept < plan->rank)
        CLBI_PRINT(p, "    index part; /* of a split row */\n");
    if (p->stage->inner)
        CLBI_PRINT(p, "    row row;\n");
    CLBI_PRINT(p, "} line;\n");
}

static const char *buffer_space(const clbi_printer *p)
{
    return p->plan->for_gpu ? "__local " : "";
}

/* A position has no memory, so its first value stands in for a pointer. */
static void print_operand(clbi_printer *p, size_t k, bool is_parameter)
{
    const clbi_access *access = &p->stage->operands[k];
    const char *type = clbi_opencl_type(access->dtype);
    if (clbi_access_is_position(access))
        CLBI_PRINT(p, "%s x%zu", type, k);
    else
        CLBI_PRINT(p, "%s__global %s *%sx%zu", k < p->stage->ninputs ? "const " : "", type,
                   is_parameter && p->plan->operands[k].is_apart ? "APART " : "", k);
}

void clbi_print_types(clbi_printer *p)
{
    if (clbi_plan_is_contraction(p->plan)) {
        const char *type = clbi_opencl_type(clbi_stage_reduction(p->stage)->dtype);
        CLBI_PRINT(p, "\n#define factor %s\n#define factors VECTOR(factor)\n", type);
    }
    if (p->stage->inner || p->stage->ordered)
        print_partial(p);
    if (p->stage->inner)
        print_row(p);
    if (has_buffers(p))
        print_buffers(p);
    CLBI_PRINT(
        p, "\ntypedef struct {\n    const metadata *m;\n"
           "    index group, item; /* the work-group among all ranges, and the place in it */\n");
    for (size_t k = 0; k < p->stage->noperands; k++) {
        CLBI_PRINT(p, "    ");
        print_operand(p, k, false);
        CLBI_PRINT(p, ";\n");
    }
    if (has_buffers(p))
        CLBI_PRINT(p, "    %sbuffers *buffers;\n", buffer_space(p));
    CLBI_PRINT(p, "} operands;\n");
    print_line(p);
}

static void print_pointers(clbi_printer *p, bool with_types)
{
    for (size_t k = 0; k < p->stage->noperands; k++) {
        if (clbi_access_is_position(&p->stage->operands[k]))
            continue;
        if (with_types)
            print_operand(p, k, true);
        else
            CLBI_PRINT(p, "x%zu", k);
        CLBI_PRINT(p, ", ");
    }
}

static void print_start(clbi_printer *p)
{
    CLBI_PRINT(p, "    operands o;\n    o.m = &m;\n"
                  "    o.group = (index)m.first_group + group;\n    o.item = item;\n");
    for (size_t k = 0; k < p->stage->noperands; k++) {
        if (clbi_access_is_position(&p->stage->operands[k]))
            CLBI_PRINT(p, "    o.x%zu = m.offset[%zu];\n", k, k);
        else
            CLBI_PRINT(p, "    o.x%zu = x%zu + m.offset[%zu];\n", k, k, k);
    }
    if (has_buffers(p))
        CLBI_PRINT(p, "    %sbuffers fast;\n    o.buffers = &fast;\n", buffer_space(p));
    CLBI_PRINT(p, "    loop(&o);\n}\n");
}

/* The work is a function of its own, unless it needs local memory, which only a kernel can declare.
 */
void clbi_print_entry(clbi_printer *p)
{
    const bool has_function = !p->plan->for_gpu || !has_buffers(p);
    if (has_function) {
        CLBI_PRINT(p, "\nGENERATED_ONCE void work_item(");
        print_pointers(p, true);
        CLBI_PRINT(p, "const metadata *sent, index group, index item)\n{\n"
                      "    const metadata m = *sent;\n");
        print_start(p);
    }
    CLBI_PRINT(p, "\n__kernel ATTRIBUTES void stage(");
    print_pointers(p, true);
    if (p->plan->metadata_in_buffer)
        CLBI_PRINT(p, "const __global metadata *sent)\n{\n    const metadata m = *sent;\n");
    else
        CLBI_PRINT(p, "const metadata m)\n{\n");
    CLBI_PRINT(p, "    const index group = get_group_id(0), item = get_local_id(0);\n");
    if (!has_function) {
        print_start(p);
        return;
    }
    CLBI_PRINT(p, "    work_item(");
    print_pointers(p, false);
    CLBI_PRINT(p, "&m, group, item);\n}\n");
}

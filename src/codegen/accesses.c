/* Choosing and printing the way that each operand is reached. */
#include "codegen/accesses.h"

#include "plan/contraction.h"

static clb_dtype index_dtype(const clbi_printer *p)
{
    return p->plan->wide ? CLB_INT64 : CLB_INT32;
}

static void print_lane_stride(clbi_printer *p, size_t k)
{
    if (p->plan->spread && p->plan->operands[k].route == CLBI_ROUTE_FLAT)
        CLBI_PRINT(p, "l->spacing");
    else if (p->plan->operands[k].lane_stride == CLBI_ANY_STRIDE)
        CLBI_PRINT(p, "stride_of(o->m, %zu, %d)", k, clbi_plan_lane_dim(p->plan, k));
    else
        CLBI_PRINT(p, "%d", p->plan->operands[k].lane_stride);
}

/* The offset of the first lane. `offsets` names the line's. */
static void print_offset(clbi_printer *p, size_t k, const char *offsets)
{
    const clbi_operand_plan *operand = &p->plan->operands[k];
    if (operand->route == CLBI_ROUTE_FLAT) {
        CLBI_PRINT(p, "l->point");
        return;
    }
    const bool moves = operand->lane_stride != 0 && operand->route != CLBI_ROUTE_SCATTERED;
    CLBI_PRINT(p, "%s[%zu]%s", offsets, k, moves ? " + i" : "");
    if (moves && operand->lane_stride != 1) {
        CLBI_PRINT(p, " * ");
        print_lane_stride(p, k);
    }
    if (k >= p->stage->ninputs && clbi_stage_step_of(p->stage, k)->per_row)
        CLBI_PRINT(p, " + l->part * (index)o->m->part_stride");
}

static void print_address(clbi_printer *p, size_t k)
{
    CLBI_PRINT(p, "o->x%zu + ", k);
    print_offset(p, k, "l->offset");
    const int index = clbi_step_index(clbi_stage_step_of(p->stage, k));
    if (index >= 0) {
        CLBI_PRINT(p, " + (index)");
        clbi_print_value(p, index);
        CLBI_PRINT(p, ".s0");
    }
}

static bool varies_by_lane(const clbi_printer *p, const clbi_step *step, int operand)
{
    return operand >= 0 && !clbi_plan_is_uniform(p->plan, step, operand);
}

/* Whether the lanes' elements do not lie evenly apart. */
static bool is_scattered(const clbi_printer *p, const clbi_step *step)
{
    return p->plan->operands[step->code].route == CLBI_ROUTE_SCATTERED ||
           varies_by_lane(p, step, clbi_step_index(step));
}

/* The offset of every lane, as a vector of `dtype`. */
static void print_offsets(clbi_printer *p, size_t k, clb_dtype dtype)
{
    if (p->plan->operands[k].route == CLBI_ROUTE_SCATTERED) {
        if (p->plan->loop != CLBI_LOOP_GPU_FLAT) { /* the offset in the other dimensions */
            CLBI_PRINT(p, "(%s)(", clbi_opencl_type(dtype));
            print_offset(p, k, "l->offset");
            CLBI_PRINT(p, ") + ");
        }
        clbi_print_call(p, "locate_lanes", dtype);
        CLBI_PRINT(p, "o->m, %zu, %d, %d, l->point, l->spacing, some)", k, p->plan->lane_dim,
                   clbi_plan_lane_end(p->plan));
        return;
    }
    clbi_print_call(p, "offsets", dtype);
    print_offset(p, k, "l->offset");
    CLBI_PRINT(p, ", ");
    print_lane_stride(p, k);
    CLBI_PRINT(p, ", some)");
}

static void print_indexed_offsets(clbi_printer *p, const clbi_step *step)
{
    print_offsets(p, step->code, index_dtype(p));
    if (clbi_step_index(step) >= 0) {
        CLBI_PRINT(p, " + CONVERT(%s, ", clbi_opencl_type(index_dtype(p)));
        clbi_print_value(p, clbi_step_index(step));
        CLBI_PRINT(p, ")");
    }
}

/* The arguments that `gather` and `scatter` start with. */
static void print_lane_by_lane(clbi_printer *p, const char *function, const clbi_step *step)
{
    clbi_print_call(p, function, step->dtype);
    CLBI_PRINT(p, "o->x%d, ", step->code);
    print_indexed_offsets(p, step);
    CLBI_PRINT(p, ", ");
    if (clbi_step_mask(step) >= 0)
        clbi_print_value(p, clbi_step_mask(step));
    else
        CLBI_PRINT(p, "(uchar%d)1", p->plan->lanes);
}

static void print_strided_load(clbi_printer *p, size_t k, clb_dtype dtype)
{
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const int stride = operand->lane_stride;
    const char *function = stride == CLBI_ANY_STRIDE ? "load_strided"
                           : stride == 0             ? "load_uniform"
                           : stride == -1            ? "load_reversed"
                           : stride > 1              ? "load_interleaved"
                           : operand->aligned        ? "load_aligned"
                                                     : "load";
    clbi_print_call(p, function, dtype);
    print_address(p, k);
    if (stride > 1) {
        CLBI_PRINT(p, ", ");
        print_lane_stride(p, k);
    }
    CLBI_PRINT(p, stride == 0 ? ")" : ", some)");
}

static void print_load(clbi_printer *p, const clbi_step *step)
{
    const size_t k = step->code;
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const bool scattered = is_scattered(p, step);
    if (p->plan->loop == CLBI_LOOP_GPU_SCAN) {
        CLBI_PRINT(p, "some.count == 0 ? (");
        clbi_print_vector_type(p, step->dtype);
        CLBI_PRINT(p, ")0 : ");
    }
    if (operand->route == CLBI_ROUTE_BUFFERED) {
        const bool local = p->plan->for_gpu;
        clbi_print_call(p, local ? "load_local" : "load_private", step->dtype);
        CLBI_PRINT(p, "o->buffers->x%zu + l->buffered + i%s)", k,
                   local ? ", SPREAD ? l->spacing * LINE_PITCH : 1, some" : "");
    } else if (!scattered && clbi_step_mask(step) < 0) {
        print_strided_load(p, k, step->dtype);
    } else if (!scattered && operand->lane_stride == 1) {
        clbi_print_call(p, "load_masked", step->dtype);
        print_address(p, k);
        CLBI_PRINT(p, ", ");
        clbi_print_value(p, clbi_step_mask(step));
        CLBI_PRINT(p, ", some)");
    } else {
        print_lane_by_lane(p, "gather", step);
        CLBI_PRINT(p, ", some)");
    }
}

static void print_store(clbi_printer *p, const clbi_step *step)
{
    const size_t k = step->code;
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const bool scatters = is_scattered(p, step) || varies_by_lane(p, step, clbi_step_mask(step));
    const bool dense = !scatters && operand->lane_stride == 1;
    if (!scatters && step->masked) {
        CLBI_PRINT(p, "if (");
        clbi_print_value(p, clbi_step_mask(step));
        CLBI_PRINT(p, ".s0) ");
    }
    if (scatters) {
        print_lane_by_lane(p, "scatter", step);
    } else {
        clbi_print_call(p,
                        !dense             ? "store_strided"
                        : operand->aligned ? "store_aligned"
                                           : "store",
                        step->dtype);
        print_address(p, k);
    }
    if (!scatters && !dense) {
        CLBI_PRINT(p, ", ");
        print_lane_stride(p, k);
    }
    CLBI_PRINT(p, ", ");
    clbi_print_value(p, step->operands[0]);
    CLBI_PRINT(p, dense && !operand->aligned ? ", some, o->m->bypass)" : ", some)");
}

/* Lanes with indices of their own may reach one element, so they go one after another. */
static void print_accumulation(clbi_printer *p, const clbi_step *step)
{
    const size_t k = step->code;
    const char *combine = clbi_op_get(p->stage->operands[k].combine)->name;
    if (!is_scattered(p, step) && p->plan->operands[k].lane_stride == 1) {
        clbi_print_call(p, "store", step->dtype);
        print_address(p, k);
        CLBI_PRINT(p, ", ");
        clbi_print_call(p, combine, step->dtype);
        print_strided_load(p, k, step->dtype);
        CLBI_PRINT(p, ", ");
        clbi_print_value(p, step->operands[0]);
        CLBI_PRINT(p, "), some, false)");
        return;
    }
    CLBI_PRINT(p, "UNROLLED for (int lane = 0; lane < LANES; lane++) {\n"
                  "        const indices_by_lane at = {");
    print_indexed_offsets(p, step);
    CLBI_PRINT(p, "};\n        if (lane < some.last)\n            o->x%zu[at.lane[lane]] = ", k);
    clbi_print_call(p, combine, step->dtype);
    CLBI_PRINT(p, "o->x%zu[at.lane[lane]], ", k);
    clbi_print_call(p, "spread", step->dtype);
    clbi_print_value(p, step->operands[0]);
    CLBI_PRINT(p, ", lane)).s0;\n    }");
}

void clbi_print_access(clbi_printer *p, const clbi_step *step)
{
    if (p->stage->operands[step->code].accumulates) {
        print_accumulation(p, step);
    } else if (step->kind == CLBI_STEP_STORE) {
        print_store(p, step);
    } else if (step->kind == CLBI_STEP_POSITION) {
        CLBI_PRINT(p, "o->x%d + ", step->code);
        print_offsets(p, step->code, step->dtype);
    } else if (step->dtype == CLB_BOOL) {
        clbi_print_call(p, "truth", CLB_BOOL);
        print_load(p, step);
        CLBI_PRINT(p, ")");
    } else {
        print_load(p, step);
    }
}

static bool is_worth_fetching(const clbi_printer *p, size_t k)
{
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const clbi_step *step = clbi_stage_step_of(p->stage, k);
    return step->kind == CLBI_STEP_LOAD && !step->per_row && !operand->is_cached &&
           operand->route == CLBI_ROUTE_DIRECT && operand->lane_stride >= 1 &&
           operand->lane_stride <= CLBI_MAX_INTERLEAVED &&
           p->plan->steps[p->stage->operands[k].step].runs;
}

bool clbi_is_fetched_by_index(const clbi_printer *p, size_t k)
{
    const clbi_step *step = clbi_stage_step_of(p->stage, k);
    return is_worth_fetching(p, k) && clbi_step_index(step) >= 0 && !is_scattered(p, step);
}

void clbi_print_fetch_by_index(clbi_printer *p, size_t k)
{
    CLBI_PRINT(p, "    ");
    clbi_print_call(p, "fetch", p->stage->operands[k].dtype);
    print_address(p, k);
    CLBI_PRINT(p, ", %d, 0, 1);\n", p->plan->operands[k].lane_stride);
}

void clbi_print_fetches(clbi_printer *p, const char *indent)
{
    for (size_t k = 0; k < p->stage->ninputs; k++) {
        const clbi_operand_plan *operand = &p->plan->operands[k];
        const clbi_step *step = clbi_stage_step_of(p->stage, k);
        if (!is_worth_fetching(p, k) || clbi_step_index(step) >= 0)
            continue;
        CLBI_PRINT(p, "%s", indent);
        clbi_print_call(p, "fetch", step->dtype);
        CLBI_PRINT(p, "o->x%zu + ", k);
        print_offset(p, k, "offset");
        CLBI_PRINT(p, ", %d, bytes, level);\n", operand->lane_stride);
    }
}

static void print_prefetching(clbi_printer *p)
{
    CLBI_PRINT(p, "\nINLINE void prefetch_inputs(const operands *o, const index *offset, index i, "
                  "int bytes, int level)\n{\n");
    clbi_print_fetches(p, "    ");
    CLBI_PRINT(p, "}\n");
}

/* A line is aligned for the first of its dense outputs. */
static void print_alignment(clbi_printer *p)
{
    size_t k = p->stage->ninputs;
    while (k < p->stage->noperands &&
           (p->plan->operands[k].lane_stride != 1 || clbi_stage_step_of(p->stage, k)->per_row))
        k++;
    CLBI_PRINT(p, "\nINLINE index points_to_alignment(const operands *o, const line *l)\n{\n");
    if (k == p->stage->noperands)
        CLBI_PRINT(p, "    return 0;\n}\n");
    else
        CLBI_PRINT(
            p, "    return -(size_t)(o->x%zu + l->offset[%zu]) / sizeof *o->x%zu %% LANES;\n}\n", k,
            k, k);
}

static void print_filling(clbi_printer *p, const char *parameters)
{
    CLBI_PRINT(p, "\nINLINE void fill_buffers(const operands *o, const line *l%s)\n{\n",
               parameters);
    for (size_t k = 0; k < p->stage->ninputs; k++) {
        if (p->plan->operands[k].route != CLBI_ROUTE_BUFFERED)
            continue;
        CLBI_PRINT(p, "    ");
        if (p->plan->loop == CLBI_LOOP_GPU_TILES) {
            CLBI_PRINT(p, "o->buffers->x%zu[l->buffered] = o->x%zu[l->offset[%zu]];\n", k, k, k);
        } else if (p->plan->loop == CLBI_LOOP_CPU_TILES) {
            clbi_print_call(p, "transpose", p->stage->operands[k].dtype);
            CLBI_PRINT(p, "o->buffers->x%zu, o->x%zu + l->offset[%zu], ", k, k, k);
            CLBI_PRINT(p, "o->buffers->columns%zu, stride_of(o->m, %zu, FOLDED + 1), t);\n", k, k);
        } else {
            clbi_print_call(p, "unfold", p->stage->operands[k].dtype);
            CLBI_PRINT(p, "o->buffers->x%zu, o->x%zu, l->offset[%zu], ", k, k, k);
            print_lane_stride(p, k);
            CLBI_PRINT(p, ", o->m, %zu, units, from, filled);\n", k);
        }
    }
    CLBI_PRINT(p, "}\n");
}

static void print_noting(clbi_printer *p)
{
    CLBI_PRINT(
        p, "\nINLINE void note_column(const operands *o, index column, const index *offset)\n{\n");
    for (size_t k = 0; k < p->stage->ninputs; k++)
        if (p->plan->operands[k].route == CLBI_ROUTE_BUFFERED)
            CLBI_PRINT(p, "    o->buffers->columns%zu[column] = offset[%zu];\n", k, k);
    CLBI_PRINT(p, "}\n");
}

void clbi_print_access_functions(clbi_printer *p)
{
    const clbi_plan *plan = p->plan;
    if (plan->loop == CLBI_LOOP_CPU_CONTRACTION) {
        CLBI_PRINT(p,
                   "\nINLINE void transpose_factors(factor *to, index pitch, const factor *from, "
                   "index from_pitch)\n{\n    ");
        clbi_print_call(p, "transpose_private", clbi_stage_reduction(p->stage)->dtype);
        CLBI_PRINT(p, "to, pitch, from, from_pitch);\n}\n");
    } else if (!plan->for_gpu) {
        print_prefetching(p);
        if (plan->loop != CLBI_LOOP_CPU_COLUMNS && plan->loop != CLBI_LOOP_CPU_SCAN)
            print_alignment(p);
    }
    if (plan->loop == CLBI_LOOP_GPU_TILES) {
        print_filling(p, "");
    } else if (plan->loop == CLBI_LOOP_CPU_TILES) {
        print_noting(p);
        print_filling(p, ", const rectangle *t");
    } else if (plan->loop == CLBI_LOOP_CPU_RUNS && clbi_plan_buffers_inputs(plan)) {
        print_filling(p, ", index units, index *from, index *filled");
    }
}

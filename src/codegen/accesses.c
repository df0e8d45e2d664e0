/* Choosing and printing the way that each operand is reached. */
#include "codegen/accesses.h"

static clb_dtype index_dtype(const clbi_printer *p)
{
    return p->plan->wide ? CLB_INT64 : CLB_INT32;
}

void clbi_print_vector_stride(clbi_printer *p, size_t k)
{
    if (p->plan->striped && p->plan->operands[k].route == CLBI_ROUTE_FLAT)
        CLBI_PRINT(p, "l->spacing");
    else if (p->plan->operands[k].vector_stride == CLBI_ANY_STRIDE)
        CLBI_PRINT(p, "stride_of(o->m, %zu, %d)", k, clbi_plan_vector_dim(p->plan, k));
    else
        CLBI_PRINT(p, "%d", p->plan->operands[k].vector_stride);
}

/* The offset of the first element. */
static void print_offset(clbi_printer *p, size_t k)
{
    const clbi_operand_plan *operand = &p->plan->operands[k];
    if (operand->route == CLBI_ROUTE_FLAT) {
        CLBI_PRINT(p, "l->point");
        return;
    }
    const bool moves = operand->vector_stride != 0 && operand->route != CLBI_ROUTE_SCATTERED;
    CLBI_PRINT(p, "l->offset[%zu]%s", k, moves ? " + i" : "");
    if (moves && operand->vector_stride != 1) {
        CLBI_PRINT(p, " * ");
        clbi_print_vector_stride(p, k);
    }
    if (k >= p->stage->ninputs && clbi_stage_step_of(p->stage, k)->per_row)
        CLBI_PRINT(p, " + l->part * (index)o->m->part_stride");
}

void clbi_print_address(clbi_printer *p, size_t k)
{
    CLBI_PRINT(p, "o->x%zu + ", k);
    print_offset(p, k);
    const int index = clbi_step_index(clbi_stage_step_of(p->stage, k));
    if (index >= 0) {
        CLBI_PRINT(p, " + (index)");
        clbi_print_value(p, index);
        CLBI_PRINT(p, ".s0");
    }
}

static bool varies_by_element(const clbi_plan *plan, const clbi_step *step, int operand)
{
    return operand >= 0 && !clbi_plan_is_uniform(plan, step, operand);
}

bool clbi_access_is_scattered(const clbi_plan *plan, const clbi_step *step)
{
    return plan->operands[step->code].route == CLBI_ROUTE_SCATTERED ||
           varies_by_element(plan, step, clbi_step_index(step));
}

/* The offset of every element, as a vector of `dtype`. */
static void print_offsets(clbi_printer *p, size_t k, clb_dtype dtype)
{
    if (p->plan->operands[k].route == CLBI_ROUTE_SCATTERED) {
        if (p->plan->vector_dim > 0 ||
            p->plan->vector_end < p->plan->rank) { /* the offset in the other dimensions */
            CLBI_PRINT(p, "(%s)(", clbi_opencl_type(dtype));
            print_offset(p, k);
            CLBI_PRINT(p, ") + ");
        }
        clbi_print_call(p, "locate_elements", dtype);
        CLBI_PRINT(p, "o->m, %zu, %d, %d, l->point, l->spacing, active)", k, p->plan->vector_dim,
                   p->plan->vector_end);
        return;
    }
    clbi_print_call(p, "offsets", dtype);
    print_offset(p, k);
    CLBI_PRINT(p, ", ");
    clbi_print_vector_stride(p, k);
    CLBI_PRINT(p, ", active)");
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
static void print_by_element(clbi_printer *p, const char *function, const clbi_step *step)
{
    clbi_print_call(p, function, step->dtype);
    CLBI_PRINT(p, "o->x%d, ", step->code);
    print_indexed_offsets(p, step);
    CLBI_PRINT(p, ", ");
    if (clbi_step_mask(step) >= 0)
        clbi_print_value(p, clbi_step_mask(step));
    else
        CLBI_PRINT(p, "(uchar%d)1", p->plan->width);
}

static void print_strided_load(clbi_printer *p, size_t k, clb_dtype dtype)
{
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const int stride = operand->vector_stride;
    const char *function = stride == CLBI_ANY_STRIDE ? "load_strided"
                           : stride == 0             ? "load_uniform"
                           : stride == -1            ? "load_reversed"
                           : stride > 1              ? "load_interleaved"
                           : operand->aligned        ? "load_aligned"
                                                     : "load";
    clbi_print_call(p, function, dtype);
    clbi_print_address(p, k);
    if (stride > 1) {
        CLBI_PRINT(p, ", ");
        clbi_print_vector_stride(p, k);
    }
    CLBI_PRINT(p, stride == 0 ? ")" : ", active)");
}

static void print_load(clbi_printer *p, const clbi_step *step)
{
    const size_t k = step->code;
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const bool scattered = clbi_access_is_scattered(p->plan, step);
    if (operand->route == CLBI_ROUTE_BUFFERED) {
        clbi_print_call(p, "load_buffered", step->dtype);
        CLBI_PRINT(p, "o->scratch->x%zu + l->buffered + i, l, active)", k);
    } else if (!scattered && clbi_step_mask(step) < 0) {
        print_strided_load(p, k, step->dtype);
    } else if (!scattered && operand->vector_stride == 1) {
        clbi_print_call(p, "load_masked", step->dtype);
        clbi_print_address(p, k);
        CLBI_PRINT(p, ", ");
        clbi_print_value(p, clbi_step_mask(step));
        CLBI_PRINT(p, ", active)");
    } else {
        print_by_element(p, "gather", step);
        CLBI_PRINT(p, ", active)");
    }
}

static void print_store(clbi_printer *p, const clbi_step *step)
{
    const size_t k = step->code;
    const clbi_operand_plan *operand = &p->plan->operands[k];
    const bool scatters = clbi_access_is_scattered(p->plan, step) ||
                          varies_by_element(p->plan, step, clbi_step_mask(step));
    const bool dense = !scatters && operand->vector_stride == 1;
    if (!scatters && step->masked) {
        CLBI_PRINT(p, "if (");
        clbi_print_value(p, clbi_step_mask(step));
        CLBI_PRINT(p, ".s0) ");
    }
    if (scatters) {
        print_by_element(p, "scatter", step);
    } else {
        clbi_print_call(p,
                        !dense             ? "store_strided"
                        : operand->aligned ? "store_aligned"
                                           : "store",
                        step->dtype);
        clbi_print_address(p, k);
    }
    if (!scatters && !dense) {
        CLBI_PRINT(p, ", ");
        clbi_print_vector_stride(p, k);
    }
    CLBI_PRINT(p, ", ");
    clbi_print_value(p, step->operands[0]);
    CLBI_PRINT(p, dense && !operand->aligned ? ", active, o->m->bypass)" : ", active)");
}

/* The last of the outputs that interleave stores them all, when all values are known. */
static void print_interleaved_store(clbi_printer *p, const clbi_step *step)
{
    size_t first = 0;
    const int count = clbi_stage_adjoining_outputs(&first, p->stage, step->code);
    if (step->code + 1U < first + (size_t)count) {
        CLBI_PRINT(p, "/* a later store has this one */");
        return;
    }
    clbi_print_call(p, "store_interleaved", step->dtype);
    clbi_print_address(p, first);
    CLBI_PRINT(p, ", %d", count);
    for (int j = 0; j < CLBI_MAX_INTERLEAVED; j++) {
        CLBI_PRINT(p, ", ");
        clbi_print_value(p, clbi_stage_step_of(p->stage, first + (size_t)(j % count))->operands[0]);
    }
    CLBI_PRINT(p, ", active, o->m->bypass)");
}

/* A loop that takes such a store keeps the bins, and has a function for it. */
static void print_accumulation(clbi_printer *p, const clbi_step *step)
{
    CLBI_PRINT(p, "accumulate_x%d(o, l, i, CONVERT(%s, ", step->code,
               clbi_opencl_type(index_dtype(p)));
    clbi_print_value(p, clbi_step_index(step));
    CLBI_PRINT(p, "), ");
    clbi_print_value(p, step->operands[0]);
    CLBI_PRINT(p, ", active)");
}

void clbi_print_access(clbi_printer *p, const clbi_step *step)
{
    const int stride = p->plan->operands[step->code].vector_stride;
    if (p->stage->operands[step->code].accumulates) {
        print_accumulation(p, step);
    } else if (step->kind == CLBI_STEP_STORE && stride > 1 && stride != CLBI_ANY_STRIDE) {
        print_interleaved_store(p, step);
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

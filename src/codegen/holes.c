/* The lists and the holes of the templates. */
#include "codegen/holes.h"

#include "codegen/accesses.h"
#include "codegen/statements.h"
#include "graph/graph.h"
#include "plan/contraction.h"

#include <inttypes.h>

/* Lists */

static const clbi_step *step_at(const clbi_plan *plan, int s)
{
    return &plan->stage->steps[s];
}

static bool is_sweep(const clbi_plan *plan, int sweep)
{
    return sweep < plan->nsweeps;
}

static bool is_gap(const clbi_plan *plan, int gap)
{
    return gap <= plan->nreducing;
}

static bool is_side(const clbi_plan *plan, int side)
{
    return plan->is_contraction && side < 2;
}

static bool is_first_side(const clbi_plan *plan, int side)
{
    return plan->is_contraction && side == 0;
}

static bool is_row_value(const clbi_plan *plan, int s)
{
    return step_at(plan, s)->per_row && plan->steps[s].kept;
}

static bool is_kept_value(const clbi_plan *plan, int s)
{
    return !step_at(plan, s)->per_row && plan->steps[s].kept;
}

static bool is_value(const clbi_plan *plan, int s)
{
    return step_at(plan, s)->kind != CLBI_STEP_NUMBER && step_at(plan, s)->kind != CLBI_STEP_STORE;
}

static bool is_total(const clbi_plan *plan, int s)
{
    return clbi_step_combines(step_at(plan, s));
}

static bool is_float_sum(const clbi_plan *plan, int s)
{
    return is_total(plan, s) && clbi_step_is_float_sum(step_at(plan, s));
}

static bool is_other_total(const clbi_plan *plan, int s)
{
    return is_total(plan, s) && !is_float_sum(plan, s);
}

static bool is_restarting(const clbi_plan *plan, int s)
{
    return is_total(plan, s) && step_at(plan, s)->noperands > 1;
}

static bool is_position(const clbi_plan *plan, int s)
{
    return step_at(plan, s)->kind == CLBI_STEP_POSITION;
}

static bool is_pointer(const clbi_plan *plan, int s)
{
    return clbi_step_has_access(step_at(plan, s)) && !is_position(plan, s);
}

static bool is_buffered_input(const clbi_plan *plan, int s)
{
    return is_pointer(plan, s) &&
           plan->operands[step_at(plan, s)->code].route == CLBI_ROUTE_BUFFERED;
}

static bool is_worth_prefetching(const clbi_plan *plan, int s)
{
    const clbi_step *step = step_at(plan, s);
    if (step->kind != CLBI_STEP_LOAD || step->per_row || !plan->steps[s].runs)
        return false;
    const clbi_operand_plan *operand = &plan->operands[step->code];
    return !operand->is_cached && operand->route == CLBI_ROUTE_DIRECT &&
           operand->vector_stride >= 1 && operand->vector_stride <= CLBI_MAX_INTERLEAVED;
}

static bool is_streamed_input(const clbi_plan *plan, int s)
{
    return is_worth_prefetching(plan, s) && clbi_step_index(step_at(plan, s)) < 0;
}

static bool is_indexed_input(const clbi_plan *plan, int s)
{
    return is_worth_prefetching(plan, s) && clbi_step_index(step_at(plan, s)) >= 0 &&
           !clbi_access_is_scattered(plan, step_at(plan, s));
}

static bool is_dense_output(const clbi_plan *plan, int s)
{
    const clbi_step *step = step_at(plan, s);
    return step->kind == CLBI_STEP_STORE && !step->per_row &&
           plan->operands[step->code].vector_stride == 1;
}

static bool is_accumulating_output(const clbi_plan *plan, int s)
{
    return is_pointer(plan, s) && plan->stage->operands[step_at(plan, s)->code].accumulates;
}

const clbi_template_list clbi_template_lists[] = {
    {"sweep", is_sweep, false},
    {"gap", is_gap, false},
    {"side", is_side, true},
    {"product", is_first_side, true},
    {"value", is_value, false},
    {"row_value", is_row_value, false},
    {"kept_value", is_kept_value, false},
    {"total", is_total, false},
    {"float_sum", is_float_sum, false},
    {"other_total", is_other_total, false},
    {"restarting_scan", is_restarting, false},
    {"position", is_position, false},
    {"pointer", is_pointer, false},
    {"buffered_input", is_buffered_input, false},
    {"streamed_input", is_streamed_input, false},
    {"indexed_input", is_indexed_input, false},
    {"dense_output", is_dense_output, false},
    {"accumulating_output", is_accumulating_output, false},
    {0},
};

/* Holes for a word or an expression */

static void print_item(clbi_printer *p, int item)
{
    CLBI_PRINT(p, "%d", item);
}

static void print_operand(clbi_printer *p, int s)
{
    CLBI_PRINT(p, "%d", p->stage->steps[s].code);
}

static void print_dtype(clbi_printer *p, int s)
{
    clbi_text_add(&p->text, clb_dtype_name(p->stage->steps[s].dtype));
}

static void print_type(clbi_printer *p, int s)
{
    clbi_text_add(&p->text, clbi_opencl_type(p->stage->steps[s].dtype));
}

static void print_vector(clbi_printer *p, int s)
{
    CLBI_PRINT(p, "%s%d", clbi_opencl_type(p->stage->steps[s].dtype), p->plan->width);
}

static void print_op(clbi_printer *p, int s)
{
    const clbi_step *step = &p->stage->steps[s];
    const clbi_op op =
        clbi_step_combines(step) ? step->code : p->stage->operands[step->code].combine;
    clbi_text_add(&p->text, clbi_op_get(op)->name);
}

static void print_identity(clbi_printer *p, int s)
{
    const clb_dtype dtype = p->stage->steps[s].dtype;
    const clbi_bits bits =
        clbi_number_to_bits(clbi_reduction_identity(p->stage->steps[s].code, dtype), dtype);
    CLBI_PRINT(p, "(%s%d)", clbi_opencl_type(dtype), p->plan->width);
    if (bits == 0)
        CLBI_PRINT(p, "0");
    else
        CLBI_PRINT(p, "as_%s((%s)0x%" PRIx64 "UL)", clbi_opencl_type(dtype),
                   clbi_opencl_unsigned_type(dtype), bits);
}

static void print_sweep(clbi_printer *p, int s)
{
    CLBI_PRINT(p, "%d", p->plan->steps[s].sweep);
}

static void print_term(clbi_printer *p, int s)
{
    clbi_print_value(p, p->stage->steps[s].operands[0]);
}

static void print_restart(clbi_printer *p, int s)
{
    clbi_print_value(p, p->stage->steps[s].operands[1]);
}

static void print_stride(clbi_printer *p, int s)
{
    clbi_print_vector_stride(p, p->stage->steps[s].code);
}

static void print_address(clbi_printer *p, int s)
{
    clbi_print_address(p, p->stage->steps[s].code);
}

static void print_pointer(clbi_printer *p, int s)
{
    const clbi_step *step = &p->stage->steps[s];
    CLBI_PRINT(p, "%s__global %s *", step->kind == CLBI_STEP_LOAD ? "const " : "",
               clbi_opencl_type(step->dtype));
}

static void print_pointers(clbi_printer *p, bool with_types)
{
    for (size_t k = 0; k < p->stage->noperands; k++) {
        const clbi_access *access = &p->stage->operands[k];
        if (clbi_access_is_position(access))
            continue;
        if (with_types)
            print_pointer(p, access->step);
        CLBI_PRINT(p, "%sx%zu, ", with_types && p->plan->operands[k].is_restrict ? "RESTRICT " : "",
                   k);
    }
    p->text.length -= p->text.failed ? 0 : 2;
}

static void print_parameters(clbi_printer *p, int item)
{
    (void)item;
    print_pointers(p, true);
}

static void print_arguments(clbi_printer *p, int item)
{
    (void)item;
    print_pointers(p, false);
}

static void print_factor(clbi_printer *p, int side)
{
    clbi_print_value(p, p->plan->factors[side].step);
}

/* Holes for lines */

static void print_loads(clbi_printer *p, int sweep)
{
    clbi_print_statements(p, CLBI_LOADS, sweep, NULL);
}

static void print_arithmetic(clbi_printer *p, int sweep)
{
    clbi_print_statements(p, CLBI_ARITHMETIC, sweep, NULL);
}

static void print_stores(clbi_printer *p, int item)
{
    (void)item;
    clbi_print_statements(p, CLBI_STORES, p->plan->nsweeps - 1, NULL);
}

static void print_row_steps(clbi_printer *p, int gap)
{
    clbi_print_statements(p, CLBI_ALL_STATEMENTS | CLBI_OF_ROWS, gap, NULL);
}

static void print_factor_steps(clbi_printer *p, int side)
{
    (void)side;
    clbi_print_statements(p, CLBI_ALL_STATEMENTS, 0, NULL);
}

static void print_term_steps(clbi_printer *p, int s)
{
    bool wanted[CLBI_MAX_STAGE_STEPS], for_factor[CLBI_MAX_STAGE_STEPS];
    clbi_stage_mark_needed(wanted, p->stage, p->stage->steps[s].operands[0]);
    for (int side = 0; side < 2; side++) {
        clbi_stage_mark_needed(for_factor, p->stage, p->plan->factors[side].step);
        for (size_t other = 0; other < p->stage->nsteps; other++)
            wanted[other] &= !for_factor[other];
    }
    clbi_print_statements(p, CLBI_ARITHMETIC, 0, wanted);
}

static void print_index_steps(clbi_printer *p, int item)
{
    (void)item;
    bool wanted[CLBI_MAX_STAGE_STEPS] = {false};
    for (int s = 0; s < (int)p->stage->nsteps; s++)
        if (is_indexed_input(p->plan, s))
            wanted[clbi_step_index(&p->stage->steps[s])] = true;
    clbi_stage_mark_operands(wanted, p->stage);
    clbi_print_statements(p, CLBI_ALL_STATEMENTS, 0, wanted);
}

static void mark_sections(clbi_printer *p, int item)
{
    (void)item;
    p->sections_at = p->text.length;
}

const clbi_template_hole clbi_template_holes[] = {
    {"n", print_item, false},
    {"k", print_operand, false},
    {"dtype", print_dtype, false},
    {"type", print_type, false},
    {"vector", print_vector, false},
    {"op", print_op, false},
    {"identity", print_identity, false},
    {"sweep", print_sweep, false},
    {"term", print_term, false},
    {"restart", print_restart, false},
    {"stride", print_stride, false},
    {"address", print_address, false},
    {"pointer", print_pointer, false},
    {"parameters", print_parameters, false},
    {"arguments", print_arguments, false},
    {"factor", print_factor, false},
    {"loads", print_loads, true},
    {"arithmetic", print_arithmetic, true},
    {"stores", print_stores, true},
    {"row_steps", print_row_steps, true},
    {"factor_steps", print_factor_steps, true},
    {"term_steps", print_term_steps, true},
    {"index_steps", print_index_steps, true},
    {"sections", mark_sections, true},
    {0},
};

/* The lists and the holes of the templates. */
#include "codegen/holes.h"

#include "base/memory.h"
#include "codegen/accesses.h"
#include "codegen/statements.h"
#include "graph/graph.h"
#include "plan/contraction.h"

#include <inttypes.h>
#include <string.h>

static bool is(const char *name, const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

/* Lists */

/* Outside its mask an input may have no memory, and asking for that takes a CPU very long. */
static bool is_worth_prefetching(const clbi_plan *plan, int s)
{
    const clbi_step *step = &plan->stage->steps[s];
    if (step->kind != CLBI_STEP_LOAD || step->per_row || step->masked || !plan->steps[s].runs)
        return false;
    const clbi_operand_plan *operand = &plan->operands[step->code];
    return !operand->is_cached && operand->route == CLBI_ROUTE_DIRECT &&
           operand->vector_stride >= 1 && operand->vector_stride <= CLBI_MAX_INTERLEAVED;
}

static bool is_indexed_input(const clbi_plan *plan, int s)
{
    const clbi_step *step = &plan->stage->steps[s];
    return is_worth_prefetching(plan, s) && clbi_step_index(step) >= 0 &&
           !clbi_access_is_scattered(plan, step);
}

static const clbi_online_sum *online_sum_at(const clbi_plan *plan, int s)
{
    for (int i = 0; i < plan->nonline; i++)
        if (plan->online[i].sum == s)
            return &plan->online[i];
    return NULL;
}

/* The sum that takes in a product, or -1. */
static int total_of(const clbi_stage *stage, int product)
{
    for (size_t s = (size_t)product; s < stage->nsteps; s++) {
        int products[CLBI_MAX_TERM_PRODUCTS];
        for (int i = clbi_stage_find_products(products, stage, &stage->steps[s]); i-- > 0;)
            if (products[i] == product)
                return (int)s;
    }
    return -1;
}

bool clbi_list_has(bool *has, const clbi_plan *plan, const char *name, int item)
{
    const clbi_step *step = &plan->stage->steps[item];
    const bool is_total = clbi_step_combines(step);
    const bool is_store = step->kind == CLBI_STEP_STORE;
    const bool is_load = step->kind == CLBI_STEP_LOAD;
    const struct {
        const char *name;
        bool has;
    } lists[] = {
        {"sweep", item < plan->nsweeps},
        {"gap", item <= plan->nreducing},
        {"side", plan->is_contraction && item < 2},
        {"product", plan->is_contraction && item == 0},
        {"fragment", item < plan->nfragments},
        {"workspace", plan->has_workspace && item == 0},
        {"first_dot", step->kind == CLBI_STEP_DOT && step->code == 0},
        {"mask_that_shows", plan->steps[item].hides == CLBI_HIDES_WHERE_FALSE},
        {"mask_that_hides", plan->steps[item].hides == CLBI_HIDES_WHERE_TRUE},
        {"value", step->kind != CLBI_STEP_NUMBER && !is_store},
        {"row_value", plan->steps[item].kept && step->per_row},
        {"kept_value", plan->steps[item].kept && !step->per_row},
        {"total", is_total},
        {"float_sum", is_total && clbi_step_is_float_sum(step)},
        {"other_total", is_total && !clbi_step_is_float_sum(step)},
        {"summed_product", step->kind == CLBI_STEP_OP && step->code == CLBI_OP_TERM &&
                               total_of(plan->stage, item) >= 0},
        {"online_sum", online_sum_at(plan, item) != NULL},
        {"restarting_scan", is_total && step->noperands > 1},
        {"position", step->kind == CLBI_STEP_POSITION},
        {"pointer", is_load || is_store},
        {"buffered_input", is_load && plan->operands[step->code].route == CLBI_ROUTE_BUFFERED},
        {"streamed_input", is_worth_prefetching(plan, item) && clbi_step_index(step) < 0},
        {"dense_row_operand", (is_load || is_store) && step->per_row &&
                                  step->noperands == is_store &&
                                  plan->stride[step->code][plan->row_vector_dim] > 0 &&
                                  plan->stride[step->code][plan->row_vector_dim] <= 2},
        {"indexed_input", is_indexed_input(plan, item)},
        {"dense_output",
         is_store && !step->per_row && plan->operands[step->code].vector_stride == 1},
        {"dense_row_output",
         is_store && step->per_row && plan->operands[step->code].vector_stride == 1},
        {"accumulating_output", is_store && plan->stage->operands[step->code].accumulates},
        {"combining_output", is_store && plan->stage->operands[step->code].accumulates &&
                                 plan->stage->operands[step->code].combine != CLB_OP_COPY},
    };
    for (size_t i = 0; i < CLBI_COUNT(lists); i++) {
        *has = lists[i].has;
        if (is(name, lists[i].name))
            return true;
    }
    return false;
}

/* Holes for a word or an expression */

/* The op of a total, or of a store that accumulates. */
static clbi_op combining_op(const clbi_stage *stage, const clbi_step *step)
{
    return clbi_step_combines(step) ? step->code : stage->operands[step->code].combine;
}

static void print_identity(clbi_printer *p, const clbi_step *step)
{
    const clbi_op op = combining_op(p->stage, step);
    const clb_dtype dtype = step->dtype;
    const clbi_bits bits = clbi_number_to_bits(clbi_reduction_identity(op, dtype), dtype);
    CLBI_PRINT(p, "(%s%d)", clbi_opencl_type(dtype), p->plan->width);
    if (bits == 0)
        CLBI_PRINT(p, "0");
    else
        CLBI_PRINT(p, "as_%s((%s)0x%" PRIx64 "UL)", clbi_opencl_type(dtype),
                   clbi_opencl_unsigned_type(dtype), bits);
}

static void print_pointer_type(clbi_printer *p, const clbi_step *step)
{
    CLBI_PRINT(p, "%s__global %s *", step->kind == CLBI_STEP_LOAD ? "const " : "",
               clbi_opencl_type(step->dtype));
}

static void print_pointers(clbi_printer *p, bool with_types)
{
    for (size_t k = 0; k < p->stage->noperands; k++) {
        if (clbi_access_is_position(&p->stage->operands[k]))
            continue;
        if (with_types)
            print_pointer_type(p, clbi_stage_step_of(p->stage, k));
        CLBI_PRINT(p, "%sx%zu, ", with_types && p->plan->operands[k].is_restrict ? "RESTRICT " : "",
                   k);
    }
    if (p->plan->has_workspace)
        CLBI_PRINT(p, "%sworkspace, ", with_types ? "__global uchar *" : "");
    p->text.length -= p->text.failed ? 0 : 2;
}

static void print_outcome(clbi_printer *p, int step)
{
    if (step >= 0)
        clbi_print_value(p, step);
    else
        CLBI_PRINT(p, "0");
}

static bool fill_for_online_sum(clbi_printer *p, const char *name, const clbi_online_sum *sum)
{
    static const char *const kinds[] = {"exponentials", "deviations", "squares"};
    if (is(name, "kind"))
        clbi_text_add(&p->text, kinds[sum->kind]);
    else if (is(name, "value"))
        clbi_print_value(p, sum->value);
    else if (is(name, "shift"))
        clbi_print_value(p, sum->shift);
    else if (is(name, "scale") && sum->scale >= 0)
        clbi_print_value(p, sum->scale);
    else if (is(name, "scale"))
        CLBI_PRINT(p, "1");
    else
        return false;
    return true;
}

bool clbi_fill_word(clbi_printer *p, const char *name, int item)
{
    const clbi_step *step = &p->stage->steps[item];
    if (is(name, "n"))
        CLBI_PRINT(p, "%d", item);
    else if (is(name, "dtype"))
        clbi_text_add(&p->text, clb_dtype_name(step->dtype));
    else if (is(name, "type"))
        clbi_text_add(&p->text, clbi_opencl_type(step->dtype));
    else if (is(name, "vector"))
        CLBI_PRINT(p, "%s%d", clbi_opencl_type(step->dtype), p->plan->width);
    else if (is(name, "op"))
        clbi_text_add(&p->text, clbi_op_get(combining_op(p->stage, step))->name);
    else if (is(name, "identity"))
        print_identity(p, step);
    else if (is(name, "sweep"))
        CLBI_PRINT(p, "%d", p->plan->steps[item].sweep);
    else if (is(name, "total"))
        CLBI_PRINT(p, "%d", total_of(p->stage, item));
    else if (is(name, "term") || is(name, "left"))
        clbi_print_value(p, step->operands[0]);
    else if (is(name, "restart") || is(name, "right"))
        clbi_print_value(p, step->operands[1]);
    else if (is(name, "k"))
        CLBI_PRINT(p, "%d", step->code);
    else if (is(name, "pointer"))
        print_pointer_type(p, step);
    else if (is(name, "address"))
        clbi_print_address(p, step->code);
    else if (is(name, "stride"))
        clbi_print_vector_stride(p, step->code);
    else if (is(name, "factor"))
        clbi_print_value(p, p->plan->factors[item].step);
    else if (is(name, "outcome"))
        print_outcome(p, p->plan->fragments[item].outcome);
    else if (is(name, "entry"))
        clbi_print_value(p, p->plan->factors[item].entry);
    else if (is(name, "parameters"))
        print_pointers(p, true);
    else if (is(name, "arguments"))
        print_pointers(p, false);
    else
        return online_sum_at(p->plan, item) &&
               fill_for_online_sum(p, name, online_sum_at(p->plan, item));
    return true;
}

/* Holes for lines */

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

/* A factor's accesses with the steps that they need, or else its other steps. */
static void print_factor_steps(clbi_printer *p, bool up_to_loads)
{
    bool wanted[CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < p->stage->nsteps; s++)
        wanted[s] = p->plan->steps[s].runs && clbi_step_has_access(&p->stage->steps[s]);
    clbi_stage_mark_operands(wanted, p->stage);
    for (size_t s = 0; s < p->stage->nsteps && !up_to_loads; s++)
        wanted[s] = p->plan->steps[s].runs && !wanted[s];
    clbi_print_statements(p, CLBI_ALL_STATEMENTS, 0, wanted);
}

static void print_index_steps(clbi_printer *p)
{
    bool wanted[CLBI_MAX_STAGE_STEPS] = {false};
    for (int s = 0; s < (int)p->stage->nsteps; s++)
        if (is_indexed_input(p->plan, s))
            wanted[clbi_step_index(&p->stage->steps[s])] = true;
    clbi_stage_mark_operands(wanted, p->stage);
    clbi_print_statements(p, CLBI_ALL_STATEMENTS, 0, wanted);
}

bool clbi_fill_lines(clbi_printer *p, const char *name, int item)
{
    if (is(name, "loads"))
        clbi_print_statements(p, CLBI_LOADS, item, NULL);
    else if (is(name, "arithmetic"))
        clbi_print_statements(p, CLBI_ARITHMETIC, item, NULL);
    else if (is(name, "stores"))
        clbi_print_statements(p, CLBI_STORES, p->plan->nsweeps - 1, NULL);
    else if (is(name, "row_steps"))
        clbi_print_statements(p, CLBI_ALL_STATEMENTS | CLBI_OF_ROWS, item, NULL);
    else if (is(name, "factor_steps") || is(name, "fragment_steps"))
        clbi_print_statements(p, CLBI_ALL_STATEMENTS, 0, NULL);
    else if (is(name, "factor_loads") || is(name, "factor_arithmetic"))
        print_factor_steps(p, is(name, "factor_loads"));
    else if (is(name, "term_steps"))
        print_term_steps(p, item);
    else if (is(name, "index_steps"))
        print_index_steps(p);
    else if (is(name, "sections"))
        p->sections_at = p->text.length;
    else
        return false;
    return true;
}

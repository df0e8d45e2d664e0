/* Printing the steps of each sweep, and of each gap between two. */
#include "codegen/steps.h"

#include "codegen/accesses.h"
#include "codegen/factors.h"
#include "codegen/scans.h"
#include "codegen/statements.h"
#include "plan/contraction.h"

#define PLACE "const operands *o, const line *l, index i, lanes some"

/* Lanes that lie along a row meet in the end, so those that do not matter must add nothing. */
static void print_term(clbi_printer *p, size_t s)
{
    const clbi_step *step = &p->stage->steps[s];
    CLBI_PRINT(p, "        terms->t%zu = ", s);
    if (p->plan->lane_dim > 0)
        clbi_print_call(p, "only", step->dtype);
    clbi_print_value(p, step->operands[0]);
    if (p->plan->lane_dim > 0) {
        CLBI_PRINT(p, ", some, ");
        clbi_print_identity(p, step);
        CLBI_PRINT(p, ")");
    }
    CLBI_PRINT(p, ";\n");
}

static void print_sweeps(clbi_printer *p)
{
    const clbi_stage *stage = p->stage;
    CLBI_PRINT(p, "\nINLINE void compute_terms(partial *terms, " PLACE ", int sweep)\n{\n");
    for (int sweep = 0; sweep < stage->nreducing; sweep++) {
        CLBI_PRINT(p, "    if (sweep == %d) {\n", sweep);
        clbi_print_statements(p, false, sweep, "        ");
        for (size_t s = 0; s < stage->nsteps; s++)
            if (stage->steps[s].kind == CLBI_STEP_REDUCE && stage->steps[s].after == sweep + 1)
                print_term(p, s);
        CLBI_PRINT(p, "    }\n");
    }
    CLBI_PRINT(p, "}\n");
}

static void print_gaps(clbi_printer *p)
{
    CLBI_PRINT(p, "\nINLINE void compute_rows(const operands *o, line *l, index i, lanes some, "
                  "const partial *total, int gap)\n{\n");
    for (int gap = 0; gap <= p->stage->nreducing; gap++) {
        CLBI_PRINT(p, "    if (gap == %d) {\n", gap);
        clbi_print_statements(p, true, gap, "        ");
        CLBI_PRINT(p, "    }\n");
    }
    CLBI_PRINT(p, "}\n");
}

/* Combining */

static void print_combination(clbi_printer *p, const clbi_step *reduction, size_t s)
{
    CLBI_PRINT(p, "total->t%zu = ", s);
    clbi_print_call(p, clbi_op_get(reduction->code)->name, reduction->dtype);
    CLBI_PRINT(p, "total->t%zu, x->t%zu);\n", s, s);
}

static void print_accumulation(clbi_printer *p, const clbi_step *reduction, size_t s)
{
    if (!clbi_step_is_float_sum(reduction)) {
        print_combination(p, reduction, s);
        return;
    }
    CLBI_PRINT(p, "total->t%zu = ", s);
    clbi_print_call(p, "add_keeping_loss", reduction->dtype);
    CLBI_PRINT(p, "total->t%zu, x->t%zu, &lost->t%zu);\n", s, s, s);
}

static void print_restoration(clbi_printer *p, const clbi_step *reduction, size_t s)
{
    if (!clbi_step_is_float_sum(reduction)) {
        CLBI_PRINT(p, "{} /* nothing is lost */\n");
        return;
    }
    CLBI_PRINT(p, "total->t%zu = ", s);
    clbi_print_call(p, "add_loss", reduction->dtype);
    CLBI_PRINT(p, "total->t%zu, lost->t%zu);\n", s, s);
}

static void print_pairing(clbi_printer *p, const clbi_step *reduction, size_t s)
{
    CLBI_PRINT(p, "total->t%zu = ", s);
    clbi_print_call(p, clbi_op_get(reduction->code)->name, reduction->dtype);
    for (int odd = 0; odd < 2; odd++) {
        const char *half = odd ? "odd" : "even";
        CLBI_PRINT(p, "(");
        clbi_print_vector_type(p, reduction->dtype);
        CLBI_PRINT(p, ")(a->t%zu.%s, b->t%zu.%s)%s", s, half, s, half, odd ? ");\n" : ", ");
    }
}

static void print_share(clbi_printer *p, const clbi_step *reduction, size_t s)
{
    clbi_print_call(p, "share", reduction->dtype);
    CLBI_PRINT(p, "to->t%zu + id, from->t%zu);\n", s, s);
}

static void print_collection(clbi_printer *p, const clbi_step *reduction, size_t s)
{
    CLBI_PRINT(p, "to->t%zu = ", s);
    clbi_print_call(p, "collect", reduction->dtype);
    CLBI_PRINT(p, "from->t%zu + id);\n", s);
}

/* A function with one statement for each reduction of the sweep in hand. */
static void print_for_reductions(clbi_printer *p, const char *comment, const char *head,
                                 void (*print)(clbi_printer *, const clbi_step *, size_t))
{
    CLBI_PRINT(p, "\n/* %s */\nINLINE void %s, int sweep)\n{\n", comment, head);
    for (size_t s = 0; s < p->stage->nsteps; s++) {
        const clbi_step *step = &p->stage->steps[s];
        if (step->kind != CLBI_STEP_REDUCE)
            continue;
        CLBI_PRINT(p, "    if (sweep == %d)\n        ", step->after - 1);
        print(p, step, s);
    }
    CLBI_PRINT(p, "}\n");
}

static void print_clearing(clbi_printer *p)
{
    CLBI_PRINT(p, "\nINLINE void clear(partial *total)\n{\n");
    for (size_t s = 0; s < p->stage->nsteps; s++) {
        if (!clbi_step_combines(&p->stage->steps[s]))
            continue;
        CLBI_PRINT(p, "    total->t%zu = ", s);
        clbi_print_identity(p, &p->stage->steps[s]);
        CLBI_PRINT(p, ";\n");
    }
    CLBI_PRINT(p, "}\n");
}

static void print_combining(clbi_printer *p)
{
    print_for_reductions(p, "Joins x to a total.", "combine(partial *total, const partial *x",
                         print_combination);
    print_for_reductions(p, "The same, where a sum of floats keeps what is rounded away.",
                         "accumulate(partial *total, partial *lost, const partial *x",
                         print_accumulation);
    print_for_reductions(p, "Ends an accumulation.",
                         "restore_lost(partial *total, const partial *lost", print_restoration);
    print_for_reductions(
        p, "Joins neighbouring lanes: those of a into the low half, those of b into the high half.",
        "combine_pairs(partial *total, const partial *a, const partial *b", print_pairing);
}

/* Only the totals of the sweep in hand go through local memory. */
static void print_sharing(clbi_printer *p)
{
    print_for_reductions(p, "Copies totals to local memory.",
                         "share(__local buffers *to, uint id, const partial *from", print_share);
    print_for_reductions(p, "And back.",
                         "collect(partial *to, const __local buffers *from, uint id",
                         print_collection);
}

static void print_spreading(clbi_printer *p)
{
    CLBI_PRINT(p, "\nINLINE void spread_lane(row *one, const row *all, int lane)\n{\n");
    for (size_t s = 0; s < p->stage->nsteps; s++) {
        if (!p->stage->steps[s].per_row || !p->plan->steps[s].kept)
            continue;
        CLBI_PRINT(p, "    one->t%zu = ", s);
        clbi_print_call(p, "spread", p->stage->steps[s].dtype);
        CLBI_PRINT(p, "all->t%zu, lane);\n", s);
    }
    CLBI_PRINT(p, "}\n");
}

/* A line that an index finds, as in an embedding, may lie anywhere. To ask for it in good time,
 * this runs only the steps that lead to the indices. */
static void print_fetching_by_index(clbi_printer *p)
{
    bool needed[CLBI_MAX_STAGE_STEPS] = {false};
    for (size_t k = 0; k < p->stage->ninputs; k++)
        if (clbi_is_fetched_by_index(p, k))
            needed[clbi_step_index(clbi_stage_step_of(p->stage, k))] = true;
    clbi_stage_mark_operands(needed, p->stage);

    CLBI_PRINT(p, "\nINLINE void prefetch_by_index(" PLACE ")\n{\n");
    p->wanted = needed;
    clbi_print_statements(p, false, 0, "    ");
    p->wanted = NULL;
    for (size_t k = 0; k < p->stage->ninputs; k++)
        if (clbi_is_fetched_by_index(p, k))
            clbi_print_fetch_by_index(p, k);
    CLBI_PRINT(p, "}\n");
}

void clbi_print_steps(clbi_printer *p)
{
    if (clbi_plan_is_contraction(p->plan))
        clbi_print_factors(p);
    else if (p->stage->inner)
        print_sweeps(p);
    if (p->stage->inner)
        print_gaps(p);
    for (size_t s = 0; s < p->stage->nsteps; s++)
        if (p->stage->steps[s].kind == CLBI_STEP_SCAN)
            clbi_print_scan(p, s);
    CLBI_PRINT(p, "\nINLINE void compute(" PLACE "%s)\n{\n",
               p->stage->ordered ? ", partial *total, partial *lost" : "");
    clbi_print_statements(p, false, p->stage->nreducing, "    ");
    CLBI_PRINT(p, "}\n");
    if (p->stage->inner || p->stage->ordered)
        print_clearing(p);
    if (p->stage->inner)
        print_combining(p);
    if (p->plan->loop == CLBI_LOOP_CPU_RUNS)
        print_fetching_by_index(p);
    if (p->plan->loop == CLBI_LOOP_CPU_ROWS || p->plan->loop == CLBI_LOOP_GPU_REDUCE)
        print_spreading(p);
    if (p->plan->loop == CLBI_LOOP_GPU_REDUCE)
        print_sharing(p);
}

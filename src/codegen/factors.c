/* Printing the factors of a contraction, each by a plan of its own. */
#include "codegen/factors.h"

#include "base/memory.h"
#include "codegen/accesses.h"
#include "codegen/statements.h"
#include "plan/contraction.h"

static void print_computing(clbi_printer *p, int step)
{
    clbi_print_statements(p, false, 0, "        ");
    CLBI_PRINT(p, "        return ");
    clbi_print_value(p, step);
    CLBI_PRINT(p, ";\n");
}

static void print_prefetching(clbi_printer *p, int step)
{
    (void)step;
    clbi_print_fetches(p, "        ");
}

/* The body of a function that does one thing for the right factor and another for the left. */
static void print_both(clbi_printer *p, clbi_factor_plan *factor,
                       void (*print)(clbi_printer *, int))
{
    const clbi_plan *plan = p->plan;
    for (int side = 0; side < 2; side++) {
        clbi_plan_factor(factor, plan, side);
        p->plan = &factor->plan;
        p->stage = &factor->stage;
        CLBI_PRINT(p, side == 0 ? "{\n    if (side == RIGHT) {\n" : "    } else {\n");
        print(p, plan->factors[side].step);
    }
    CLBI_PRINT(p, "    }\n}\n");
    p->plan = plan;
    p->stage = plan->stage;
}

static void print_term(clbi_printer *p, clbi_factor_plan *term)
{
    const clbi_plan *plan = p->plan;
    const clbi_step *sum = clbi_stage_reduction(p->stage);
    const clbi_step *term_step = &p->stage->steps[sum->operands[0]];
    const int left = plan->factors[1].step, right = plan->factors[0].step;
    CLBI_PRINT(p,
               "\nINLINE factors add_term(const operands *o, factors t%d, factors t%d, "
               "factors sum)\n{\n",
               left, right);
    const int a = term_step->operands[0], b = term_step->operands[1];
    if (term_step->code == CLBI_OP_TERM &&
        ((a == left && b == right) || (a == right && b == left))) {
        CLBI_PRINT(p, "    return ");
        clbi_print_call(p, "add_term", sum->dtype);
        CLBI_PRINT(p, "t%d, t%d, sum);\n}\n", left, right);
        return;
    }
    clbi_plan_term(term, plan);
    p->plan = &term->plan;
    p->stage = &term->stage;
    clbi_print_statements(p, false, 0, "    ");
    p->plan = plan;
    p->stage = plan->stage;
    CLBI_PRINT(p, "    return ");
    clbi_print_call(p, "add", sum->dtype);
    CLBI_PRINT(p, "t%d, sum);\n}\n", sum->operands[0]);
}

void clbi_print_factors(clbi_printer *p)
{
    clbi_factor_plan *factor = clbi_alloc(1, sizeof *factor);
    p->text.failed |= !factor;
    if (!factor)
        return;
    CLBI_PRINT(p, "\nINLINE factors compute_factor(const operands *o, const line *l, index i, "
                  "lanes some, int side)\n");
    print_both(p, factor, print_computing);
    if (!p->plan->for_gpu) {
        CLBI_PRINT(p, "\nINLINE void prefetch_factor(const operands *o, const index *offset, "
                      "index i, int bytes, int level, int side)\n");
        print_both(p, factor, print_prefetching);
    }
    print_term(p, factor);
    clbi_free(factor);
}

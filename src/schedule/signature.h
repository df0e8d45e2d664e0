/* Making the program for an expression and its operands. */
#ifndef CLBI_SCHEDULE_SIGNATURE_H
#define CLBI_SCHEDULE_SIGNATURE_H

#include "base/text.h"
#include "schedule/program.h"
#include "syntax/expr.h"
#include <clbroadcast/context.h>

/* All that a program depends on. */
typedef struct clbi_signature {
    const clb_expr *expr;
    /* One for each node of `expr`, then one for each upstream operand: its value if it is a plain
     * number, or else an operand of the tensor kind. */
    const clb_operand *numbers;
    /* The parameters, then the upstream operands; only those of tensors are read. */
    const clbi_slot *arguments;
    const clbi_slot *destinations; /* one for each result, or NULL for new tensors */
    size_t nwrt;                   /* if not 0, the results are these parameters' gradients */
    const size_t *wrt;
    clb_strict strict;
    clbi_text *notes; /* see clbi_lowering */
    clbi_policy policy;
} clbi_signature;

/* The caller destroys `program`, whether or not this succeeds. */
clb_status clbi_program_build(clbi_program *program, const clbi_signature *signature);

#endif

/* Making the program for an expression and its operands. */
#ifndef CLBI_RUNTIME_SIGNATURE_H
#define CLBI_RUNTIME_SIGNATURE_H

#include "base/text.h"
#include "lang/lower.h"
#include "schedule/program.h"
#include <clbroadcast/context.h>

#define CLBI_ANY_COUNT SIZE_MAX

/* How a call treats its operands. See Note [Effects] in lang/effects.h. */
typedef enum clbi_calling {
    CLBI_AS_VALUES,
    /* The program is as above if its results are all new and it writes nothing. Otherwise it has
     * only effects, and a second call gets the values that they need: */
    CLBI_BY_REFERENCE,
    CLBI_FOR_EFFECTS,
    CLBI_EFFECTS_ALONE /* the program has only effects in any case */
} clbi_calling;

/* All that a program depends on. */
typedef struct clbi_signature {
    const clb_expr *expr; /* or if it is NULL, `single` */
    const clbi_single *single;
    clbi_calling calling;
    size_t nargs, nupstream;
    /* The arguments, then the upstream operands. Of a tensor, the first has only its kind. */
    const clb_operand *operands;
    const clbi_slot *arguments;
    size_t nwrt; /* the gradients of these parameters follow the results */
    const size_t *wrt;
    bool gradients_only;
    size_t nresults;               /* with the gradients; it may be CLBI_ANY_COUNT */
    const clbi_slot *destinations; /* one for each result, or NULL for new tensors */
    clb_strict strict;
    clbi_text *notes; /* see clbi_lowering */
    clbi_policy policy;
} clbi_signature;

/* The caller destroys `program` and `guards`, whether or not this succeeds. The guards start empty.
 */
clb_status clbi_program_build(clbi_program *program, clbi_guards *guards,
                              const clbi_signature *signature);

/* Runs the function only as far as its graph, to count its results. */
clb_status clbi_count_results(size_t *count, clbi_guards *guards, const clbi_signature *signature);

#endif

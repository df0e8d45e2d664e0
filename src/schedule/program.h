/* A program: the stages that evaluate an expression for operands of given dtypes and layouts.
 *
 * It names buffers by slot and numbers by their place in the call, so it serves every later call
 * that differs only in those. */
#ifndef CLBI_SCHEDULE_PROGRAM_H
#define CLBI_SCHEDULE_PROGRAM_H

#include "base/text.h"
#include "schedule/stage.h"
#include "syntax/expr.h"
#include <clbroadcast/context.h>

/* A tensor that the program reads or writes. */
typedef struct clbi_slot {
    clb_dtype dtype;
    bool unaligned;     /* see clbi_access */
    clbi_layout layout; /* a call's tensor may have another offset, by a multiple of the period */
    size_t bytes;       /* of a result or a temporary that the run allocates; else 0 */
    size_t last_pass;   /* after which a temporary can go */
} clbi_slot;

enum { CLBI_NO_SLOT = -1 };

typedef struct clbi_number_source {
    int slot; /* among the call's numbers, or negative for `constant` */
    clb_operand constant;
    clb_dtype dtype;
} clbi_number_source;

/* A stage, and where its operands and numbers come from. */
typedef struct clbi_pass {
    clbi_stage stage;
    int *slots; /* CLBI_NO_SLOT for a position */
    clbi_number_source *numbers;
    size_t nparts; /* of a chain: the passes whose work it does */
    struct clbi_pass *parts;
} clbi_pass;

void clbi_pass_destroy(clbi_pass *pass);

typedef struct clbi_program {
    /* The slots are the arguments (a number's is unused), the results, then the temporaries. */
    size_t narguments, nresults, nslots, slot_capacity;
    clbi_slot *slots;
    size_t npasses, pass_capacity;
    clbi_pass *passes;
} clbi_program;

/* What a program is built for. */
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
    /* Whether the back end would run this stage with totals; NULL if it never would. */
    bool (*accepts_chain)(void *backend, const clbi_stage *stage);
    void *backend;
} clbi_signature;

/* The caller destroys `program`, whether or not this succeeds. */
clb_status clbi_program_build(clbi_program *program, const clbi_signature *signature);
void clbi_program_destroy(clbi_program *program);

static inline bool clbi_program_is_result(const clbi_program *program, int slot)
{
    return slot >= (int)program->narguments &&
           slot < (int)(program->narguments + program->nresults);
}

#endif

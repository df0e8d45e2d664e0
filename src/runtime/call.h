/* One evaluation, from any entry point: an expression, its operands, and where its results go. */
#ifndef CLBI_RUNTIME_CALL_H
#define CLBI_RUNTIME_CALL_H

#include "lang/lower.h"
#include "runtime/tensor.h"

#define CLBI_ANY_COUNT SIZE_MAX

/* How a call treats its operands. See Note [Effects] in lang/effects.h. */
typedef enum clbi_calling {
    CLBI_AS_VALUES,
    /* Any operand may be written. The program computes only the results that are new, and has
     * effects unless that is all that the text does. */
    CLBI_BY_REFERENCE,
    CLBI_EFFECTS_ALONE /* the program has effects, and nothing else */
} clbi_calling;

/* Runs each stage in the back end's stead, with the context's lock held. The stages then store
 * every reduction. */
typedef struct clbi_observer {
    clb_status (*run)(void *user, clbi_backend *backend, clbi_task *task, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers);
    void *user;
} clbi_observer;

enum { CLBI_FEW_DESTINATIONS = 8 };

typedef struct clbi_call {
    const clb_expr *expr; /* or if it is NULL, `single` */
    clbi_single single;
    clbi_calling calling;
    clbi_effects *effects; /* by reference: receives the program's */
    size_t nargs;
    const clb_operand *args;

    /* For gradients; `nwrt` is 0 otherwise. */
    size_t nwrt;
    const size_t *wrt;
    size_t nupstream;
    const clb_operand *upstream; /* one for each result of `expr` */
    bool gradients_only;         /* or else they follow those results */

    size_t nresults;         /* with the gradients */
    clb_tensor *const *dsts; /* NULL for new tensors */
    const int *twins;        /* of those: see clbi_find_twins, which clbi_evaluate calls */

    const clbi_observer *observer; /* may be NULL */
    bool frugal;        /* memory is short, so no large value is stored only to save time */
    bool defers_writes; /* its tensors overlap; see Note [In place] in schedule/in_place.h */

    /* The program cache sets these three; see Note [Guards]. */
    clbi_history history;
    clbi_freedom freedom;   /* the most that is worth trying */
    bool ignores_alignment; /* the program is for tensors that lie anywhere */

    bool counts_only; /* the program is built only as far as its number of results */
    bool infers_only; /* or as their dtypes and layouts */
    clbi_text *notes; /* see clbi_lowering */

    clb_context *ctx; /* clbi_call_open sets it */
} clbi_call;

/* The arguments, then the upstream operands. */
static inline size_t clbi_call_count(const clbi_call *call)
{
    return call->nargs + call->nupstream;
}

static inline const clb_operand *clbi_call_operand(const clbi_call *call, size_t i)
{
    return i < call->nargs ? &call->args[i] : &call->upstream[i - call->nargs];
}

/* NULL for a number. */
static inline const clb_tensor *clbi_call_tensor(const clbi_call *call, size_t i)
{
    const clb_operand *operand = clbi_call_operand(call, i);
    return clb_operand_is_tensor(*operand) ? operand->as.tensor : NULL;
}

/* The caller's tensor for a slot of the program; NULL unless it is an argument or a destination. */
static inline const clb_tensor *clbi_call_slot_tensor(const clbi_call *call, size_t slot)
{
    const size_t narguments = clbi_call_count(call);
    if (slot < narguments)
        return clbi_call_tensor(call, slot);
    return call->dsts && slot - narguments < call->nresults ? call->dsts[slot - narguments] : NULL;
}

/* Checks a user's request for the gradients of the call's expression, and adds it to the call. */
clb_status clbi_call_ask_gradients(clbi_call *call, size_t nwrt, const size_t *wrt,
                                   size_t nupstream, const clb_operand *upstream);

/* Checks the operands, and finds their context. */
clb_status clbi_call_open(clbi_call *call);

/* Builds the program of an open call, and its guards unless `guards` is NULL. The caller destroys
 * them, whether or not this succeeds. Here `nresults` may be CLBI_ANY_COUNT. */
clb_status clbi_call_build(clbi_program *program, clbi_guards *guards, const clbi_call *call);

/* Opens and runs a call. `outs` receives the new tensors, or NULLs after a failure; it is not used
 * if the call has destinations. */
clb_status clbi_evaluate(clb_tensor **outs, clbi_call *call);

/* Evaluates a single function of one result, into `dst` unless that is NULL. */
static inline clb_status clbi_evaluate_single(clb_tensor **out, clb_tensor *dst, clbi_single single,
                                              size_t nargs, const clb_operand *args)
{
    clbi_call call = {
        .single = single, .nargs = nargs, .args = args, .nresults = 1, .dsts = dst ? &dst : NULL};
    return clbi_evaluate(out, &call);
}

/* The same for a function of lang/library/torch/eager.clb, whose name is a static string. */
static inline clb_status clbi_evaluate_function(clb_tensor **out, clb_tensor *dst, const char *name,
                                                size_t nargs, const clb_operand *args)
{
    const clbi_single single = {.kind = CLBI_SINGLE_FUNCTION, .function = name};
    return clbi_evaluate_single(out, dst, single, nargs, args);
}

#endif

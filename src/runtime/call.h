/* One evaluation, from any entry point: an expression, its operands, and where its results go. */
#ifndef CLBI_RUNTIME_CALL_H
#define CLBI_RUNTIME_CALL_H

#include "lang/lower.h"
#include "runtime/tensor.h"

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

/* Sees each stage just after it is queued, with the context's lock held. The stages
 * then store every reduction. */
typedef struct clbi_observer {
    clb_status (*see)(void *user, clbi_backend *backend, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers);
    void *user;
} clbi_observer;

typedef struct clbi_call {
    const clb_expr *expr; /* or if it is NULL, `single` */
    clbi_single single;
    clbi_calling calling;
    clbi_effects *effects; /* by reference: receives the program's, and then nothing has run */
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

    const clbi_observer *observer; /* may be NULL */
    bool frugal; /* memory is short, so no large value is stored only to save time */

    bool counts_only; /* the program is built only as far as its number of results */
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
    return operand->kind == CLB_OPERAND_TENSOR ? operand->as.tensor : NULL;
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

/* Copies them all in one call, which changes every destination or none. With `has_indices`, it
 * changes none if a source was computed from an index out of range. */
clb_status clbi_copy_all(size_t count, clb_tensor *const *dsts, clb_tensor *const *sources,
                         bool has_indices);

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

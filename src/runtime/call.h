/* One evaluation, from any entry point: an expression, its operands, and where its results go. */
#ifndef CLBI_RUNTIME_CALL_H
#define CLBI_RUNTIME_CALL_H

#include "runtime/tensor.h"
#include "schedule/signature.h"

/* Sees each stage just after it is queued, with the context's lock held. The stages
 * then store every reduction. */
typedef struct clbi_observer {
    clb_status (*see)(void *user, clbi_backend *backend, const clbi_stage *stage,
                      const clbi_binding *operands, const clbi_bits *numbers);
    void *user;
} clbi_observer;

typedef struct clbi_call {
    const clb_expr *expr;
    size_t nargs;
    const clb_operand *args;

    /* For gradients; `nwrt` is 0 otherwise. */
    size_t nwrt;
    const size_t *wrt;
    const clb_operand *upstream; /* one for each result of `expr` */

    size_t nresults;
    clb_tensor *const *dsts; /* NULL for new tensors */

    const clbi_observer *observer; /* may be NULL */
    bool frugal; /* memory is short, so no large value is stored only to save time */

    /* clbi_call_open sets these. */
    clb_context *ctx;
    clb_operand *numbers; /* see clbi_signature */
} clbi_call;

/* The arguments, then the upstream operands. */
static inline size_t clbi_call_count(const clbi_call *call)
{
    return call->nargs + (call->nwrt > 0 ? call->expr->nresults : 0);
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

/* Lets a short expression's numbers live on the caller's stack. */
typedef struct clbi_call_room {
    clb_operand numbers[32];
} clbi_call_room;

/* Checks the operands, finds their context and works out the plain numbers. Close the call whether
 * or not this succeeds. */
clb_status clbi_call_open(clbi_call *call, clbi_call_room *room);
void clbi_call_close(clbi_call *call, clbi_call_room *room);

/* Builds the program of an open call. The caller destroys it, whether or not this succeeds. */
clb_status clbi_call_build(clbi_program *program, const clbi_call *call, clbi_text *notes);

/* Opens, runs and closes a call. `outs` receives the new tensors, or NULLs after a failure; it is
 * not used if the call has destinations. */
clb_status clbi_evaluate(clb_tensor **outs, clbi_call *call);

/* Evaluates one node, whose operands are `args`, as an expression. `variant` must tell apart the
 * nodes of one syntax, code and keepdim whose `items` differ. */
clb_status clbi_evaluate_node(clb_tensor **out, clb_tensor *dst, clbi_expr_node node,
                              const clb_operand *args, clbi_item *items, uint64_t variant);

#endif

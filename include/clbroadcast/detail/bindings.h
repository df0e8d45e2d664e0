/* What the command and the Python package need beyond the public calls. It may change in any
 * release. */
#ifndef CLBROADCAST_DETAIL_BINDINGS_H
#define CLBROADCAST_DETAIL_BINDINGS_H

#include <clbroadcast/expr.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As clb_expr_parse_with, for operands that nobody reads afterwards, so that the text may write to
 * them and need not return them. */
CLB_API clb_status clb_expr_parse_by_value(clb_expr **out, const char *source, size_t nnames,
                                           const char *const *names);

/* As clb_expr_eval, but as PyTorch calls a function: a result that is a view of an operand shares
 * its memory, one that is the operand is a new reference to it, and writes reach the operands,
 * unless the text was parsed by value. * It waits if it writes to wrapped host memory. */
CLB_API clb_status clb_expr_call(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                                 const clb_operand *args);

/* Tells what clb_expr_call would do, and runs nothing. `outs` receives placeholders, and written[k]
 * says whether operand k is written. */
CLB_API clb_status clb_expr_infer_call(size_t nouts, clb_tensor **outs, bool *written,
                                       const clb_expr *e, size_t nargs, const clb_operand *args);

/* The random draws of a text that grows, and is run several times. It starts as zeros. */
typedef struct clb_draw_log {
    uint64_t seed;
    size_t count, capacity;
    uint64_t *numbers;
} clb_draw_log;

/* Makes each call of this thread repeat the log's draws, and add those that it makes beyond them.
 * NULL ends that. It returns the log that was in use before. */
CLB_API clb_draw_log *clb_draw_log_use(clb_draw_log *log);

/* Frees the log's memory. */
CLB_API void clb_draw_log_clear(clb_draw_log *log);

/* A view of the same bytes as another dtype. If that has another size, the last dimension must lie
 * without gaps, and its size changes to suit. */
CLB_API clb_status clb_view_as_dtype(clb_tensor **out, const clb_tensor *t, clb_dtype dtype);

#ifdef __cplusplus
}
#endif

#endif

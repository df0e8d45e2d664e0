/* Expressions: formulas in a subset of Python, whose element-wise work is fused. The language is in
 * docs/expressions.md.
 *
 *     x, w, b -> sigmoid(x*w + b)
 *     x, y -> r = hypot(x, y); x/r, y/r
 *
 * Operands bind to the parameters by position. At least one must be a tensor, and all tensors must
 * share a context. Every result is a new tensor, even one that is only a view of a parameter.
 *
 * A text may write the operands that come as CLB_INOUT (operand.h), and then needs no result. The
 * calls that queue it, or its gradients, write them. */
#ifndef CLBROADCAST_EXPR_H
#define CLBROADCAST_EXPR_H

#include <clbroadcast/core.h>
#include <clbroadcast/operand.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Parses and queues an expression of one result. Recent texts are remembered, not parsed again.
 * `out` is NULL for a text that only writes. */
CLB_API clb_status clb_eval(clb_tensor **out, const char *source, size_t nargs,
                            const clb_operand *args);

/* The same, into `dst`, by the rules of clb_apply_into. */
CLB_API clb_status clb_eval_into(clb_tensor *dst, const char *source, size_t nargs,
                                 const clb_operand *args);

/* The expression is tied to no context, dtype or shape. A syntax error points at its column. */
CLB_API clb_status clb_expr_parse(clb_expr **out, const char *source);

/* The same, for text that may lack the `->` header, in which case `names` are its parameters. */
CLB_API clb_status clb_expr_parse_with(clb_expr **out, const char *source, size_t nnames,
                                       const char *const *names);

CLB_API clb_expr *clb_expr_retain(clb_expr *e);
CLB_API void clb_expr_release(clb_expr *e);

CLB_API size_t clb_expr_parameter_count(const clb_expr *e);
CLB_API const char *clb_expr_parameter_name(const clb_expr *e,
                                            size_t index); /* NULL past the end */

/* The number of results, with nested tuples flattened, where the text plainly shows it: operators,
 * element-wise functions, reductions and views, and tuples of those. It is 0 for any other text,
 * such as x.topk(2); clb_expr_count_results then has the answer. */
CLB_API size_t clb_expr_result_count(const clb_expr *e);

/* The number of results for these operands. It runs and compiles nothing, and a repeated call is
 * looked up. */
CLB_API clb_status clb_expr_count_results(size_t *count, const clb_expr *e, size_t nargs,
                                          const clb_operand *args);

/* Queues the expression. `nouts` must be its number of results. */
CLB_API clb_status clb_expr_eval(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                                 const clb_operand *args);

/* The same, into `dsts`, by the rules of clb_apply_into. They must not overlap each other. */
CLB_API clb_status clb_expr_eval_into(size_t ndsts, clb_tensor *const *dsts, const clb_expr *e,
                                      size_t nargs, const clb_operand *args);

/* Runs nothing: `outs` receives placeholders (tensor.h) with the results' dtypes and shapes. */
CLB_API clb_status clb_expr_infer(size_t nouts, clb_tensor **outs, const clb_expr *e, size_t nargs,
                                  const clb_operand *args);

/* Queues the gradients, in reverse mode. `wrt` has `ngrads` entries. grads[i] gets the shape and
 * dtype of args[wrt[i]], which must be a float tensor. `upstream` has one operand for each result:
 * a number, a tensor that broadcasts to that result, or clb_operand_none() to leave it out. */
CLB_API clb_status clb_expr_vjp(size_t ngrads, clb_tensor **grads, const clb_expr *e,
                                const size_t *wrt, size_t nargs, const clb_operand *args,
                                size_t nupstream, const clb_operand *upstream);

/* Queues the results and the gradients together, so that what both need is computed once. */
CLB_API clb_status clb_expr_eval_vjp(size_t nouts, clb_tensor **outs, size_t ngrads,
                                     clb_tensor **grads, const clb_expr *e, const size_t *wrt,
                                     size_t nargs, const clb_operand *args, size_t nupstream,
                                     const clb_operand *upstream);

/* "Worst" is the mismatch with the largest error or, if there is none, the largest error allowed.
 */
typedef struct clb_check_report {
    size_t struct_size;
    uint64_t checked;      /* values compared, intermediate ones included */
    uint64_t mismatches;   /* those outside their op's bound; 0 means that the check passed */
    const char *worst_op;  /* a static string */
    int64_t worst_index;   /* row-major, in the shape that the op ran over */
    double worst_actual;   /* from the device */
    double worst_expected; /* from the reference */
    double worst_ulp;
} clb_check_report;

/* Runs on the operands' device and on the reference, op by op, so that cancellation raises no false
 * alarm. A mismatch is in the report, not in the status. Writes are checked on copies, so no
 * operand changes. Waits. */
CLB_API clb_status clb_expr_check(clb_check_report *report, const clb_expr *e, size_t nargs,
                                  const clb_operand *args);

typedef enum clb_explain_detail {
    CLB_EXPLAIN_PLAN = 0,  /* aligned shapes, stages, strides, merged dimensions, loops */
    CLB_EXPLAIN_SOURCE = 1 /* and the source of each kernel */
} clb_explain_detail;

/* Tells how the expression would run, in words that may change. It runs and compiles nothing. If
 * shapes clash, the error message shows them aligned. */
CLB_API clb_status clb_expr_explain(char **out, const clb_expr *e, size_t nargs,
                                    const clb_operand *args, clb_explain_detail detail);

/* The same for the gradients that clb_expr_vjp would compute. */
CLB_API clb_status clb_expr_explain_vjp(char **out, const clb_expr *e, size_t nwrt,
                                        const size_t *wrt, size_t nargs, const clb_operand *args,
                                        size_t nupstream, const clb_operand *upstream,
                                        clb_explain_detail detail);

/* One function of the language. The strings last for the life of the process. */
typedef struct clb_function_info {
    size_t struct_size;
    /* What goes before the dot: "torch", "Tensor" for a method alone, "torch.nn.functional",
     * "torch.linalg", "math", "list" and so on; "" for Python's own functions. */
    const char *module;
    const char *name;
    const char *parameters; /* as in a def: "input, dim=None, *, dtype=None" */
    const char *summary;    /* one line */
} clb_function_info;

/* The functions are in the order of their modules, and then of their names. */
CLB_API clb_status clb_function_count(size_t *count);
CLB_API clb_status clb_function_get(clb_function_info *info, size_t index);

static inline void clb_expr_cleanup(clb_expr **e)
{
    clb_expr_release(*e);
}

#ifdef __cplusplus
}
#endif

#endif

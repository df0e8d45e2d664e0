/* Evaluates an expression given as text, which stays parsed while it is among the most recent. */
#ifndef CLBI_API_EVAL_TEXT_H
#define CLBI_API_EVAL_TEXT_H

#include <clbroadcast/expr.h>

/* clb_eval for any number of results. */
clb_status clbi_eval_text(size_t nouts, clb_tensor **outs, const char *source, size_t nargs,
                          const clb_operand *args);

#endif

/* Where the results of the library's functions lie: in whose memory, and in what order. */
#ifndef CLBI_LANG_BUILTINS_SHARING_H
#define CLBI_LANG_BUILTINS_SHARING_H

#include "lang/builtins/function.h"

/* Whether PyTorch makes the function's result a view of an argument, or may. */
bool clbi_gives_views(const clbi_function *function);

/* The library may build a copy from views, or a view from a copy, and in any memory order. This
 * makes what a call has returned share memory as PyTorch's would, or at least refuse a write that
 * could tell; see Note [Writes]. For row-major arguments, a new tensor becomes row-major. */
clb_status clbi_settle_results(clbi_object *out, clbi_run *run, const clbi_function *function,
                               const clbi_arguments *arguments);

#endif

/* The tables of the functions that are written in C, and what their files share. Each table ends
 * with a row that has no name. */
#ifndef CLBI_LANG_BUILTINS_TABLES_H
#define CLBI_LANG_BUILTINS_TABLES_H

#include "lang/builtins/function.h"
#include <clbroadcast/reduce.h>

extern const clbi_function clbi_autograd_functions[];
extern const clbi_function clbi_complex_functions[];
extern const clbi_function clbi_elementwise_functions[];
extern const clbi_function clbi_reduction_functions[];
extern const clbi_function clbi_view_functions[];
extern const clbi_function clbi_inquiry_functions[];
extern const clbi_function clbi_primitive_functions[];
extern const clbi_function clbi_random_functions[];
extern const clbi_function clbi_number_functions[];
extern const clbi_function clbi_sequence_functions[];
extern const clbi_function clbi_iterator_functions[];
extern const clbi_function clbi_method_functions[];

/* elementwise.c: the op, or the cast to the dtype, that is the function's code. */
clb_status clbi_call_op(clbi_object *out, const clbi_invocation *call);
clb_status clbi_call_cast(clbi_object *out, const clbi_invocation *call);

/* elementwise.c: a cast to float32, or a string such as "-inf" as Python's float() reads it. */
clb_status clbi_call_float(clbi_object *out, const clbi_invocation *call);

/* iterators.c: sum() or math.prod(), by the op that is the function's code. */
clb_status clbi_call_fold(clbi_object *out, const clbi_invocation *call);

/* sequences.c: what `key=function` makes of an item; the item itself if no function is given. */
clb_status clbi_key_of(clbi_object *key, clbi_run *run, const clbi_object *function,
                       const clbi_object *item);

/* The softmaxes, which continue clb_reduction. */
enum { CLBI_REDUCE_SOFTMAX = CLB_REDUCE_NANMEAN + 1, CLBI_REDUCE_LOG_SOFTMAX };

/* reductions.c: `which` is a clb_reduction or a softmax. Only a variance takes a correction. */
clb_status clbi_reduce(clbi_value *result, clbi_run *run, int which, clbi_dims dims, bool keepdim,
                       const clbi_value *input, const clbi_object *correction);
clb_status clbi_reduce_whole(clbi_object *out, clbi_run *run, int which, const clbi_object *input);

/* views.c: x.T, or with `matrices` x.mT. */
clb_status clbi_transposed(clbi_object *out, clbi_run *run, const clbi_object *input,
                           bool matrices);

/* inquiries.c: an attribute that C knows. `out` is absent if there is none of this name. */
clb_status clbi_attribute(clbi_object *out, clbi_run *run, const clbi_object *subject,
                          clbi_word name);

/* lacking.c */
bool clbi_pytorch_has(clbi_word name);

/* Refuses a user's call of a function of the library with complex numbers, unless it takes them. */
clb_status clbi_check_complex(const clbi_run *run, const clbi_function *function,
                              const clbi_arguments *arguments);

#endif

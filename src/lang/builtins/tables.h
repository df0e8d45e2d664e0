/* The functions that are written in C. Each table ends with a row that has no name.
 *
 * The files of this folder, each of which calls only those below it:
 *
 *     dialect.c      what a call or an attribute does, with the library and writes in place
 *     sharing.c      what memory the results of a function of the library share, and their order
 *     listing.c      the public list of functions
 *     vocabulary.c   finding a name among these tables and the library's files
 *     lacking.c      what PyTorch has and the language lacks
 *     the rest       one table each
 */
#ifndef CLBI_LANG_BUILTINS_TABLES_H
#define CLBI_LANG_BUILTINS_TABLES_H

#include "lang/interpreter/binding.h"
#include <clbroadcast/reduce.h>

extern const clbi_builtin clbi_elementwise_builtins[]; /* those that are more than an op */
extern const clbi_builtin clbi_reduction_builtins[];
extern const clbi_builtin clbi_view_builtins[];
extern const clbi_builtin clbi_tensor_methods[];
extern const clbi_builtin clbi_torch_inquiries[];
extern const clbi_builtin clbi_primitives[];
extern const clbi_builtin clbi_python_numbers[];
extern const clbi_builtin clbi_math_functions[];
extern const clbi_builtin clbi_python_sequences[];
extern const clbi_builtin clbi_math_on_integers[];
extern const clbi_builtin clbi_python_iterators[];
extern const clbi_builtin clbi_list_methods[];
extern const clbi_builtin clbi_dict_methods[];
extern const clbi_builtin clbi_string_methods[];

#define CLBI_DIM "dim|axis"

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

#endif

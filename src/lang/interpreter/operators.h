/* Python's operators, on tensors, numbers, strings and sequences. `out` may be an operand. */
#ifndef CLBI_LANG_INTERPRETER_OPERATORS_H
#define CLBI_LANG_INTERPRETER_OPERATORS_H

#include "lang/interpreter/object.h"

/* How ops are lowered here: strict mode and the pictures of broadcasts leave the library out. */
clbi_lowering clbi_lowering_of(const clbi_run *run);

/* The dtype that holds Python's numbers of this kind. */
static inline clb_dtype clbi_widest_dtype(clbi_kind kind)
{
    static const clb_dtype widest[] = {CLB_BOOL, CLB_INT64, CLB_FLOAT64, CLB_COMPLEX128};
    return widest[kind];
}

/* Applies an op to tensors, numbers and Nones. Numbers alone give a number, by the rule. */
clb_status clbi_apply(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                      const clbi_object *operands);

/* A cast gives back a tensor that has the dtype already, as in PyTorch. */
clb_status clbi_cast(clbi_object *out, clbi_run *run, const clbi_object *object, clb_dtype dtype);

clb_status clbi_multiply_matrices(clbi_object *out, clbi_run *run, const clbi_object *operands,
                                  bool matrices_only);

/* `code` is an operator of the syntax tree. */
clb_status clbi_unary(clbi_object *out, clbi_run *run, int code, const clbi_object *operand);
clb_status clbi_binary(clbi_object *out, clbi_run *run, int code, const clbi_object *left,
                       const clbi_object *right);

/* It refuses a tensor, because nothing may branch on its values. */
clb_status clbi_truth(bool *truth, const clbi_run *run, const clbi_object *object);

/* The truth of a comparison. */
clb_status clbi_holds(bool *truth, clbi_run *run, int code, const clbi_object *left,
                      const clbi_object *right);

/* Whether two items are one object or are equal, which is how sequences compare them. */
clb_status clbi_matches(bool *truth, clbi_run *run, const clbi_object *a, const clbi_object *b);

/* Where `part` first occurs in `string` at or after `from`, or -1. */
clb_status clbi_find_text(int *place, clbi_run *run, clbi_word string, clbi_word part, int from);

#endif

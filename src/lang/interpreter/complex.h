/* Python's complex numbers, such as 1j.
 *
 * One is a 0-d tensor that `is_number`; see Note [Numbers from tensors]. While its parts are plain
 * numbers, arithmetic on it is done on the host, by the formulas that also serve tensors. */
#ifndef CLBI_LANG_INTERPRETER_COMPLEX_H
#define CLBI_LANG_INTERPRETER_COMPLEX_H

#include "lang/interpreter/object.h"

/* Whether it is a complex tensor, number or dtype. */
bool clbi_is_complex(const clbi_run *run, const clbi_object *object);

/* The parts are plain numbers. */
clb_status clbi_complex_object(clbi_object *out, clbi_run *run, const clbi_object parts[2]);

/* The parts of a complex number that has plain ones. False for any other object. */
bool clbi_plain_parts(clbi_object parts[2], const clbi_run *run, const clbi_object *object);

/* Calls the formula of an op in library/torch/complex_ops.clb. */
clb_status clbi_call_complex_formula(clbi_object *out, clbi_run *run, clbi_op op, size_t count,
                                     const clbi_object *parts);

/* Applies an op to numbers of which one is complex. *out is absent for any other operands. */
clb_status clbi_calculate_complex(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                                  const clbi_object *operands);

#endif

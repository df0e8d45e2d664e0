/* Subscripts of tensors, sequences and strings. */
#ifndef CLBI_LANG_INTERPRETER_SUBSCRIPT_H
#define CLBI_LANG_INTERPRETER_SUBSCRIPT_H

#include "lang/interpreter/object.h"

/* `out` may be the subject. */
clb_status clbi_get_item(clbi_object *out, clbi_run *run, const clbi_object *subject,
                         const clbi_object *key);

/* A slice of a list takes a tuple, and no other value. */
clb_status clbi_set_item(clbi_run *run, const clbi_object *subject, const clbi_object *key,
                         const clbi_object *value);

/* Wraps a negative index into a sequence, and checks its range. */
clb_status clbi_read_index(size_t *index, const clbi_run *run, const clbi_object *key,
                           size_t count);

/* The view of a tensor that integers, slices, None and `...` give. */
clb_status clbi_take_view(clbi_object *out, clbi_run *run, const clbi_object *tensor, size_t count,
                          const clbi_object *items);

#endif

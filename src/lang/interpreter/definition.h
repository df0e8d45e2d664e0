/* Calling a def, of the user's or of the library's. */
#ifndef CLBI_LANG_INTERPRETER_DEFINITION_H
#define CLBI_LANG_INTERPRETER_DEFINITION_H

#include "lang/interpreter/object.h"

/* The parameter that a keyword names, and its place; NULL if there is none. NumPy's `axis` and
 * `keepdims` stand for `dim` and `keepdim`. */
const clbi_ast *clbi_def_parameter(size_t *place, const clbi_ast *def, clbi_word keyword);

clb_status clbi_closure_call(clbi_object *out, clbi_run *run, const clbi_closure *closure,
                             const clbi_arguments *arguments);

#endif

/* Every name that a text can use without defining it: functions, modules and constants. */
#ifndef CLBI_LANG_BUILTINS_VOCABULARY_H
#define CLBI_LANG_BUILTINS_VOCABULARY_H

#include "lang/builtins/function.h"

/* Builds the table on first use. The other calls need it to have succeeded. */
clb_status clbi_vocabulary_open(void);

/* All the functions, aliases included. */
const clbi_function *clbi_functions(size_t *count);

/* What users write before the dot; empty for Python's own functions. */
clbi_word clbi_module_prefix(clbi_module module);

/* NULL if there is none. It follows an alias, and finds `f` for the in-place `f_`. */
const clbi_function *clbi_function_find(clbi_module module, clbi_author author, clbi_word name);

/* Parses the function's def, if that has not been done. */
clb_status clbi_function_load(const clbi_function *function);

/* A module, a constant, a dtype or a function; only a function if it is called. */
bool clbi_global_find(clbi_object *out, clbi_module module, clbi_author author, clbi_word name,
                      bool is_called);

/* Fails because a name is not found. `near` may already hold other candidates. */
clb_status clbi_refuse_unknown(clbi_module module, bool is_called, clbi_suggestion *near);

#endif

/* Dicts. A key is a number, a string, None, a dtype, a function, or a tuple of those. */
#ifndef CLBI_LANG_INTERPRETER_DICT_H
#define CLBI_LANG_INTERPRETER_DICT_H

#include "lang/interpreter/object.h"

/* *value is NULL if the dict lacks the key, and is valid until the dict grows. */
clb_status clbi_dict_find(const clbi_object **value, clbi_run *run, const clbi_object *dict,
                          const clbi_object *key);
clb_status clbi_dict_get(clbi_object *out, clbi_run *run, const clbi_object *dict,
                         const clbi_object *key);
clb_status clbi_dict_set(clbi_run *run, const clbi_object *dict, const clbi_object *key,
                         const clbi_object *value);

/* Makes a dict from a tuple or a list of pairs. */
clb_status clbi_dict_make(clbi_object *out, clbi_run *run, const clbi_sequence *pairs);

#endif

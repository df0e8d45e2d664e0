/* Values as text, for f-strings and messages. */
#ifndef CLBI_LANG_INTERPRETER_SPELLING_H
#define CLBI_LANG_INTERPRETER_SPELLING_H

#include "lang/interpreter/object.h"

/* Makes one string of the objects, each as Python's str() spells it, with `separator` between. */
clb_status clbi_spell(clbi_object *out, clbi_run *run, size_t count, const clbi_object *objects,
                      clbi_word separator);

#endif

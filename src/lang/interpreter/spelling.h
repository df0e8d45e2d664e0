/* Values as text, for str(), f-strings and messages.
 *
 * Note [Messages]
 * Some values cannot be spelt as Python would: a tensor has no elements yet, and only the common
 * formats are known. Such text still serves an assert or a print, so it is not refused at once. It
 * becomes a CLBI_MESSAGE, which can be joined to other text, and is refused wherever else a string
 * is used.
 */
#ifndef CLBI_LANG_INTERPRETER_SPELLING_H
#define CLBI_LANG_INTERPRETER_SPELLING_H

#include "lang/interpreter/object.h"

/* Makes one string of the objects, each as Python's str() spells it, with `separator` between. */
clb_status clbi_spell(clbi_object *out, clbi_run *run, size_t count, const clbi_object *objects,
                      clbi_word separator);

/* Python's repr() and format(). `out` may be the value. */
clb_status clbi_repr(clbi_object *out, clbi_run *run, const clbi_object *value);
clb_status clbi_format(clbi_object *out, clbi_run *run, const clbi_object *value,
                       const clbi_object *spec);

#endif

/* Calculations among plain numbers, which the guards record. */
#ifndef CLBI_LANG_INTERPRETER_NUMBERS_H
#define CLBI_LANG_INTERPRETER_NUMBERS_H

#include "lang/interpreter/object.h"

/* The operands are numbers or None, and the run has guards. `out` may be one of them. */
clb_status clbi_calculate(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                          const clbi_object *operands);

#endif

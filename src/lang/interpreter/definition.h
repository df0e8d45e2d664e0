/* Binding arguments to the parameters of a def, and calling it. */
#ifndef CLBI_LANG_INTERPRETER_DEFINITION_H
#define CLBI_LANG_INTERPRETER_DEFINITION_H

#include "lang/interpreter/object.h"

/* How many of the arguments are positional. */
size_t clbi_count_positional(const clbi_arguments *arguments);

/* The parameter of exactly this name, unless it gathers; or NULL. */
const clbi_ast *clbi_def_parameter(const clbi_ast *def, clbi_word keyword);

/* Whether there is a parameter for every keyword among the arguments. */
bool clbi_takes_keywords(const clbi_closure *closure, const clbi_arguments *arguments);

/* Gives each parameter its value. They are the first of the def's variables, which start absent. */
clb_status clbi_bind(clbi_object *variables, clbi_run *run, const clbi_closure *closure,
                     const clbi_arguments *arguments);

clb_status clbi_closure_call(clbi_object *out, clbi_run *run, const clbi_closure *closure,
                             const clbi_arguments *arguments);

#endif

/* Working out expressions, and assigning to targets, in the run's current frame. */
#ifndef CLBI_LANG_INTERPRETER_EXPRESSION_H
#define CLBI_LANG_INTERPRETER_EXPRESSION_H

#include "lang/interpreter/iterator.h"

clb_status clbi_evaluate_expression(clbi_object *out, clbi_run *run, const clbi_ast *node);
clb_status clbi_evaluate_condition(bool *truth, clbi_run *run, const clbi_ast *node);
clb_status clbi_evaluate_iterator(clbi_iterator **items, clbi_run *run, const clbi_ast *node);

/* Works out the two halves of a target that ends in a subscript. */
clb_status clbi_evaluate_place(clbi_object *subject, clbi_object *key, clbi_run *run,
                               const clbi_ast *target);

clb_status clbi_assign(clbi_run *run, const clbi_ast *target, const clbi_object *value);
clb_status clbi_assign_item(clbi_run *run, const clbi_object *subject, const clbi_object *key,
                            const clbi_object *value);

/* Makes the function that a def or a lambda describes. */
clb_status clbi_evaluate_def(clbi_object *out, clbi_run *run, const clbi_ast *def);

#endif

/* Running statements. */
#ifndef CLBI_LANG_INTERPRETER_STATEMENT_H
#define CLBI_LANG_INTERPRETER_STATEMENT_H

#include "lang/interpreter/object.h"

/* Runs the body of a text or a def in `frame`. The result is absent if nothing is returned. */
clb_status clbi_run_body(clbi_object *result, clbi_run *run, const clbi_frame *frame,
                         const clbi_ast *body);

/* Makes the frame of a whole text, with a value for each of its parameters. */
clb_status clbi_frame_of_text(const clbi_frame **out, clbi_run *run, const clb_expr *e,
                              const clbi_value *arguments);

#endif

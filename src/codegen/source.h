/* A kernel's source: the .cl files of its loop and its ops, around the lines that are printed for
 * its stage. Only numbers and the library's own names go into it, and never a user's text. */
#ifndef CLBI_CODEGEN_SOURCE_H
#define CLBI_CODEGEN_SOURCE_H

#include "plan/plan.h"

clb_status clbi_source_append(clbi_text *source, const clbi_plan *plan);

/* Only the printed lines. They decide the rest, and are quick to make. */
void clbi_source_key(clbi_text *key, const clbi_plan *plan);

#endif

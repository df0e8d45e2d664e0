/* A kernel's source: its loop's template, filled in for the stage, with the typed functions that it
 * calls. Only numbers and the library's own names go into it, and never a user's text. */
#ifndef CLBI_CODEGEN_SOURCE_H
#define CLBI_CODEGEN_SOURCE_H

#include "base/text.h"
#include "plan/plan.h"

clb_status clbi_source_append(clbi_text *source, const clbi_plan *plan);

/* Only the lines that the stage decides. They tell kernels apart, and are quick to make. */
clb_status clbi_source_key(clbi_text *key, const clbi_plan *plan);

#endif

/* A loop's file is a template: OpenCL C with a few holes for what the stage decides.
 *
 *     $include PATH     the file at that path below kernels/
 *     $each LIST:       repeats the lines that are indented below it, for each item of the list
 *     $unless LIST:     keeps them only if the list is empty
 *     $NAME             a hole, which is filled for the item in hand
 *
 * holes.h has the lists and the holes. */
#ifndef CLBI_CODEGEN_TEMPLATE_H
#define CLBI_CODEGEN_TEMPLATE_H

#include "codegen/printer.h"

/* Prints the file of the plan's loop. Without `whole`, it prints only the lines that have holes or
 * that are repeated, which are what tells one stage's kernel from another's. */
clb_status clbi_template_expand(clbi_printer *p, bool whole);

#endif

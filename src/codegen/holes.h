/* What a loop's template can ask of a stage. docs/adding-a-loop.md lists it all.
 *
 * An item is the number of a step, a sweep or a side. Each function returns false if it does not
 * know the name. */
#ifndef CLBI_CODEGEN_HOLES_H
#define CLBI_CODEGEN_HOLES_H

#include "codegen/printer.h"

/* Whether `$each NAME:` repeats its lines for the item. */
bool clbi_list_has(bool *has, const clbi_plan *plan, const char *name, int item);

/* Prints what takes the place of `$NAME`: a word or an expression or, for a hole that stands on a
 * line of its own, whole lines. */
bool clbi_fill_word(clbi_printer *p, const char *name, int item);
bool clbi_fill_lines(clbi_printer *p, const char *name, int item);

#endif

/* Printing a stage's steps, a line each, as the functions that the loops call:
 *
 *     compute         a sweep that only stores, as that of a stage without reductions does
 *     compute_terms   the sweeps that end in reductions
 *     compute_rows    the gaps before and after those, with the steps that have one value a row
 *
 * and the functions that combine the terms of all reductions at once. */
#ifndef CLBI_CODEGEN_STEPS_H
#define CLBI_CODEGEN_STEPS_H

#include "codegen/printer.h"

void clbi_print_steps(clbi_printer *p);

#endif

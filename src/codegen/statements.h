/* Printing steps as statements, a line each. */
#ifndef CLBI_CODEGEN_STATEMENTS_H
#define CLBI_CODEGEN_STATEMENTS_H

#include "codegen/printer.h"

/* The kinds of statement, which are printed apart so that a loop can keep several loads in
 * flight. */
enum {
    CLBI_LOADS = 1,      /* the loads and positions that need no other step */
    CLBI_ARITHMETIC = 2, /* with the loads that need a mask or an index */
    CLBI_STORES = 4,
    CLBI_ALL_STATEMENTS = 7,
    CLBI_OF_ROWS = 8 /* those of the gap before the sweep, in place of the sweep's own */
};

/* The statements of these kinds for the `wanted` steps or, if that is NULL, those that run in the
 * sweep. */
void clbi_print_statements(clbi_printer *p, unsigned kinds, int sweep, const bool *wanted);

#endif

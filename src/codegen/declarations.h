/* Printing what a kernel declares: its constants, its types, and its entry point. */
#ifndef CLBI_CODEGEN_DECLARATIONS_H
#define CLBI_CODEGEN_DECLARATIONS_H

#include "codegen/printer.h"

void clbi_print_constants(clbi_printer *p);
void clbi_print_types(clbi_printer *p);

/* The kernel itself, which gathers its arguments and calls `loop`. */
void clbi_print_entry(clbi_printer *p);

#endif

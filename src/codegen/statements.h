/* Printing steps as statements, a line each. */
#ifndef CLBI_CODEGEN_STATEMENTS_H
#define CLBI_CODEGEN_STATEMENTS_H

#include "codegen/printer.h"

/* Those that run in sweep `when` or, with `per_row`, in the gap before it. */
void clbi_print_statements(clbi_printer *p, bool per_row, int when, const char *indent);

#endif

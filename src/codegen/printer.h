/* Printing OpenCL C for one plan. */
#ifndef CLBI_CODEGEN_PRINTER_H
#define CLBI_CODEGEN_PRINTER_H

#include "codegen/sections.h"
#include "plan/plan.h"

/* Running out of memory is remembered in `text`. */
typedef struct clbi_printer {
    const clbi_plan *plan;
    const clbi_stage *stage;
    clbi_text text;
    int indent;         /* of the statements that are being printed */
    size_t sections_at; /* where in the text the typed functions go */
} clbi_printer;

#define CLBI_PRINT(p, ...) clbi_text_printf(&(p)->text, __VA_ARGS__)

/* The start of a call of a typed function, up to its opening bracket. */
void clbi_print_call(clbi_printer *p, const char *name, clb_dtype dtype);

/* The expression for a step's value, once it has run. */
void clbi_print_value(clbi_printer *p, int step);

#endif

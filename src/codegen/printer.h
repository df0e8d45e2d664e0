/* Printing OpenCL C for one plan, and noting the sections that it calls. */
#ifndef CLBI_CODEGEN_PRINTER_H
#define CLBI_CODEGEN_PRINTER_H

#include "codegen/sections.h"
#include "plan/plan.h"

/* Start from zeros but for `plan` and `stage`. Running out of memory is remembered in `text`. */
typedef struct clbi_printer {
    const clbi_plan *plan;
    const clbi_stage *stage;
    const bool *wanted; /* the only steps to print, if it is not NULL */
    clbi_text text;
    size_t nsections, section_capacity;
    clbi_section *sections;
} clbi_printer;

void clbi_printer_destroy(clbi_printer *p);

#define CLBI_PRINT(p, ...) clbi_text_printf(&(p)->text, __VA_ARGS__)

/* These print the start of a call, up to its opening bracket. */
void clbi_print_call(clbi_printer *p, const char *name, clb_dtype dtype);
void clbi_print_cast(clbi_printer *p, clb_dtype from, clb_dtype to);

/* The type of a vector, such as float8. */
void clbi_print_vector_type(clbi_printer *p, clb_dtype dtype);

/* The expression for a step's value, in a function where the step has run. */
void clbi_print_value(clbi_printer *p, int step);

/* A vector of the value that a reduction starts from. */
void clbi_print_identity(clbi_printer *p, const clbi_step *reduction);

#endif

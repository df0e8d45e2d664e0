/* What a loop's template can ask of a stage. docs/adding-a-loop.md lists it all. */
#ifndef CLBI_CODEGEN_HOLES_H
#define CLBI_CODEGEN_HOLES_H

#include "codegen/printer.h"

/* What `$each NAME:` repeats its lines for. An item is the number of a step, a sweep or a side. */
typedef struct clbi_template_list {
    const char *name;
    bool (*has)(const clbi_plan *plan, int item);
    bool of_factors; /* its lines see only one factor's steps */
} clbi_template_list;

/* What takes the place of `$NAME`, for the item in hand. */
typedef struct clbi_template_hole {
    const char *name;
    void (*print)(clbi_printer *p, int item);
    bool is_lines; /* it stands on a line of its own, and prints whole lines */
} clbi_template_hole;

/* Each ends with an entry that has no name. */
extern const clbi_template_list clbi_template_lists[];
extern const clbi_template_hole clbi_template_holes[];

#endif

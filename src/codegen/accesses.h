/* Printing each operand's loads and stores, as calls of the functions in kernels/access/. They are
 * for the vector that lies `i` points along line `l`, of which the `active` elements matter. */
#ifndef CLBI_CODEGEN_ACCESSES_H
#define CLBI_CODEGEN_ACCESSES_H

#include "codegen/printer.h"

/* The expression of a position, a load or a store. */
void clbi_print_access(clbi_printer *p, const clbi_step *step);

/* For operand k: the address of the vector's first element, and the stride to the next one. */
void clbi_print_address(clbi_printer *p, size_t k);
void clbi_print_vector_stride(clbi_printer *p, size_t k);

/* Whether the elements of the vector that a step reaches do not lie evenly apart. */
bool clbi_access_is_scattered(const clbi_plan *plan, const clbi_step *step);

#endif

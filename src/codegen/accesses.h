/* Printing each operand's loads and stores, as calls of the functions in kernels/access/. They are
 * for the vector that lies `i` points along line `l`, of which `some` lanes matter. */
#ifndef CLBI_CODEGEN_ACCESSES_H
#define CLBI_CODEGEN_ACCESSES_H

#include "codegen/printer.h"

/* The expression of a position, a load or a store. */
void clbi_print_access(clbi_printer *p, const clbi_step *step);

/* The statements that ask for the inputs at `offset` and `i`, `bytes` ahead, for a cache `level`.
 */
void clbi_print_fetches(clbi_printer *p, const char *indent);

/* The functions through which a loop reaches the operands apart from the steps, as it needs them:
 * prefetch_inputs, points_to_alignment and fill_buffers. */
void clbi_print_access_functions(clbi_printer *p);

/* Whether input k is read a line at a time from where an index says, and a request for a vector of
 * it. */
bool clbi_is_fetched_by_index(const clbi_printer *p, size_t k);
void clbi_print_fetch_by_index(clbi_printer *p, size_t k);

#endif

/* Printing what the loops for contractions call, in place of the sweeps of other stages:
 *
 *     compute_factor   a vector of the right factor or the left one
 *     prefetch_factor  asks for the memory that a later call of that will read
 *     add_term         adds to a sum the term that a left and a right factor make */
#ifndef CLBI_CODEGEN_FACTORS_H
#define CLBI_CODEGEN_FACTORS_H

#include "codegen/printer.h"

void clbi_print_factors(clbi_printer *p);

#endif

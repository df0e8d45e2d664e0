/* Destinations that overlap inputs, or each other. */
#ifndef CLBI_RUNTIME_HAZARD_H
#define CLBI_RUNTIME_HAZARD_H

#include "runtime/executable.h"
#include "runtime/tensor.h"

/* Whether the bound program would overwrite an element before its last read. It is safe for a stage
 * to write each element at the same point at which it reads it, as in x += 1. */
bool clbi_hazard_exists(const clbi_executable *executable);

/* CLB_ERROR_OVERLAP if two destinations share memory. */
clb_status clbi_hazard_check_destinations(size_t count, clb_tensor *const *dsts);

#endif

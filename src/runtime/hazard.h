/* Destinations that overlap inputs, or each other. */
#ifndef CLBI_RUNTIME_HAZARD_H
#define CLBI_RUNTIME_HAZARD_H

#include "runtime/executable.h"
#include "runtime/tensor.h"

/* Whether running the bound program would overwrite something that it has yet to read. It would not
 * if each stage only writes elements that it alone reads, one for one. */
bool clbi_hazard_exists(const clbi_executable *executable);

/* CLB_ERROR_OVERLAP if two destinations share memory. */
clb_status clbi_hazard_check_destinations(size_t count, clb_tensor *const *dsts);

#endif

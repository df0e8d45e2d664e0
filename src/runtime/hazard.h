/* Tensors that a call writes, and that share memory with its other tensors. */
#ifndef CLBI_RUNTIME_HAZARD_H
#define CLBI_RUNTIME_HAZARD_H

#include "runtime/call.h"
#include "runtime/executable.h"

/* For each destination, the first operand that is the same tensor, or CLBI_NO_OPERAND. A program
 * writes such an operand in place. */
clb_status clbi_find_twins(int *twins, const clbi_call *call);

/* Sets *exists if the bound program would overwrite an element before its last read through another
 * slot. It is safe for a stage to write each element at the same point at which it reads it.
 *
 * CLB_ERROR_OVERLAP if two written tensors share memory, or if the text reads an operand after it
 * has written the same memory through another: PyTorch would read the new values. */
clb_status clbi_find_hazard(bool *exists, clbi_executable *executable, const clbi_call *call);

#endif

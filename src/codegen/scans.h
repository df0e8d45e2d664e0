/* Printing the function that takes a scan one vector further: scan_STEP(x, restart, total, lost).
 */
#ifndef CLBI_CODEGEN_SCANS_H
#define CLBI_CODEGEN_SCANS_H

#include "codegen/printer.h"

void clbi_print_scan(clbi_printer *p, size_t step);

#endif

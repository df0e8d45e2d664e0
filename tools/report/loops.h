/* The report's check of the loops. */
#ifndef CLB_REPORT_LOOPS_H
#define CLB_REPORT_LOOPS_H

#include "report/loop_cases.h"

/* Runs the case on the default device, and prints a line for each run. Unless `quick`, it runs
 * every configuration, 64-bit indices and four more dtypes too. It follows clb/message.h. */
int check_loop_case(const loop_case *c, bool quick);

/* Says which vendor's shuffles and matrix unit the default device has proven, if any. */
int report_sections(void);

#endif

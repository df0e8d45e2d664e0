/* Keeping a command from using one file in two roles, where one would destroy the other. */
#ifndef CLB_TOOL_ROLES_H
#define CLB_TOOL_ROLES_H

#include "job.h"

/* Refuses a job if two of its operands, results and statistics are one file, under whatever names.
 * Operands may share a file that can be read twice, and a .npy operand may be a result. With no
 * `result_paths`, the results go to standard output. `stats_path` may be NULL. */
int check_roles(const job *work, const word_list *result_paths, const char *stats_path);

/* Whether `path` leads to the file that is open as `descriptor`. */
bool is_open_as(const char *path, int descriptor);

#endif

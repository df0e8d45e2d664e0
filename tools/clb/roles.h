/* Keeping a command from using one file in two roles, where one would destroy the other. */
#ifndef CLB_TOOL_ROLES_H
#define CLB_TOOL_ROLES_H

#include "outputs.h"

/* Refuses a job if two of its program, operands, output files and statistics are one file, under
 * whatever names. Operands may share a file that can be read twice, and a .npy operand may be a
 * result. With no output files, the results go to standard output. `stats_path` may be NULL. */
int check_roles(const job *work, const outputs *out, const char *stats_path);

/* Whether `path` leads to the file that is open as `descriptor`. */
bool is_open_as(const char *path, int descriptor);

#endif

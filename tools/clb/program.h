/* Reading a program from a file, for -f. */
#ifndef CLB_TOOL_PROGRAM_H
#define CLB_TOOL_PROGRAM_H

#include "options.h"

option_spec program_option(const char **path);

/* The file that the option's value stands for: "-" is standard input. */
const char *program_file(const char *path);

/* *out gets the text, for the caller to free() whatever the outcome. As in Python, a byte order
 * mark is dropped, and every kind of line end becomes a line feed. */
int program_read(char **out, const char *path);

#endif

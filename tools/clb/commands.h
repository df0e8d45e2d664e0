/* The subcommands. In each, argv[0] is its name, and the result is the exit status. */
#ifndef CLB_TOOL_COMMANDS_H
#define CLB_TOOL_COMMANDS_H

int cache_command(int argc, char **argv);
int devices_command(int argc, char **argv);
int eval_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int functions_command(int argc, char **argv);
int grad_command(int argc, char **argv);
int run_command(int argc, char **argv);
int select_command(int argc, char **argv);
int selftest_command(int argc, char **argv);
int tune_command(int argc, char **argv);

#endif

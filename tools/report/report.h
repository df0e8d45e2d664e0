/* clb report: tests and measures a device, and writes one Markdown file. */
#ifndef CLB_REPORT_REPORT_H
#define CLB_REPORT_REPORT_H

/* argv[0] is "report". Returns the exit status. */
int report_command(int argc, char **argv);

#endif

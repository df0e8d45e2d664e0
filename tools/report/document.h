/* The report's Markdown file. It grows as the checks run, so that whatever happens to the machine,
 * the file shows how far they got. */
#ifndef CLB_REPORT_DOCUMENT_H
#define CLB_REPORT_DOCUMENT_H

#include "report/child.h"

#include <stdbool.h>

enum { MAX_SECTIONS = 8 };

typedef struct section {
    const char *title;
    int checks;
    int failures;
} section;

typedef struct document {
    const char *path;
    FILE *file;
    long timeout;             /* for each check, in seconds */
    char kernel_folder[4096]; /* where the library leaves the kernels that do not build */
    section sections[MAX_SECTIONS];
    size_t nsections;
    int status; /* the worst of the checks' */
} document;

/* Those that return `int` follow clb/message.h. A `path` of "-" is standard output. */
int document_open(document *doc, const char *path, long timeout);

void document_begin_section(document *doc, const char *title);
void document_end_section(document *doc);

/* Runs the check in a child process and adds what it printed. Returns whether it passed. */
bool document_add_check(document *doc, const child_work *check);

/* Adds the summary and the kernels that did not build. Returns the worst status of all. */
int document_close(document *doc);

#endif

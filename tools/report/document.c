/* The report's Markdown file. */
#include "report/document.h"

#include "clb/interrupt.h"
#include "clb/message.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_KERNELS_SHOWN = 10 };

#define FENCE "````" /* longer than any that a driver's text is likely to hold */

static int cannot_write(const char *path)
{
    return FAIL(STATUS_FAILED, "cannot write %s: %s", path, strerror(errno));
}

int document_open(document *doc, const char *path, long timeout)
{
    *doc = (document){.path = path, .timeout = timeout};
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(doc->kernel_folder, sizeof doc->kernel_folder, "%s/clb-report-XXXXXX",
                   temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(doc->kernel_folder))
        return cannot_write(doc->kernel_folder);
    if (setenv("CLB_FAILED_KERNELS", doc->kernel_folder, 1) == 0)
        doc->file = strcmp(path, "-") == 0 ? stdout : fopen(path, "w");
    if (!doc->file) {
        const int status = cannot_write(path);
        (void)rmdir(doc->kernel_folder);
        return status;
    }
    fprintf(doc->file, "# clbroadcast %s device report\n", clb_version());
    return STATUS_DONE;
}

void document_begin_section(document *doc, const char *title)
{
    doc->sections[doc->nsections++] = (section){.title = title};
    fprintf(doc->file, "\n## %s\n\n" FENCE "text\n", title);
}

void document_end_section(document *doc)
{
    const section *ended = &doc->sections[doc->nsections - 1];
    fputs(FENCE "\n", doc->file);
    if (ended->failures)
        say("%s: %d of %d FAILED", ended->title, ended->failures, ended->checks);
    else if (!interrupt_is_pending())
        say("%s: passed", ended->title);
}

/* Copies all of `source` as whole lines, and closes it. */
static void add_lines(document *doc, FILE *source)
{
    int last = '\n';
    for (int c; (c = getc(source)) != EOF; last = c)
        putc(c, doc->file);
    if (last != '\n')
        putc('\n', doc->file);
    (void)fclose(source);
}

bool document_add_check(document *doc, const child_work *check)
{
    if (interrupt_is_pending())
        return false;
    /* A GPU's driver can take the machine down with it. */
    (void)fflush(doc->file);
    (void)fsync(fileno(doc->file));

    child_outcome outcome = {STATUS_FAILED, "could not start: there is no temporary file"};
    FILE *output = tmpfile();
    if (output) {
        outcome = run_in_child(output, check, doc->timeout);
        if (fseek(output, 0, SEEK_SET) != 0)
            outcome = (child_outcome){STATUS_FAILED, "lost its output"};
        add_lines(doc, output);
    }
    section *current = &doc->sections[doc->nsections - 1];
    current->checks++;
    if (outcome.status == STATUS_DONE)
        return true;
    current->failures++;
    doc->status = worse_status(doc->status, outcome.status);
    fprintf(doc->file, "FAILED: '%s' %s\n", check->name, outcome.failure);
    return false;
}

static void add_summary(document *doc)
{
    fputs("\n## Summary\n\n| Section | Checks | Failed |\n|---|---|---|\n", doc->file);
    for (const section *s = doc->sections; s < doc->sections + doc->nsections; s++)
        fprintf(doc->file, "| %s | %d | %d |\n", s->title, s->checks, s->failures);
    if (interrupt_is_pending())
        fputs("\nThe report was interrupted, and is not complete.\n", doc->file);
}

static bool add_file(document *doc, const char *language, const char *path)
{
    FILE *source = fopen(path, "r");
    if (!source)
        return false;
    fprintf(doc->file, "\n" FENCE "%s\n", language);
    add_lines(doc, source);
    fputs(FENCE "\n", doc->file);
    return true;
}

/* The library names them HASH.cl and HASH.log. It empties the folder, and removes it. */
static void add_failed_kernels(document *doc)
{
    char path[sizeof doc->kernel_folder + 64];
    (void)snprintf(path, sizeof path, "%s/*.cl", doc->kernel_folder);
    glob_t found = {0};
    if (glob(path, 0, NULL, &found) == 0)
        fprintf(doc->file, "\n## Kernels that did not build\n\nAt most %d of the %zu are shown.\n",
                MAX_KERNELS_SHOWN, (size_t)found.gl_pathc);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *source = found.gl_pathv[i];
        (void)snprintf(path, sizeof path, "%.*slog", (int)(strlen(source) - strlen("cl")), source);
        if (i < MAX_KERNELS_SHOWN) {
            fprintf(doc->file, "\n### Kernel %zu\n", i + 1);
            if (!add_file(doc, "text", path))
                fputs("\nThe driver gave no log: its compiler failed, crashed or was stopped.\n",
                      doc->file);
            (void)add_file(doc, "c", source);
        }
        (void)remove(path);
        (void)remove(source);
    }
    globfree(&found);
    (void)rmdir(doc->kernel_folder);
}

int document_close(document *doc)
{
    add_summary(doc);
    add_failed_kernels(doc);
    const bool failed = ferror(doc->file);
    if ((doc->file == stdout ? fflush(stdout) : fclose(doc->file)) != 0 || failed)
        return cannot_write(doc->path);
    if (strcmp(doc->path, "-") != 0)
        say("wrote %s", doc->path);
    return doc->status;
}

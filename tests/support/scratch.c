/* A temporary working folder, and whole files in it. */
#include "support/scratch.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[4096];

int enter_scratch(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/clb-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) && chdir(folder) == 0 ? 0 : -1;
}

/* Children come before their folders. */
static glob_t list_files(bool nested)
{
    glob_t found = {0};
    glob(".[!.]*", 0, NULL, &found);
    if (nested)
        glob("*/*", GLOB_APPEND, NULL, &found);
    glob("*", GLOB_APPEND, NULL, &found);
    return found;
}

int leave_scratch(void **state)
{
    (void)state;
    if (chdir(folder) != 0)
        return -1;
    glob_t found = list_files(true);
    for (size_t i = 0; i < found.gl_pathc; i++)
        remove(found.gl_pathv[i]);
    globfree(&found);
    return chdir("/") == 0 ? rmdir(folder) : -1;
}

void put_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

const char *text_in(const char *path)
{
    static char text[1024];
    FILE *file = fopen(path, "r");
    if (!file)
        return "(no such file)";
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

size_t count_files(void)
{
    glob_t found = list_files(false);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Reading a program from a file. */
#include "program.h"

#include "message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROGRAM_BYTES = 1 << 24 }; /* the library's limit */

option_spec program_option(const char **path)
{
    return (option_spec){"--file", "-f", "FILE", "read the program from FILE, in place of EXPR",
                         .value = path};
}

const char *program_file(const char *path)
{
    return strcmp(path, "-") == 0 ? "/dev/stdin" : path;
}

static void normalise_line_ends(char *text)
{
    for (const char *from = text; *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *text++ = *from == '\r' ? '\n' : *from;
    *text = '\0';
}

int program_read(char **out, const char *path)
{
    char *text = *out = calloc(MAX_PROGRAM_BYTES + 2, 1);
    if (!text)
        return FAIL(STATUS_FAILED, "out of memory");
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    const size_t length = file ? fread(text, 1, MAX_PROGRAM_BYTES + 1, file) : 0;
    const char *problem = !file || ferror(file) ? strerror(errno) : NULL;
    if (file && file != stdin)
        (void)fclose(file);
    if (problem)
        return FAIL(STATUS_FAILED, "cannot read %s: %s", path, problem);
    if (strlen(text) < length)
        return FAIL(STATUS_FAILED,
                    "%s has zero bytes in it, as UTF-16 and binary files do: save it as UTF-8 text",
                    path);
    if (length > MAX_PROGRAM_BYTES)
        return FAIL(STATUS_FAILED, "%s is longer than the limit of %s for a program", path,
                    format_size(MAX_PROGRAM_BYTES).text);
    normalise_line_ends(text);
    return STATUS_DONE;
}

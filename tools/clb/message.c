/* Messages on standard error, and the pieces of text that several commands print. */
#include "message.h"

#include "progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void say(const char *format, ...)
{
    progress_erase();
    (void)fflush(stdout); /* keeps the two streams in order when they share a file */
    (void)fputs("clb: ", stderr);
    va_list args;
    va_start(args, format);
    (void)vfprintf(stderr, format, args);
    va_end(args);
    (void)fputc('\n', stderr);
}

size_text format_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    size_text size;
    (void)snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return size;
}

void print_lines(const char *text)
{
    if (*text)
        printf("%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n");
}

void write_json_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(stream, "\\%c", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(stream, "\\u%04x", (unsigned)*text);
        else
            fputc(*text, stream);
    }
    fputc('"', stream);
}

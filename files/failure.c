/* Failing with a message for clb_last_error(). */
#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

void clbi_files_error(const char *format, ...)
{
    char message[2048] = "";
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    clb_set_last_error(message);
}

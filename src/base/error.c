/* The per-thread error message, and the names of the status codes. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char latest[CLBI_MESSAGE_BYTES];

void clbi_error_set(const char *format, ...)
{
    char fresh[CLBI_MESSAGE_BYTES] = "";
    va_list args;
    va_start(args, format);
    (void)vsnprintf(fresh, sizeof fresh, format, args);
    va_end(args);
    memcpy(latest, fresh, sizeof latest);
}

void clbi_error_save(clbi_saved_error *saved)
{
    memcpy(saved->message, latest, strlen(latest) + 1);
}

void clbi_error_restore(const clbi_saved_error *saved)
{
    memcpy(latest, saved->message, strlen(saved->message) + 1);
}

const char *clb_last_error(void)
{
    return latest;
}

void clb_set_last_error(const char *message)
{
    clbi_error_set("%s", message ? message : "");
}

const char *clb_status_name(clb_status status)
{
#define NAME(code) [code] = #code
    static const char *const names[] = {
        NAME(CLB_OK),
        NAME(CLB_ERROR_ARGUMENT),
        NAME(CLB_ERROR_SHAPE),
        NAME(CLB_ERROR_DTYPE),
        NAME(CLB_ERROR_OVERLAP),
        NAME(CLB_ERROR_SYNTAX),
        NAME(CLB_ERROR_UNSUPPORTED),
        NAME(CLB_ERROR_LIMIT),
        NAME(CLB_ERROR_NO_DEVICE),
        NAME(CLB_ERROR_NO_MEMORY),
        NAME(CLB_ERROR_COMPILE),
        NAME(CLB_ERROR_DEVICE),
        NAME(CLB_ERROR_IO),
        NAME(CLB_ERROR_CANCELLED),
    };
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "an unknown status";
}

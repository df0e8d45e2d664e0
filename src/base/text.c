/* A growing string. */
#include "base/text.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool make_room(clbi_text *text, size_t length)
{
    if (!text->failed)
        text->failed =
            CLBI_RESERVE(text->data, text->capacity, text->length + length + 1) != CLB_OK;
    return !text->failed;
}

void clbi_text_append(clbi_text *text, const char *bytes, size_t length)
{
    if (!make_room(text, length))
        return;
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void clbi_text_add(clbi_text *text, const char *string)
{
    clbi_text_append(text, string, strlen(string));
}

void clbi_text_printf(clbi_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0 || !make_room(text, (size_t)length))
        return;
    va_start(args, format);
    (void)vsnprintf(text->data + text->length, (size_t)length + 1, format, args);
    va_end(args);
    text->length += (size_t)length;
}

void clbi_text_add_tuple(clbi_text *text, size_t count, const int64_t *items)
{
    clbi_text_add(text, "(");
    for (size_t i = 0; i < count; i++)
        clbi_text_printf(text, "%s%" PRId64, i ? ", " : "", items[i]);
    clbi_text_add(text, count == 1 ? ",)" : ")");
}

clb_status clbi_text_finish(char **out, clbi_text *text)
{
    clbi_text_append(text, "", 0);
    *out = NULL;
    if (text->failed) {
        clbi_text_discard(text);
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of host memory while writing text");
    }
    *out = text->data;
    *text = (clbi_text){0};
    return CLB_OK;
}

void clbi_text_discard(clbi_text *text)
{
    clbi_free(text->data);
    *text = (clbi_text){0};
}

void clb_text_release(char *text)
{
    clbi_free(text);
}

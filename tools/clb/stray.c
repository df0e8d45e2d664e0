/* Naming a character that does not belong. */
#include "stray.h"

#include <stdio.h>

/* Those that word processors and web pages put in, and that look like ASCII or like nothing. */
static const struct {
    long first;
    long last;
    const char *description;
} lookalikes[] = {
    {0x00, 0x1f, "a control character"},
    {0x7f, 0x9f, "a control character"},
    {0xa0, 0xa0, "a no-break space"},
    {0x2000, 0x200a, "a typographic space"},
    {0x200b, 0x200f, "an invisible mark"},
    {0x2010, 0x2015, "a dash: write '-'"},
    {0x2018, 0x201f, "a curly quote"},
    {0x2028, 0x202e, "an invisible mark"},
    {0x202f, 0x202f, "a no-break space"},
    {0x2060, 0x206f, "an invisible mark"},
    {0x2212, 0x2212, "a Unicode minus: write '-'"},
    {0x3000, 0x3000, "a full-width space"},
    {0xfeff, 0xfeff, "a byte order mark"},
    {0xff01, 0xff5e, "a full-width form of an ASCII character"},
};

/* The character's number and its length in bytes, which is 0 if the bytes are not UTF-8. */
static long decode(int *length, const char *at)
{
    const unsigned char *bytes = (const unsigned char *)at;
    *length = bytes[0] < 0x80   ? 1
              : bytes[0] < 0xc2 ? 0
              : bytes[0] < 0xe0 ? 2
              : bytes[0] < 0xf0 ? 3
                                : 4;
    long code = *length > 1 ? bytes[0] & 0x7f >> *length : bytes[0];
    for (int i = 1; i < *length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            *length = 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code;
}

stray_name name_stray(const char *at)
{
    stray_name name;
    int length;
    const long code = decode(&length, at);
    const char *description = NULL;
    for (size_t i = 0; i < sizeof lookalikes / sizeof *lookalikes; i++)
        if (code >= lookalikes[i].first && code <= lookalikes[i].last)
            description = lookalikes[i].description;
    if (length == 0)
        (void)snprintf(name.text, sizeof name.text, "0x%02X (a byte that is not UTF-8)",
                       (unsigned char)*at);
    else if (description)
        (void)snprintf(name.text, sizeof name.text, "U+%04lX (%s)", code, description);
    else
        (void)snprintf(name.text, sizeof name.text, "U+%04lX ('%.*s')", code, length, at);
    return name;
}

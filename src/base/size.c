/* Sizes as people write them. Neither strtod nor toupper is used, since both follow the locale. */
#include "base/size.h"

#include <string.h>

static const uint64_t max_bytes = UINT64_C(1) << 62;

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Moves past `word`, which is in small letters, if it comes next in either case. */
static bool take(const char **text, const char *word)
{
    const size_t length = strlen(word);
    for (size_t i = 0; i < length; i++)
        if ((*text)[i] != word[i] && (*text)[i] != word[i] - 'a' + 'A')
            return false;
    *text += length;
    return true;
}

/* The bytes in the unit that is all of `text`, or 0. */
static uint64_t read_unit(const char *text)
{
    static const char *const prefixes[] = {"k", "m", "g", "t"};
    uint64_t unit = 1;
    for (size_t i = 0; unit == 1 && i < sizeof prefixes / sizeof *prefixes; i++)
        if (take(&text, prefixes[i]))
            unit <<= 10 * (i + 1);
    if (!take(&text, unit > 1 ? "ib" : "bytes") && !take(&text, "b") && unit > 1)
        (void)take(&text, "i");
    return *skip_space(text) ? 0 : unit;
}

bool clbi_size_parse(uint64_t *bytes, const char *text)
{
    static const char digits[] = "0123456789";
    text = skip_space(text);
    const size_t whole_digits = strspn(text, digits);
    const char *fraction = text + whole_digits + (text[whole_digits] == '.');
    const size_t fraction_digits = strspn(fraction, digits);
    const uint64_t unit = read_unit(skip_space(fraction + fraction_digits));
    if (whole_digits + fraction_digits == 0 || unit == 0)
        return false;

    uint64_t whole = 0;
    for (size_t i = 0; i < whole_digits; i++) {
        if (whole > max_bytes / 10)
            return false;
        whole = whole * 10 + (uint64_t)(text[i] - '0');
    }
    uint64_t part = 0;
    for (size_t i = fraction_digits; i-- > 0;)
        part = (part + (uint64_t)(fraction[i] - '0') * unit) / 10;
    if (whole > (max_bytes - part) / unit)
        return false;
    *bytes = whole * unit + part;
    return true;
}

/* Cuts an expression into Python's tokens. Nothing here depends on the locale. */
#include "lang/syntax/lexer.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    NO_DIGIT = 16,
    TAB_WIDTH = 8,
    DECISIVE_DIGITS = 800,  /* halfway between two doubles has at most 768 significant digits */
    HUGE_EXPONENT = 1 << 24 /* still out of range after the longest run of digits */
};

int clbi_digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    const int letter = c | ('a' - 'A');
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : NO_DIGIT;
}

static bool is_digit(char c)
{
    return clbi_digit_value(c) < 10;
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

size_t clbi_identifier_length(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]) || (length > 0 && is_digit(text[length])))
        length++;
    return length;
}

/* Digits may have single underscores between them. */
static const char *skip_digits(const char *c, int base)
{
    while (clbi_digit_value(*c) < base)
        c += c[1] == '_' && clbi_digit_value(c[2]) < base ? 2 : 1;
    return c;
}

/* False if the value passes 2^64 - 1. */
static bool read_integer(uint64_t *value, const char *c, const char *end, int base)
{
    for (*value = 0; c < end; c++) {
        if (*c == '_')
            continue;
        const unsigned digit = (unsigned)clbi_digit_value(*c);
        if (*value > (UINT64_MAX - digit) / (unsigned)base)
            return false;
        *value = *value * (unsigned)base + digit;
    }
    return true;
}

/* Only the decimal point makes strtod depend on the locale, so 1.25e3 is handed over as 125e1. */
static double read_float(const char *c, const char *end, int64_t exponent)
{
    char text[DECISIVE_DIGITS + 32] = "0";
    int length = 1;
    bool fraction = false;
    for (; c < end; c++) {
        fraction |= *c == '.';
        if (!is_digit(*c))
            continue;
        exponent -= fraction;
        if (length == DECISIVE_DIGITS) {
            /* All that matters of the further digits is whether one of them is not 0. */
            if (*c != '0')
                text[length - 1] = '1';
            exponent++;
        } else if (length > 1 || *c != '0') {
            text[length++] = *c;
        }
    }
    (void)snprintf(text + length, sizeof text - (size_t)length, "e%" PRId64, exponent);
    return strtod(text, NULL);
}

/* Returns where the exponent ends, which is `c` if there is none. */
static const char *read_exponent(int64_t *exponent, const char *c)
{
    *exponent = 0;
    if (*c != 'e' && *c != 'E')
        return c;
    const char *digits = c + 1 + (c[1] == '+' || c[1] == '-');
    const char *end = skip_digits(digits, 10);
    uint64_t magnitude;
    if (!read_integer(&magnitude, digits, end, 10) || magnitude > HUGE_EXPONENT)
        magnitude = HUGE_EXPONENT;
    *exponent = c[1] == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
    return end > digits ? end : c;
}

static int base_of(const char *c)
{
    const int marker = c[0] == '0' ? c[1] | ('a' - 'A') : 0;
    if (marker == 'x')
        return 16;
    if (marker == 'o')
        return 8;
    return marker == 'b' ? 2 : 10;
}

static clb_status read_number(clbi_lexer *lexer, const char *start)
{
    const int base = base_of(start);
    const char *digits = base == 10 ? start : start + 2;
    const char *whole_end = skip_digits(digits, base);
    const char *end = whole_end;
    bool is_imaginary = false;
    if (base == 10) {
        const char *fraction_end = *end == '.' ? skip_digits(end + 1, 10) : end;
        int64_t exponent;
        end = read_exponent(&exponent, fraction_end);
        is_imaginary = *end == 'j' || *end == 'J';
        end += is_imaginary;
        if (end != whole_end)
            lexer->number = clb_operand_float(read_float(start, fraction_end, exponent));
    }
    lexer->kind = CLBI_TOKEN_NUMBER;
    lexer->is_imaginary = is_imaginary;
    lexer->word.length = (int)(end - start);
    /* A pasted 1e-5 often has a Unicode minus. */
    if ((*end == 'e' || *end == 'E') && (unsigned char)end[1] > '~')
        return clbi_refuse_character(lexer, end + 1);
    if (end == digits || is_letter(*end) || is_digit(*end))
        return CLBI_FAIL_AT(
            lexer, start, CLB_ERROR_SYNTAX,
            "malformed number; it takes no suffix but j, and a product needs a '*'");
    if (end != whole_end)
        return CLB_OK;

    uint64_t value;
    if (!read_integer(&value, digits, end, base))
        return CLBI_FAIL_AT(lexer, start, CLB_ERROR_SYNTAX,
                            "this integer does not fit 64 bits; write it as a float");
    if (base == 10 && *start == '0' && value != 0)
        return CLBI_FAIL_AT(lexer, start, CLB_ERROR_SYNTAX,
                            "an integer cannot start with 0; octal is written 0o17");
    lexer->number = value > INT64_MAX ? clb_operand_uint(value) : clb_operand_int((int64_t)value);
    return CLB_OK;
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Triple quotes may hold any text, since they are mostly documentation. */
static clb_status read_string(clbi_lexer *lexer, const char *opening)
{
    const size_t quotes = opening[1] == *opening && opening[2] == *opening ? 3 : 1;
    const char *end = opening + quotes;
    while (*end && strncmp(end, opening, quotes) != 0 &&
           (quotes == 3 || (*end >= ' ' && *end <= '~')))
        end += *end == '\\' && end[1] ? 2 : 1;
    if ((unsigned char)*end > '~')
        return clbi_refuse_character(lexer, end);
    if (*end != *opening)
        return CLBI_FAIL_AT(lexer, opening, CLB_ERROR_SYNTAX, "this string is not closed");
    lexer->kind = CLBI_TOKEN_STRING;
    lexer->string = (clbi_word){opening + quotes, (int)(end - opening - (ptrdiff_t)quotes)};
    lexer->word.length = (int)(end + quotes - lexer->word.text);
    return CLB_OK;
}

static clb_status read_symbol(clbi_lexer *lexer, const char *start)
{
    if (!strchr("+-*/%@&|^~<>=!()[]{},:;.", *start))
        return clbi_refuse_character(lexer, start);
    int length = start[1] == *start && strchr("*/<>", *start) ? 2 : 1;
    if (start[length] == '=' && strchr("+-*/%@&|^<>=!", *start))
        length++;
    else if (strncmp(start, "->", 2) == 0)
        length = 2;
    else if (strncmp(start, "...", 3) == 0)
        length = 3;
    lexer->kind = CLBI_TOKEN_SYMBOL;
    lexer->word.length = length;
    return CLB_OK;
}

static int measure_indent(const char *line)
{
    int indent = 0;
    for (; *line == ' ' || *line == '\t'; line++)
        indent += *line == ' ' ? 1 : TAB_WIDTH - indent % TAB_WIDTH;
    return indent;
}

/* Skips blanks, comments and line breaks. A backslash before a line break joins the two lines. */
static const char *skip_to_token(clbi_lexer *lexer, const char *c)
{
    for (lexer->starts_line = false;; c++) {
        c += strspn(c, " \t\r");
        if (*c == '#')
            c += strcspn(c, "\n");
        if (*c == '\\' && c[1 + (c[1] == '\r')] == '\n') {
            c += 1 + (c[1] == '\r');
        } else if (*c == '\n') {
            lexer->starts_line = true;
            lexer->indent = measure_indent(c + 1);
        } else {
            return c;
        }
    }
}

clb_status clbi_lexer_advance(clbi_lexer *lexer)
{
    const char *start = skip_to_token(lexer, lexer->word.text + lexer->word.length);
    lexer->word = (clbi_word){start, (int)clbi_identifier_length(start)};
    lexer->kind = *start ? CLBI_TOKEN_NAME : CLBI_TOKEN_END;
    const int prefix = *start == 'f' || *start == 'r';
    if (is_quote(start[prefix]))
        return read_string(lexer, start + prefix);
    if (!*start || lexer->word.length > 0)
        return CLB_OK;
    if (is_digit(*start) || (*start == '.' && is_digit(start[1])))
        return read_number(lexer, start);
    return read_symbol(lexer, start);
}

clb_status clbi_lexer_start(clbi_lexer *lexer, const char *source)
{
    *lexer = (clbi_lexer){.source = source, .word = {source, 0}, .indent = measure_indent(source)};
    return clbi_lexer_advance(lexer);
}

bool clbi_word_among(clbi_word word, const char *list)
{
    while (*list) {
        const clbi_word entry = {list, (int)strcspn(list, " ")};
        if (clbi_words_equal(word, entry))
            return true;
        list += entry.length + (list[entry.length] == ' ');
    }
    return false;
}

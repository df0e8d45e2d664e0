/* The characters that a string literal stands for. */
#include "lang/syntax/parser.h"

enum { NO_CHARACTER = -1, NOT_ASCII = 128 };

/* Reads at most `most` digits at *c, and moves past them. */
static int read_code(const char **c, const char *end, int base, int most)
{
    int code = 0;
    for (; most > 0 && *c < end && clbi_digit_value(**c) < base; most--)
        code = code * base + clbi_digit_value(*(*c)++);
    return base == 16 && most > 0 ? NOT_ASCII : code;
}

/* The character of the escape whose backslash lies before *c. It moves *c past the escape. */
static int read_escape(const char **c, const char *end)
{
    static const char letters[] = "\\'\"abfnrtv";
    static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
    *c += **c == '\r' && (*c)[1] == '\n';
    const char letter = **c;
    if (letter >= '0' && letter <= '7')
        return read_code(c, end, 8, 3);
    if (!strchr(letters, letter) && !strchr("\nxuUN", letter))
        return '\\'; /* Python keeps what is no escape */
    ++*c;
    if (letter == 'x' || letter == 'u')
        return read_code(c, end, 16, letter == 'x' ? 2 : 4);
    if (letter == '\n')
        return NO_CHARACTER;
    return letter == 'U' || letter == 'N' ? NOT_ASCII : meanings[strchr(letters, letter) - letters];
}

clb_status clbi_add_text(clbi_ast *parent, clbi_parser *p, const char *c, const char *end)
{
    const bool is_raw = *p->lexer.word.text == 'r';
    clbi_ast *string;
    char *bytes;
    CLB_TRY(clbi_ast_add(&string, p, parent, CLBI_AST_STRING));
    CLB_TRY(CLBI_TAKE(bytes, &p->e->arena, (size_t)(end - c) + 1));
    string->word.text = bytes;
    while (c < end) {
        const char *start = c;
        int code = (unsigned char)*c++;
        if (code == '\r')
            code = *c == '\n' ? NO_CHARACTER : '\n';
        else if (code == '\\' && !is_raw && c < end)
            code = read_escape(&c, end);
        if (code == 0 || code >= NOT_ASCII) {
            string->code = CLBI_NOT_EXACT;
            while (start < c)
                bytes[string->word.length++] = *start++;
        } else if (code != NO_CHARACTER) {
            bytes[string->word.length++] = (char)code;
        }
    }
    return CLB_OK;
}

/* The parts of a syntax error that help: where it is, and what was probably meant. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "lang/syntax/lexer.h"

#include <stdio.h>

enum { CONTEXT_BYTES = 48, LONGEST_COMPARED = 40 };

void clbi_locate_error(const char *source, const char *at)
{
    const char *line_start = source;
    int line = 1;
    for (const char *c = source; c < at; c++) {
        if (*c == '\n') {
            line_start = c + 1;
            line++;
        }
    }
    char line_label[32] = "";
    if (strchr(source, '\n'))
        (void)snprintf(line_label, sizeof line_label, "line %d, ", line);

    const char *first = at - clbi_min(at - line_start, CONTEXT_BYTES);
    const int64_t rest = (int64_t)strcspn(at, "\r\n");
    const int64_t length = (at - first) + clbi_min(rest, CONTEXT_BYTES);
    /* Only printable ASCII keeps the caret in line and is safe to send to a terminal. */
    char excerpt[2 * CONTEXT_BYTES + 1] = "";
    for (int64_t i = 0; i < length; i++) {
        excerpt[i] = first[i];
        if (first[i] < ' ' || first[i] > '~')
            excerpt[i] = first[i] == '\t' ? ' ' : '?';
    }
    const char *cut = first > line_start ? "..." : "";
    clbi_error_set("%scolumn %d: %s\n    %s%s%s\n    %*s^", line_label, (int)(at - line_start) + 1,
                   clb_last_error(), cut, excerpt, rest > CONTEXT_BYTES ? "..." : "",
                   (int)strlen(cut) + (int)(at - first), "");
}

/* Returns the UTF-8 character at `text`, or 0 if the bytes there are ASCII or are not UTF-8. */
static unsigned decode_character(const char *text)
{
    const unsigned lead = (unsigned char)text[0];
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    const int trailing = 1 + (lead >= 0xE0) + (lead >= 0xF0);
    unsigned code = lead & 0x3FU >> trailing;
    for (int i = 1; i <= trailing; i++) {
        if (((unsigned char)text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | ((unsigned char)text[i] & 0x3F);
    }
    return code;
}

clb_status clbi_refuse_character(const clbi_lexer *lexer, const char *at)
{
    /* What word processors, web pages and typeset papers put into text that is pasted from them. */
    // clang-format off
    static const struct {
        unsigned first, last;
        const char *advice;
    } lookalikes[] = {
        {0x00A0, 0x00A0, "a non-breaking space; write a plain space"},
        {0x202F, 0x202F, "a non-breaking space; write a plain space"},
        {0x2000, 0x200A, "a typographic space; write a plain space"},
        {0x3000, 0x3000, "a full-width space; write a plain space"},
        {0x00AD, 0x00AD, "an invisible soft hyphen; delete it"},
        {0x200B, 0x200F, "an invisible character; delete it"},
        {0xFEFF, 0xFEFF, "an invisible byte order mark; delete it"},
        {0x2212, 0x2212, "a Unicode minus; write -"},
        {0x2010, 0x2015, "a dash; write -"},
        {0x2018, 0x201F, "a curly quote; write a straight one"},
        {0x00D7, 0x00D7, "a multiplication sign; write *"},
        {0x00B7, 0x00B7, "a multiplication dot; write *"},
        {0x22C5, 0x22C5, "a multiplication dot; write *"},
        {0x00F7, 0x00F7, "a division sign; write /"},
        {0x00B2, 0x00B3, "a superscript; write ** and the digit"},
        {0x2260, 0x2260, "a not-equal sign; write !="},
        {0x2264, 0x2265, "an inequality sign; write <= or >="},
        {0x2026, 0x2026, "an ellipsis; write three dots"},
        {0x2192, 0x2192, "an arrow; write ->"},
        {0xFF01, 0xFF5E, "a full-width character; write the plain one"},
    };
    // clang-format on
    if (*at >= ' ' && *at <= '~')
        return CLBI_FAIL_AT(lexer, at, CLB_ERROR_SYNTAX, "unexpected '%c'", *at);
    const unsigned code = decode_character(at);
    if (code == 0)
        return CLBI_FAIL_AT(lexer, at, CLB_ERROR_SYNTAX,
                            "unexpected byte 0x%02x; an expression is plain ASCII",
                            (unsigned char)*at);
    for (size_t i = 0; i < CLBI_COUNT(lookalikes); i++)
        if (code >= lookalikes[i].first && code <= lookalikes[i].last)
            return CLBI_FAIL_AT(lexer, at, CLB_ERROR_SYNTAX, "unexpected U+%04X, %s", code,
                                lookalikes[i].advice);
    return CLBI_FAIL_AT(lexer, at, CLB_ERROR_SYNTAX,
                        "unexpected U+%04X; an expression is plain ASCII", code);
}

static int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Insertions, deletions, changes and swaps of neighbours, whatever the letter case. */
static int edit_distance(clbi_word a, clbi_word b)
{
    int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (int i = 0; i <= a.length; i++) {
        for (int j = 0; j <= b.length; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0) {
                const bool differ = lower_case(a.text[i - 1]) != lower_case(b.text[j - 1]);
                best = clbi_min(cost[i - 1][j - 1] + differ,
                                clbi_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a.text[i - 1] == b.text[j - 2] && a.text[i - 2] == b.text[j - 1])
                best = clbi_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[a.length][b.length];
}

void clbi_suggest(clbi_suggestion *suggestion, clbi_word candidate)
{
    if (candidate.length > LONGEST_COMPARED || suggestion->wanted.length > LONGEST_COMPARED)
        return;
    const int distance = edit_distance(suggestion->wanted, candidate);
    const bool near = distance <= (suggestion->wanted.length + 1) / 3 && distance <= 3;
    if (!near || (suggestion->text[0] && distance >= suggestion->distance))
        return;
    suggestion->distance = distance;
    (void)snprintf(suggestion->text, sizeof suggestion->text, "; did you mean '%.*s'?",
                   CLBI_SHOW(candidate));
}

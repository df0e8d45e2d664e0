/* The parts of a syntax error that help: where it is, and what was probably meant. */
#include "base/arithmetic.h"
#include "syntax/lexer.h"

#include <stdio.h>

enum { CONTEXT_BYTES = 48, LONGEST_COMPARED = 40 };

void clbi_lexer_locate_error(const clbi_lexer *lexer, const char *at)
{
    const char *line_start = lexer->source;
    int line = 1;
    for (const char *c = lexer->source; c < at; c++) {
        if (*c == '\n') {
            line_start = c + 1;
            line++;
        }
    }
    char line_label[32] = "";
    if (strchr(lexer->source, '\n'))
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

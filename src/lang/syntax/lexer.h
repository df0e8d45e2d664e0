/* The tokens of an expression, and error messages that point into its text. */
#ifndef CLBI_LANG_SYNTAX_LEXER_H
#define CLBI_LANG_SYNTAX_LEXER_H

#include "base/arena.h"
#include <clbroadcast/operand.h>

#include <string.h>

/* A piece of text that is not terminated. */
typedef struct clbi_word {
    const char *text;
    int length;
} clbi_word;

/* The arguments of a "%.*s" that shows a word, cut short if it is long. */
#define CLBI_SHOW(word) ((word).length < 64 ? (word).length : 64), (word).text

static inline clbi_word clbi_word_of(const char *string)
{
    return (clbi_word){string, (int)strlen(string)};
}

static inline bool clbi_word_is(clbi_word word, const char *string)
{
    return (word.length == 0 || strncmp(word.text, string, (size_t)word.length) == 0) &&
           string[word.length] == '\0';
}

static inline bool clbi_words_equal(clbi_word a, clbi_word b)
{
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

/* Makes a terminated copy. */
static inline clb_status clbi_word_copy(const char **out, clbi_arena *arena, clbi_word word)
{
    char *copy;
    CLB_TRY(CLBI_TAKE(copy, arena, (size_t)word.length + 1));
    *out = word.length > 0 ? memcpy(copy, word.text, (size_t)word.length) : copy;
    return CLB_OK;
}

/* As in `add_`. */
static inline bool clbi_name_is_in_place(clbi_word name)
{
    return name.length > 1 && name.text[0] != '_' && name.text[name.length - 1] == '_';
}

/* Whether the word is one of those in `list`, which are separated by spaces. */
bool clbi_word_among(clbi_word word, const char *list);

typedef enum clbi_token_kind {
    CLBI_TOKEN_END,
    CLBI_TOKEN_NAME,
    CLBI_TOKEN_NUMBER,
    CLBI_TOKEN_STRING, /* its word includes the prefix and the quotes */
    CLBI_TOKEN_SYMBOL
} clbi_token_kind;

/* The text, and the token that reading has come to. A copy reads on by itself, to look ahead. */
typedef struct clbi_lexer {
    const char *source;
    clbi_token_kind kind;
    clbi_word word;
    clb_operand number;
    bool is_imaginary; /* the number ends in j */
    clbi_word string;  /* what is between a string's quotes */
    bool starts_line;
    int indent; /* of the token's line */
} clbi_lexer;

/* Both read a token: the first, and the next. */
clb_status clbi_lexer_start(clbi_lexer *lexer, const char *source);
clb_status clbi_lexer_advance(clbi_lexer *lexer);

static inline bool clbi_lexer_at(const clbi_lexer *lexer, const char *symbol)
{
    return lexer->kind == CLBI_TOKEN_SYMBOL && clbi_word_is(lexer->word, symbol);
}

static inline bool clbi_lexer_at_name(const clbi_lexer *lexer, const char *name)
{
    return lexer->kind == CLBI_TOKEN_NAME && clbi_word_is(lexer->word, name);
}

/* From 0 to 15, or 16 for a character that is no digit. */
int clbi_digit_value(char c);

/* The length of the identifier that `text` starts with; 0 if there is none. */
size_t clbi_identifier_length(const char *text);

/* Puts the column of `at` before the error message, and the line with a caret after it. */
void clbi_locate_error(const char *source, const char *at);

#define CLBI_FAIL_AT(lexer, at, status, ...)                                                       \
    (clbi_error_set(__VA_ARGS__), clbi_locate_error((lexer)->source, at), (status))

/* Fails at a character that has no place in an expression. The message names it, since it may be
 * invisible or look like another, and says what to write instead. */
clb_status clbi_refuse_character(const clbi_lexer *lexer, const char *at);

/* Finds what a misspelt word was meant to be. Start from {.wanted = word}, and offer candidates. */
typedef struct clbi_suggestion {
    clbi_word wanted;
    int distance;
    char text[96]; /* "; did you mean 'x'?", or "" while nothing is near */
} clbi_suggestion;

void clbi_suggest(clbi_suggestion *suggestion, clbi_word candidate);

#endif

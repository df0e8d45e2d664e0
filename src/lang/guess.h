/* Guesses: what can be told about a value without the operands. Only foresee.c uses them.
 *
 * A guess knows what kind of value something is, and how long a sequence is if the text shows that.
 * A call is put off until its guess is needed, so that most library functions are never entered. */
#ifndef CLBI_LANG_GUESS_H
#define CLBI_LANG_GUESS_H

#include "lang/builtins/vocabulary.h"

enum { MAX_DEPTH = 3 * CLBI_MAX_NESTING, LONGEST = 2 * CLBI_MAX_RESULTS };

typedef enum kind {
    UNKNOWN,
    OPERAND, /* taken for a tensor, unless it is passed as a dimension */
    TENSOR,
    NUMBER,
    KNOWN,    /* `object` is its value: a number, None, a string, a dtype, a module or a function */
    SEQUENCE, /* `items` is NULL if the length depends on the operands */
    CLOSURE,
    CALL,  /* not yet made: of `callee`, with `items` and their `keywords` */
    EITHER /* not yet joined: one of two `items` */
} kind;

typedef struct guess {
    kind kind;
    clbi_object object;
    size_t count;
    struct guess **items;
    clbi_word *keywords;
    struct guess *callee;
    const clbi_ast *def;
    struct frame *outer;
    struct guess *outcome; /* of a CALL or an EITHER, once it has been forced */
} guess;

typedef struct seer {
    clbi_arena arena;
    clb_status status;
    int64_t fuel;
    int depth;
    guess unknown, tensor, number;
    guess *(*make_call)(struct seer *s, const guess *call);
} seer;

typedef enum verdict { NO, YES, MAYBE } verdict;

/* None of these fails: the seer keeps the status, and has no fuel left, so the rest ends quickly.
 */
void *clbi_guess_take(seer *s, size_t count, size_t size);
guess *clbi_guess_make(seer *s, guess value);
guess *clbi_guess_known(seer *s, clbi_object object);

/* A SEQUENCE, a CALL or an EITHER without items, and the two ways to add some. */
guess *clbi_guess_empty(seer *s, kind which);
void clbi_guess_append(seer *s, guess *list, guess *item);
void clbi_guess_extend(seer *s, guess *list, guess *more);

/* `a` may be NULL. */
guess *clbi_guess_either(seer *s, guess *a, guess *b);

/* Makes a call that was put off, or joins two guesses. */
guess *clbi_guess_force(seer *s, guess *g);

/* What Python's operators, and the functions that are written in C, make of guesses. */
verdict clbi_guess_truth(seer *s, guess *g);
guess *clbi_guess_arithmetic(seer *s, int code, guess *a, guess *b);
guess *clbi_guess_comparison(seer *s, int code, guess *a, guess *b);
guess *clbi_guess_builtin(seer *s, const clbi_function *function, const guess *call);

static inline bool has_items(const guess *g)
{
    return g->kind == SEQUENCE && g->items;
}

static inline bool is_known(const guess *g, clbi_type type)
{
    return g->kind == KNOWN && g->object.type == type;
}

static inline bool read_integer(int64_t *value, const guess *g)
{
    *value = g->object.plain.number.as.i;
    return is_known(g, CLBI_NUMBER) && g->object.plain.number.kind == CLB_OPERAND_INT;
}

static inline guess *of_unknown_length(seer *s)
{
    return clbi_guess_make(s, (guess){.kind = SEQUENCE});
}

static inline guess *of_verdict(seer *s, verdict v)
{
    return v == MAYBE ? &s->number : clbi_guess_known(s, CLBI_BOOL(v == YES));
}

#endif

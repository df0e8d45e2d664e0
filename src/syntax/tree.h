/* The syntax tree. It records how a text is put together, and knows the meaning of no name. */
#ifndef CLBI_SYNTAX_TREE_H
#define CLBI_SYNTAX_TREE_H

#include "ops/op.h"
#include "syntax/lexer.h"

/* Each kind's comment lists its parts. */
typedef enum clbi_phrase_kind {
    CLBI_PHRASE_NUMBER, /* `number`, which may be None */
    CLBI_PHRASE_STRING, /* `word` */
    CLBI_PHRASE_FORMAT, /* the values to spell, one after another */
    CLBI_PHRASE_ELLIPSIS,
    CLBI_PHRASE_NAME,    /* `variable` */
    CLBI_PHRASE_TUPLE,   /* items */
    CLBI_PHRASE_LIST,    /* items */
    CLBI_PHRASE_DICT,    /* a LIST or a COMPREHENSION of pairs, and of STARRED dicts */
    CLBI_PHRASE_LAMBDA,  /* a DEF */
    CLBI_PHRASE_SLICE,   /* start, stop and step */
    CLBI_PHRASE_STARRED, /* a sequence to unpack */
    /* The item, then clauses: a FOR without a block, or a condition. `code` is set once it is
     * inside parentheses of its own. */
    CLBI_PHRASE_COMPREHENSION,
    CLBI_PHRASE_PREFIX,     /* the operand of the operator `code` */
    CLBI_PHRASE_COMPARISON, /* a value, then OPERATOR links */
    CLBI_PHRASE_AND,        /* values */
    CLBI_PHRASE_OR,         /* values */
    CLBI_PHRASE_CHOICE,     /* the condition, the value if it holds, and the value if not */

    /* A value, then links that apply to it from left to right: `x.T[0] * 2 + y` has four. So a tree
     * is only as deep as its text is nested, however long the text is. */
    CLBI_PHRASE_CHAIN,
    CLBI_PHRASE_OPERATOR,  /* the right operand of `code` */
    CLBI_PHRASE_ATTRIBUTE, /* `word` */
    CLBI_PHRASE_METHOD,    /* the arguments of `word` */
    CLBI_PHRASE_CALL,      /* arguments */
    CLBI_PHRASE_SUBSCRIPT, /* the key */
    CLBI_PHRASE_KEYWORD,   /* the value of the argument `word`, or if that is "**" a dict of them */

    /* Statements. An expression may also stand as one. */
    CLBI_PHRASE_BLOCK,     /* statements */
    CLBI_PHRASE_ASSIGN,    /* the value, then targets */
    CLBI_PHRASE_UPDATE,    /* the target and the value of `code`=, as in += */
    CLBI_PHRASE_IF,        /* conditions and blocks by turns, and perhaps a last block for else */
    CLBI_PHRASE_FOR,       /* the target, the sequence and the block */
    CLBI_PHRASE_WHILE,     /* the condition and the block */
    CLBI_PHRASE_WITH,      /* the block, which stops gradients if `code` is set */
    CLBI_PHRASE_DEF,       /* parameters, then the block; `variable` and `scope` */
    CLBI_PHRASE_PARAMETER, /* the default, if any; `variable`, and a clbi_passing in `code` */
    CLBI_PHRASE_RETURN,    /* the value */
    CLBI_PHRASE_ASSERT,    /* the condition, and perhaps a message */
    CLBI_PHRASE_RAISE,     /* perhaps a message; `word` is the exception */
    CLBI_PHRASE_IMPORT,    /* the path, as ATTRIBUTE links, of what `variable` gets */
    CLBI_PHRASE_BREAK,
    CLBI_PHRASE_CONTINUE
} clbi_phrase_kind;

/* An operator is a clbi_op, or one of these. */
enum {
    CLBI_OPERATOR_MATMUL = -1,
    CLBI_OPERATOR_PLUS = -2,
    CLBI_OPERATOR_NOT = -3,
    CLBI_OPERATOR_IS = -4,
    CLBI_OPERATOR_IS_NOT = -5,
    CLBI_OPERATOR_IN = -6,
    CLBI_OPERATOR_NOT_IN = -7
};

/* The `code` of an assignment in a formula whose value no result needs. It is not run. */
enum { CLBI_NEVER_USED = 1 };

typedef enum clbi_passing {
    CLBI_BY_EITHER,
    CLBI_BY_KEYWORD,
    CLBI_BY_GATHERING,         /* *args */
    CLBI_BY_GATHERING_KEYWORDS /* **kwargs */
} clbi_passing;

/* The whole text, or one def. */
typedef struct clbi_scope {
    struct clbi_scope *outer;
    struct clbi_variable *variables; /* a list */
    int nvariables;
    bool holds_defs;
} clbi_scope;

/* A name that occurs in a scope, or in one inside it. */
typedef struct clbi_variable {
    clbi_word name;
    const clbi_scope *scope;
    int index; /* within its scope */
    bool is_assigned;
    struct clbi_variable *outer; /* the same name in the outer scope */
    struct clbi_variable *next;
} clbi_variable;

typedef struct clbi_phrase {
    clbi_phrase_kind kind;
    int code;
    const char *at; /* the place in the source that a message points to */
    union {
        clb_operand number;
        clbi_word word;
        struct {
            clbi_variable *variable;
            const clbi_scope *scope;
        };
    };
    struct clbi_phrase *first, *last; /* of its parts */
    struct clbi_phrase *next;         /* among the parts of its parent */
} clbi_phrase;

static inline bool clbi_gathers(const clbi_phrase *parameter)
{
    return parameter->code >= CLBI_BY_GATHERING;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define CLBI_EACH_PART(part, phrase)                                                               \
    for (const clbi_phrase *part = (phrase)->first; (part); (part) = (part)->next)
// NOLINTEND(bugprone-macro-parentheses)

#endif

/* The syntax tree. It records how a text is put together, and knows the meaning of no name. */
#ifndef CLBI_LANG_SYNTAX_TREE_H
#define CLBI_LANG_SYNTAX_TREE_H

#include "lang/syntax/lexer.h"
#include "ops/op.h"

/* Each kind's comment lists its parts. */
typedef enum clbi_ast_kind {
    CLBI_AST_NUMBER,    /* `number`, which may be None */
    CLBI_AST_IMAGINARY, /* `number` times 1j */
    CLBI_AST_STRING,    /* `word`; `code` may be CLBI_NOT_EXACT */
    CLBI_AST_FORMAT,    /* strings and fields, to be joined */
    CLBI_AST_FIELD,     /* a value and its FORMAT; `code` is the letter after a "!", or 0 */
    CLBI_AST_ELLIPSIS,
    CLBI_AST_NAME,    /* `word` and `variable` */
    CLBI_AST_TUPLE,   /* items */
    CLBI_AST_LIST,    /* items */
    CLBI_AST_DICT,    /* a LIST of pairs */
    CLBI_AST_LAMBDA,  /* a DEF */
    CLBI_AST_SLICE,   /* start, stop and step */
    CLBI_AST_STARRED, /* a sequence to unpack */
    /* The item, then clauses: a FOR without a block, or a condition. It has a `scope`, and `code`
     * may be CLBI_USED_AT_ONCE. [x for x in xs] is a LIST with one of these STARRED. */
    CLBI_AST_GENERATOR,
    CLBI_AST_PREFIX,      /* the operand of the operator `code` */
    CLBI_AST_COMPARISON,  /* a value, then OPERATOR links */
    CLBI_AST_AND,         /* values */
    CLBI_AST_OR,          /* values */
    CLBI_AST_CONDITIONAL, /* the condition, the value if it holds, and the value if not */

    /* A value, then links that apply to it from left to right: `x.T[0] * 2 + y` has four. So a tree
     * is only as deep as its text is nested, however long the text is. */
    CLBI_AST_CHAIN,
    CLBI_AST_OPERATOR,  /* the right operand of `code` */
    CLBI_AST_ATTRIBUTE, /* `word` */
    CLBI_AST_METHOD,    /* the arguments of `word` */
    CLBI_AST_CALL,      /* arguments */
    CLBI_AST_SUBSCRIPT, /* the key */
    CLBI_AST_KEYWORD,   /* the value of the argument `word`, or if that is "**" a dict of them */

    /* Statements. An expression may also stand as one. */
    CLBI_AST_BLOCK,     /* statements */
    CLBI_AST_ASSIGN,    /* the value, then targets */
    CLBI_AST_UPDATE,    /* the target and the value of `code`=, as in += */
    CLBI_AST_IF,        /* each condition and then its block, and perhaps a last block for else */
    CLBI_AST_FOR,       /* the target, the sequence and the block */
    CLBI_AST_WHILE,     /* the condition and the block */
    CLBI_AST_WITH,      /* the block, which stops gradients if `code` is set */
    CLBI_AST_DEF,       /* parameters, then the block; `word`, `variable` and `scope` */
    CLBI_AST_PARAMETER, /* the default, if any; `variable`, and a clbi_passing in `code` */
    CLBI_AST_RETURN,    /* the value */
    CLBI_AST_ASSERT,    /* the condition, and perhaps a message */
    CLBI_AST_RAISE,     /* perhaps a message; `word` is the exception */
    CLBI_AST_IMPORT,    /* the path, as ATTRIBUTE links, of what `variable` gets */
    CLBI_AST_BREAK,
    CLBI_AST_CONTINUE
} clbi_ast_kind;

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

enum {
    CLBI_NOT_EXACT = 1,   /* the string has a character that is not ASCII; see Note [Messages] */
    CLBI_USED_AT_ONCE = 1 /* the generator cannot outlive the expression that holds it */
};

typedef enum clbi_passing {
    CLBI_BY_EITHER,
    CLBI_BY_KEYWORD,
    CLBI_BY_GATHERING,         /* *args */
    CLBI_BY_GATHERING_KEYWORDS /* **kwargs */
} clbi_passing;

/* The whole text, a def or a generator. */
typedef struct clbi_scope {
    struct clbi_scope *outer;
    struct clbi_variable *variables; /* a list */
    int nvariables;
    bool is_captured; /* a def or a generator inside it may outlive it */
    bool is_in_def;
} clbi_scope;

/* A name that a scope assigns to. */
typedef struct clbi_variable {
    clbi_word name;
    const clbi_scope *scope;
    int index;                   /* within its scope */
    bool may_be_compound;        /* see lang/result_count.c */
    struct clbi_variable *outer; /* the one that it hides, or NULL */
    struct clbi_variable *next;
} clbi_variable;

typedef struct clbi_ast {
    clbi_ast_kind kind;
    int code;
    const char *at; /* the place in the source that a message points to */
    union {
        clb_operand number;
        clbi_word word;
    };
    clbi_variable *variable; /* NULL for a name that the text does not assign to */
    const clbi_scope *scope;
    struct clbi_ast *first, *last; /* of its parts */
    struct clbi_ast *next;         /* among the parts of its parent */
} clbi_ast;

static inline bool clbi_gathers(const clbi_ast *parameter)
{
    return parameter->code >= CLBI_BY_GATHERING;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define CLBI_EACH_PART(part, node)                                                                 \
    for (const clbi_ast *part = (node)->first; (part); (part) = (part)->next)
// NOLINTEND(bugprone-macro-parentheses)

#endif

/* What the parts of the parser share.
 *
 *     statement.c   the header, the locals and the results; the entry points
 *     grammar.c     operators, brackets, calls and subscripts, by recursive descent
 *     invocation.c  finds a function and binds its arguments
 *     python.c      Python's built-in functions and its math module
 *     function.c    the functions that are more than a row of the op table
 *     vocabulary.c  constants, modules, dtypes and other spellings of a function
 *     phrase.c      turns what was parsed into nodes and list items
 *
 * Each file calls only those below it.
 */
#ifndef CLBI_SYNTAX_PARSER_H
#define CLBI_SYNTAX_PARSER_H

#include "syntax/expr.h"
#include "syntax/lexer.h"

typedef enum clbi_phrase_kind {
    CLBI_PHRASE_ABSENT, /* an argument that a call left out */
    CLBI_PHRASE_NONE,
    CLBI_PHRASE_NUMBER, /* a literal, which becomes a node only if it is used as an operand */
    CLBI_PHRASE_NODE,
    CLBI_PHRASE_STRING,
    CLBI_PHRASE_DTYPE,
    CLBI_PHRASE_ELLIPSIS,
    CLBI_PHRASE_TUPLE
} clbi_phrase_kind;

/* A phrase is a piece of source that has been parsed, and what it stands for. */
typedef struct clbi_phrase {
    clbi_phrase_kind kind;
    const char *at; /* where it starts in the source */
    int code;       /* the node, or the clb_dtype */
    /* Of a literal. A node that is arithmetic on integer literals has its value here too, so that
     * 28*28 can be a size. */
    clb_operand number;
    clbi_word string; /* without its quotes */
    size_t first;     /* a tuple is a run of the parser's `elements` */
    size_t count;
} clbi_phrase;

/* A parameter, a local, or an argument; the name of a positional one is empty. */
typedef struct clbi_named_phrase {
    clbi_word name;
    clbi_phrase phrase;
} clbi_named_phrase;

typedef struct clbi_phrase_list {
    size_t count;
    size_t capacity;
    clbi_named_phrase *entries;
} clbi_phrase_list;

typedef struct clbi_parser {
    clbi_lexer lexer;
    bool internal; /* the library's own formula, which may call internal functions */
    int depth;
    clbi_phrase_list variables;
    clbi_phrase_list pending; /* a stack of the arguments and elements inside open brackets */
    clbi_phrase_list elements;
    clb_expr *e;
    size_t node_capacity;
    size_t item_capacity;
} clbi_parser;

#define CLBI_SYNTAX_ERROR(p, at, ...) CLBI_FAIL_AT(&(p)->lexer, at, CLB_ERROR_SYNTAX, __VA_ARGS__)
#define CLBI_LIMIT_ERROR(p, at, ...) CLBI_FAIL_AT(&(p)->lexer, at, CLB_ERROR_LIMIT, __VA_ARGS__)

/* grammar.c */

clb_status clbi_parse_expression(clbi_phrase *out, clbi_parser *p);

/* Expressions parted by commas, up to `closer` (NULL: a semicolon or the end), which is not
 * consumed. One without a comma is itself, unless the closer is "]"; all else is a tuple. */
clb_status clbi_parse_sequence(clbi_phrase *out, clbi_parser *p, const char *closer);

/* Fails at the current token, saying that `expected` should have come. */
clb_status clbi_parse_unexpected(const clbi_parser *p, const char *expected);

/* Reads an optional `name =`. The name is empty if there is none. */
clb_status clbi_parse_keyword(clbi_word *name, clbi_parser *p);

/* vocabulary.c */

typedef enum clbi_module { CLBI_MODULE_NONE, CLBI_MODULE_TORCH, CLBI_MODULE_MATH } clbi_module;

const clbi_phrase *clbi_variable_find(const clbi_parser *p, clbi_word name);
clbi_module clbi_module_find(clbi_word name, clbi_module inside);

/* A variable, a constant or a dtype; inside a module, no variable. */
clb_status clbi_name_lookup(clbi_phrase *out, const clbi_parser *p, clbi_module module,
                            clbi_word name);
bool clbi_dtype_find(clb_dtype *dtype, clbi_word name);

/* The main name of a function that has several, or else `name`. */
clbi_word clbi_function_unalias(clbi_word name);

/* Offers the other names of functions, and the casts. */
void clbi_function_suggest_aliases(clbi_suggestion *suggestion);

/* "; " and what to write instead of a Python or PyTorch word that the language lacks, or "". */
const char *clbi_word_advice(clbi_word name);

/* invocation.c, python.c and function.c */

enum { CLBI_MAX_KEYWORDS = 6 };

/* A call whose arguments are in the order of its function's parameters. */
typedef struct clbi_invocation {
    clbi_parser *parser;
    const struct clbi_function *function;
    clbi_word name; /* as it was written */
    clbi_on_numbers on_numbers;
    clbi_phrase arguments[CLBI_MAX_KEYWORDS];
} clbi_invocation;

typedef struct clbi_function {
    const char *name;
    clb_status (*build)(clbi_phrase *out, const clbi_invocation *call);
    clbi_syntax syntax;
    int code;
    int required;
    /* As in Python, a "*" before a name gathers the positional arguments from there on into a
     * tuple. A "=" before one makes it keyword-only. "|" parts other names for it. */
    const char *parameters[CLBI_MAX_KEYWORDS];
} clbi_function;

/* The row at `index`; NULL past the last. */
const clbi_function *clbi_function_get(size_t index);

typedef struct clbi_python_function {
    clbi_function function;
    clbi_on_numbers on_numbers;
} clbi_python_function;

/* Finds a function of the math module or, outside any module, a built-in one. NULL if none. */
const clbi_python_function *clbi_python_function_find(clbi_module module, clbi_word name);

/* The node that a call's function stands for, still without operands. */
clbi_expr_node clbi_node_of(const clbi_invocation *call);

/* These build that node: an op with all its operands, and any other with the required ones. */
clb_status clbi_build_op(clbi_phrase *out, const clbi_invocation *call);
clb_status clbi_build_plain(clbi_phrase *out, const clbi_invocation *call);

/* Builds a cast, or reads a string such as "-inf" as Python's float() does. */
clb_status clbi_build_float(clbi_phrase *out, const clbi_invocation *call);

/* Python's functions refuse tensors with the same words as PyTorch's functions of these names. */
#define CLBI_ROUND_HAS_NO_DECIMALS                                                                 \
    "round() of a tensor takes no decimals but 0; for 2, write round(x*100)/100"
#define CLBI_MAX_IS_AMBIGUOUS                                                                      \
    "max() of a tensor with a dimension or an integer is ambiguous; use amax or argmax to "        \
    "reduce, and maximum to compare"
#define CLBI_MIN_IS_AMBIGUOUS                                                                      \
    "min() of a tensor with a dimension or an integer is ambiguous; use amin or argmin to "        \
    "reduce, and minimum to compare"

/* Calls `name`, of `module`, with the pending arguments from `first` on. A method is in no module,
 * and its first argument is its subject. */
clb_status clbi_invoke(clbi_phrase *out, clbi_parser *p, clbi_module module, clbi_word name,
                       size_t first, bool is_method);

/* phrase.c */

clb_status clbi_phrase_list_push(clbi_phrase_list *list, clbi_word name, const clbi_phrase *phrase);

/* Makes a tuple of the pending phrases from `first` to `end`. */
clb_status clbi_phrase_tuple(clbi_phrase *out, clbi_parser *p, size_t first, size_t end);

/* These two treat any phrase that is not a tuple as a tuple of one element. */
size_t clbi_phrase_length(const clbi_phrase *phrase);
const clbi_phrase *clbi_phrase_element(const clbi_parser *p, const clbi_phrase *phrase,
                                       size_t index);

static inline bool clbi_phrase_is_given(const clbi_phrase *phrase)
{
    return phrase->kind != CLBI_PHRASE_ABSENT && phrase->kind != CLBI_PHRASE_NONE;
}

/* Refuses `phrase`, saying that `expected` should have come. */
clb_status clbi_phrase_mismatch(const clbi_parser *p, const clbi_phrase *phrase,
                                const char *expected);

clb_status clbi_phrase_to_node(int *node, clbi_parser *p, const clbi_phrase *phrase);
clb_status clbi_phrase_to_integer(int64_t *value, const clbi_parser *p, const clbi_phrase *phrase);
clb_status clbi_phrase_to_name(clbi_name *name, const clbi_parser *p, const clbi_phrase *phrase);
clb_status clbi_phrase_negate(clbi_phrase *out, clbi_parser *p, const clbi_phrase *phrase);

/* Adds an item to the list of `node`, which must be the last one that got any. */
clb_status clbi_node_add_item(clbi_expr_node *node, clbi_parser *p, clbi_item item);

/* Adds `node` with these operands, of which the first `required` may not be None. out->at must be
 * set, and stays. `out` may be an operand. */
clb_status clbi_node_emit(clbi_phrase *out, clbi_parser *p, clbi_expr_node node, int count,
                          int required, const clbi_phrase *operands);

/* The same for an op, given all its operands. */
clb_status clbi_node_emit_op(clbi_phrase *out, clbi_parser *p, clbi_op op,
                             const clbi_phrase *operands);

#endif

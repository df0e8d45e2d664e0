/* A parsed text: its parameters and its syntax tree. It never changes once it has been handed out.
 */
#ifndef CLBI_LANG_SYNTAX_EXPR_H
#define CLBI_LANG_SYNTAX_EXPR_H

#include "base/arena.h"
#include "base/limits.h"
#include "lang/syntax/tree.h"
#include <clbroadcast/expr.h>
#include <stdatomic.h>

/* Who wrote a text, which decides the names that it can use. */
typedef enum clbi_author {
    CLBI_AUTHOR_USER,
    CLBI_AUTHOR_LIBRARY, /* a file of src/lang/library, which has no parameters and no result */
    CLBI_AUTHOR_ENGINE   /* a formula in a C file */
} clbi_author;

typedef struct clbi_parameter {
    const char *name;
    const clbi_variable *variable;
} clbi_parameter;

struct clb_expr {
    atomic_size_t references;
    uint64_t serial; /* from 1; no two texts have the same */
    clbi_author author;
    bool is_by_value; /* see clb_expr_parse_by_value */
    clbi_arena arena; /* holds all that the rest point to */
    const char *source;
    size_t nparameters;
    clbi_parameter *parameters;
    clbi_scope scope;
    /* A block. A last statement that is an expression has become a return. */
    clbi_ast *body;
    size_t nresults; /* of a user's text, or 0 if it takes operands to tell */
};

/* Parses the syntax alone. `names` are the parameters of a text without a header. */
clb_status clbi_expr_read(clb_expr **out, const char *source, clbi_author author, size_t nnames,
                          const char *const *names);

/* Reads a static string of the engine's, which is parsed on first use, known by its address from
 * then on, and lent for the life of the process. */
clb_status clbi_expr_parse_once(const clb_expr **out, const char *source, size_t nnames,
                                const char *const *names);

#endif

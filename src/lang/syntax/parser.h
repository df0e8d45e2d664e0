/* What the parts of the parser share. Each file calls only those below it.
 *
 *     text.c        the header and the result
 *     scopes.c      the variables that names mean
 *     statement.c   statements and blocks
 *     grammar.c     expressions, by recursive descent
 *     escapes.c     the characters of a string
 *     parser.c      tokens and nodes
 */
#ifndef CLBI_LANG_SYNTAX_PARSER_H
#define CLBI_LANG_SYNTAX_PARSER_H

#include "lang/syntax/expr.h"

#define CLBI_KEYWORDS                                                                              \
    "and assert break class continue def del elif else for from global if import in is "           \
    "lambda nonlocal not or pass raise return try while with yield"

typedef struct clbi_parser {
    clbi_lexer lexer;
    clb_expr *e;
    int depth;
    int brackets; /* that are open; inside them a line break is a space */
    int indent;   /* of the statement in hand */
    int loops;    /* that are open in this scope */
    char parameter_keywords[sizeof CLBI_KEYWORDS + 1]; /* those that name a parameter */
} clbi_parser;

#define CLBI_SYNTAX_ERROR(p, at, ...) CLBI_FAIL_AT(&(p)->lexer, at, CLB_ERROR_SYNTAX, __VA_ARGS__)

/* parser.c */

static inline bool clbi_at(const clbi_parser *p, const char *symbol)
{
    return clbi_lexer_at(&p->lexer, symbol);
}

static inline clb_status clbi_advance(clbi_parser *p)
{
    return clbi_lexer_advance(&p->lexer);
}

/* Whether a line break has ended the statement before the current token. */
static inline bool clbi_line_has_ended(const clbi_parser *p)
{
    return p->lexer.starts_line && p->brackets == 0;
}

/* Whether the current token is this symbol or word, and continues the statement. */
bool clbi_continues_with(const clbi_parser *p, const char *token);

/* Whether the current token is one of Python's keywords. It is not, where a parameter has that
 * name. */
bool clbi_at_keyword(const clbi_parser *p);

/* Fails at the current token, saying that `expected` should have come. */
clb_status clbi_unexpected(const clbi_parser *p, const char *expected);

/* Consumes this symbol or word, or else fails. */
clb_status clbi_expect(clbi_parser *p, const char *token);

clb_status clbi_read_name(clbi_word *name, clbi_parser *p);

/* Goes one level deeper, if the limit allows it. The caller lowers `depth` afterwards. */
clb_status clbi_descend(clbi_parser *p);

/* Makes a node at the current token and, unless `parent` is NULL, adds it to that as a part. */
clb_status clbi_ast_add(clbi_ast **out, clbi_parser *p, clbi_ast *parent, clbi_ast_kind kind);
void clbi_ast_append(clbi_ast *parent, clbi_ast *part);

/* Replaces *node with a new one, of which it is the first part. */
clb_status clbi_ast_wrap(clbi_ast **node, clbi_parser *p, clbi_ast_kind kind);

/* Checks that a node can be assigned to. */
clb_status clbi_check_target(const clbi_parser *p, const clbi_ast *node);

/* escapes.c */

/* Adds the text from `c` to `end`, which lies in the current token, as a STRING. */
clb_status clbi_add_text(clbi_ast *parent, clbi_parser *p, const char *c, const char *end);

/* grammar.c */

clb_status clbi_parse_expression(clbi_ast **out, clbi_parser *p);

/* The same, as a new part of `parent`. */
clb_status clbi_parse_part(clbi_ast *parent, clbi_parser *p);

/* An expression, or a tuple of them without brackets. */
clb_status clbi_parse_sequence(clbi_ast **out, clbi_parser *p);

/* Adds the target after a `for`, and consumes the `in`. */
clb_status clbi_parse_loop_target(clbi_ast *loop, clbi_parser *p);

/* Adds the parameters that come before `closer`: ")" for a def, and ":" for a lambda. */
clb_status clbi_parse_parameters(clbi_ast *def, clbi_parser *p, const char *closer);

/* A type after `symbol`, as in `x: Tensor` or `-> Tensor`, means nothing. */
clb_status clbi_skip_annotation(clbi_parser *p, const char *symbol);

/* Whether the current token is an operator and a `=`, as `+=` is. */
bool clbi_at_update(int *code, const clbi_parser *p);

/* statement.c */

/* Adds statements to `block` until the text ends. */
clb_status clbi_parse_statements(clbi_ast *block, clbi_parser *p);

/* scopes.c */

/* Gives the nodes of a whole text their scopes and variables. */
clb_status clbi_resolve_names(clbi_parser *p);

#endif

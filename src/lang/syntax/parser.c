/* The parser's tools: looking at tokens, and making nodes. */
#include "lang/syntax/parser.h"

clb_status clbi_check_target(const clbi_parser *p, const clbi_ast *node)
{
    if (node->kind == CLBI_AST_NAME ||
        (node->kind == CLBI_AST_CHAIN && node->last->kind == CLBI_AST_SUBSCRIPT))
        return CLB_OK;
    if (node->kind != CLBI_AST_TUPLE && node->kind != CLBI_AST_LIST)
        return CLBI_SYNTAX_ERROR(p, node->at,
                                 "this cannot name a local; assign to a name or a subscript");
    int stars = 0;
    CLBI_EACH_PART (part, node) {
        const bool is_starred = part->kind == CLBI_AST_STARRED;
        stars += is_starred;
        if (stars > 1)
            return CLBI_SYNTAX_ERROR(p, part->at, "only one target can have a '*'");
        CLB_TRY(clbi_check_target(p, is_starred ? part->first : part));
    }
    return CLB_OK;
}

/* Tokens */

bool clbi_continues_with(const clbi_parser *p, const char *token)
{
    return clbi_word_is(p->lexer.word, token) && !clbi_line_has_ended(p);
}

bool clbi_at_keyword(const clbi_parser *p)
{
    return p->lexer.kind == CLBI_TOKEN_NAME && clbi_word_among(p->lexer.word, CLBI_KEYWORDS) &&
           !clbi_word_among(p->lexer.word, p->parameter_keywords);
}

clb_status clbi_unexpected(const clbi_parser *p, const char *expected)
{
    const clbi_word found = p->lexer.word;
    if (p->lexer.kind == CLBI_TOKEN_END)
        return CLBI_SYNTAX_ERROR(p, found.text, "expected %s, but the text ends", expected);
    const char *advice = "";
    if (clbi_word_among(found, "class global nonlocal try yield"))
        advice = ", which the language does not have";
    return CLBI_SYNTAX_ERROR(p, found.text, "expected %s, not '%.*s'%s", expected, CLBI_SHOW(found),
                             advice);
}

clb_status clbi_expect(clbi_parser *p, const char *token)
{
    if (clbi_word_is(p->lexer.word, token))
        return clbi_advance(p);
    char quoted[16] = "'";
    const size_t length = strlen(token);
    memcpy(quoted + 1, token, length + 1);
    quoted[length + 1] = '\'';
    return clbi_unexpected(p, quoted);
}

clb_status clbi_read_name(clbi_word *name, clbi_parser *p)
{
    *name = p->lexer.word;
    return p->lexer.kind == CLBI_TOKEN_NAME ? clbi_advance(p) : clbi_unexpected(p, "a name");
}

clb_status clbi_descend(clbi_parser *p)
{
    if (++p->depth <= CLBI_MAX_NESTING)
        return CLB_OK;
    return CLBI_FAIL_AT(&p->lexer, p->lexer.word.text, CLB_ERROR_LIMIT,
                        "an expression can nest at most %d deep", CLBI_MAX_NESTING);
}

/* Nodes */

void clbi_ast_append(clbi_ast *parent, clbi_ast *part)
{
    *(parent->last ? &parent->last->next : &parent->first) = part;
    parent->last = part;
}

clb_status clbi_ast_add(clbi_ast **out, clbi_parser *p, clbi_ast *parent, clbi_ast_kind kind)
{
    CLB_TRY(CLBI_TAKE(*out, &p->e->arena, 1));
    (*out)->kind = kind;
    (*out)->at = p->lexer.word.text;
    if (parent)
        clbi_ast_append(parent, *out);
    return CLB_OK;
}

clb_status clbi_ast_wrap(clbi_ast **node, clbi_parser *p, clbi_ast_kind kind)
{
    clbi_ast *part = *node;
    CLB_TRY(clbi_ast_add(node, p, NULL, kind));
    (*node)->at = part->at;
    clbi_ast_append(*node, part);
    return CLB_OK;
}

/* The parser's tools: looking at tokens, making nodes, and numbering variables. */
#include "lang/syntax/parser.h"

#include "base/hash.h"
#include "base/memory.h"

/* Variables */

static clbi_variable **place_of(const clbi_parser *p, const clbi_scope *scope, clbi_word name)
{
    const uint64_t start = clbi_hash(CLBI_HASH_START, &scope, sizeof scope);
    for (size_t i = (size_t)(clbi_hash(start, name.text, (size_t)name.length) >> 16);; i++) {
        clbi_variable **place = &p->table[i & (p->table_size - 1)];
        if (!*place || ((*place)->scope == scope && clbi_words_equal((*place)->name, name)))
            return place;
    }
}

static clb_status grow_table(clbi_parser *p)
{
    clbi_variable **old = p->table;
    const size_t old_size = p->table_size;
    const size_t size = old_size ? 2 * old_size : 64;
    clbi_variable **table = clbi_alloc(size, sizeof *table);
    if (!table)
        return CLB_ERROR_NO_MEMORY;
    p->table = table;
    p->table_size = size;
    for (size_t i = 0; i < old_size; i++)
        if (old[i])
            *place_of(p, old[i]->scope, old[i]->name) = old[i];
    clbi_free(old);
    return CLB_OK;
}

static clb_status find_or_add(clbi_variable **out, clbi_parser *p, clbi_scope *scope,
                              clbi_word name)
{
    if (2 * p->nvariables >= p->table_size)
        CLB_TRY(grow_table(p));
    clbi_variable **place = place_of(p, scope, name);
    *out = *place;
    if (*out)
        return CLB_OK;
    CLB_TRY(CLBI_TAKE(*out, &p->e->arena, 1));
    **out = (clbi_variable){name, scope, scope->nvariables++, .next = scope->variables};
    *place = scope->variables = *out;
    p->nvariables++;
    return scope->outer ? find_or_add(&(*out)->outer, p, scope->outer, name) : CLB_OK;
}

clb_status clbi_variable_use(clbi_variable **out, clbi_parser *p, clbi_word name)
{
    return find_or_add(out, p, p->scope, name);
}

clb_status clbi_variable_assign(clbi_variable **out, clbi_parser *p, clbi_word name)
{
    CLB_TRY(clbi_variable_use(out, p, name));
    (*out)->is_assigned = true;
    return CLB_OK;
}

clb_status clbi_open_scope(clbi_ast *def, clbi_parser *p)
{
    clbi_scope *scope;
    CLB_TRY(CLBI_TAKE(scope, &p->e->arena, 1));
    scope->outer = p->scope;
    p->scope->holds_defs = true;
    def->scope = p->scope = scope;
    return CLB_OK;
}

clb_status clbi_make_target(clbi_parser *p, const clbi_ast *node)
{
    if (node->kind == CLBI_AST_NAME) {
        node->variable->is_assigned = true;
        return CLB_OK;
    }
    if (node->kind == CLBI_AST_CHAIN && node->last->kind == CLBI_AST_SUBSCRIPT)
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
        CLB_TRY(clbi_make_target(p, is_starred ? part->first : part));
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
    static const char keywords[] = "and assert break class continue def del elif else for from "
                                   "global if import in is lambda nonlocal not or pass raise "
                                   "return try while with yield";
    if (p->lexer.kind != CLBI_TOKEN_NAME || !clbi_word_among(p->lexer.word, keywords))
        return false;
    const clbi_variable *variable = p->table ? *place_of(p, &p->e->scope, p->lexer.word) : NULL;
    return !variable || !variable->is_assigned;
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

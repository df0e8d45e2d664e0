/* Finds the variable that each name means. The text, each def and each comprehension has a scope,
 * whose variables are the names that it assigns to. */
#include "base/hash.h"
#include "base/hash_index.h"
#include "base/memory.h"
#include "lang/syntax/parser.h"

typedef struct resolver {
    clbi_parser *p;
    clbi_hash_index index; /* of `variables`, by scope and name */
    size_t capacity;
    clbi_variable **variables;
} resolver;

static clb_status resolve(resolver *r, clbi_scope *scope, clbi_ast *node);

static uint64_t hash_of(const clbi_scope *scope, clbi_word name)
{
    return clbi_hash(clbi_hash(CLBI_HASH_START, &scope, sizeof scope), name.text,
                     (size_t)name.length);
}

/* The innermost variable of this name, or NULL. */
static clbi_variable *find(const resolver *r, const clbi_scope *scope, clbi_word name)
{
    for (; scope && r->variables; scope = scope->outer) {
        const uint64_t hash = hash_of(scope, name);
        for (int i = -1; (i = clbi_hash_index_next(&r->index, hash, i)) >= 0;)
            if (r->variables[i]->scope == scope && clbi_words_equal(r->variables[i]->name, name))
                return r->variables[i];
    }
    return NULL;
}

static clb_status declare(resolver *r, clbi_scope *scope, clbi_word name)
{
    clbi_variable *outer = find(r, scope, name);
    if (outer && outer->scope == scope)
        return CLB_OK;
    clbi_variable *variable;
    CLB_TRY(CLBI_TAKE(variable, &r->p->e->arena, 1));
    *variable =
        (clbi_variable){name, scope, scope->nvariables++, .outer = outer, .next = scope->variables};
    scope->variables = variable;
    CLB_TRY(CLBI_RESERVE(r->variables, r->capacity, r->index.count + 1));
    r->variables[r->index.count] = variable;
    return clbi_hash_index_add(&r->index, hash_of(scope, name));
}

static clb_status declare_target(resolver *r, clbi_scope *scope, const clbi_ast *target)
{
    if (target->kind == CLBI_AST_NAME)
        return declare(r, scope, target->word);
    for (const clbi_ast *part = target->first; part && target->kind != CLBI_AST_CHAIN;
         part = part->next)
        CLB_TRY(declare_target(r, scope, part));
    return CLB_OK;
}

/* Declares what the statements, or the clauses, in `parent` assign to. */
static clb_status declare_within(resolver *r, clbi_scope *scope, const clbi_ast *parent)
{
    CLBI_EACH_PART (part, parent) {
        const bool is_target =
            parent->kind == CLBI_AST_ASSIGN
                ? part != parent->first
                : (parent->kind == CLBI_AST_FOR || parent->kind == CLBI_AST_UPDATE) &&
                      part == parent->first;
        const int before = scope->nvariables;
        if (is_target)
            CLB_TRY(declare_target(r, scope, part));
        else if (part->kind == CLBI_AST_DEF || part->kind == CLBI_AST_IMPORT ||
                 part->kind == CLBI_AST_PARAMETER)
            CLB_TRY(declare(r, scope, part->word));
        else if (part->kind >= CLBI_AST_BLOCK)
            CLB_TRY(declare_within(r, scope, part));
        if (part->kind == CLBI_AST_PARAMETER && scope->nvariables == before)
            return CLBI_SYNTAX_ERROR(r->p, part->at, "two parameters are named '%.*s'",
                                     CLBI_SHOW(part->word));
    }
    return CLB_OK;
}

/* The defaults of a def, and the first source of a comprehension, belong to the scope around it. */
static clb_status resolve_inner(resolver *r, clbi_scope *outer, clbi_ast *node)
{
    const bool is_def = node->kind == CLBI_AST_DEF;
    clbi_scope *scope;
    CLB_TRY(CLBI_TAKE(scope, &r->p->e->arena, 1));
    *scope = (clbi_scope){.outer = outer, .is_in_def = is_def || outer->is_in_def};
    node->scope = scope;
    for (clbi_scope *around = outer; around && (is_def || node->code != CLBI_USED_AT_ONCE);
         around = around->outer)
        around->is_captured = true;
    CLB_TRY(declare_within(r, scope, node));
    for (clbi_ast *part = node->first; part; part = part->next) {
        if (part->kind == CLBI_AST_PARAMETER) {
            part->variable = find(r, scope, part->word);
            CLB_TRY(part->first ? resolve(r, outer, part->first) : CLB_OK);
        } else if (!is_def && part == node->first->next) {
            CLB_TRY(resolve(r, scope, part->first));
            CLB_TRY(resolve(r, outer, part->last));
        } else {
            CLB_TRY(resolve(r, scope, part));
        }
    }
    return CLB_OK;
}

static clb_status resolve(resolver *r, clbi_scope *scope, clbi_ast *node)
{
    if (node->kind == CLBI_AST_NAME || node->kind == CLBI_AST_DEF || node->kind == CLBI_AST_IMPORT)
        node->variable = find(r, scope, node->word);
    if (node->kind == CLBI_AST_DEF || node->kind == CLBI_AST_GENERATOR)
        return resolve_inner(r, scope, node);
    for (clbi_ast *part = node->first; part; part = part->next)
        CLB_TRY(resolve(r, scope, part));
    return CLB_OK;
}

static clb_status resolve_text(resolver *r, clb_expr *e)
{
    for (size_t i = 0; i < e->nparameters; i++) {
        const clbi_word name = clbi_word_of(e->parameters[i].name);
        CLB_TRY(declare(r, &e->scope, name));
        e->parameters[i].variable = find(r, &e->scope, name);
    }
    /* What a file of the library defines is found among the language's functions. */
    if (e->author != CLBI_AUTHOR_LIBRARY)
        CLB_TRY(declare_within(r, &e->scope, e->body));
    return resolve(r, &e->scope, e->body);
}

clb_status clbi_resolve_names(clbi_parser *p)
{
    resolver r = {.p = p};
    const clb_status status = resolve_text(&r, p->e);
    clbi_hash_index_destroy(&r.index);
    clbi_free(r.variables);
    return status;
}

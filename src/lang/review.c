/* One walk over a text, which checks every name that the text does not assign itself. */
#include "lang/review.h"

#include "base/memory.h"
#include "lang/builtins/vocabulary.h"

typedef struct place {
    const clb_expr *text;
    const clbi_scope *scope;
} place;

static clb_status review(const place *in, const clbi_ast *node, bool may_be_function);

/* The variables of `scope`, which may be NULL, are suggested too. */
static clb_status refuse(const place *in, const char *at, const char *module, clbi_word name,
                         bool is_called, const clbi_scope *scope)
{
    clbi_suggestion near = {.wanted = name};
    for (; scope; scope = scope->outer)
        for (const clbi_variable *other = scope->variables; other; other = other->next)
            clbi_suggest(&near, other->name);
    const clb_status status =
        clbi_refuse_unknown(module ? module : clbi_bare_module(CLBI_AUTHOR_USER), is_called, &near);
    clbi_locate_error(in->text->source, at);
    return status;
}

/* Sets *module if the name is that of one. A function's name that stands where only a value can is
 * most likely a parameter that was left out. */
static clb_status review_name(const char **module, const place *in, const clbi_ast *node,
                              bool may_be_function)
{
    clbi_object global;
    *module = NULL;
    if (node->variable)
        return CLB_OK;
    if (!clbi_global_find(&global, NULL, CLBI_AUTHOR_USER, node->word) ||
        (global.type == CLBI_FUNCTION && !may_be_function))
        return refuse(in, node->at, NULL, node->word, false, in->scope);
    *module = global.type == CLBI_MODULE ? global.path.module : NULL;
    return CLB_OK;
}

static clb_status review_callee(const place *in, const clbi_ast *name)
{
    if (name->variable || clbi_function_find_callee(clbi_bare_module(CLBI_AUTHOR_USER), name->word))
        return CLB_OK;
    return refuse(in, name->at, NULL, name->word, true, in->scope);
}

/* `module` is that of the subject, if it is known to be one. Any variable might hold a module. */
static clb_status review_method(const place *in, const clbi_ast *link, const char *module,
                                bool follows_variable)
{
    static const char *const of_values[] = {CLBI_METHODS, "list", "str", "dict"};
    static const char *const of_modules[] = {"functional", "math",  "special",   "linalg",
                                             "masked",     "numpy", "functools", "itertools"};
    bool exists = module && clbi_function_find_callee(module, link->word);
    for (size_t i = 0; !module && i < CLBI_COUNT(of_values); i++)
        exists |= clbi_function_find_callee(of_values[i], link->word) != NULL;
    for (size_t i = 0; follows_variable && i < CLBI_COUNT(of_modules); i++)
        exists |= clbi_function_find_callee(of_modules[i], link->word) != NULL;
    return exists ? CLB_OK
                  : refuse(in, link->at, module ? module : CLBI_METHODS, link->word, true, NULL);
}

static clb_status review_attribute(const char **module, const place *in, const clbi_ast *link)
{
    clbi_object member;
    if (!*module)
        return CLB_OK;
    if (!clbi_global_find(&member, *module, CLBI_AUTHOR_USER, link->word))
        return refuse(in, link->at, *module, link->word, false, NULL);
    *module = member.type == CLBI_MODULE ? member.path.module : NULL;
    return CLB_OK;
}

static clb_status review_chain(const place *in, const clbi_ast *chain)
{
    const clbi_ast *head = chain->first;
    const bool is_named = head->kind == CLBI_AST_NAME;
    const char *module = NULL;
    if (is_named && head->next->kind == CLBI_AST_CALL)
        CLB_TRY(review_callee(in, head));
    else
        CLB_TRY(is_named ? review_name(&module, in, head, false)
                         : review(in, head, head->next->kind == CLBI_AST_CALL));
    for (const clbi_ast *link = head->next; link; link = link->next) {
        if (link->kind == CLBI_AST_ATTRIBUTE) {
            CLB_TRY(review_attribute(&module, in, link));
            continue;
        }
        if (link->kind == CLBI_AST_METHOD)
            CLB_TRY(review_method(in, link, module, is_named && !module && link == head->next));
        module = NULL;
        CLB_TRY(review(in, link, false));
    }
    return CLB_OK;
}

/* `a > 0 & b < 1` would fail in its `&`, with a message that misses the cause. */
static clb_status review_comparison(const place *in, const clbi_ast *comparison)
{
    for (const clbi_ast *link = comparison->first->next; link->next; link = link->next) {
        const clbi_ast *last = link->first->last;
        if (link->first->kind != CLBI_AST_CHAIN || last->kind != CLBI_AST_OPERATOR ||
            (last->code != CLB_OP_BITWISE_AND && last->code != CLB_OP_BITWISE_OR))
            continue;
        clbi_error_set("these comparisons are chained, since & and | bind tighter; write "
                       "(a < b) & (c < d)");
        clbi_locate_error(in->text->source, last->at);
        return CLB_ERROR_SYNTAX;
    }
    return CLB_OK;
}

static clb_status review(const place *in, const clbi_ast *node, bool may_be_function)
{
    const char *module;
    if (node->kind == CLBI_AST_COMPARISON)
        CLB_TRY(review_comparison(in, node));
    if (node->kind == CLBI_AST_NAME)
        return review_name(&module, in, node, may_be_function);
    if (node->kind == CLBI_AST_CHAIN)
        return review_chain(in, node);
    const bool needs_values = node->kind == CLBI_AST_OPERATOR || node->kind == CLBI_AST_PREFIX ||
                              (node->kind == CLBI_AST_RETURN && node == in->text->body->last);
    const place inside = {in->text, node->scope ? node->scope : in->scope};
    CLBI_EACH_PART (part, node)
        CLB_TRY(review(&inside, part, !needs_values));
    return CLB_OK;
}

clb_status clbi_review(const clb_expr *e)
{
    CLB_TRY(clbi_vocabulary_open());
    return review(&(place){e, &e->scope}, e->body, true);
}

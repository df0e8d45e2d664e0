/* One walk over a text, which checks every name that the text does not assign itself. */
#include "lang/review.h"

#include "base/memory.h"
#include "lang/builtins/vocabulary.h"

static clb_status review(const clb_expr *e, const clbi_ast *node, bool may_be_function);

/* `variable` is the name's own, if it is a bare one. */
static clb_status refuse(const clb_expr *e, const char *at, const char *module, clbi_word name,
                         bool is_called, const clbi_variable *variable)
{
    clbi_suggestion near = {.wanted = name};
    for (const clbi_scope *scope = variable ? variable->scope : NULL; scope; scope = scope->outer)
        for (const clbi_variable *other = scope->variables; other; other = other->next)
            if (other->is_assigned)
                clbi_suggest(&near, other->name);
    const clb_status status =
        clbi_refuse_unknown(module ? module : clbi_bare_module(e->author), is_called, &near);
    clbi_locate_error(e->source, at);
    return status;
}

/* Sets *module if the name is that of one. A function's name that stands where only a value can is
 * most likely a parameter that was left out. */
static clb_status review_name(const char **module, const clb_expr *e, const clbi_ast *node,
                              bool may_be_function)
{
    const clbi_variable *variable = node->variable;
    clbi_object global;
    *module = NULL;
    if (clbi_is_assigned(variable))
        return CLB_OK;
    if (!clbi_global_find(&global, NULL, e->author, variable->name) ||
        (global.type == CLBI_FUNCTION && !may_be_function))
        return refuse(e, node->at, NULL, variable->name, false, variable);
    *module = global.type == CLBI_MODULE ? global.path.module : NULL;
    return CLB_OK;
}

static clb_status review_callee(const clb_expr *e, const clbi_ast *name)
{
    const clbi_variable *variable = name->variable;
    if (clbi_is_assigned(variable) ||
        clbi_function_find_callee(clbi_bare_module(e->author), variable->name))
        return CLB_OK;
    return refuse(e, name->at, NULL, variable->name, true, variable);
}

/* `module` is that of the subject, if it is known to be one. Any variable might hold a module. */
static clb_status review_method(const clb_expr *e, const clbi_ast *link, const char *module,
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
                  : refuse(e, link->at, module ? module : CLBI_METHODS, link->word, true, NULL);
}

static clb_status review_attribute(const char **module, const clb_expr *e, const clbi_ast *link)
{
    clbi_object member;
    if (!*module)
        return CLB_OK;
    if (!clbi_global_find(&member, *module, e->author, link->word))
        return refuse(e, link->at, *module, link->word, false, NULL);
    *module = member.type == CLBI_MODULE ? member.path.module : NULL;
    return CLB_OK;
}

static clb_status review_chain(const clb_expr *e, const clbi_ast *chain)
{
    const clbi_ast *head = chain->first;
    const bool is_named = head->kind == CLBI_AST_NAME;
    const char *module = NULL;
    if (is_named && head->next->kind == CLBI_AST_CALL)
        CLB_TRY(review_callee(e, head));
    else
        CLB_TRY(is_named ? review_name(&module, e, head, false)
                         : review(e, head, head->next->kind == CLBI_AST_CALL));
    for (const clbi_ast *link = head->next; link; link = link->next) {
        if (link->kind == CLBI_AST_ATTRIBUTE) {
            CLB_TRY(review_attribute(&module, e, link));
            continue;
        }
        if (link->kind == CLBI_AST_METHOD)
            CLB_TRY(review_method(e, link, module, is_named && !module && link == head->next));
        module = NULL;
        CLB_TRY(review(e, link, false));
    }
    return CLB_OK;
}

/* `a > 0 & b < 1` would fail in its `&`, with a message that misses the cause. */
static clb_status review_comparison(const clb_expr *e, const clbi_ast *comparison)
{
    for (const clbi_ast *link = comparison->first->next; link->next; link = link->next) {
        const clbi_ast *last = link->first->last;
        if (link->first->kind != CLBI_AST_CHAIN || last->kind != CLBI_AST_OPERATOR ||
            (last->code != CLB_OP_BITWISE_AND && last->code != CLB_OP_BITWISE_OR))
            continue;
        clbi_error_set("these comparisons are chained, since & and | bind tighter; write "
                       "(a < b) & (c < d)");
        clbi_locate_error(e->source, last->at);
        return CLB_ERROR_SYNTAX;
    }
    return CLB_OK;
}

static clb_status review(const clb_expr *e, const clbi_ast *node, bool may_be_function)
{
    const char *module;
    if (node->kind == CLBI_AST_COMPARISON)
        CLB_TRY(review_comparison(e, node));
    if (node->kind == CLBI_AST_NAME)
        return review_name(&module, e, node, may_be_function);
    if (node->kind == CLBI_AST_CHAIN)
        return review_chain(e, node);
    const bool needs_values = node->kind == CLBI_AST_OPERATOR || node->kind == CLBI_AST_PREFIX ||
                              (node->kind == CLBI_AST_RETURN && node == e->body->last);
    CLBI_EACH_PART (part, node)
        CLB_TRY(review(e, part, !needs_values));
    return CLB_OK;
}

clb_status clbi_review(const clb_expr *e)
{
    CLB_TRY(clbi_vocabulary_open());
    return review(e, e->body, true);
}

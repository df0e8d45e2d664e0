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
static clb_status refuse(const place *in, const char *at, clbi_module module, clbi_word name,
                         bool is_called, const clbi_scope *scope)
{
    clbi_suggestion near = {.wanted = name};
    for (; scope; scope = scope->outer)
        for (const clbi_variable *other = scope->variables; other; other = other->next)
            clbi_suggest(&near, other->name);
    const clb_status status = clbi_refuse_unknown(module, is_called, &near);
    clbi_locate_error(in->text->source, at);
    return status;
}

/* Sets *module if the name is that of one. A function's name that stands where only a value can is
 * most likely a parameter that was left out. */
static clb_status review_name(clbi_module *module, const place *in, const clbi_ast *node,
                              bool may_be_function)
{
    clbi_object global;
    *module = CLBI_NO_MODULE;
    if (node->variable)
        return CLB_OK;
    if (!clbi_global_find(&global, CLBI_NO_MODULE, CLBI_AUTHOR_USER, node->word, false) ||
        (global.type == CLBI_FUNCTION && !may_be_function))
        return refuse(in, node->at, CLBI_NO_MODULE, node->word, false, in->scope);
    *module = global.type == CLBI_MODULE ? (clbi_module)global.module : CLBI_NO_MODULE;
    return CLB_OK;
}

static clb_status review_callee(const place *in, const clbi_ast *name)
{
    if (name->variable || clbi_function_find(CLBI_NO_MODULE, CLBI_AUTHOR_USER, name->word))
        return CLB_OK;
    return refuse(in, name->at, CLBI_NO_MODULE, name->word, true, in->scope);
}

/* `module` is that of the subject, if it is known to be one. Any other might be any value. */
static clb_status review_method(const place *in, const clbi_ast *link, clbi_module module)
{
    for (clbi_module other = CLBI_IN_PYTHON; other < CLBI_IN_PRIM; other++)
        if ((!module || other == module) && clbi_function_find(other, CLBI_AUTHOR_USER, link->word))
            return CLB_OK;
    return refuse(in, link->at, module ? module : CLBI_IN_TENSOR, link->word, true, NULL);
}

static clb_status review_attribute(clbi_module *module, const place *in, const clbi_ast *link)
{
    clbi_object member;
    if (!*module)
        return CLB_OK;
    if (!clbi_global_find(&member, *module, CLBI_AUTHOR_USER, link->word, false))
        return refuse(in, link->at, *module, link->word, false, NULL);
    *module = member.type == CLBI_MODULE ? (clbi_module)member.module : CLBI_NO_MODULE;
    return CLB_OK;
}

static clb_status review_chain(const place *in, const clbi_ast *chain)
{
    const clbi_ast *head = chain->first;
    const bool is_named = head->kind == CLBI_AST_NAME;
    clbi_module module = CLBI_NO_MODULE;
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
            CLB_TRY(review_method(in, link, module));
        module = CLBI_NO_MODULE;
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
    clbi_module module;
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

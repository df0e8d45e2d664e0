/* Counts results without running anything. A value is "single" if it can only be a tensor or a
 * number, and a text has a count if all its returns give the same number of singles. */
#include "lang/result_count.h"

#include "lang/builtins/vocabulary.h"

/* Each pass learns from assignments that come after a use, as in a loop. */
enum { MAX_PASSES = 4 };

static bool is_single(const clbi_ast *node);

/* Whether a name can hold only singles. One that the text does not assign is a constant. */
static bool holds_singles(const clbi_variable *variable)
{
    while (variable && !variable->may_be_compound)
        variable = variable->outer;
    return !variable;
}

/* A method has a single as its `subject`. A function needs one as its first argument. */
static bool call_is_single(clbi_module module, clbi_word name, const clbi_ast *call, bool subject)
{
    const clbi_function *function = clbi_function_find(module, CLBI_AUTHOR_USER, name);
    /* A keyword can turn Python's max() into PyTorch's, and out= can be a tuple. */
    const bool is_pythons = function && clbi_module_is_pythons(function->module);
    CLBI_EACH_PART (argument, call)
        if (argument->kind == CLBI_AST_KEYWORD &&
            (is_pythons || clbi_word_among(argument->word, "out **")))
            return false;
    return function && function->traits & CLBI_GIVES_ONE &&
           (subject || (call->first && is_single(call->first)));
}

/* `single` says whether the value before the link is one. */
static bool link_is_single(const clbi_ast *link, bool single)
{
    switch (link->kind) {
    case CLBI_AST_OPERATOR: /* only + and * make sequences */
        if (link->code == CLB_OP_ADD)
            return single || is_single(link->first);
        return link->code != CLB_OP_MUL || (single && is_single(link->first));
    case CLBI_AST_ATTRIBUTE:
        return single && clbi_word_among(link->word, "T mT ndim");
    case CLBI_AST_METHOD:
        return single && call_is_single(CLBI_IN_TENSOR, link->word, link, true);
    default:
        return single && link->kind == CLBI_AST_SUBSCRIPT;
    }
}

static bool chain_is_single(const clbi_ast *chain)
{
    const clbi_ast *head = chain->first;
    const clbi_ast *link = head->next;
    bool single = is_single(head);
    clbi_object global;
    if (single && head->kind == CLBI_AST_NAME && link->kind == CLBI_AST_CALL) {
        single = call_is_single(CLBI_NO_MODULE, head->word, link, false);
        link = link->next;
    } else if (single && head->kind == CLBI_AST_NAME && !head->variable &&
               clbi_global_find(&global, CLBI_NO_MODULE, CLBI_AUTHOR_USER, head->word, false) &&
               global.type == CLBI_MODULE) {
        single = link->kind == CLBI_AST_METHOD &&
                 call_is_single((clbi_module)global.module, link->word, link, false);
        link = link->next;
    }
    for (; link; link = link->next)
        single = link_is_single(link, single);
    return single;
}

static bool is_single(const clbi_ast *node)
{
    switch (node->kind) {
    case CLBI_AST_NAME:
        return holds_singles(node->variable);
    case CLBI_AST_CHAIN:
        return chain_is_single(node);
    case CLBI_AST_CONDITIONAL:
        return is_single(node->first->next) && is_single(node->last);
    default:
        return node->kind == CLBI_AST_NUMBER || node->kind == CLBI_AST_IMAGINARY ||
               node->kind == CLBI_AST_PREFIX || node->kind == CLBI_AST_COMPARISON;
    }
}

static size_t count_singles(const clbi_ast *node)
{
    if (node->kind != CLBI_AST_TUPLE && node->kind != CLBI_AST_LIST)
        return is_single(node);
    size_t total = 0;
    CLBI_EACH_PART (part, node) {
        const size_t count = count_singles(part);
        if (count == 0)
            return 0;
        total += count;
    }
    return total;
}

/* What one pass over the statements has found. */
typedef struct findings {
    bool has_learnt;
    bool returns;
    size_t count;
} findings;

static void mark_compound(findings *found, const clbi_ast *target)
{
    if (target->kind == CLBI_AST_TUPLE || target->kind == CLBI_AST_LIST ||
        target->kind == CLBI_AST_STARRED) {
        CLBI_EACH_PART (part, target)
            mark_compound(found, part);
    } else if (target->kind != CLBI_AST_CHAIN) {
        found->has_learnt |= !target->variable->may_be_compound;
        target->variable->may_be_compound = true;
    }
}

static void scan(findings *found, const clbi_ast *node)
{
    const clbi_ast *first = node->first;
    if (node->kind == CLBI_AST_RETURN) {
        const size_t count = count_singles(first);
        found->count = !found->returns || found->count == count ? count : 0;
        found->returns = true;
    } else if (node->kind == CLBI_AST_ASSIGN) {
        const bool single = is_single(first);
        for (const clbi_ast *target = first->next; target; target = target->next)
            if (!single || target->kind != CLBI_AST_NAME)
                mark_compound(found, target);
    } else if (node->kind == CLBI_AST_FOR || (node->kind == CLBI_AST_UPDATE &&
                                              node->code == CLB_OP_MUL && !is_single(node->last))) {
        mark_compound(found, first);
    } else if (node->kind == CLBI_AST_DEF || node->kind == CLBI_AST_IMPORT ||
               (node->kind == CLBI_AST_PARAMETER &&
                (clbi_gathers(node) || (first && !is_single(first))))) {
        mark_compound(found, node);
        return;
    }
    CLBI_EACH_PART (part, node)
        if (part->kind >= CLBI_AST_BLOCK)
            scan(found, part);
}

size_t clbi_evident_result_count(clb_expr *e)
{
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        findings found = {0};
        scan(&found, e->body);
        if (e->body->last->kind == CLBI_AST_DEF)
            CLBI_EACH_PART (part, e->body->last)
                scan(&found, part);
        if (!found.has_learnt)
            return found.count;
    }
    return 0;
}

/* Expressions and targets. They share a file because each can hold the other. */
#include "lang/interpreter/expression.h"

#include "base/memory.h"
#include "lang/interpreter/dict.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"
#include "lang/interpreter/subscript.h"

/* Names */

/* Returns the innermost value of a variable, or NULL if it has none. */
static clbi_object *find_variable(const clbi_run *run, const clbi_variable *variable)
{
    for (const clbi_frame *frame = run->frame; frame && frame->variables; frame = frame->outer) {
        if (frame->variables[variable->index].type != CLBI_ABSENT)
            return &frame->variables[variable->index];
        variable = variable->outer;
    }
    return NULL;
}

static clb_status evaluate_name(clbi_object *out, clbi_run *run, const clbi_variable *variable)
{
    clbi_object *value = find_variable(run, variable);
    if (!value)
        return run->dialect->look_up(out, run, NULL, variable->name);
    if (value->is_used_up)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "'%.*s' is an iterator, which Python can go through only once; make a "
                         "list() of it",
                         CLBI_SHOW(variable->name));
    *out = *value;
    value->is_used_up = value->is_iterator && clbi_in_users_text(run);
    return CLB_OK;
}

/* Before a bracket, only a variable that can be called hides a function: `mean(x) - mean`. */
static clbi_object find_callee(const clbi_run *run, const clbi_variable *variable)
{
    const clbi_object *value = find_variable(run, variable);
    if (value &&
        (value->type == CLBI_FUNCTION || value->type == CLBI_CLOSURE || value->is_python_type))
        return *value;
    return (clbi_object){.type = CLBI_FUNCTION, .path.name = variable->name};
}

/* Displays */

static clb_status add_item(clbi_sequence *sequence, clbi_run *run, const clbi_ast *node)
{
    const bool is_starred = node->kind == CLBI_AST_STARRED;
    const clbi_sequence *items;
    clbi_object item;
    CLB_TRY(clbi_evaluate_expression(&item, run, is_starred ? node->first : node));
    if (!is_starred)
        return clbi_sequence_append(run, sequence, &item);
    CLB_TRY(clbi_iterate(&items, run, &item));
    return clbi_sequence_extend(run, sequence, items);
}

static clb_status evaluate_items(clbi_object *out, clbi_run *run, const clbi_ast *node,
                                 clbi_type type)
{
    size_t count = 0;
    CLBI_EACH_PART (part, node)
        count++;
    CLB_TRY(clbi_sequence_make(out, run, type, count, NULL));
    out->sequence->count = 0;
    CLBI_EACH_PART (part, node)
        CLB_TRY(add_item(out->sequence, run, part));
    return CLB_OK;
}

/* A comprehension's variables are its own, so the frame's are put aside while it runs. */
static clb_status swap_variables(clbi_sequence *kept, size_t *restored, clbi_run *run,
                                 const clbi_ast *target)
{
    if (target->kind == CLBI_AST_NAME) {
        clbi_object *variable = &run->frame->variables[target->variable->index];
        if (!restored)
            return clbi_sequence_append(run, kept, variable);
        *variable = kept->items[(*restored)++];
    } else if (target->kind != CLBI_AST_CHAIN) {
        CLBI_EACH_PART (part, target)
            CLB_TRY(swap_variables(kept, restored, run, part));
    }
    return CLB_OK;
}

static clb_status run_clauses(clbi_sequence *list, clbi_run *run, const clbi_ast *item,
                              const clbi_ast *clause)
{
    for (; clause && clause->kind != CLBI_AST_FOR; clause = clause->next) {
        bool truth;
        CLB_TRY(clbi_evaluate_condition(&truth, run, clause));
        if (!truth)
            return CLB_OK;
    }
    if (!clause)
        return add_item(list, run, item);
    if (!run->frame->variables)
        return CLBI_ILL_FORMED("a default in the library cannot be a comprehension");
    clbi_object source;
    const clbi_sequence *items;
    clbi_sequence kept = {0};
    CLB_TRY(clbi_enter(run));
    CLB_TRY(clbi_evaluate_expression(&source, run, clause->last));
    CLB_TRY(clbi_blame(run, clause->last->at, clbi_iterate(&items, run, &source)));
    CLB_TRY(swap_variables(&kept, NULL, run, clause->first));
    for (size_t i = 0; i < items->count; i++) {
        CLB_TRY(clbi_assign(run, clause->first, &items->items[i]));
        CLB_TRY(run_clauses(list, run, item, clause->next));
    }
    run->depth--;
    return swap_variables(&kept, &(size_t){0}, run, clause->first);
}

/* Chains */

static clb_status push_argument(clbi_arguments *arguments, clbi_word keyword,
                                const clbi_object *value)
{
    CLB_TRY(CLBI_RESERVE(arguments->items, arguments->capacity, arguments->count + 1));
    arguments->items[arguments->count++] = (clbi_argument){keyword, *value};
    return CLB_OK;
}

static clb_status push_entries(clbi_arguments *arguments, clbi_run *run, const clbi_object *dict)
{
    if (dict->type != CLBI_DICT)
        return CLBI_MISMATCH(dict, "a dict after '**'");
    const clbi_sequence *entries = dict->sequence;
    for (size_t i = 0; i < entries->count; i += 2) {
        const clbi_object *key = &entries->items[i];
        if (key->type != CLBI_STRING || key->string.length == 0)
            return CLBI_MISMATCH(key, "a name as the key of a dict after '**'");
        CLB_TRY(push_argument(arguments, key->string, &entries->items[i + 1]));
    }
    return clbi_spend(run, entries->count);
}

static clb_status add_argument(clbi_arguments *arguments, clbi_run *run, const clbi_ast *node)
{
    const clbi_word keyword = node->kind == CLBI_AST_KEYWORD ? node->word : clbi_word_of("");
    const bool is_starred = node->kind == CLBI_AST_STARRED;
    clbi_object value;
    CLB_TRY(
        clbi_evaluate_expression(&value, run, keyword.length || is_starred ? node->first : node));
    if (clbi_word_is(keyword, "**"))
        return push_entries(arguments, run, &value);
    if (!is_starred)
        return push_argument(arguments, keyword, &value);
    const clbi_sequence *items;
    CLB_TRY(clbi_iterate(&items, run, &value));
    CLB_TRY(clbi_spend(run, items->count));
    if (arguments->count + items->count > CLBI_MAX_ITEMS)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "a call can have at most %d arguments", CLBI_MAX_ITEMS);
    for (size_t i = 0; i < items->count; i++)
        CLB_TRY(push_argument(arguments, keyword, &items->items[i]));
    return CLB_OK;
}

/* Calls *value, or its method, and replaces it with the result. */
static clb_status follow_call(clbi_object *value, clbi_run *run, const clbi_ast *link)
{
    clbi_object function = *value;
    clbi_arguments arguments = {0};
    clb_status status = CLB_OK;
    if (link->kind == CLBI_AST_METHOD) {
        const bool in_module = value->type == CLBI_MODULE;
        function =
            (clbi_object){.type = CLBI_FUNCTION,
                          .path = {in_module ? value->path.module : CLBI_METHODS, link->word}};
        if (!in_module)
            status = push_argument(&arguments, clbi_word_of(""), value);
    }
    for (const clbi_ast *part = link->first; part && status == CLB_OK; part = part->next)
        status = add_argument(&arguments, run, part);
    if (status == CLB_OK)
        status = run->dialect->call(value, run, &function, &arguments);
    clbi_free(arguments.items);
    return status;
}

static clb_status follow_link(clbi_object *value, clbi_run *run, const clbi_ast *link)
{
    if (link->kind == CLBI_AST_CALL || link->kind == CLBI_AST_METHOD)
        return follow_call(value, run, link);
    clbi_object other = *value;
    if (link->kind == CLBI_AST_ATTRIBUTE)
        return run->dialect->look_up(value, run, &other, link->word);
    CLB_TRY(clbi_evaluate_expression(&other, run, link->first));
    if (link->kind == CLBI_AST_SUBSCRIPT)
        return clbi_get_item(value, run, value, &other);
    return clbi_binary(value, run, link->code, value, &other);
}

/* Follows the links that come before `end`. */
static clb_status evaluate_chain(clbi_object *out, clbi_run *run, const clbi_ast *chain,
                                 const clbi_ast *end)
{
    const clbi_ast *head = chain->first;
    if (head->kind == CLBI_AST_NAME && head->next->kind == CLBI_AST_CALL)
        *out = find_callee(run, head->variable);
    else
        CLB_TRY(clbi_evaluate_expression(out, run, head));
    for (const clbi_ast *link = head->next; link != end; link = link->next) {
        CLB_TRY(clbi_spend(run, 1));
        CLB_TRY(clbi_blame(run, link->at, follow_link(out, run, link)));
    }
    return CLB_OK;
}

/* Conditions */

static clb_status evaluate_comparison(clbi_object *out, clbi_run *run, const clbi_ast *node)
{
    clbi_object left;
    CLB_TRY(clbi_evaluate_expression(&left, run, node->first));
    bool truth = true;
    for (const clbi_ast *link = node->first->next; link && truth; link = link->next) {
        clbi_object right;
        CLB_TRY(clbi_evaluate_expression(&right, run, link->first));
        CLB_TRY(clbi_blame(run, link->at, clbi_binary(out, run, link->code, &left, &right)));
        if (link->next && clbi_truth(&truth, out) != CLB_OK)
            return clbi_blame(run, link->next->at,
                              CLBI_ILL_FORMED("comparisons of tensors cannot be chained; write "
                                              "(a < b) & (b < c)"));
        left = right;
    }
    return CLB_OK;
}

/* `and` stops at the first value that is false, and `or` at the first that is true. */
static clb_status evaluate_until(clbi_object *out, clbi_run *run, const clbi_ast *node, bool stop)
{
    bool truth = !stop;
    for (const clbi_ast *part = node->first; part && truth != stop; part = part->next) {
        CLB_TRY(clbi_evaluate_expression(out, run, part));
        if (part->next)
            CLB_TRY(clbi_blame(run, part->at, clbi_truth(&truth, out)));
    }
    return CLB_OK;
}

clb_status clbi_evaluate_condition(bool *truth, clbi_run *run, const clbi_ast *node)
{
    clbi_object value;
    CLB_TRY(clbi_evaluate_expression(&value, run, node));
    return clbi_blame(run, node->at, clbi_truth(truth, &value));
}

/* Any expression */

clb_status clbi_evaluate_def(clbi_object *out, clbi_run *run, const clbi_ast *def)
{
    size_t count = 0;
    CLBI_EACH_PART (part, def)
        count++;
    clbi_closure *closure;
    clbi_object *defaults;
    CLB_TRY(CLBI_TAKE(closure, &run->arena, 1));
    CLB_TRY(CLBI_TAKE(defaults, &run->arena, count));
    *closure = (clbi_closure){def, run->frame, defaults};
    for (const clbi_ast *part = def->first; part != def->last; part = part->next, defaults++)
        if (part->first)
            CLB_TRY(clbi_evaluate_expression(defaults, run, part->first));
    *out = (clbi_object){.type = CLBI_CLOSURE, .closure = closure};
    return CLB_OK;
}

static clb_status evaluate(clbi_object *out, clbi_run *run, const clbi_ast *node)
{
    bool truth;
    switch (node->kind) {
    case CLBI_AST_NUMBER:
        *out = clbi_number_object(node->number);
        return CLB_OK;
    case CLBI_AST_STRING:
        *out = clbi_string_object(node->word);
        return CLB_OK;
    case CLBI_AST_ELLIPSIS:
        *out = (clbi_object){.type = CLBI_DOTS};
        return CLB_OK;
    case CLBI_AST_NAME:
        return evaluate_name(out, run, node->variable);
    case CLBI_AST_FORMAT:
        CLB_TRY(evaluate_items(out, run, node, CLBI_TUPLE));
        return clbi_spell(out, run, out->sequence->count, out->sequence->items, clbi_word_of(""));
    case CLBI_AST_TUPLE:
        return evaluate_items(out, run, node, CLBI_TUPLE);
    case CLBI_AST_LIST:
        return evaluate_items(out, run, node, CLBI_LIST);
    case CLBI_AST_DICT:
        CLB_TRY(clbi_evaluate_expression(out, run, node->first));
        return clbi_dict_make(out, run, out->sequence);
    case CLBI_AST_LAMBDA:
        return clbi_evaluate_def(out, run, node->first);
    case CLBI_AST_SLICE:
        return evaluate_items(out, run, node, CLBI_SLICE);
    case CLBI_AST_COMPREHENSION:
        CLB_TRY(clbi_sequence_make(out, run, CLBI_LIST, 0, NULL));
        out->is_iterator = node->code;
        return run_clauses(out->sequence, run, node->first, node->first->next);
    case CLBI_AST_PREFIX:
        CLB_TRY(clbi_evaluate_expression(out, run, node->first));
        return clbi_unary(out, run, node->code, out);
    case CLBI_AST_COMPARISON:
        return evaluate_comparison(out, run, node);
    case CLBI_AST_AND:
    case CLBI_AST_OR:
        return evaluate_until(out, run, node, node->kind == CLBI_AST_OR);
    case CLBI_AST_CONDITIONAL:
        CLB_TRY(clbi_evaluate_condition(&truth, run, node->first));
        return clbi_evaluate_expression(out, run, truth ? node->first->next : node->last);
    case CLBI_AST_CHAIN:
        return evaluate_chain(out, run, node, NULL);
    default:
        return CLBI_ILL_FORMED("a '*' cannot unpack a value here");
    }
}

clb_status clbi_evaluate_expression(clbi_object *out, clbi_run *run, const clbi_ast *node)
{
    *out = (clbi_object){.type = CLBI_ABSENT};
    clb_status status = clbi_enter(run);
    if (status == CLB_OK)
        status = evaluate(out, run, node);
    run->depth--;
    return status == CLB_OK ? CLB_OK : clbi_blame(run, node->at, status);
}

/* Targets */

clb_status clbi_evaluate_place(clbi_object *subject, clbi_object *key, clbi_run *run,
                               const clbi_ast *target)
{
    CLB_TRY(evaluate_chain(subject, run, target, target->last));
    return clbi_evaluate_expression(key, run, target->last->first);
}

static clb_status unpack(clbi_run *run, const clbi_ast *targets, const clbi_object *value)
{
    const clbi_sequence *source;
    CLB_TRY(clbi_iterate(&source, run, value));
    size_t needed = 0;
    bool has_star = false;
    CLBI_EACH_PART (target, targets) {
        has_star |= target->kind == CLBI_AST_STARRED;
        needed += target->kind != CLBI_AST_STARRED;
    }
    if (has_star ? source->count < needed : source->count != needed)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot unpack %zu values into %s%zu", source->count,
                         has_star ? "at least " : "", needed);

    /* An assignment could change a list that is being unpacked. */
    clbi_object copy;
    if (value->type == CLBI_LIST) {
        CLB_TRY(clbi_sequence_make(&copy, run, CLBI_TUPLE, source->count, source->items));
        source = copy.sequence;
    }
    size_t next = 0;
    CLBI_EACH_PART (target, targets) {
        if (target->kind != CLBI_AST_STARRED) {
            CLB_TRY(clbi_assign(run, target, &source->items[next++]));
            continue;
        }
        clbi_object rest;
        const size_t count = source->count - needed;
        CLB_TRY(
            clbi_sequence_make(&rest, run, CLBI_LIST, count, count ? &source->items[next] : NULL));
        CLB_TRY(clbi_assign(run, target->first, &rest));
        next += count;
    }
    return CLB_OK;
}

clb_status clbi_assign(clbi_run *run, const clbi_ast *target, const clbi_object *value)
{
    CLB_TRY(clbi_spend(run, 1));
    if (target->kind == CLBI_AST_NAME) {
        run->frame->variables[target->variable->index] = *value;
        return CLB_OK;
    }
    if (target->kind != CLBI_AST_CHAIN)
        return clbi_blame(run, target->at, unpack(run, target, value));
    clbi_object subject;
    clbi_object key;
    CLB_TRY(clbi_evaluate_place(&subject, &key, run, target));
    return clbi_blame(run, target->last->at, clbi_set_item(run, &subject, &key, value));
}

/* Expressions and targets. They share a file because each can hold the other. */
#include "lang/interpreter/expression.h"

#include "base/memory.h"
#include "lang/interpreter/complex.h"
#include "lang/interpreter/dict.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"
#include "lang/interpreter/subscript.h"

/* Names */

/* Returns the innermost value of a name, or NULL if it has none. */
static const clbi_object *find_variable(const clbi_run *run, const clbi_ast *name)
{
    const clbi_frame *frame = run->frame;
    for (const clbi_variable *variable = name->variable; variable; variable = variable->outer) {
        while (frame->scope != variable->scope)
            frame = frame->outer;
        if (frame->variables[variable->index].type != CLBI_ABSENT)
            return &frame->variables[variable->index];
    }
    return NULL;
}

/* Before a bracket, only a variable that can be called hides a function: `mean(x) - mean`. */
static clb_status evaluate_name(clbi_object *out, clbi_run *run, const clbi_ast *name,
                                bool is_called)
{
    const clbi_object *value = find_variable(run, name);
    if (value && value->type == CLBI_MISSING)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "the language lacks what was imported as '%.*s'",
                         CLBI_SHOW(name->word));
    if (!value || (is_called && value->type != CLBI_FUNCTION && value->type != CLBI_CLOSURE &&
                   !value->is_python_type))
        return run->dialect->look_up(out, run, NULL, name->word, is_called);
    *out = *value;
    return CLB_OK;
}

/* Displays */

static clb_status add_item(clbi_sequence *sequence, clbi_run *run, const clbi_ast *node)
{
    const bool is_starred = node->kind == CLBI_AST_STARRED;
    clbi_object item;
    CLB_TRY(clbi_evaluate_expression(&item, run, is_starred ? node->first : node));
    return is_starred ? clbi_extend(run, sequence, &item)
                      : clbi_sequence_append(run, sequence, &item);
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

static clb_status evaluate_field(clbi_object *out, clbi_run *run, const clbi_ast *field)
{
    clbi_object spec;
    CLB_TRY(clbi_evaluate_expression(out, run, field->first));
    CLB_TRY(clbi_evaluate_expression(&spec, run, field->last));
    if (field->code)
        CLB_TRY(field->code == 's' ? clbi_spell(out, run, 1, out, clbi_word_of(""))
                                   : clbi_repr(out, run, out));
    return clbi_format(out, run, out, &spec);
}

/* Generators */

/* A `for` clause that is under way, inside those before it. */
typedef struct open_loop {
    const clbi_ast *clause;
    clbi_iterator *items;
} open_loop;

typedef struct generator {
    clbi_iterator iterator;
    const clbi_ast *item;
    clbi_frame frame;
    open_loop *loops;
    size_t nopen;
    bool is_running;
} generator;

static clb_status begin_loop(generator *g, clbi_run *run, const clbi_ast *clause)
{
    open_loop *loop = &g->loops[g->nopen++];
    loop->clause = clause;
    return clbi_evaluate_iterator(&loop->items, run, clause->last);
}

static clb_status resume(clbi_object *item, clbi_run *run, generator *g)
{
    while (g->nopen > 0) {
        const open_loop *loop = &g->loops[g->nopen - 1];
        clbi_object value;
        CLB_TRY(clbi_next(&value, run, loop->items));
        if (value.type == CLBI_ABSENT) {
            g->nopen--;
            continue;
        }
        CLB_TRY(clbi_assign(run, loop->clause->first, &value));
        bool passes = true;
        const clbi_ast *clause = loop->clause->next;
        for (; passes && clause && clause->kind != CLBI_AST_FOR; clause = clause->next)
            CLB_TRY(clbi_evaluate_condition(&passes, run, clause));
        if (passes && !clause)
            return clbi_evaluate_expression(item, run, g->item);
        if (passes)
            CLB_TRY(begin_loop(g, run, clause));
    }
    return CLB_OK;
}

static clb_status next_generated(clbi_object *item, clbi_run *run, clbi_iterator *self)
{
    generator *g = (generator *)self;
    if (g->is_running)
        return CLBI_ILL_FORMED("a generator cannot use its own items");
    const clbi_frame *caller = run->frame;
    run->frame = &g->frame;
    g->is_running = true;
    const clb_status status = resume(item, run, g);
    g->is_running = false;
    run->frame = caller;
    return status;
}

/* As in Python, only the first source is worked out now. */
static clb_status make_generator(clbi_object *out, clbi_run *run, const clbi_ast *node)
{
    size_t nloops = 0;
    CLBI_EACH_PART (part, node)
        nloops += part->kind == CLBI_AST_FOR;
    generator *g;
    CLB_TRY(CLBI_TAKE(g, &run->arena, 1));
    *g = (generator){{.next = next_generated},
                     node->first,
                     .frame = {run->frame->text, node->scope, .outer = run->frame}};
    CLB_TRY(CLBI_TAKE(g->frame.variables, &run->arena, (size_t)node->scope->nvariables));
    CLB_TRY(CLBI_TAKE(g->loops, &run->arena, nloops));
    *out = clbi_iterator_object(&g->iterator);
    return begin_loop(g, run, node->first->next);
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
    if (!clbi_is_sequence(&value))
        CLB_TRY(clbi_collect(&value, run, CLBI_TUPLE, &value));
    const clbi_sequence *items = value.sequence;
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
        CLB_TRY(run->dialect->look_up(&function, run, value, link->word, true));
        if (value->type != CLBI_MODULE)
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
        return run->dialect->look_up(value, run, &other, link->word, false);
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
        CLB_TRY(evaluate_name(out, run, head, true));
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
        if (link->next && clbi_truth(&truth, run, out) != CLB_OK)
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
            CLB_TRY(clbi_blame(run, part->at, clbi_truth(&truth, run, out)));
    }
    return CLB_OK;
}

clb_status clbi_evaluate_condition(bool *truth, clbi_run *run, const clbi_ast *node)
{
    clbi_object value;
    CLB_TRY(clbi_evaluate_expression(&value, run, node));
    return clbi_blame(run, node->at, clbi_truth(truth, run, &value));
}

clb_status clbi_evaluate_iterator(clbi_iterator **items, clbi_run *run, const clbi_ast *node)
{
    clbi_object source;
    CLB_TRY(clbi_evaluate_expression(&source, run, node));
    return clbi_blame(run, node->at, clbi_iterate(items, run, &source));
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
    case CLBI_AST_IMAGINARY:
        return clbi_complex_object(
            out, run, (const clbi_object[]){CLBI_INT(0), clbi_number_object(node->number)});
    case CLBI_AST_STRING:
        *out = clbi_string_object(node->word);
        out->type = node->code == CLBI_NOT_EXACT ? CLBI_MESSAGE : CLBI_STRING;
        return CLB_OK;
    case CLBI_AST_ELLIPSIS:
        *out = (clbi_object){.type = CLBI_DOTS};
        return CLB_OK;
    case CLBI_AST_NAME:
        return evaluate_name(out, run, node, false);
    case CLBI_AST_FIELD:
        return evaluate_field(out, run, node);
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
    case CLBI_AST_GENERATOR:
        return make_generator(out, run, node);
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

clb_status clbi_assign_item(clbi_run *run, const clbi_object *subject, const clbi_object *key,
                            const clbi_object *value)
{
    clbi_object assigned = *value;
    if (subject->type == CLBI_LIST && key->type == CLBI_SLICE)
        CLB_TRY(clbi_collect(&assigned, run, CLBI_TUPLE, value));
    return clbi_set_item(run, subject, key, &assigned);
}

static clb_status unpack(clbi_run *run, const clbi_ast *targets, const clbi_object *value)
{
    /* A list is copied too, since an assignment could change it. */
    clbi_object tuple = *value;
    if (tuple.type != CLBI_TUPLE)
        CLB_TRY(clbi_collect(&tuple, run, CLBI_TUPLE, value));
    const clbi_sequence *source = tuple.sequence;
    size_t needed = 0;
    bool has_star = false;
    CLBI_EACH_PART (target, targets) {
        has_star |= target->kind == CLBI_AST_STARRED;
        needed += target->kind != CLBI_AST_STARRED;
    }
    if (has_star ? source->count < needed : source->count != needed)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot unpack %zu values into %s%zu", source->count,
                         has_star ? "at least " : "", needed);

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
    return clbi_blame(run, target->last->at, clbi_assign_item(run, &subject, &key, value));
}

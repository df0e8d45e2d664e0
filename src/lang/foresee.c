/* The number of a text's results, worked out without operands.
 *
 * The text is run on guesses. Where a condition cannot be decided, both branches are run. What
 * cannot be told within the fuel is taken for one tensor. */
#include "lang/review.h"

#include "base/arithmetic.h"
#include "lang/guess.h"
#include "lang/interpreter/definition.h"

enum { FUEL = 400000 };

typedef struct frame {
    const clb_expr *text;
    guess **variables;
    bool is_file; /* the top of a library file, which has no variables */
    struct frame *outer;
    guess *result; /* of the returns so far */
    int doubts;    /* how many of the open branches and loops may not run */
} frame;

static guess *look(seer *s, frame *f, const clbi_ast *node);
static bool run_block(seer *s, frame *f, const clbi_ast *block);

/* Defs */

static frame *make_frame(seer *s, const clb_expr *text, const clbi_scope *scope, frame *outer)
{
    guess **variables =
        clbi_guess_take(s, scope ? (size_t)scope->nvariables : 0, sizeof *variables);
    frame *f = clbi_guess_take(s, 1, sizeof *f);
    if (f)
        *f = (frame){.text = text, .variables = variables, .is_file = !scope, .outer = outer};
    return f;
}

static guess *call_def(seer *s, const clbi_ast *def, frame *outer, const guess *call)
{
    frame *f = outer ? make_frame(s, outer->text, def->scope, outer) : NULL;
    if (!f)
        return &s->unknown;
    size_t next = 0;
    for (const clbi_ast *parameter = def->first; parameter != def->last;
         parameter = parameter->next) {
        guess **variable = &f->variables[parameter->variable->index];
        const bool gathers = parameter->code == CLBI_BY_GATHERING;
        *variable = gathers ? clbi_guess_empty(s, SEQUENCE) : NULL;
        while (gathers && next < call->count && call->keywords[next].length == 0)
            clbi_guess_append(s, *variable, call->items[next++]);
        if (parameter->code == CLBI_BY_EITHER && next < call->count &&
            call->keywords[next].length == 0)
            *variable = call->items[next++];
        if (!*variable)
            *variable = parameter->first ? look(s, outer, parameter->first) : &s->unknown;
    }
    for (; next < call->count; next++) {
        const clbi_ast *parameter = clbi_def_parameter(&(size_t){0}, def, call->keywords[next]);
        const bool is_dim = call->items[next]->kind == OPERAND &&
                            clbi_word_among(call->keywords[next], "dim axis keepdim");
        if (parameter)
            f->variables[parameter->variable->index] = is_dim ? &s->number : call->items[next];
    }
    (void)run_block(s, f, def->last);
    return f->result ? f->result : &s->unknown;
}

static guess *make_call(seer *s, const guess *call)
{
    const guess *callee = clbi_guess_force(s, call->callee);
    if (callee->kind == CLOSURE)
        return call_def(s, callee->def, callee->outer, call);
    const clbi_qualified_name path = callee->object.path;
    const clbi_function *function =
        is_known(callee, CLBI_FUNCTION) ? clbi_function_find_callee(path.module, path.name) : NULL;
    if (!function)
        return &s->unknown;
    /* With a keyword of PyTorch's, max() and min() are PyTorch's. */
    const clbi_word keyword = call->count ? call->keywords[call->count - 1] : clbi_word_of("");
    if (clbi_word_among(path.name, "max min") &&
        clbi_word_among(keyword, "dim axis keepdim keepdims"))
        function = clbi_function_find("torch", path.name);
    /* See suits_builtin in builtins/dialect.c. */
    if (clbi_word_among(path.name, "max min") && call->outer->text->is_classic &&
        call->count == 2 && keyword.length == 0 && !read_integer(&(int64_t){0}, call->items[1]))
        return &s->tensor;
    const clb_status status = clbi_function_resolve(&function);
    if (status != CLB_OK) {
        s->status = status;
        return &s->unknown;
    }
    if (!function->def)
        return clbi_guess_builtin(s, function, call);
    return call_def(s, function->def, make_frame(s, function->text, NULL, NULL), call);
}

/* Expressions */

static guess *subscript(seer *s, frame *f, guess *subject, const clbi_ast *key)
{
    subject = clbi_guess_force(s, subject);
    if (subject->kind != SEQUENCE)
        return subject->kind == UNKNOWN ? subject : &s->tensor;
    const int64_t count = (int64_t)subject->count;
    int64_t bounds[] = {0, count, 1};
    if (key->kind != CLBI_AST_SLICE) {
        if (!subject->items || !read_integer(bounds, look(s, f, key)) || bounds[0] >= count ||
            bounds[0] < -count)
            return &s->unknown;
        return subject->items[bounds[0] + (bounds[0] < 0 ? count : 0)];
    }
    int64_t *bound = bounds;
    CLBI_EACH_PART (part, key) {
        const guess *g = look(s, f, part);
        if (!subject->items || (!is_known(g, CLBI_NONE) && !read_integer(bound, g)))
            return of_unknown_length(s);
        bound++;
    }
    for (int i = 0; i < 2; i++)
        bounds[i] = bounds[i] < 0 ? clbi_max(bounds[i] + count, 0) : clbi_min(bounds[i], count);
    guess *part = bounds[2] > 0 ? clbi_guess_empty(s, SEQUENCE) : of_unknown_length(s);
    for (int64_t i = bounds[0]; part->items && i < bounds[1]; i += clbi_min(bounds[2], count))
        clbi_guess_append(s, part, subject->items[i]);
    return part;
}

static void add_items(seer *s, frame *f, guess *list, const clbi_ast *node)
{
    CLBI_EACH_PART (part, node) {
        if (part->kind == CLBI_AST_STARRED)
            clbi_guess_extend(s, list, look(s, f, part->first));
        else
            clbi_guess_append(s, list,
                              look(s, f, part->kind == CLBI_AST_KEYWORD ? part->first : part));
    }
}

/* A list that may or may not change has an unknown length from then on. */
static guess *change_list(seer *s, const frame *f, guess *list, clbi_word method, const guess *call)
{
    if (!clbi_word_among(method, "append extend insert pop remove reverse"))
        return &s->number;
    if (f->doubts > 0 || !call->items || call->count != 2 ||
        !clbi_word_among(method, "append extend"))
        list->items = NULL;
    else
        (*method.text == 'a' ? clbi_guess_append : clbi_guess_extend)(s, list, call->items[1]);
    return &s->unknown;
}

static guess *put_off_call(seer *s, frame *f, guess *value, const clbi_ast *link)
{
    const bool is_method = link->kind == CLBI_AST_METHOD;
    const bool in_module = is_known(value, CLBI_MODULE);
    guess *call = clbi_guess_empty(s, CALL);
    if (is_method && !in_module)
        clbi_guess_append(s, call, value);
    add_items(s, f, call, link);
    if (is_method && value->kind == SEQUENCE)
        return change_list(s, f, value, link->word, call);
    size_t nkeywords = 0;
    CLBI_EACH_PART (part, link)
        nkeywords += part->kind == CLBI_AST_KEYWORD;
    clbi_word *keywords = clbi_guess_take(s, call->count, sizeof *keywords);
    if (!call->items || !keywords)
        return &s->unknown;
    size_t place = call->count - nkeywords;
    CLBI_EACH_PART (part, link)
        if (part->kind == CLBI_AST_KEYWORD)
            keywords[place++] = part->word;
    const clbi_object method = {
        .type = CLBI_FUNCTION,
        .path = {in_module ? value->object.path.module : CLBI_METHODS, link->word}};
    call->callee = is_method ? clbi_guess_known(s, method) : value;
    call->keywords = keywords;
    call->outer = f;
    /* A def of the user's may change a list, and Python's functions may read one that changes. */
    const bool is_python = is_known(call->callee, CLBI_FUNCTION) && !is_method &&
                           !clbi_name_is_classic(call->callee->object.path.name);
    return is_python || call->callee->kind == CLOSURE ? clbi_guess_force(s, call) : call;
}

static guess *look_up(seer *s, const frame *f, const clbi_variable *variable, bool is_called)
{
    const clbi_author author = f->text->author;
    const clbi_word name = variable->name;
    for (; f && !f->is_file; f = f->outer, variable = variable->outer) {
        guess *g = f->variables[variable->index];
        if (g && (!is_called || g->kind == CLOSURE || is_known(g, CLBI_FUNCTION)))
            return g;
    }
    clbi_object global = {.type = CLBI_FUNCTION, .path = {clbi_bare_module(author), name}};
    return is_called || clbi_global_find(&global, NULL, author, name) ? clbi_guess_known(s, global)
                                                                      : &s->unknown;
}

static guess *attribute(seer *s, const frame *f, const guess *subject, clbi_word name)
{
    clbi_object member;
    if (is_known(subject, CLBI_MODULE) &&
        clbi_global_find(&member, subject->object.path.module, f->text->author, name))
        return clbi_guess_known(s, member);
    if (clbi_word_is(name, "shape"))
        return of_unknown_length(s);
    return clbi_word_is(name, "ndim") ? &s->number : &s->tensor;
}

static guess *look_at_chain(seer *s, frame *f, const clbi_ast *chain)
{
    const clbi_ast *head = chain->first;
    guess *g = head->kind == CLBI_AST_NAME
                   ? look_up(s, f, head->variable, head->next->kind == CLBI_AST_CALL)
                   : look(s, f, head);
    for (const clbi_ast *link = head->next; link; link = link->next) {
        if (link->kind == CLBI_AST_ATTRIBUTE)
            g = attribute(s, f, g, link->word);
        else if (link->kind == CLBI_AST_SUBSCRIPT)
            g = subscript(s, f, g, link->first);
        else if (link->kind != CLBI_AST_OPERATOR)
            g = put_off_call(s, f, g, link);
        else if (chain->kind == CLBI_AST_CHAIN)
            g = clbi_guess_arithmetic(s, link->code, g, look(s, f, link->first));
        else
            g = link == chain->last && link == head->next
                    ? clbi_guess_comparison(s, link->code, g, look(s, f, link->first))
                    : &s->number;
    }
    return g;
}

static void assign(seer *s, frame *f, const clbi_ast *target, guess *value)
{
    if (target->kind == CLBI_AST_NAME) {
        guess **variable = &f->variables[target->variable->index];
        *variable = f->doubts > 0 ? clbi_guess_either(s, *variable, value) : value;
        return;
    }
    if (target->kind == CLBI_AST_CHAIN)
        return;
    value = clbi_guess_force(s, value);
    size_t count = 0;
    CLBI_EACH_PART (part, target)
        count++;
    const bool fits = has_items(value) && value->count + 1 >= count;
    size_t next = 0;
    CLBI_EACH_PART (part, target) {
        if (part->kind != CLBI_AST_STARRED) {
            assign(s, f, part, fits && next < value->count ? value->items[next++] : &s->unknown);
            continue;
        }
        guess *rest = fits ? clbi_guess_empty(s, SEQUENCE) : of_unknown_length(s);
        for (size_t i = count; fits && i <= value->count; i++)
            clbi_guess_append(s, rest, value->items[next++]);
        assign(s, f, part->first, rest);
    }
}

static void run_clauses(seer *s, frame *f, guess *list, const clbi_ast *item,
                        const clbi_ast *clause)
{
    if (!clause) {
        clbi_guess_append(s, list, look(s, f, item));
    } else if (clause->kind != CLBI_AST_FOR) {
        const verdict v = clbi_guess_truth(s, look(s, f, clause));
        if (v == MAYBE)
            list->items = NULL;
        if (v == YES)
            run_clauses(s, f, list, item, clause->next);
    } else {
        const guess *source = clbi_guess_force(s, look(s, f, clause->last));
        for (size_t i = 0; list->items && has_items(source) && i < source->count && s->fuel-- > 0;
             i++) {
            assign(s, f, clause->first, source->items[i]);
            run_clauses(s, f, list, item, clause->next);
        }
        if (!has_items(source) || s->fuel <= 0)
            list->items = NULL;
    }
}

/* The comprehension runs in a copy of the frame, since its variables are its own. */
static guess *look_at_comprehension(seer *s, const frame *f, const clbi_ast *node)
{
    const clbi_ast *target = node->first->next->first;
    while (target->first)
        target = target->first;
    const bool can_run = target->kind == CLBI_AST_NAME && !f->is_file && s->fuel > 0;
    frame *own = can_run ? make_frame(s, f->text, target->variable->scope, f->outer) : NULL;
    guess *list = own ? clbi_guess_empty(s, SEQUENCE) : of_unknown_length(s);
    for (int i = 0; own && i < target->variable->scope->nvariables; i++)
        own->variables[i] = f->variables[i];
    if (own && list->items)
        run_clauses(s, own, list, node->first, node->first->next);
    return list;
}

static guess *look_at_logic(seer *s, frame *f, const clbi_ast *node)
{
    const verdict stop = node->kind == CLBI_AST_OR ? YES : NO;
    bool is_certain = true;
    for (const clbi_ast *part = node->first;; part = part->next) {
        guess *g = look(s, f, part);
        const verdict v = clbi_guess_truth(s, g);
        if (v == stop || !part->next)
            return is_certain ? g : v == stop ? of_verdict(s, stop) : &s->unknown;
        is_certain &= v != MAYBE;
    }
}

static guess *look_at(seer *s, frame *f, const clbi_ast *node)
{
    guess *g;
    verdict v;
    switch (node->kind) {
    case CLBI_AST_NUMBER:
        return clbi_guess_known(s, clbi_number_object(node->number));
    case CLBI_AST_STRING:
        return clbi_guess_known(s, clbi_string_object(node->word));
    case CLBI_AST_NAME:
        return look_up(s, f, node->variable, false);
    case CLBI_AST_TUPLE:
    case CLBI_AST_LIST:
        add_items(s, f, g = clbi_guess_empty(s, SEQUENCE), node);
        return g;
    case CLBI_AST_COMPREHENSION:
        return look_at_comprehension(s, f, node);
    case CLBI_AST_LAMBDA:
        return clbi_guess_make(s, (guess){.kind = CLOSURE, .def = node->first, .outer = f});
    case CLBI_AST_PREFIX:
        g = look(s, f, node->first);
        if (node->code == CLB_OP_NEG)
            return clbi_guess_arithmetic(s, CLB_OP_SUB, clbi_guess_known(s, CLBI_INT(0)), g);
        if (node->code != CLBI_OPERATOR_NOT)
            return node->code == CLBI_OPERATOR_PLUS ? g
                                                    : clbi_guess_arithmetic(s, node->code, g, g);
        v = clbi_guess_truth(s, g);
        return of_verdict(s, v == MAYBE ? MAYBE : v == NO);
    case CLBI_AST_AND:
    case CLBI_AST_OR:
        return look_at_logic(s, f, node);
    case CLBI_AST_CONDITIONAL:
        v = clbi_guess_truth(s, look(s, f, node->first));
        g = v == NO ? NULL : look(s, f, node->first->next);
        return v == YES ? g : clbi_guess_either(s, g, look(s, f, node->last));
    case CLBI_AST_CHAIN:
    case CLBI_AST_COMPARISON:
        return look_at_chain(s, f, node);
    default:
        return &s->unknown;
    }
}

static guess *look(seer *s, frame *f, const clbi_ast *node)
{
    if (s->depth >= MAX_DEPTH || s->status != CLB_OK)
        return &s->unknown;
    s->fuel -= f->outer != NULL;
    s->depth++;
    guess *g = look_at(s, f, node);
    s->depth--;
    return g;
}

/* Statements. Each of these returns whether the statements after it can run. */

static bool run_if(seer *s, frame *f, const clbi_ast *statement)
{
    const int doubts = f->doubts;
    bool goes_on = false;
    verdict v = NO;
    for (const clbi_ast *part = statement->first; part && v != YES; part = part->next) {
        v = part->next ? clbi_guess_truth(s, look(s, f, part)) : YES;
        part = part->next ? part->next : part;
        f->doubts += v == MAYBE;
        if (v != NO)
            goes_on |= run_block(s, f, part);
    }
    f->doubts = doubts;
    return goes_on || v != YES;
}

static bool holds_jump(const clbi_ast *statement)
{
    bool holds = statement->kind == CLBI_AST_BREAK || statement->kind == CLBI_AST_CONTINUE;
    CLBI_EACH_PART (part, statement)
        holds |= part->kind >= CLBI_AST_BLOCK && holds_jump(part);
    return holds;
}

/* A loop whose rounds cannot be counted is run once in doubt, which shows what it may change. */
static bool run_loop(seer *s, frame *f, const clbi_ast *loop)
{
    const bool is_for = loop->kind == CLBI_AST_FOR;
    const guess *source = is_for ? clbi_guess_force(s, look(s, f, loop->first->next)) : &s->unknown;
    size_t done = 0;
    const bool is_counted = has_items(source) && !holds_jump(loop);
    for (; is_counted && source->items && done < source->count && s->fuel > 0; done++) {
        s->fuel -= 16;
        assign(s, f, loop->first, source->items[done]);
        if (!run_block(s, f, loop->last))
            return false;
    }
    if (is_counted && done == source->count)
        return true;
    f->doubts++;
    if (is_for)
        assign(s, f, loop->first, &s->unknown);
    (void)run_block(s, f, loop->last);
    f->doubts--;
    return true;
}

static bool run_statement(seer *s, frame *f, const clbi_ast *statement)
{
    const clbi_ast *first = statement->first;
    guess *g;
    switch (statement->kind) {
    case CLBI_AST_ASSIGN:
        g = look(s, f, first);
        for (const clbi_ast *target = first->next; target; target = target->next)
            assign(s, f, target, g);
        return true;
    case CLBI_AST_UPDATE:
        g = clbi_guess_arithmetic(s, statement->code, look(s, f, first),
                                  look(s, f, statement->last));
        assign(s, f, first, g);
        return true;
    case CLBI_AST_IF:
        return run_if(s, f, statement);
    case CLBI_AST_FOR:
    case CLBI_AST_WHILE:
        return run_loop(s, f, statement);
    case CLBI_AST_BLOCK:
        return run_block(s, f, statement);
    case CLBI_AST_WITH:
        return run_block(s, f, first);
    case CLBI_AST_DEF:
        f->variables[statement->variable->index] =
            clbi_guess_make(s, (guess){.kind = CLOSURE, .def = statement, .outer = f});
        return true;
    case CLBI_AST_IMPORT:
        g = clbi_guess_make(s, (guess){.kind = KNOWN});
        for (const clbi_ast *step = first; step && g->kind == KNOWN; step = step->next)
            if (!clbi_global_find(&g->object, step == first ? NULL : g->object.path.module,
                                  f->text->author, step->word) ||
                (step->next && g->object.type != CLBI_MODULE))
                g->kind = UNKNOWN;
        f->variables[statement->variable->index] = g;
        return true;
    case CLBI_AST_RETURN:
        f->result = clbi_guess_either(s, f->result, look(s, f, first));
        return false;
    case CLBI_AST_RAISE:
    case CLBI_AST_BREAK:
    case CLBI_AST_CONTINUE:
        return false;
    default:
        /* Only a user's call is made for its effect; the library's check their arguments. */
        if (statement->kind == CLBI_AST_CHAIN &&
            (statement->last->kind == CLBI_AST_METHOD || f->text->author == CLBI_AUTHOR_USER))
            (void)look(s, f, statement);
        return true;
    }
}

static bool run_block(seer *s, frame *f, const clbi_ast *block)
{
    bool goes_on = true;
    const bool is_top = block == f->text->body;
    s->depth++;
    for (const clbi_ast *part = block->first; part && goes_on; part = part->next) {
        /* The last statement matters most, so what came before must not have used up its fuel. */
        if (is_top && !part->next && s->status == CLB_OK)
            s->fuel = FUEL;
        s->fuel -= !is_top;
        if (s->depth < 2 * MAX_DEPTH)
            goes_on = run_statement(s, f, part);
    }
    s->depth--;
    return goes_on;
}

/* The result */

/* Returns false if the count depends on the operands. */
static bool count_leaves(size_t *count, seer *s, guess *g, int depth)
{
    g = clbi_guess_force(s, g);
    if (g->kind != SEQUENCE || depth > MAX_DEPTH || s->fuel-- <= 0) {
        ++*count;
        return g->kind != SEQUENCE;
    }
    for (size_t i = 0; g->items && i < g->count && *count <= CLBI_MAX_RESULTS; i++)
        if (!count_leaves(count, s, g->items[i], depth + 1))
            return false;
    return g->items != NULL;
}

static guess *look_at_text(seer *s, const clb_expr *e)
{
    frame *f = make_frame(s, e, &e->scope, NULL);
    guess *operand = clbi_guess_make(s, (guess){.kind = OPERAND});
    guess *call = clbi_guess_empty(s, CALL);
    clbi_word *keywords = clbi_guess_take(s, e->nparameters, sizeof *keywords);
    if (!keywords)
        return &s->unknown;
    for (size_t i = 0; i < e->nparameters; i++) {
        f->variables[e->parameters[i].variable->index] = operand;
        clbi_guess_append(s, call, operand);
    }
    const clbi_ast *last = e->body->last;
    if (!run_block(s, f, e->body) || last->kind != CLBI_AST_DEF || !call->items)
        return f->result ? f->result : &s->unknown;
    /* See call_last_def in lower.c. */
    bool by_name = true;
    for (size_t i = 0; i < e->nparameters; i++)
        by_name &= clbi_def_parameter(&(size_t){0}, last, e->parameters[i].variable->name) != NULL;
    for (size_t i = 0; by_name && i < e->nparameters; i++)
        keywords[i] = e->parameters[i].variable->name;
    call->keywords = keywords;
    return call_def(s, last, f, call);
}

clb_status clbi_foresee_results(size_t *count, const clb_expr *e)
{
    seer s = {.fuel = FUEL, .tensor.kind = TENSOR, .number.kind = NUMBER, .make_call = make_call};
    *count = 0;
    if (!count_leaves(count, &s, look_at_text(&s, e), 0))
        *count = 0;
    clbi_arena_destroy(&s.arena);
    return s.status;
}

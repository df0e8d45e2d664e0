/* Binds arguments to the parameters of a def, and runs it in a frame of its own. */
#include "lang/interpreter/definition.h"

#include "base/memory.h"
#include "lang/interpreter/dict.h"
#include "lang/interpreter/expression.h"
#include "lang/interpreter/statement.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define EACH_PARAMETER(parameter, def)                                                             \
    for (const clbi_ast *parameter = (def)->first; (parameter) != (def)->last;                     \
         (parameter) = (parameter)->next)
// NOLINTEND(bugprone-macro-parentheses)

size_t clbi_count_positional(const clbi_arguments *arguments)
{
    size_t count = arguments->count;
    while (count > 0 && arguments->items[count - 1].keyword.length > 0)
        count--;
    return count;
}

const clbi_ast *clbi_def_parameter(const clbi_ast *def, clbi_word keyword)
{
    EACH_PARAMETER (parameter, def)
        if (!clbi_gathers(parameter) && clbi_words_equal(parameter->word, keyword))
            return parameter;
    return NULL;
}

/* The language's own functions also take NumPy's keywords, and one for a *parameter. */
static const clbi_ast *find_parameter(const clbi_closure *closure, clbi_word keyword)
{
    static const char *const synonyms[] = {"dim axis",   "dims axis axes",   "dim0 axis0",
                                           "dim1 axis1", "keepdim keepdims", "size shape",
                                           "other mat2"};
    const clbi_ast *found = clbi_def_parameter(closure->def, keyword);
    if (found || closure->outer->text->author == CLBI_AUTHOR_USER)
        return found;
    EACH_PARAMETER (parameter, closure->def) {
        bool matches =
            parameter->code == CLBI_BY_GATHERING && clbi_words_equal(parameter->word, keyword);
        for (size_t i = 0; i < CLBI_COUNT(synonyms); i++)
            matches |= clbi_word_among(keyword, synonyms[i]) &&
                       clbi_word_among(parameter->word, synonyms[i]);
        if (matches)
            return parameter;
    }
    return NULL;
}

bool clbi_takes_keywords(const clbi_closure *closure, const clbi_arguments *arguments)
{
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++)
        if (!find_parameter(closure, arguments->items[i].keyword))
            return false;
    return true;
}

static clb_status bind_positional(clbi_object *variables, clbi_run *run, const clbi_ast *def,
                                  const clbi_arguments *arguments)
{
    const size_t count = clbi_count_positional(arguments);
    size_t next = 0;
    EACH_PARAMETER (parameter, def) {
        clbi_object *variable = &variables[parameter->variable->index];
        if (parameter->code == CLBI_BY_EITHER && next < count)
            *variable = arguments->items[next++].value;
        if (parameter->code == CLBI_BY_GATHERING)
            CLB_TRY(clbi_sequence_make(variable, run, CLBI_TUPLE, count - next, NULL));
        for (size_t i = 0; parameter->code == CLBI_BY_GATHERING && next < count; i++)
            variable->sequence->items[i] = arguments->items[next++].value;
    }
    if (next < count)
        return CLBI_ILL_FORMED("%.*s() takes at most %zu positional argument%s",
                               CLBI_SHOW(def->word), next, next == 1 ? "" : "s");
    return CLB_OK;
}

static clb_status bind_keyword(clbi_object *variables, clbi_run *run, const clbi_closure *closure,
                               const clbi_argument *argument)
{
    const clbi_ast *def = closure->def;
    const clbi_ast *found = find_parameter(closure, argument->keyword);
    if (!found &&
        clbi_word_among(argument->keyword, "device memory_format layout requires_grad pin_memory "
                                           "non_blocking copy sparse_grad inplace"))
        return CLB_OK;
    if (!found) {
        clbi_suggestion near = {.wanted = argument->keyword};
        EACH_PARAMETER (parameter, def)
            clbi_suggest(&near, parameter->word);
        return CLBI_ILL_FORMED("%.*s() has no keyword '%.*s'%s", CLBI_SHOW(def->word),
                               CLBI_SHOW(near.wanted), near.text);
    }
    clbi_object *variable = &variables[found->variable->index];
    if (clbi_gathers(found) && variable->sequence->count == 0)
        return clbi_sequence_append(run, variable->sequence, &argument->value);
    if (variable->type != CLBI_ABSENT)
        return CLBI_ILL_FORMED("%.*s() got '%.*s' twice", CLBI_SHOW(def->word),
                               CLBI_SHOW(argument->keyword));
    *variable = argument->value;
    return CLB_OK;
}

static clb_status bind_default(clbi_object *variable, clbi_run *run, const clbi_closure *closure,
                               const clbi_ast *parameter)
{
    if (!parameter->first)
        return CLBI_ILL_FORMED("%.*s() needs its argument '%.*s'", CLBI_SHOW(closure->def->word),
                               CLBI_SHOW(parameter->word));
    if (closure->defaults) {
        *variable = closure->defaults[parameter->variable->index];
        return CLB_OK;
    }
    const clbi_frame *caller = run->frame;
    run->frame = closure->outer;
    const clb_status status = clbi_evaluate_expression(variable, run, parameter->first);
    run->frame = caller;
    return status;
}

clb_status clbi_bind(clbi_object *variables, clbi_run *run, const clbi_closure *closure,
                     const clbi_arguments *arguments)
{
    CLB_TRY(bind_positional(variables, run, closure->def, arguments));
    const clbi_ast *others = NULL; /* the **parameter */
    EACH_PARAMETER (parameter, closure->def)
        if (parameter->code == CLBI_BY_GATHERING_KEYWORDS)
            others = parameter;
    if (others)
        CLB_TRY(clbi_sequence_make(&variables[others->variable->index], run, CLBI_DICT, 0, NULL));
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++) {
        const clbi_argument *argument = &arguments->items[i];
        const clbi_object key = clbi_string_object(argument->keyword);
        CLB_TRY(
            others && !clbi_def_parameter(closure->def, argument->keyword)
                ? clbi_dict_set(run, &variables[others->variable->index], &key, &argument->value)
                : bind_keyword(variables, run, closure, argument));
    }
    EACH_PARAMETER (parameter, closure->def)
        if (variables[parameter->variable->index].type == CLBI_ABSENT)
            CLB_TRY(bind_default(&variables[parameter->variable->index], run, closure, parameter));
    return CLB_OK;
}

static clb_status call_in(clbi_object *out, clbi_run *run, const clbi_frame *frame,
                          const clbi_closure *closure, const clbi_arguments *arguments)
{
    CLB_TRY(clbi_bind(frame->variables, run, closure, arguments));
    if (++run->calls > CLBI_MAX_NESTING)
        return CLBI_FAIL(CLB_ERROR_LIMIT,
                         "calls can nest at most %d deep; does a function call itself without end?",
                         CLBI_MAX_NESTING);
    CLB_TRY(clbi_run_body(out, run, frame, closure->def->last));
    run->calls--;
    if (out->type == CLBI_ABSENT)
        *out = CLBI_NOTHING;
    return CLB_OK;
}

clb_status clbi_closure_call(clbi_object *out, clbi_run *run, const clbi_closure *closure,
                             const clbi_arguments *arguments)
{
    const clbi_scope *scope = closure->def->scope;
    const size_t count = (size_t)scope->nvariables;
    clbi_frame frame = {.text = closure->outer->text, .scope = scope, .outer = closure->outer};
    CLB_TRY(clbi_spend(run, count / 4 + arguments->count));
    /* A def or a generator inside this one may outlive the call, and still see its variables. */
    if (scope->is_captured) {
        clbi_frame *kept;
        CLB_TRY(CLBI_TAKE(kept, &run->arena, 1));
        CLB_TRY(CLBI_TAKE(frame.variables, &run->arena, count));
        *kept = frame;
        return call_in(out, run, kept, closure, arguments);
    }
    frame.variables = clbi_alloc(count, sizeof *frame.variables);
    if (!frame.variables)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = call_in(out, run, &frame, closure, arguments);
    clbi_free(frame.variables);
    return status;
}

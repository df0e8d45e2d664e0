/* Binds arguments to the parameters of a def, and runs it in a frame of its own. */
#include "lang/interpreter/definition.h"

#include "base/memory.h"
#include "lang/interpreter/binding.h"
#include "lang/interpreter/dict.h"
#include "lang/interpreter/expression.h"
#include "lang/interpreter/statement.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define EACH_PARAMETER(parameter, def)                                                             \
    for (const clbi_ast *parameter = (def)->first; (parameter) != (def)->last;                     \
         (parameter) = (parameter)->next)
// NOLINTEND(bugprone-macro-parentheses)

const clbi_ast *clbi_def_parameter(size_t *place, const clbi_ast *def, clbi_word keyword)
{
    *place = 0;
    EACH_PARAMETER (parameter, def) {
        if (!clbi_gathers(parameter) && clbi_words_equal(parameter->word, keyword))
            return parameter;
        ++*place;
    }
    if (clbi_word_is(keyword, "axis"))
        return clbi_def_parameter(place, def, clbi_word_of("dim"));
    return clbi_word_is(keyword, "keepdims")
               ? clbi_def_parameter(place, def, clbi_word_of("keepdim"))
               : NULL;
}

static clb_status bind_positional(clbi_object *variables, clbi_run *run, const clbi_ast *def,
                                  const clbi_arguments *arguments)
{
    const size_t count = clbi_count_positional(arguments);
    size_t next = 0;
    EACH_PARAMETER (parameter, def) {
        clbi_object *variable = &variables[parameter->variable->index];
        if (parameter->code == CLBI_BY_GATHERING)
            return clbi_gather_arguments(variable, run, arguments, next);
        if (parameter->code == CLBI_BY_EITHER && next < count)
            *variable = arguments->items[next++].value;
    }
    return next < count ? CLBI_TOO_MANY(def->word, next) : CLB_OK;
}

/* `others` is the parameter that gathers the keywords which the def lacks, or NULL. */
static clb_status bind_keyword(clbi_object *variables, clbi_run *run, const clbi_ast *def,
                               const clbi_argument *argument, const clbi_ast *others)
{
    size_t place;
    const clbi_ast *found = clbi_def_parameter(&place, def, argument->keyword);
    if (others && !(found && clbi_words_equal(found->word, argument->keyword))) {
        const clbi_object key = clbi_string_object(argument->keyword);
        return clbi_dict_set(run, &variables[others->variable->index], &key, &argument->value);
    }
    if (!found && clbi_keyword_is_ignored(argument->keyword))
        return CLB_OK;
    if (!found) {
        clbi_suggestion near = {.wanted = argument->keyword};
        EACH_PARAMETER (parameter, def)
            if (!clbi_gathers(parameter))
                clbi_suggest(&near, parameter->word);
        return CLBI_NO_KEYWORD(def->word, near);
    }
    if (variables[found->variable->index].type != CLBI_ABSENT)
        return CLBI_GIVEN_TWICE(def->word, argument->keyword);
    variables[found->variable->index] = argument->value;
    return CLB_OK;
}

static clb_status bind_defaults(clbi_object *variables, clbi_run *run, const clbi_closure *closure)
{
    size_t place = 0;
    EACH_PARAMETER (parameter, closure->def) {
        clbi_object *variable = &variables[parameter->variable->index];
        const size_t own_place = place++;
        if (variable->type != CLBI_ABSENT)
            continue;
        if (!parameter->first)
            return CLBI_NOT_GIVEN(closure->def->word, parameter->word);
        if (closure->defaults) {
            *variable = closure->defaults[own_place];
            continue;
        }
        const clbi_frame *caller = run->frame;
        run->frame = closure->outer;
        const clb_status status = clbi_evaluate_expression(variable, run, parameter->first);
        run->frame = caller;
        CLB_TRY(status);
    }
    return CLB_OK;
}

static clb_status call_in(clbi_object *out, clbi_run *run, const clbi_frame *frame,
                          const clbi_closure *closure, const clbi_arguments *arguments)
{
    CLB_TRY(bind_positional(frame->variables, run, closure->def, arguments));
    const clbi_ast *others = NULL;
    EACH_PARAMETER (parameter, closure->def)
        if (parameter->code == CLBI_BY_GATHERING_KEYWORDS)
            others = parameter;
    if (others)
        CLB_TRY(clbi_sequence_make(&frame->variables[others->variable->index], run, CLBI_DICT, 0,
                                   NULL));
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++)
        CLB_TRY(bind_keyword(frame->variables, run, closure->def, &arguments->items[i], others));
    CLB_TRY(bind_defaults(frame->variables, run, closure));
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

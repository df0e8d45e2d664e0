/* Binds arguments to the parameters of a function in C, as Python does. */
#include "lang/interpreter/binding.h"

#include "lang/interpreter/operators.h"

/* Ops and casts */

clb_status clbi_call_as_op(clbi_object *out, const clbi_invocation *call, clbi_op op)
{
    const clbi_calculation calculation = {op, call->function->on_numbers, clbi_op_arity(op)};
    return clbi_apply(out, call->run, calculation, call->arguments);
}

clb_status clbi_call_op(clbi_object *out, const clbi_invocation *call)
{
    return clbi_call_as_op(out, call, call->function->code);
}

static clb_status call_cast(clbi_object *out, const clbi_invocation *call)
{
    return clbi_cast(out, call->run, call->arguments, (clb_dtype)call->function->code);
}

clbi_builtin clbi_builtin_of_op(clbi_op op)
{
    const clbi_op_info *info = clbi_op_get(op);
    clbi_builtin function =
        CLBI_BUILTIN(info->name, clbi_call_op, op, info->required, "An element-wise op.", NULL);
    for (int i = clbi_op_arity(op) - 1; i >= 0; i--)
        function.parameters[i] = info->parameters[i];
    return function;
}

clbi_builtin clbi_builtin_of_cast(const char *name, clb_dtype dtype)
{
    return (clbi_builtin)CLBI_BUILTIN(name, call_cast, (int)dtype, 1,
                                      "A cast to the dtype of this name.", "input");
}

/* Binding */

bool clbi_keyword_is_ignored(clbi_word keyword)
{
    return clbi_word_among(keyword, "device memory_format layout requires_grad pin_memory "
                                    "non_blocking copy sparse_grad inplace");
}

clbi_word clbi_next_spelling(const char **rest)
{
    const char *start = *rest + strspn(*rest, "*=|");
    *rest = start + strcspn(start, "|");
    return (clbi_word){start, (int)(*rest - start)};
}

/* Returns the place of the parameter, or -1. Its names are offered to `near`, if that is given. */
static int find_parameter(const clbi_builtin *function, clbi_word keyword, clbi_suggestion *near)
{
    for (int i = 0; i < CLBI_MAX_KEYWORDS && function->parameters[i]; i++) {
        for (const char *rest = function->parameters[i]; *rest;) {
            const clbi_word spelling = clbi_next_spelling(&rest);
            if (clbi_words_equal(spelling, keyword))
                return i;
            if (near)
                clbi_suggest(near, spelling);
        }
    }
    return -1;
}

size_t clbi_count_positional(const clbi_arguments *arguments)
{
    size_t count = arguments->count;
    while (count > 0 && arguments->items[count - 1].keyword.length > 0)
        count--;
    return count;
}

clb_status clbi_gather_arguments(clbi_object *out, clbi_run *run, const clbi_arguments *arguments,
                                 size_t first)
{
    const size_t end = clbi_count_positional(arguments);
    CLB_TRY(clbi_sequence_make(out, run, CLBI_TUPLE, end > first ? end - first : 0, NULL));
    for (size_t i = first; i < end; i++)
        out->sequence->items[i - first] = arguments->items[i].value;
    return CLB_OK;
}

bool clbi_builtin_takes(const clbi_builtin *function, const clbi_arguments *arguments)
{
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++)
        if (find_parameter(function, arguments->items[i].keyword, NULL) < 0)
            return false;
    return true;
}

static clb_status bind_positional(clbi_invocation *call, clbi_word name,
                                  const clbi_arguments *arguments)
{
    const size_t count = clbi_count_positional(arguments);
    for (size_t i = 0; i < count; i++) {
        const char *parameter = i < CLBI_MAX_KEYWORDS ? call->function->parameters[i] : NULL;
        if (!parameter || parameter[0] == '=')
            return CLBI_TOO_MANY(name, i);
        if (parameter[0] == '*' && (i + 1 < count || parameter[1] == '*'))
            return clbi_gather_arguments(&call->arguments[i], call->run, arguments, i);
        call->arguments[i] = arguments->items[i].value;
    }
    return CLB_OK;
}

static clb_status bind_keyword(clbi_invocation *call, clbi_word name, const clbi_argument *argument)
{
    const int place = find_parameter(call->function, argument->keyword, NULL);
    if (place < 0 && clbi_keyword_is_ignored(argument->keyword))
        return CLB_OK;
    if (place < 0) {
        clbi_suggestion near = {.wanted = argument->keyword};
        (void)find_parameter(call->function, argument->keyword, &near);
        return CLBI_NO_KEYWORD(name, near);
    }
    if (call->arguments[place].type != CLBI_ABSENT)
        return CLBI_GIVEN_TWICE(name, argument->keyword);
    call->arguments[place] = argument->value;
    return CLB_OK;
}

clb_status clbi_builtin_call(clbi_object *out, clbi_run *run, const clbi_builtin *function,
                             clbi_word name, const clbi_arguments *arguments)
{
    clbi_invocation call = {.run = run, .function = function};
    CLB_TRY(bind_positional(&call, name, arguments));
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++)
        CLB_TRY(bind_keyword(&call, name, &arguments->items[i]));
    for (int i = 0; i < function->required; i++) {
        if (call.arguments[i].type != CLBI_ABSENT)
            continue;
        const char *rest = function->parameters[i];
        const clbi_word parameter = clbi_next_spelling(&rest);
        return CLBI_NOT_GIVEN(name, parameter);
    }
    *out = CLBI_NOTHING;
    return function->body(out, &call);
}

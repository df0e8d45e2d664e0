/* Finds the function that a call names, and binds the arguments to its parameters as Python does.
 */
#include "syntax/parser.h"

static int callable_ops(const clbi_parser *p)
{
    return p->internal ? CLBI_OP_COUNT : CLBI_OP_PUBLIC_COUNT;
}

static bool is_callable(const clbi_parser *p, const clbi_function *function)
{
    return p->internal || function->syntax != CLBI_SYNTAX_POSITION;
}

static clbi_function function_of_op(clbi_op op)
{
    const clbi_op_info *info = clbi_op_get(op);
    clbi_function function = {info->name, clbi_build_op, CLBI_SYNTAX_OP, op, info->required, {0}};
    const int arity = clbi_op_arity(op);
    for (int i = 0; i < arity; i++)
        function.parameters[i] = info->parameters[i];
    return function;
}

static bool find_function(clbi_function *found, const clbi_parser *p, clbi_word written)
{
    const clbi_word name = clbi_function_unalias(written);
    for (size_t i = 0; clbi_function_get(i); i++) {
        *found = *clbi_function_get(i);
        if (clbi_word_is(name, found->name) && is_callable(p, found))
            return true;
    }
    for (clbi_op op = 0; op < callable_ops(p); op++) {
        if (clbi_word_is(name, clbi_op_get(op)->name)) {
            *found = function_of_op(op);
            return true;
        }
    }
    clb_dtype dtype;
    const bool is_cast = clbi_dtype_find(&dtype, name);
    *found = (clbi_function){"", clbi_build_plain, CLBI_SYNTAX_CAST, (int)dtype, 1, {"input"}};
    return is_cast;
}

static clb_status refuse_unknown_function(const clbi_parser *p, clbi_word name)
{
    clbi_suggestion near = {.wanted = name};
    for (clbi_op op = 0; op < callable_ops(p); op++)
        clbi_suggest(&near, clbi_word_of(clbi_op_get(op)->name));
    for (size_t i = 0; clbi_function_get(i); i++)
        if (is_callable(p, clbi_function_get(i)))
            clbi_suggest(&near, clbi_word_of(clbi_function_get(i)->name));
    clbi_function_suggest_aliases(&near);
    return CLBI_SYNTAX_ERROR(p, name.text, "unknown function '%.*s'%s", CLBI_SHOW(name),
                             *clbi_word_advice(name) ? clbi_word_advice(name) : near.text);
}

/* The name that `*rest` starts with, in a parameter's list of names. It is empty after the last. */
static clbi_word next_spelling(const char **rest)
{
    const char *start = *rest + strspn(*rest, "*=|");
    *rest = start + strcspn(start, "|");
    return (clbi_word){start, (int)(*rest - start)};
}

/* Returns the place of the parameter that `near->wanted` names, or -1. The other names are offered
 * as suggestions on the way. */
static int find_parameter(clbi_suggestion *near, const clbi_function *function)
{
    for (int i = 0; i < CLBI_MAX_KEYWORDS && function->parameters[i]; i++) {
        for (const char *rest = function->parameters[i]; *rest;) {
            const clbi_word spelling = next_spelling(&rest);
            if (spelling.length == near->wanted.length &&
                memcmp(spelling.text, near->wanted.text, (size_t)spelling.length) == 0)
                return i;
            clbi_suggest(near, spelling);
        }
    }
    return -1;
}

static clb_status bind_keyword(clbi_invocation *call, const clbi_named_phrase *argument)
{
    const clbi_word keyword = argument->name;
    clbi_suggestion near = {.wanted = keyword};
    const int place = find_parameter(&near, call->function);
    if (place < 0)
        return CLBI_SYNTAX_ERROR(call->parser, keyword.text, "%.*s() has no keyword '%.*s'%s",
                                 CLBI_SHOW(call->name), CLBI_SHOW(keyword), near.text);
    if (call->arguments[place].kind != CLBI_PHRASE_ABSENT)
        return CLBI_SYNTAX_ERROR(call->parser, keyword.text, "%.*s() got '%.*s' twice",
                                 CLBI_SHOW(call->name), CLBI_SHOW(keyword));
    call->arguments[place] = argument->phrase;
    return CLB_OK;
}

static clb_status bind_positional(clbi_invocation *call, size_t first, size_t end)
{
    clbi_parser *p = call->parser;
    for (size_t i = first, place = 0; i < end; i++, place++) {
        const clbi_phrase *phrase = &p->pending.entries[i].phrase;
        const char *parameter =
            place < CLBI_MAX_KEYWORDS ? call->function->parameters[place] : NULL;
        if (!parameter || parameter[0] == '=')
            return CLBI_SYNTAX_ERROR(p, phrase->at,
                                     "%.*s() takes at most %zu positional argument%s",
                                     CLBI_SHOW(call->name), place, place == 1 ? "" : "s");
        call->arguments[place] = *phrase;
        if (parameter[0] == '*' && i + 1 < end)
            return clbi_phrase_tuple(&call->arguments[place], p, i, end);
    }
    return CLB_OK;
}

static clb_status bind(clbi_invocation *call, size_t first)
{
    const clbi_phrase_list *pending = &call->parser->pending;
    size_t keywords = first;
    while (keywords < pending->count && pending->entries[keywords].name.length == 0)
        keywords++;
    CLB_TRY(bind_positional(call, first, keywords));
    for (size_t i = keywords; i < pending->count; i++) {
        if (pending->entries[i].name.length == 0)
            return CLBI_SYNTAX_ERROR(call->parser, pending->entries[i].phrase.at,
                                     "a positional argument cannot follow a keyword");
        CLB_TRY(bind_keyword(call, &pending->entries[i]));
    }
    for (int i = 0; i < call->function->required; i++) {
        const char *rest = call->function->parameters[i];
        const clbi_word parameter = next_spelling(&rest);
        if (call->arguments[i].kind == CLBI_PHRASE_ABSENT)
            return CLBI_SYNTAX_ERROR(call->parser, call->name.text,
                                     "%.*s() needs its argument '%.*s'", CLBI_SHOW(call->name),
                                     CLBI_SHOW(parameter));
    }
    return CLB_OK;
}

/* Whether `function` has every keyword among the pending arguments from `first` on. */
static bool has_keywords(const clbi_function *function, const clbi_parser *p, size_t first)
{
    for (size_t i = first; i < p->pending.count; i++) {
        clbi_suggestion near = {.wanted = p->pending.entries[i].name};
        if (near.wanted.length > 0 && find_parameter(&near, function) < 0)
            return false;
    }
    return true;
}

/* These are the only functions of PyTorch that take plain numbers alone, and they give a tensor. */
static bool makes_a_tensor_of_numbers(const clbi_function *function)
{
    const clbi_word name = clbi_word_of(function->name);
    return clbi_word_is(name, "add") || clbi_word_is(name, "sub") || clbi_word_is(name, "mul") ||
           clbi_word_is(name, "div") || clbi_word_is(name, "floor_divide");
}

clb_status clbi_invoke(clbi_phrase *out, clbi_parser *p, clbi_module module, clbi_word name,
                       size_t first, bool is_method)
{
    const clbi_python_function *python = is_method ? NULL : clbi_python_function_find(module, name);
    if (module == CLBI_MODULE_MATH && !python)
        return CLBI_SYNTAX_ERROR(p, name.text, "math.%.*s is not available; use PyTorch's function",
                                 CLBI_SHOW(name));
    clbi_function function;
    clbi_invocation call = {.parser = p, .function = &function, .name = name};
    /* A keyword that Python lacks, as in max(x, dim=0), shows that PyTorch's function is meant. */
    if (python && has_keywords(&python->function, p, first)) {
        function = python->function;
        call.on_numbers = python->on_numbers;
    } else if (!find_function(&function, p, name)) {
        return refuse_unknown_function(p, name);
    }
    if (module == CLBI_MODULE_TORCH && makes_a_tensor_of_numbers(&function))
        call.on_numbers = CLBI_ON_NUMBERS_TENSOR;

    /* PyTorch's one irregular method: x.where(condition, y) is where(condition, x, y). */
    const bool swaps = is_method && clbi_word_is(name, "where");
    if (swaps) {
        function.parameters[0] = "input";
        function.parameters[1] = "condition";
    }
    CLB_TRY(bind(&call, first));
    if (swaps) {
        const clbi_phrase subject = call.arguments[0];
        call.arguments[0] = call.arguments[1];
        call.arguments[1] = subject;
    }
    const char *at = out->at;
    const clb_status status = function.build(out, &call);
    out->at = at;
    return status;
}

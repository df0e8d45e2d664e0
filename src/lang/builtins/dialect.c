/* What a name, an attribute or a call does: which function it means, and whether it writes in
 * place. */
#include "lang/builtins/dialect.h"

#include "lang/builtins/sharing.h"
#include "lang/builtins/tables.h"
#include "lang/builtins/vocabulary.h"
#include "lang/interpreter/definition.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/selection.h"

#include <stdio.h>

static const clbi_object *first_argument(const clbi_arguments *arguments)
{
    static const clbi_object absent = {.type = CLBI_ABSENT};
    return arguments->count > 0 ? &arguments->items[0].value : &absent;
}

/* Python and PyTorch both have sum, max, min, any, all and round. The callee is Python's, and is
 * replaced if PyTorch's is meant: by a keyword such as dim=, or by a tensor in a formula. */
static clb_status choose_namesake(clbi_callee *callee, const clbi_run *run,
                                  const clbi_arguments *arguments)
{
    const clbi_word name = clbi_word_of(callee->record->name);
    const clbi_object *first = first_argument(arguments);
    const bool fits_python = clbi_takes_keywords(&callee->record->closure, arguments);
    if (fits_python && first->type == CLBI_TENSOR &&
        (callee->is_named_in_def || clbi_in_users_def(run)) &&
        clbi_word_among(name, "sum max min") &&
        clbi_count_positional(arguments) <= 1U + clbi_word_is(name, "sum")) {
        if (arguments->count == 1 &&
            clbi_graph_shape(run->lowering.graph, first->tensor->value.node)->rank < 2)
            return CLB_OK;
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "in a def, this %s() of a tensor could be Python's, which goes through "
                         "its rows, or PyTorch's; write torch.%s(x) or %s(x.unbind())",
                         name.text, name.text, name.text);
    }
    const bool is_numeric =
        first->type == CLBI_TENSOR || first->type == CLBI_SELECTION || first->type == CLBI_NUMBER;
    if (fits_python && !(is_numeric && clbi_word_among(name, "sum any all")))
        return CLB_OK;
    const clbi_function *of_torch = clbi_function_find(CLBI_IN_TORCH, CLBI_AUTHOR_USER, name);
    callee->record = of_torch ? of_torch : callee->record;
    return clbi_function_load(callee->record);
}

/* Calling */

static clb_status call_builtin(clbi_object *out, clbi_run *run, clbi_callee callee,
                               const clbi_arguments *arguments)
{
    clbi_function function = *callee.record;
    if (callee.has_prefix && function.traits & CLBI_TAKES_NUMBERS)
        function.on_numbers = CLBI_ON_NUMBERS_TENSOR;
    clbi_invocation call = {.run = run, .function = &function};
    CLB_TRY(clbi_bind(call.arguments, run, &function.closure, arguments));
    CLBI_EACH_PART (parameter, function.closure.def) {
        if (parameter->code != CLBI_BY_GATHERING || !(function.traits & CLBI_TAKES_TUPLE))
            continue;
        clbi_object *gathered = &call.arguments[parameter->variable->index];
        if (gathered->sequence->count < 2)
            *gathered = gathered->sequence->count ? gathered->sequence->items[0] : (clbi_object){0};
    }
    *out = CLBI_NOTHING;
    return function.body(out, &call);
}

/* Whether the call has a true argument for the parameter `name`, even if the callee ignores it. */
static bool asks_for(const clbi_run *run, const char *name, const clbi_function *function,
                     const clbi_arguments *arguments)
{
    const clbi_ast *parameter = clbi_def_parameter(function->closure.def, clbi_word_of(name));
    const size_t place = parameter && parameter->code == CLBI_BY_EITHER
                             ? (size_t)parameter->variable->index
                             : SIZE_MAX;
    for (size_t i = 0; i < arguments->count; i++) {
        const clbi_argument *argument = &arguments->items[i];
        if (argument->keyword.length > 0 ? clbi_word_is(argument->keyword, name) : i == place)
            return argument->value.type == CLBI_NUMBER &&
                   clbi_number_to_double(clbi_pin(run, &argument->value)) != 0;
    }
    return false;
}

static clb_status call_pytorchs(clbi_object *out, clbi_run *run, clbi_callee callee,
                                const clbi_arguments *arguments)
{
    const clbi_function *function = callee.record;
    if (callee.is_in_place && clbi_gives_views(function))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "%s_() is not supported; write x = x.%s(...)",
                         function->name, function->name);
    if (function->body) {
        CLB_TRY(call_builtin(out, run, callee, arguments));
    } else {
        CLB_TRY(clbi_check_complex(run, function, arguments));
        CLB_TRY(clbi_closure_call(out, run, &function->closure, arguments));
        CLB_TRY(clbi_settle_results(out, run, function, arguments));
    }
    if (callee.is_in_place || asks_for(run, "inplace", function, arguments)) {
        CLB_TRY(clbi_write_result(run, first_argument(arguments), out));
        *out = *first_argument(arguments);
    } else if (out->type == CLBI_TENSOR && asks_for(run, "copy", function, arguments)) {
        clbi_value value;
        CLB_TRY(clbi_read_value(&value, run, out));
        return clbi_tensor_object(out, run, &value);
    }
    return CLB_OK;
}

/* Calls a function without its argument `out=`, which is at `place`, and writes the results there.
 */
static clb_status call_into(clbi_object *out, clbi_run *run, clbi_callee callee,
                            const clbi_arguments *arguments, size_t place)
{
    const clbi_object targets = arguments->items[place].value;
    clbi_arguments rest = {0};
    CLB_TRY(CLBI_TAKE(rest.items, &run->arena, arguments->count));
    for (size_t i = 0; i < arguments->count; i++)
        if (i != place)
            rest.items[rest.count++] = arguments->items[i];
    CLB_TRY(call_pytorchs(out, run, callee, &rest));
    if (!clbi_is_given(&targets))
        return CLB_OK;
    if (clbi_count_of(&targets) != clbi_count_of(out))
        return CLBI_ILL_FORMED("out= needs a tensor for each of %zu results", clbi_count_of(out));
    for (size_t i = 0; i < clbi_count_of(out); i++)
        CLB_TRY(clbi_write_result(run, clbi_item_of(&targets, i), clbi_item_of(out, i)));
    *out = targets;
    return CLB_OK;
}

static clb_status call_function(clbi_object *out, clbi_run *run, clbi_callee callee,
                                const clbi_arguments *arguments)
{
    const clbi_word name = clbi_word_of(callee.record->name);
    CLB_TRY(clbi_function_load(callee.record));
    if (arguments->count == 1 && first_argument(arguments)->type == CLBI_SELECTION &&
        callee.record->module == CLBI_IN_BUILTIN && clbi_word_among(name, "sum mean")) {
        clbi_object parts[3] = {[2] = clbi_string_object(name)};
        CLB_TRY(clbi_selection_parts(&parts[0], &parts[1], run, first_argument(arguments)));
        return clbi_call_private(out, run, "_index_reduce_masked", 3, parts);
    }
    if (callee.record->module == CLBI_IN_PYTHON && callee.record->body)
        CLB_TRY(choose_namesake(&callee, run, arguments));
    if (clbi_module_is_pythons(callee.record->module) && !callee.is_in_place)
        return callee.record->body
                   ? call_builtin(out, run, callee, arguments)
                   : clbi_closure_call(out, run, &callee.record->closure, arguments);
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++)
        if (clbi_word_is(arguments->items[i].keyword, "out"))
            return call_into(out, run, callee, arguments, i);
    return call_pytorchs(out, run, callee, arguments);
}

static clb_status call(clbi_object *out, clbi_run *run, const clbi_object *function,
                       const clbi_arguments *arguments)
{
    enum { CALL_STEPS = 10 };
    CLB_TRY(clbi_spend(run, CALL_STEPS));
    if (function->type == CLBI_CLOSURE)
        return clbi_closure_call(out, run, function->closure, arguments);
    if (function->type == CLBI_FUNCTION)
        return call_function(out, run, function->function, arguments);
    if (!function->is_python_type)
        return CLBI_MISMATCH(function, "a function before '('");
    const char *name = function->dtype == CLB_BOOL    ? "bool"
                       : function->dtype == CLB_INT64 ? "int"
                                                      : "float";
    const clbi_callee conversion = {
        .record = clbi_function_find(CLBI_IN_PYTHON, CLBI_AUTHOR_USER, clbi_word_of(name))};
    return call_function(out, run, conversion, arguments);
}

/* Names and attributes */

/* What C does not know of a tensor may be a function `_get_NAME` of the library. */
static clb_status get_attribute(clbi_object *out, clbi_run *run, const clbi_object *subject,
                                clbi_word name)
{
    CLB_TRY(clbi_attribute(out, run, subject, name));
    if (out->type != CLBI_ABSENT)
        return CLB_OK;
    char getter[80];
    (void)snprintf(getter, sizeof getter, "_get_%.*s", CLBI_SHOW(name));
    const bool is_tensor = subject->type == CLBI_TENSOR;
    if (is_tensor && clbi_function_find(CLBI_IN_PRIM, CLBI_AUTHOR_LIBRARY, clbi_word_of(getter)))
        return clbi_call_private(out, run, getter, 1, subject);
    if (is_tensor && clbi_function_find(CLBI_IN_TENSOR, CLBI_AUTHOR_USER, name))
        return CLBI_ILL_FORMED("unknown attribute '%.*s'; it is a method, so write () after it",
                               CLBI_SHOW(name));
    if (is_tensor && clbi_pytorch_has(name))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "PyTorch's '%.*s' is not supported",
                         CLBI_SHOW(name));
    return CLBI_ILL_FORMED("unknown attribute '%.*s' of %s", CLBI_SHOW(name),
                           clbi_describe(subject));
}

/* Where the members of a module are, or the methods of any other value. */
static clbi_module module_of(const clbi_object *subject)
{
    if (subject->type == CLBI_MODULE)
        return (clbi_module)subject->module;
    if (subject->type == CLBI_STRING || subject->type == CLBI_DICT)
        return subject->type == CLBI_STRING ? CLBI_IN_STR : CLBI_IN_DICT;
    return clbi_is_sequence(subject) ? CLBI_IN_LIST : CLBI_IN_TENSOR;
}

static clb_status look_up(clbi_object *out, clbi_run *run, const clbi_object *subject,
                          clbi_word name, bool is_called)
{
    if (subject && subject->type == CLBI_MESSAGE)
        return CLBI_MISMATCH(subject, "a value before the dot");
    if (subject && subject->type != CLBI_MODULE && !is_called)
        return get_attribute(out, run, subject, name);
    const clbi_module module = subject ? module_of(subject) : CLBI_NO_MODULE;
    const clbi_author author = subject ? CLBI_AUTHOR_LIBRARY : run->frame->text->author;
    if (!clbi_global_find(out, module, author, name, is_called))
        return clbi_refuse_unknown(module, is_called, &(clbi_suggestion){.wanted = name});
    if (out->type == CLBI_FUNCTION)
        out->function.is_named_in_def = clbi_in_users_def(run);
    return CLB_OK;
}

const clbi_dialect clbi_whole_language = {look_up, call};

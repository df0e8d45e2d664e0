/* What a name, an attribute or a call does: which function it picks, and whether it writes in
 * place. */
#include "lang/builtins/dialect.h"

#include "lang/builtins/sharing.h"
#include "lang/builtins/tables.h"
#include "lang/builtins/vocabulary.h"
#include "lang/interpreter/definition.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/selection.h"

#include <stdio.h>

/* Picking a function */

static const clbi_object *first_argument(const clbi_arguments *arguments)
{
    static const clbi_object absent = {.type = CLBI_ABSENT};
    return arguments->count > 0 ? &arguments->items[0].value : &absent;
}

/* Whether a bare sum(x), max(x) or min(x) of a tensor could have come from a Python program, in
 * which it goes through the rows. A formula means PyTorch's function, and so does a keyword such as
 * dim=. */
static bool could_be_pythons(const clbi_run *run, clbi_qualified_name path,
                             const clbi_function *function, const clbi_arguments *arguments)
{
    const bool is_in_def =
        clbi_in_users_text(run) ? run->frame->scope->is_in_def : path.module != NULL;
    const size_t most = clbi_word_is(function->name, "sum") ? 2 : 1;
    return is_in_def && clbi_word_among(function->name, "sum max min") &&
           first_argument(arguments)->type == CLBI_TENSOR &&
           clbi_count_positional(arguments) <= most &&
           clbi_builtin_takes(&function->builtin, arguments);
}

/* Some names are those of a function of Python's and of one of PyTorch's. *function is the first,
 * and is replaced if the second is meant. */
static clb_status choose_namesake(const clbi_function **function, const clbi_run *run,
                                  clbi_qualified_name path, const clbi_arguments *arguments)
{
    const clbi_word name = (*function)->name;
    const clbi_object *first = first_argument(arguments);
    if (could_be_pythons(run, path, *function, arguments)) {
        const int rank = clbi_graph_shape(run->lowering.graph, first->tensor->value.node)->rank;
        if (rank < 2 && arguments->count == 1)
            return CLB_OK;
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "in a def, this %.*s() of a tensor could be Python's, which goes through "
                         "its rows, or PyTorch's; write torch.%.*s(x) or %.*s(x.unbind())",
                         CLBI_SHOW(name), CLBI_SHOW(name), CLBI_SHOW(name));
    }
    const bool is_numeric =
        first->type == CLBI_TENSOR || first->type == CLBI_SELECTION || first->type == CLBI_NUMBER;
    const clbi_function *of_torch = clbi_function_find("torch", name);
    if (of_torch && ((is_numeric && clbi_word_among(name, "sum any all")) ||
                     !clbi_builtin_takes(&(*function)->builtin, arguments)))
        *function = of_torch;
    return CLB_OK;
}

static clb_status pick(const clbi_function **out, const clbi_run *run, clbi_qualified_name path,
                       const clbi_arguments *arguments)
{
    const char *module = path.module ? path.module : clbi_bare_module(run->frame->text->author);
    const clbi_object *subject = first_argument(arguments);
    if (strcmp(module, CLBI_METHODS) == 0 &&
        (clbi_is_sequence(subject) || subject->type == CLBI_STRING))
        module = subject->type == CLBI_STRING ? "str" : "list";
    else if (strcmp(module, CLBI_METHODS) == 0 && subject->type == CLBI_DICT)
        module = "dict";
    else if (strcmp(module, CLBI_METHODS) == 0 && subject->type == CLBI_MESSAGE)
        return CLBI_MISMATCH(subject, "a value with methods");
    const clbi_function *function = clbi_function_find_callee(module, path.name);
    if (!function) {
        CLB_TRY(clbi_refuse_unknown(module, true, &(clbi_suggestion){.wanted = path.name}));
        return CLB_ERROR_SYNTAX;
    }
    if (strcmp(function->module, "python") == 0 && function->builtin.body)
        CLB_TRY(choose_namesake(&function, run, path, arguments));
    *out = function;
    return clbi_function_resolve(out);
}

static clb_status call_library(clbi_object *out, clbi_run *run, const clbi_function *function,
                               const clbi_arguments *arguments)
{
    const clbi_frame top = {.text = function->text};
    const clbi_closure closure = {.def = function->def, .outer = &top};
    CLB_TRY(clbi_closure_call(out, run, &closure, arguments));
    if (clbi_module_is_pythons(function->module))
        return CLB_OK;
    return clbi_settle_results(out, run, function, arguments);
}

/* Calling */

static clb_status call_builtin(clbi_object *out, clbi_run *run, const clbi_function *function,
                               clbi_qualified_name path, const clbi_arguments *arguments)
{
    /* These are the only functions of PyTorch that take plain numbers alone. They give a tensor. */
    clbi_builtin builtin = function->builtin;
    if (path.module && !clbi_word_among(clbi_word_of(path.module), CLBI_METHODS " builtin prim") &&
        clbi_word_among(clbi_word_of(builtin.name), "add sub mul div floor_divide"))
        builtin.on_numbers = CLBI_ON_NUMBERS_TENSOR;
    return clbi_builtin_call(out, run, &builtin, path.name, arguments);
}

/* Whether the call has a true argument for the parameter `name`, even if the callee ignores it. */
static bool asks_for(const char *name, const clbi_function *function,
                     const clbi_arguments *arguments)
{
    size_t place;
    if (!function->def || !clbi_def_parameter(&place, function->def, clbi_word_of(name)))
        place = SIZE_MAX;
    for (size_t i = 0; i < arguments->count; i++) {
        const clbi_argument *argument = &arguments->items[i];
        if (argument->keyword.length > 0 ? clbi_word_is(argument->keyword, name) : i == place)
            return argument->value.type == CLBI_NUMBER &&
                   clbi_number_to_double(argument->value.plain.number) != 0;
    }
    return false;
}

static clb_status call_named(clbi_object *out, clbi_run *run, clbi_qualified_name path,
                             const clbi_arguments *arguments);

/* Calls a function without its argument `out=`, and writes the results there. */
static clb_status call_into(clbi_object *out, clbi_run *run, clbi_qualified_name path,
                            const clbi_arguments *arguments, size_t place)
{
    const clbi_object targets = arguments->items[place].value;
    clbi_arguments rest = {0};
    CLB_TRY(CLBI_TAKE(rest.items, &run->arena, arguments->count));
    for (size_t i = 0; i < arguments->count; i++) {
        if (i > place && clbi_word_is(arguments->items[i].keyword, "out"))
            return CLBI_GIVEN_TWICE(path.name, arguments->items[i].keyword);
        if (i != place)
            rest.items[rest.count++] = arguments->items[i];
    }
    CLB_TRY(call_named(out, run, path, &rest));
    if (!clbi_is_given(&targets))
        return CLB_OK;
    if (clbi_count_of(&targets) != clbi_count_of(out))
        return CLBI_ILL_FORMED("out= needs a tensor for each of %zu results", clbi_count_of(out));
    for (size_t i = 0; i < clbi_count_of(out); i++)
        CLB_TRY(clbi_write_result(run, clbi_item_of(&targets, i), clbi_item_of(out, i)));
    *out = targets;
    return CLB_OK;
}

/* x[mask].sum() and x[mask].mean(), which the library makes from the whole tensor and the mask. */
static clb_status reduce_selection(clbi_object *out, clbi_run *run, clbi_word name,
                                   const clbi_object *selection)
{
    clbi_argument parts[3] = {[2] = {.value = clbi_string_object(name)}};
    CLB_TRY(clbi_selection_parts(&parts[0].value, &parts[1].value, run, selection));
    return call_named(out, run,
                      (clbi_qualified_name){"private", clbi_word_of("_index_reduce_masked")},
                      &(clbi_arguments){.count = 3, .items = parts});
}

static clb_status call_named(clbi_object *out, clbi_run *run, clbi_qualified_name path,
                             const clbi_arguments *arguments)
{
    if (arguments->count == 1 && first_argument(arguments)->type == CLBI_SELECTION &&
        clbi_word_among(path.name, "sum mean") && path.module)
        return reduce_selection(out, run, path.name, first_argument(arguments));
    const clbi_function *function;
    CLB_TRY(pick(&function, run, path, arguments));
    if (clbi_module_is_pythons(function->module) && function->def)
        return call_library(out, run, function, arguments);
    for (size_t i = clbi_count_positional(arguments); i < arguments->count; i++)
        if (clbi_word_is(arguments->items[i].keyword, "out"))
            return call_into(out, run, path, arguments, i);
    const bool is_in_place = clbi_name_is_in_place(path.name);
    if (is_in_place && clbi_gives_views(function))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "%.*s() is not supported; write x = x.%.*s(...)",
                         CLBI_SHOW(path.name), CLBI_SHOW(function->name));
    CLB_TRY(function->def ? call_library(out, run, function, arguments)
                          : call_builtin(out, run, function, path, arguments));
    if (is_in_place || asks_for("inplace", function, arguments)) {
        CLB_TRY(clbi_write_result(run, first_argument(arguments), out));
        *out = *first_argument(arguments);
    } else if (out->type == CLBI_TENSOR && asks_for("copy", function, arguments)) {
        clbi_value value;
        CLB_TRY(clbi_read_value(&value, run, out));
        return clbi_tensor_object(out, run, &value);
    }
    return CLB_OK;
}

static clb_status call(clbi_object *out, clbi_run *run, const clbi_object *function,
                       const clbi_arguments *arguments)
{
    enum { CALL_STEPS = 10 };
    CLB_TRY(clbi_spend(run, CALL_STEPS));
    if (function->type == CLBI_CLOSURE)
        return clbi_closure_call(out, run, function->closure, arguments);
    if (function->type == CLBI_FUNCTION)
        return call_named(out, run, function->path, arguments);
    if (!function->is_python_type)
        return CLBI_MISMATCH(function, "a function before '('");
    const char *name = function->dtype == CLB_BOOL    ? "bool"
                       : function->dtype == CLB_INT64 ? "int"
                                                      : "float";
    return call_named(out, run, (clbi_qualified_name){"python", clbi_word_of(name)}, arguments);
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
    const clbi_qualified_name path = {"private", clbi_word_of(getter)};
    clbi_argument argument = {.value = *subject};
    const bool is_tensor = subject->type == CLBI_TENSOR;
    if (is_tensor && clbi_function_find(path.module, path.name))
        return call_named(out, run, path, &(clbi_arguments){.count = 1, .items = &argument});
    if (is_tensor && clbi_function_find_callee(CLBI_METHODS, name))
        return CLBI_ILL_FORMED("unknown attribute '%.*s'; it is a method, so write () after it",
                               CLBI_SHOW(name));
    if (is_tensor && clbi_pytorch_has(name))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "PyTorch's '%.*s' is not supported",
                         CLBI_SHOW(name));
    return CLBI_ILL_FORMED("unknown attribute '%.*s' of %s", CLBI_SHOW(name),
                           clbi_describe(subject));
}

static clb_status look_up(clbi_object *out, clbi_run *run, const clbi_object *subject,
                          clbi_word name)
{
    if (subject && subject->type != CLBI_MODULE)
        return get_attribute(out, run, subject, name);
    const char *module = subject ? subject->path.module : NULL;
    const clbi_author author = run->frame->text->author;
    if (clbi_global_find(out, module, author, name))
        return CLB_OK;
    return clbi_refuse_unknown(module ? module : clbi_bare_module(author), false,
                               &(clbi_suggestion){.wanted = name});
}

const clbi_dialect clbi_whole_language = {look_up, call};

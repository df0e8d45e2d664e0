/* The methods of lists, tuples, dicts and strings. The subject is the first argument. */
#include "lang/builtins/tables.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"
#include "lang/interpreter/subscript.h"

/* Lists and tuples */

static clb_status read_list(clbi_sequence **list, const clbi_invocation *call)
{
    *list = call->arguments[0].sequence;
    if (call->arguments[0].type == CLBI_LIST)
        return CLB_OK;
    return CLBI_ILL_FORMED("a tuple cannot change, so it has no %s()", call->function->name);
}

static clb_status append(clbi_object *out, const clbi_invocation *call)
{
    (void)out;
    clbi_sequence *list;
    CLB_TRY(read_list(&list, call));
    return clbi_sequence_append(call->run, list, &call->arguments[1]);
}

static clb_status extend(clbi_object *out, const clbi_invocation *call)
{
    (void)out;
    clbi_sequence *list;
    CLB_TRY(read_list(&list, call));
    return clbi_extend(call->run, list, &call->arguments[1]);
}

static clb_status pop(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object key =
        call->arguments[1].type == CLBI_ABSENT ? CLBI_INT(-1) : call->arguments[1];
    clbi_sequence *list;
    size_t place;
    CLB_TRY(read_list(&list, call));
    CLB_TRY(clbi_read_index(&place, call->run, &key, list->count));
    *out = list->items[place];
    const size_t after = --list->count - place;
    memmove(&list->items[place], &list->items[place + 1], after * sizeof *list->items);
    return clbi_spend(call->run, after / 4);
}

/* count(), or if the function's code is set, index(). */
static clb_status find(clbi_object *out, const clbi_invocation *call)
{
    const clbi_sequence *items = call->arguments[0].sequence;
    size_t count = 0;
    for (size_t i = 0; i < items->count; i++) {
        bool truth;
        CLB_TRY(clbi_matches(&truth, call->run, &items->items[i], &call->arguments[1]));
        count += truth;
        *out = CLBI_INT(i);
        if (truth && call->function->code)
            return CLB_OK;
    }
    *out = CLBI_INT(count);
    return call->function->code ? CLBI_FAIL(CLB_ERROR_SHAPE, "index() found no such item") : CLB_OK;
}

/* PyTorch's shapes have this method. */
static clb_status count_elements(clbi_object *out, const clbi_invocation *call)
{
    clbi_integers sizes;
    clbi_shape shape;
    CLB_TRY(clbi_read_integers(&sizes, call->run, call->arguments, NULL));
    CLB_TRY(clbi_shape_make(&shape, sizes.count, sizes.items));
    *out = CLBI_INT(clbi_shape_count(&shape));
    return CLB_OK;
}

/* Dicts */

static clb_status view_dict(clbi_object *out, const clbi_invocation *call)
{
    *out = (clbi_object){.type = CLBI_DICT_VIEW,
                         .part = (uint8_t)call->function->code,
                         .sequence = call->arguments[0].sequence};
    return CLB_OK;
}

/* Strings */

static clb_status read_string(clbi_word *string, const clbi_object *object)
{
    *string = object->type == CLBI_STRING ? object->string : clbi_word_of("");
    return object->type == CLBI_STRING ? CLB_OK : CLBI_MISMATCH(object, "a string");
}

static int find_space(clbi_word string, int from)
{
    while (from < string.length && !strchr(" \t\n\v\f\r\x1c\x1d\x1e\x1f", string.text[from]))
        from++;
    return from < string.length ? from : -1;
}

/* Without a separator it splits at white space, and drops the empty pieces. */
static clb_status split(clbi_object *out, const clbi_invocation *call)
{
    const clbi_word whole = call->arguments[0].string;
    const bool has_separator = clbi_is_given(&call->arguments[1]);
    clbi_word separator = clbi_word_of(" ");
    if (has_separator)
        CLB_TRY(read_string(&separator, &call->arguments[1]));
    if (separator.length == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot look for an empty string");
    CLB_TRY(clbi_spend(call->run, (size_t)whole.length / 16));
    CLB_TRY(clbi_sequence_make(out, call->run, CLBI_LIST, 0, NULL));
    for (int start = 0, end = 0; end >= 0; start = end + separator.length) {
        if (has_separator)
            CLB_TRY(clbi_find_text(&end, call->run, whole, separator, start));
        else
            end = find_space(whole, start);
        const clbi_word piece = {whole.text + start, (end < 0 ? whole.length : end) - start};
        const clbi_object item = clbi_string_object(piece);
        if (has_separator || piece.length > 0)
            CLB_TRY(clbi_sequence_append(call->run, out->sequence, &item));
    }
    return CLB_OK;
}

static clb_status join(clbi_object *out, const clbi_invocation *call)
{
    CLB_TRY(clbi_collect(out, call->run, CLBI_TUPLE, &call->arguments[1]));
    const clbi_sequence *items = out->sequence;
    return clbi_spell(out, call->run, items->count, items->items, call->arguments[0].string);
}

// clang-format off
const clbi_function clbi_method_functions[] = {
    CLBI_HEADING(CLBI_IN_LIST, 0),
    CLBI_BUILTIN("append", append, 0, "self, object", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("extend", extend, 0, "self, iterable", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("pop", pop, 0, "self, index=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("count", find, false, "self, value", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("index", find, true, "self, value", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("numel", count_elements, 0, "self", "The product of a shape's sizes."),

    CLBI_HEADING(CLBI_IN_DICT, 0),
    CLBI_BUILTIN("keys", view_dict, CLBI_KEYS, "self", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("values", view_dict, CLBI_VALUES, "self", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("items", view_dict, CLBI_ITEMS, "self", CLBI_AS_IN_PYTHON),

    CLBI_HEADING(CLBI_IN_STR, 0),
    CLBI_BUILTIN("split", split, 0, "self, sep=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("join", join, 0, "self, iterable", CLBI_AS_IN_PYTHON),
    {0},
};
// clang-format on

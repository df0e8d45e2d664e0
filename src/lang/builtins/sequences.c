/* Python's functions of sequences and of types. What Python makes lazily is a tuple here. */
#include "base/arithmetic.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"
#include "lang/interpreter/subscript.h"

static clb_status length(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *object = &call->arguments[0];
    if (object->type == CLBI_STRING || clbi_is_sequence(object)) {
        *out = object->type == CLBI_STRING ? CLBI_INT(object->string.length)
                                           : CLBI_INT(object->sequence->count);
        return CLB_OK;
    }
    if (object->type == CLBI_DICT) {
        *out = CLBI_INT(object->sequence->count / 2);
        return CLB_OK;
    }
    if (object->type != CLBI_TENSOR)
        return CLBI_MISMATCH(object, "a tuple, a list, a dict, a string or a tensor");
    const clbi_shape *shape =
        clbi_graph_shape(call->run->lowering.graph, object->tensor->value.node);
    *out = CLBI_INT(shape->size[0]);
    return shape->rank > 0 ? CLB_OK : CLBI_FAIL(CLB_ERROR_SHAPE, "a 0-d tensor has no len()");
}

static clb_status range(clbi_object *out, const clbi_invocation *call)
{
    int64_t bounds[] = {0, 0, 1};
    const bool has_start = call->arguments[1].type != CLBI_ABSENT;
    for (int i = 0; i < 3 && call->arguments[i].type != CLBI_ABSENT; i++)
        CLB_TRY(clbi_read_integer(&bounds[has_start ? i : 1], call->run, &call->arguments[i]));
    const int64_t step = bounds[2];
    if (step == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "the step of a range cannot be 0");
    const int64_t low = bounds[step < 0];
    const int64_t high = bounds[step > 0];
    uint64_t count =
        low < high ? ((uint64_t)high - (uint64_t)low - 1) / clbi_magnitude(step) + 1 : 0;
    count = count > CLBI_MAX_ITEMS ? CLBI_MAX_ITEMS + 1 : count;
    CLB_TRY(clbi_sequence_make(out, call->run, CLBI_TUPLE, (size_t)count, NULL));
    for (uint64_t i = 0; i < count; i++)
        out->sequence->items[i] = CLBI_INT((uint64_t)bounds[0] + i * (uint64_t)step);
    return CLB_OK;
}

/* Makes a tuple or a list, as the function's code says, of the first argument's items. */
static clb_status collect(clbi_object *out, const clbi_invocation *call)
{
    const clbi_sequence *items = &(clbi_sequence){0};
    if (call->arguments[0].type != CLBI_ABSENT)
        CLB_TRY(clbi_iterate(&items, call->run, call->arguments));
    return clbi_sequence_make(out, call->run, (clbi_type)call->function->code, items->count,
                              items->items);
}

static clb_status reversed(clbi_object *out, const clbi_invocation *call)
{
    const clbi_sequence *items;
    CLB_TRY(clbi_iterate(&items, call->run, call->arguments));
    CLB_TRY(clbi_sequence_make(out, call->run, CLBI_TUPLE, items->count, NULL));
    for (size_t i = 0; i < items->count; i++)
        out->sequence->items[i] = items->items[items->count - 1 - i];
    out->is_iterator = true;
    return CLB_OK;
}

static clb_status enumerate(clbi_object *out, const clbi_invocation *call)
{
    clbi_object pair[] = {call->arguments[1].type == CLBI_ABSENT ? CLBI_INT(0) : call->arguments[1],
                          CLBI_NOTHING};
    const clbi_object one = CLBI_INT(1);
    CLB_TRY(collect(out, call));
    out->is_iterator = true;
    for (size_t i = 0; i < out->sequence->count; i++) {
        pair[1] = out->sequence->items[i];
        CLB_TRY(clbi_sequence_make(&out->sequence->items[i], call->run, CLBI_TUPLE, 2, pair));
        CLB_TRY(clbi_binary(&pair[0], call->run, CLB_OP_ADD, &pair[0], &one));
    }
    return CLB_OK;
}

static clb_status zip(clbi_object *out, const clbi_invocation *call)
{
    clbi_run *run = call->run;
    const clbi_object *sources = &call->arguments[0];
    const size_t width = sources->type == CLBI_ABSENT ? 0 : clbi_count_of(sources);
    bool strict = false;
    CLB_TRY(clbi_read_flag(&strict, &call->arguments[1]));
    CLB_TRY(clbi_sequence_make(out, run, CLBI_TUPLE, 0, NULL));
    out->is_iterator = true;
    clbi_sequence *rows = out->sequence;
    for (size_t k = 0; k < width; k++) {
        const clbi_sequence *items;
        CLB_TRY(clbi_iterate(&items, run, clbi_item_of(sources, k)));
        if (k > 0 && strict && items->count != rows->count)
            return CLBI_FAIL(CLB_ERROR_SHAPE, "zip() got %zu items and then %zu", rows->count,
                             items->count);
        for (size_t i = 0; k == 0 && i < items->count; i++) {
            clbi_object row;
            CLB_TRY(clbi_sequence_make(&row, run, CLBI_TUPLE, width, NULL));
            CLB_TRY(clbi_sequence_append(run, rows, &row));
        }
        rows->count = items->count < rows->count ? items->count : rows->count;
        for (size_t i = 0; i < rows->count; i++)
            rows->items[i].sequence->items[k] = items->items[i];
    }
    return CLB_OK;
}

/* An insertion sort, which is stable. A long list meets the limit of steps. */
static clb_status sorted(clbi_object *out, const clbi_invocation *call)
{
    clbi_run *run = call->run;
    bool reverse = false;
    clbi_object copy;
    CLB_TRY(clbi_read_flag(&reverse, &call->arguments[2]));
    CLB_TRY(collect(out, call));
    CLB_TRY(clbi_sequence_make(&copy, run, CLBI_TUPLE, out->sequence->count, NULL));
    clbi_object *items = out->sequence->items;
    clbi_object *keys = copy.sequence->items;
    for (size_t i = 0; i < out->sequence->count; i++) {
        clbi_argument item = {.value = items[i]};
        clbi_object key = item.value;
        if (clbi_is_given(&call->arguments[1]))
            CLB_TRY(run->dialect->call(&key, run, &call->arguments[1],
                                       &(clbi_arguments){.count = 1, .items = &item}));
        size_t place = i;
        for (; place > 0; place--) {
            bool before;
            CLB_TRY(
                clbi_holds(&before, run, reverse ? CLB_OP_GT : CLB_OP_LT, &key, &keys[place - 1]));
            if (!before)
                break;
            items[place] = items[place - 1];
            keys[place] = keys[place - 1];
        }
        items[place] = item.value;
        keys[place] = key;
    }
    return CLB_OK;
}

static clb_status sum(clbi_object *out, const clbi_invocation *call)
{
    const clbi_sequence *items;
    CLB_TRY(clbi_iterate(&items, call->run, call->arguments));
    CLB_TRY(clbi_spend(call->run, items->count));
    *out = call->arguments[1].type == CLBI_ABSENT ? CLBI_INT(0) : call->arguments[1];
    for (size_t i = 0; i < items->count; i++)
        CLB_TRY(clbi_binary(out, call->run, CLB_OP_ADD, out, &items->items[i]));
    return CLB_OK;
}

/* any() and all(). The function's code is the truth that ends the search. */
static clb_status search(clbi_object *out, const clbi_invocation *call)
{
    const bool stop = call->function->code;
    const clbi_sequence *items;
    CLB_TRY(clbi_iterate(&items, call->run, call->arguments));
    CLB_TRY(clbi_spend(call->run, items->count));
    bool truth = !stop;
    for (size_t i = 0; i < items->count && truth != stop; i++)
        CLB_TRY(clbi_truth(&truth, &items->items[i]));
    *out = CLBI_BOOL(truth);
    return CLB_OK;
}

static clb_status divmod(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *a = call->arguments;
    clbi_object pair[2];
    CLB_TRY(clbi_binary(&pair[0], call->run, CLB_OP_FLOOR_DIVIDE, &a[0], &a[1]));
    CLB_TRY(clbi_binary(&pair[1], call->run, CLB_OP_REMAINDER, &a[0], &a[1]));
    return clbi_sequence_make(out, call->run, CLBI_TUPLE, 2, pair);
}

static clb_status slice(clbi_object *out, const clbi_invocation *call)
{
    clbi_object bounds[] = {CLBI_NOTHING, CLBI_NOTHING, CLBI_NOTHING};
    const bool has_start = call->arguments[1].type != CLBI_ABSENT;
    for (int i = 0; i < 3 && call->arguments[i].type != CLBI_ABSENT; i++)
        bounds[has_start ? i : 1] = call->arguments[i];
    return clbi_sequence_make(out, call->run, CLBI_SLICE, 3, bounds);
}

static clb_status string(clbi_object *out, const clbi_invocation *call)
{
    return clbi_spell(out, call->run, 1, call->arguments, clbi_word_of(""));
}

static clb_status print(clbi_object *out, const clbi_invocation *call)
{
    (void)call;
    *out = CLBI_NOTHING;
    return CLB_OK;
}

static clb_status has_type(bool *truth, const clbi_object *object, const clbi_object *type)
{
    static const struct {
        const char *names;
        clbi_type type;
    } types[] = {{"tuple Size", CLBI_TUPLE}, {"list", CLBI_LIST},   {"str device", CLBI_STRING},
                 {"slice", CLBI_SLICE},      {"dtype", CLBI_DTYPE}, {"dict", CLBI_DICT},
                 {NULL, CLBI_ABSENT}};
    if (object->type == CLBI_SELECTION)
        return clbi_refuse_selection();
    const bool is_whole = clbi_is_bool(object) || clbi_is_integer(object);
    if (type->is_python_type) {
        *truth = type->dtype == CLB_BOOL    ? clbi_is_bool(object)
                 : type->dtype == CLB_INT64 ? is_whole
                                            : object->type == CLBI_NUMBER && !is_whole;
        return CLB_OK;
    }
    *truth = object->type == CLBI_TENSOR;
    if (type->type == CLBI_MODULE && strcmp(type->path.module, CLBI_METHODS) == 0)
        return CLB_OK;
    for (size_t i = 0; type->type == CLBI_FUNCTION && types[i].names; i++) {
        *truth = object->type == types[i].type;
        if (clbi_word_among(type->path.name, types[i].names))
            return CLB_OK;
    }
    return CLBI_MISMATCH(type, "a type such as int or torch.Tensor");
}

static clb_status isinstance(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *types = &call->arguments[1];
    bool truth = false;
    CLB_TRY(clbi_spend(call->run, clbi_count_of(types)));
    for (size_t i = 0; i < clbi_count_of(types) && !truth; i++)
        CLB_TRY(has_type(&truth, call->arguments, clbi_item_of(types, i)));
    *out = CLBI_BOOL(truth);
    return CLB_OK;
}

// clang-format off
#define SAME "As in Python."
#define OR_TORCH "As in Python for a tuple or a list, and as in PyTorch for a tensor."

const clbi_builtin clbi_python_sequences[] = {
    CLBI_BUILTIN("len", length, 0, 1, SAME, "obj"),
    CLBI_BUILTIN("range", range, 0, 1, SAME, "start", "stop", "step"),
    CLBI_BUILTIN("tuple", collect, CLBI_TUPLE, 0, SAME, "iterable"),
    CLBI_BUILTIN("list", collect, CLBI_LIST, 0, SAME, "iterable"),
    CLBI_BUILTIN("reversed", reversed, 0, 1, SAME, "sequence"),
    CLBI_BUILTIN("enumerate", enumerate, CLBI_TUPLE, 1, SAME, "iterable", "start"),
    CLBI_BUILTIN("zip", zip, 0, 0, SAME, "**iterables", "=strict"),
    CLBI_BUILTIN("sorted", sorted, CLBI_LIST, 1, SAME, "iterable", "=key", "=reverse"),
    CLBI_BUILTIN("sum", sum, 0, 1, OR_TORCH, "iterable", "start"),
    CLBI_BUILTIN("any", search, true, 1, OR_TORCH, "iterable"),
    CLBI_BUILTIN("all", search, false, 1, OR_TORCH, "iterable"),
    CLBI_BUILTIN("divmod", divmod, 0, 2, SAME, "x", "y"),
    CLBI_BUILTIN("slice", slice, 0, 1, SAME, "start", "stop", "step"),
    CLBI_BUILTIN("str", string, 0, 1, SAME, "object"),
    CLBI_BUILTIN("print", print, 0, 0, "Does nothing.", "**objects", "=sep", "=end", "=flush"),
    CLBI_BUILTIN("isinstance", isinstance, 0, 2, SAME, "obj", "types"),
    {0},
};
// clang-format on

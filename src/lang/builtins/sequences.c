/* Python's functions of sequences and of types.  */
#include "base/arithmetic.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/complex.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/lengths.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"

clb_status clbi_key_of(clbi_object *key, clbi_run *run, const clbi_object *function,
                       const clbi_object *item)
{
    clbi_argument argument = {.value = *item};
    *key = *item;
    return clbi_is_given(function)
               ? run->dialect->call(key, run, function,
                                    &(clbi_arguments){.count = 1, .items = &argument})
               : CLB_OK;
}

static clb_status length(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape shape = {0};
    if (call->arguments[0].type == CLBI_TENSOR)
        CLB_TRY(clbi_read_padded_shape(&shape, NULL, call->run, call->arguments));
    if (shape.rank > 0)
        return clbi_size_object(out, call->run, &shape, 0);
    size_t count;
    CLB_TRY(clbi_length(&count, call->run, call->arguments));
    *out = CLBI_INT(count);
    return CLB_OK;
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
    CLB_TRY(clbi_sequence_make(out, call->run, CLBI_LIST, (size_t)count, NULL));
    out->sequence->subtype = CLBI_RANGE_LIST;
    for (uint64_t i = 0; i < count; i++)
        out->sequence->items[i] = CLBI_INT((uint64_t)bounds[0] + i * (uint64_t)step);
    return CLB_OK;
}

/* Makes a tuple or a list, as the function's code says, of the first argument's items. */
static clb_status collect(clbi_object *out, const clbi_invocation *call)
{
    const clbi_type type = (clbi_type)call->function->code;
    return call->arguments[0].type == CLBI_ABSENT
               ? clbi_sequence_make(out, call->run, type, 0, NULL)
               : clbi_collect(out, call->run, type, call->arguments);
}

typedef struct keyed {
    clbi_object key, item;
} keyed;

/* A merge sort, which is stable. `spare` has room for half of the entries. */
static clb_status sort(keyed *entries, size_t count, keyed *spare, clbi_run *run, clbi_op before)
{
    const size_t half = count / 2;
    if (half == 0)
        return CLB_OK;
    CLB_TRY(sort(entries, half, spare, run, before));
    CLB_TRY(sort(entries + half, count - half, spare, run, before));
    memcpy(spare, entries, half * sizeof *entries);
    for (size_t left = 0, right = half, place = 0; left < half; place++) {
        bool takes_right = false;
        if (right < count)
            CLB_TRY(clbi_holds(&takes_right, run, before, &entries[right].key, &spare[left].key));
        entries[place] = takes_right ? entries[right++] : spare[left++];
    }
    return CLB_OK;
}

static clb_status sorted(clbi_object *out, const clbi_invocation *call)
{
    bool reverse = false;
    keyed *entries;
    CLB_TRY(clbi_read_flag(&reverse, &call->arguments[2]));
    CLB_TRY(collect(out, call));
    const size_t count = out->sequence->count;
    CLB_TRY(CLBI_TAKE(entries, &call->run->arena, count + count / 2));
    for (size_t i = 0; i < count; i++) {
        entries[i].item = out->sequence->items[i];
        CLB_TRY(clbi_key_of(&entries[i].key, call->run, &call->arguments[1], &entries[i].item));
        if (clbi_is_nan(&entries[i].key))
            return CLBI_FAIL(CLB_ERROR_SHAPE, "sorted() cannot place a NaN");
    }
    CLB_TRY(sort(entries, count, entries + count, call->run, reverse ? CLB_OP_GT : CLB_OP_LT));
    for (size_t i = 0; i < count; i++)
        out->sequence->items[i] = entries[i].item;
    return CLB_OK;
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

static clb_status has_type(bool *truth, clbi_run *run, const clbi_object *object,
                           const clbi_object *type)
{
    static const struct {
        const char *name;
        clbi_type type;
        int subtype; /* -1 for any */
    } types[] = {{"tuple", CLBI_TUPLE, -1},
                 {"Size", CLBI_TUPLE, CLBI_SIZE_TUPLE},
                 {"list", CLBI_LIST, CLBI_PLAIN_SEQUENCE},
                 {"range", CLBI_LIST, CLBI_RANGE_LIST},
                 {"str", CLBI_STRING, -1},
                 {"device", CLBI_STRING, -1},
                 {"slice", CLBI_SLICE, -1},
                 {"dtype", CLBI_DTYPE, -1},
                 {"dict", CLBI_DICT, -1},
                 {NULL, CLBI_ABSENT, -1}};
    if (object->type == CLBI_SELECTION || object->type == CLBI_MESSAGE)
        return CLBI_MISMATCH(object, "a value");
    *truth = false;
    if (type->is_python_type && (object->type == CLBI_NUMBER || object->is_number)) {
        clbi_shape shape;
        clb_dtype dtype = CLB_INT64;
        if (!clbi_is_integer(object))
            CLB_TRY(clbi_read_shape(&shape, &dtype, run, object));
        *truth = clbi_dtype_kind(dtype) == clbi_dtype_kind(type->dtype) ||
                 (dtype == CLB_BOOL && type->dtype == CLB_INT64);
    }
    if (type->is_python_type)
        return CLB_OK;
    if (type->type == CLBI_FUNCTION && strcmp(type->function.record->name, "complex") == 0) {
        *truth = object->is_number && clbi_is_complex(run, object);
        return CLB_OK;
    }
    *truth = clbi_is_true_tensor(object);
    if (type->type == CLBI_MODULE && type->module == CLBI_IN_TENSOR)
        return CLB_OK;
    for (size_t i = 0; type->type == CLBI_FUNCTION && types[i].name; i++) {
        /* The library takes a range wherever it takes a list. */
        *truth =
            object->type == types[i].type && (types[i].subtype < 0 || !clbi_in_users_text(run) ||
                                              (int)object->sequence->subtype == types[i].subtype);
        if (strcmp(type->function.record->name, types[i].name) == 0)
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
        CLB_TRY(has_type(&truth, call->run, call->arguments, clbi_item_of(types, i)));
    *out = CLBI_BOOL(truth);
    return CLB_OK;
}

// clang-format off
const clbi_function clbi_sequence_functions[] = {
    CLBI_HEADING(CLBI_IN_PYTHON, 0),
    CLBI_BUILTIN("len", length, 0, "obj", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("range", range, 0, "start, stop=..., step=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("tuple", collect, CLBI_TUPLE, "iterable=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("list", collect, CLBI_LIST, "iterable=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("sorted", sorted, CLBI_LIST, "iterable, *, key=..., reverse=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("slice", slice, 0, "start, stop=..., step=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("str", string, 0, "object", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("isinstance", isinstance, 0, "obj, types", CLBI_AS_IN_PYTHON),
    {0},
};
// clang-format on

/* Making and reading objects, within the limits of a run. */
#include "lang/interpreter/object.h"

#include "base/memory.h"

/* A level of brackets can hold one node for each precedence. The rest is for the library. */
enum { MAX_DEPTH = 12 * CLBI_MAX_NESTING };

/* The run */

clb_status clbi_spend(clbi_run *run, size_t steps)
{
    run->steps += steps;
    if (run->steps <= CLBI_MAX_STEPS)
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_LIMIT,
                     "the text has run for the limit of %d steps; does a loop never end?",
                     CLBI_MAX_STEPS);
}

clb_status clbi_enter(clbi_run *run)
{
    if (++run->depth > MAX_DEPTH)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "calls, brackets and lists can nest at most %d deep",
                         CLBI_MAX_NESTING);
    return clbi_spend(run, 1);
}

clb_status clbi_blame(clbi_run *run, const char *at, clb_status status)
{
    if (status == CLB_OK || status == CLB_ERROR_NO_MEMORY || run->has_located ||
        !clbi_in_users_text(run))
        return status;
    clbi_locate_error(run->frame->text->source, at);
    run->has_located = true;
    return status;
}

/* Making objects */

static clb_status check_length(size_t count)
{
    if (count <= CLBI_MAX_ITEMS)
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_LIMIT, "a list, a range or a string can have at most %d items",
                     CLBI_MAX_ITEMS);
}

static clb_status reserve(clbi_run *run, clbi_sequence *sequence, size_t count)
{
    if (count <= sequence->capacity)
        return CLB_OK;
    CLB_TRY(check_length(count));
    const clbi_object *old = sequence->items;
    size_t capacity = count > 2 * sequence->capacity ? count : 2 * sequence->capacity;
    capacity = capacity < CLBI_MAX_ITEMS ? capacity : CLBI_MAX_ITEMS;
    CLB_TRY(CLBI_TAKE(sequence->items, &run->arena, capacity));
    sequence->capacity = capacity;
    for (size_t i = 0; i < sequence->count; i++)
        sequence->items[i] = old[i];
    return CLB_OK;
}

clb_status clbi_sequence_make(clbi_object *out, clbi_run *run, clbi_type type, size_t count,
                              const clbi_object *items)
{
    clbi_sequence *sequence;
    CLB_TRY(CLBI_TAKE(sequence, &run->arena, 1));
    CLB_TRY(reserve(run, sequence, count));
    sequence->count = count;
    for (size_t i = 0; items && i < count; i++)
        sequence->items[i] = items[i];
    *out = (clbi_object){.type = type, .sequence = sequence};
    return CLB_OK;
}

clb_status clbi_sequence_append(clbi_run *run, clbi_sequence *sequence, const clbi_object *item)
{
    CLB_TRY(reserve(run, sequence, sequence->count + 1));
    sequence->items[sequence->count++] = *item;
    return CLB_OK;
}

clb_status clbi_sequence_extend(clbi_run *run, clbi_sequence *sequence, const clbi_sequence *more)
{
    const size_t count = more->count;
    CLB_TRY(reserve(run, sequence, sequence->count + count));
    for (size_t i = 0; i < count; i++)
        sequence->items[sequence->count++] = more->items[i];
    return clbi_spend(run, count);
}

clb_status clbi_string_make(clbi_object *out, char **bytes, clbi_run *run, size_t length)
{
    CLB_TRY(check_length(length));
    CLB_TRY(CLBI_TAKE(*bytes, &run->arena, length + 1));
    *out = clbi_string_object((clbi_word){*bytes, (int)length});
    return CLB_OK;
}

clb_status clbi_dims_object(clbi_object *out, clbi_run *run, clbi_dims dims)
{
    CLB_TRY(clbi_sequence_make(out, run, CLBI_TUPLE, 0, NULL));
    for (int d = 0; d < CLBI_MAX_RANK; d++)
        if (clbi_dims_has(dims, d))
            CLB_TRY(clbi_sequence_append(run, out->sequence, (const clbi_object[]){CLBI_INT(d)}));
    return CLB_OK;
}

/* Reading objects */

const char *clbi_describe(const clbi_object *object)
{
    static const char *const descriptions[] = {
        [CLBI_ABSENT] = "nothing",
        [CLBI_NONE] = "None",
        [CLBI_NUMBER] = "a float",
        [CLBI_TENSOR] = "a tensor",
        [CLBI_STRING] = "this string",
        [CLBI_DTYPE] = "a dtype",
        [CLBI_DOTS] = "'...'",
        [CLBI_TUPLE] = "a tuple",
        [CLBI_LIST] = "a list",
        [CLBI_SLICE] = "a slice",
        [CLBI_MODULE] = "a module",
        [CLBI_FUNCTION] = "a function",
        [CLBI_CLOSURE] = "a function",
        [CLBI_DICT] = "a dict",
        [CLBI_SELECTION] = "x[mask]",
        [CLBI_DICT_VIEW] = "a dict's view",
        [CLBI_ITERATOR] = "an iterator",
        [CLBI_MISSING] = "an import that the language lacks",
        [CLBI_MESSAGE] = "a string that may differ from Python's, and so can only be a message",
    };
    if (clbi_is_bool(object))
        return "a bool";
    return clbi_is_integer(object) ? "an integer" : descriptions[object->type];
}

clb_operand clbi_pin(const clbi_run *run, const clbi_object *number)
{
    if (number->entry != CLBI_CONSTANT && run->guards)
        clbi_guards_pin(run->guards, number->entry);
    return number->plain.number;
}

void clbi_rely_on_class(const clbi_run *run, const clbi_object *object)
{
    if (object->type == CLBI_NUMBER && object->entry != CLBI_CONSTANT && run->guards)
        clbi_guards_pin_class(run->guards, object->entry);
}

bool clbi_are_one_object(const clbi_run *run, const clbi_object *a, const clbi_object *b)
{
    if (a->type != b->type)
        return false;
    switch (a->type) {
    case CLBI_NUMBER:
        if (clbi_is_bool(a) || clbi_is_bool(b))
            return clbi_is_bool(a) && clbi_is_bool(b) &&
                   a->plain.number.as.b == b->plain.number.as.b;
        return clbi_is_integer(a) == clbi_is_integer(b) &&
               clbi_pin(run, a).as.u == clbi_pin(run, b).as.u;
    case CLBI_TENSOR:
        return a->tensor == b->tensor;
    case CLBI_ITERATOR:
        return a->iterator == b->iterator;
    case CLBI_SELECTION:
    case CLBI_DICT_VIEW:
    case CLBI_MESSAGE:
        return false;
    case CLBI_STRING:
        return clbi_words_equal(a->string, b->string);
    case CLBI_DTYPE:
        return a->dtype == b->dtype &&
               (a->is_python_type == b->is_python_type || !clbi_in_users_text(run));
    case CLBI_TUPLE:
    case CLBI_LIST:
    case CLBI_SLICE:
    case CLBI_DICT:
        return a->sequence == b->sequence;
    case CLBI_MODULE:
        return a->module == b->module;
    case CLBI_FUNCTION:
        return a->function.record == b->function.record &&
               a->function.is_in_place == b->function.is_in_place;
    case CLBI_CLOSURE:
        return a->closure == b->closure;
    default:
        return true;
    }
}

clb_status clbi_read_integer(int64_t *value, const clbi_run *run, const clbi_object *object)
{
    *value = 0;
    if (object->type == CLBI_TENSOR)
        return CLBI_ILL_FORMED("expected a plain integer, not a tensor, whose value is known only "
                               "at run time");
    if (!clbi_is_integer(object))
        return CLBI_MISMATCH(object, "an integer");
    const clb_operand number = clbi_pin(run, object);
    if (number.kind == CLB_OPERAND_FLOAT)
        *value = number.as.f < 0 ? INT64_MIN : INT64_MAX;
    else
        *value = clbi_number_fits(number, CLB_INT64) ? number.as.i : INT64_MAX;
    return CLB_OK;
}

clb_status clbi_read_flag(bool *flag, const clbi_object *object)
{
    if (clbi_is_bool(object))
        *flag = object->plain.number.as.b;
    else if (object->type != CLBI_ABSENT)
        return CLBI_MISMATCH(object, "True or False");
    return CLB_OK;
}

clb_status clbi_read_dtype(clb_dtype *dtype, const clbi_object *object)
{
    *dtype = object->type == CLBI_DTYPE ? object->dtype : CLB_BOOL;
    return object->type == CLBI_DTYPE ? CLB_OK
                                      : CLBI_MISMATCH(object, "a dtype such as torch.float32");
}

clb_status clbi_read_dim_name(clbi_name *name, const clbi_object *object)
{
    *name = 0;
    if (object->type != CLBI_STRING)
        return CLBI_MISMATCH(object, "a dimension's name in quotes");
    /* A long name is cut to one byte over the limit, so that interning still refuses it. */
    char text[CLBI_MAX_NAME_BYTES + 2] = "";
    const size_t length = (size_t)object->string.length;
    memcpy(text, object->string.text, length < sizeof text ? length : sizeof text - 1);
    const clb_status status = clbi_name_intern(name, text);
    return status == CLB_ERROR_ARGUMENT ? CLB_ERROR_SYNTAX : status;
}

clb_status clbi_read_dim(int64_t *dim, const clbi_run *run, const clbi_object *object,
                         const clbi_shape *shape)
{
    if (!shape || object->type != CLBI_STRING)
        return clbi_read_integer(dim, run, object);
    clbi_name name;
    int found;
    CLB_TRY(clbi_read_dim_name(&name, object));
    CLB_TRY(clbi_shape_find_name(&found, shape, name));
    *dim = found;
    return CLB_OK;
}

clb_status clbi_read_integers(clbi_integers *list, const clbi_run *run, const clbi_object *object,
                              const clbi_shape *shape)
{
    list->count = clbi_count_of(object);
    CLB_TRY(clbi_rank_check(list->count));
    for (size_t i = 0; i < list->count; i++)
        CLB_TRY(clbi_read_dim(&list->items[i], run, clbi_item_of(object, i), shape));
    return CLB_OK;
}

clb_status clbi_read_dims(clbi_dims *dims, const clbi_run *run, const clbi_object *object,
                          const clbi_shape *shape)
{
    *dims = clbi_dims_all(shape->rank);
    if (!clbi_is_given(object))
        return CLB_OK;
    clbi_integers list;
    CLB_TRY(clbi_read_integers(&list, run, object, shape));
    return clbi_dims_resolve(dims, list.count, list.items, shape->rank);
}

bool clbi_dtype_find(clb_dtype *dtype, clbi_word name)
{
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++) {
        *dtype = (clb_dtype)i;
        if (clbi_word_is(name, clb_dtype_name(*dtype)) ||
            (clbi_dtypes[i].c_name && clbi_word_is(name, clbi_dtypes[i].c_name)))
            return true;
    }
    return false;
}

clb_status clbi_call_private(clbi_object *out, clbi_run *run, const char *name, size_t count,
                             const clbi_object *values)
{
    clbi_object function;
    CLB_TRY(run->dialect->look_up(&function, run, &(clbi_object){.type = CLBI_MODULE},
                                  clbi_word_of(name), true));
    clbi_arguments arguments = {.count = count};
    CLB_TRY(CLBI_TAKE(arguments.items, &run->arena, count));
    for (size_t i = 0; i < count; i++)
        arguments.items[i].value = values[i];
    return run->dialect->call(out, run, &function, &arguments);
}

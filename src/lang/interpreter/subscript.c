/* Subscripts. One that holds tensors or lists is left to the library. */
#include "lang/interpreter/subscript.h"

#include "base/arithmetic.h"
#include "graph/padding.h"
#include "lang/interpreter/dict.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/lengths.h"
#include "lang/interpreter/selection.h"

#include <inttypes.h>

enum { MAX_SUBSCRIPTS = 2 * CLBI_MAX_RANK + 1 }; /* an index and a None for each, and an ellipsis */

static clb_status read_step(int64_t *step, const clbi_run *run, const clbi_object *slice)
{
    *step = 1;
    if (clbi_is_given(&slice->sequence->items[2]))
        CLB_TRY(clbi_read_integer(step, run, &slice->sequence->items[2]));
    return *step == 0 ? CLBI_ILL_FORMED("the step of a slice cannot be 0") : CLB_OK;
}

static clb_status read_slice(clbi_subscript *item, const clbi_run *run, const clbi_object *slice,
                             clb_status (*read)(int64_t *, const clbi_run *, const clbi_object *))
{
    const clbi_object *parts = slice->sequence->items;
    *item = (clbi_subscript){.kind = CLBI_RANGE};
    CLB_TRY(read_step(&item->step, run, slice));
    item->start = item->step > 0 ? INT64_MIN : INT64_MAX;
    item->stop = item->step > 0 ? INT64_MAX : INT64_MIN;
    if (clbi_is_given(&parts[0]))
        CLB_TRY(read(&item->start, run, &parts[0]));
    if (clbi_is_given(&parts[1]))
        CLB_TRY(read(&item->stop, run, &parts[1]));
    return CLB_OK;
}

/* Tensors */

/* Only a tuple holds several items; a list is one. */
static size_t count_items(const clbi_object *key)
{
    return key->type == CLBI_TUPLE ? key->sequence->count : 1;
}

static const clbi_object *items_of(const clbi_object *key)
{
    return key->type == CLBI_TUPLE ? key->sequence->items : key;
}

static bool is_basic(const clbi_object *key)
{
    for (size_t i = 0; i < count_items(key); i++) {
        const clbi_object *item = &items_of(key)[i];
        if (item->type == CLBI_TENSOR || clbi_is_sequence(item) || clbi_is_bool(item))
            return false;
    }
    return true;
}

static clb_status read_item(clbi_subscript *subscript, const clbi_run *run, const clbi_object *item)
{
    *subscript = (clbi_subscript){.kind = item->type == CLBI_NONE   ? CLBI_NEW_AXIS
                                          : item->type == CLBI_DOTS ? CLBI_ELLIPSIS
                                                                    : CLBI_AT};
    if (item->type == CLBI_SLICE)
        return read_slice(subscript, run, item, clbi_read_for_now);
    return subscript->kind == CLBI_AT ? clbi_read_for_now(&subscript->start, run, item) : CLB_OK;
}

/* What an index or a slice asks of dimension `dim`. */
static clb_status read_cut(clbi_cut *cut, const clbi_run *run, const clbi_object *item, int dim)
{
    *cut = (clbi_cut){.dim = dim, .start = *item};
    if (item->type != CLBI_SLICE)
        return CLB_OK;
    const clbi_object *parts = item->sequence->items;
    *cut = (clbi_cut){dim, parts[0], parts[1], 1};
    return read_step(&cut->step, run, item);
}

static bool takes_dimension(const clbi_object *item)
{
    return item->type != CLBI_NONE && item->type != CLBI_DOTS;
}

/* The items that change are left out of the view, and cut from it afterwards. */
clb_status clbi_take_view(clbi_object *out, clbi_run *run, const clbi_object *tensor, size_t count,
                          const clbi_object *items)
{
    if (count > MAX_SUBSCRIPTS)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "a subscript can have at most %d entries",
                         MAX_SUBSCRIPTS);
    clbi_shape shape;
    CLB_TRY(clbi_read_padded_shape(&shape, NULL, run, tensor));
    int spare = shape.rank, ncuts = 0;
    for (size_t i = 0; i < count; i++)
        spare -= takes_dimension(&items[i]);
    clbi_subscript subscripts[MAX_SUBSCRIPTS];
    clbi_cut cuts[MAX_SUBSCRIPTS];
    for (int i = 0, dim = 0; i < (int)count; i++) {
        clbi_cut *cut = &cuts[ncuts];
        const bool may_change = takes_dimension(&items[i]) && spare >= 0 && dim < shape.rank;
        if (may_change)
            CLB_TRY(read_cut(cut, run, &items[i], dim));
        dim += items[i].type == CLBI_DOTS ? spare : takes_dimension(&items[i]);
        if (may_change && clbi_cut_changes(run, cut, &shape)) {
            subscripts[i] = (clbi_subscript){cut->step ? CLBI_RANGE : CLBI_AT, 0, INT64_MAX, 1};
            ncuts++;
        } else {
            CLB_TRY(read_item(&subscripts[i], run, &items[i]));
        }
    }
    clbi_view view;
    CLB_TRY(clbi_view_subscript(&view, &shape, count, subscripts));
    if (ncuts == 0)
        return clbi_view_object(out, run, tensor, &view);
    clbi_slice slice;
    clbi_slice_of_view(&slice, &view);
    for (int i = 0; i < ncuts; i++)
        CLB_TRY(clbi_apply_cut(&slice, run, &cuts[i], &shape));
    return clbi_slice_object(out, run, tensor, &slice);
}

static clb_status take_view(clbi_object *out, clbi_run *run, const clbi_object *tensor,
                            const clbi_object *key)
{
    return clbi_take_view(out, run, tensor, count_items(key), items_of(key));
}

/* Calls the library's `_index`, or with a value its `_index_assign`. */
static clb_status ask_library(clbi_value *result, clbi_run *run, const clbi_object *tensor,
                              const clbi_object *key, const clbi_object *value)
{
    clbi_object items[] = {*tensor, *key, value ? *value : *key};
    clbi_object object;
    CLB_TRY(clbi_sequence_make(&items[1], run, CLBI_TUPLE, count_items(key), items_of(key)));
    for (size_t i = 0; i < count_items(key); i++)
        items[1].sequence->items[i].is_number = false; /* x[int(i)] is x[i] */
    CLB_TRY(
        clbi_call_private(&object, run, value ? "_index_assign" : "_index", value ? 3 : 2, items));
    return clbi_read_padded(result, NULL, run, &object);
}

/* A tuple of the same items, whose tensors no later write reaches. */
static clb_status freeze_key(clbi_object **frozen, clbi_run *run, const clbi_object *key)
{
    CLB_TRY(CLBI_TAKE(*frozen, &run->arena, 1));
    CLB_TRY(clbi_sequence_make(*frozen, run, CLBI_TUPLE, count_items(key), items_of(key)));
    for (size_t i = 0; i < count_items(key); i++) {
        clbi_object *item = &(*frozen)->sequence->items[i];
        if (item->type == CLBI_TENSOR)
            CLB_TRY(clbi_tensor_object(item, run, &item->tensor->value));
    }
    return CLB_OK;
}

static clb_status gather(clbi_object *out, clbi_run *run, const clbi_object *tensor,
                         const clbi_object *key)
{
    /* PyTorch takes 0-d tensors for integers, and so gives a view if there are no others. */
    bool copies = false;
    for (size_t i = 0; i < count_items(key); i++) {
        const clbi_object *item = &items_of(key)[i];
        copies |= clbi_is_sequence(item) ||
                  (item->type == CLBI_TENSOR &&
                   clbi_graph_shape(run->lowering.graph, item->tensor->value.node)->rank > 0);
    }
    clbi_value value;
    CLB_TRY(ask_library(&value, run, tensor, key, NULL));
    if (copies)
        return clbi_tensor_object(out, run, &value);
    clbi_object *frozen;
    CLB_TRY(freeze_key(&frozen, run, key));
    return clbi_indexed_object(out, run, tensor, frozen, &value);
}

/* The value takes the target's dtype and is stretched to it. Leading sizes of 1 are dropped. */
static clb_status overwrite(clbi_run *run, const clbi_object *target, const clbi_object *value)
{
    const clbi_lowering lowering = {.graph = run->lowering.graph};
    clbi_value pair[2];
    clbi_shape shape;
    CLB_TRY(clbi_read_padded(&pair[0], &shape, run, target));
    CLB_TRY(clbi_read_value(&pair[1], run, value));
    const int extra = clbi_value_shape(lowering.graph, &pair[1]).rank - shape.rank;
    if (extra > 0) {
        int node;
        CLB_TRY(clbi_graph_squeeze(&node, lowering.graph, pair[1].node, clbi_dims_all(extra)));
        pair[1] = clbi_value_of_node(node);
    }
    clbi_value result;
    CLB_TRY(clbi_lower_op(&result, &lowering, CLB_OP_COPY, 2, pair));
    return clbi_write(run, target->tensor, result.node);
}

/* Sequences and strings */

clb_status clbi_read_index(size_t *index, const clbi_run *run, const clbi_object *key, size_t count)
{
    int64_t place = clbi_is_bool(key) && key->plain.number.as.b;
    *index = 0;
    if (!clbi_is_bool(key))
        CLB_TRY(clbi_read_integer(&place, run, key));
    if (place < -(int64_t)count || place >= (int64_t)count)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "index %" PRId64 " is out of range for %zu items", place,
                         count);
    *index = (size_t)(place < 0 ? place + (int64_t)count : place);
    return CLB_OK;
}

typedef struct span {
    int64_t start, step;
    size_t count;
} span;

/* A slice picks from a sequence what it would from a vector. */
static clb_status read_span(span *picked, const clbi_run *run, const clbi_object *key, size_t count)
{
    *picked = (span){.step = 1, .count = 1};
    if (key->type != CLBI_SLICE) {
        size_t index;
        CLB_TRY(clbi_read_index(&index, run, key, count));
        picked->start = (int64_t)index;
        return CLB_OK;
    }
    const clbi_shape vector = {.rank = 1, .size = {(int64_t)count}};
    clbi_subscript item;
    clbi_view view;
    CLB_TRY(read_slice(&item, run, key, clbi_read_integer));
    CLB_TRY(clbi_view_subscript(&view, &vector, 1, &item));
    *picked = (span){view.start[0], view.step[0], (size_t)view.shape.size[0]};
    return CLB_OK;
}

static clb_status pick(clbi_object *out, clbi_run *run, clbi_object subject, const clbi_object *key)
{
    span picked;
    if (subject.type == CLBI_STRING) {
        char *bytes;
        CLB_TRY(read_span(&picked, run, key, (size_t)subject.string.length));
        CLB_TRY(clbi_string_make(out, &bytes, run, picked.count));
        for (size_t i = 0; i < picked.count; i++)
            bytes[i] = subject.string.text[picked.start + (int64_t)i * picked.step];
        return CLB_OK;
    }
    CLB_TRY(read_span(&picked, run, key, subject.sequence->count));
    clbi_object *items = out;
    if (key->type == CLBI_SLICE) {
        CLB_TRY(clbi_sequence_make(out, run, subject.type, picked.count, NULL));
        items = out->sequence->items;
        out->sequence->subtype = subject.sequence->subtype;
    }
    for (size_t i = 0; i < picked.count; i++)
        items[i] = subject.sequence->items[picked.start + (int64_t)i * picked.step];
    return CLB_OK;
}

/* Assigns to a slice of a list, which may change its length. */
static clb_status splice(clbi_run *run, clbi_sequence *list, const clbi_object *key,
                         const clbi_sequence *items)
{
    clbi_subscript item;
    CLB_TRY(read_slice(&item, run, key, clbi_read_integer));
    if (item.step != 1)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "a slice of a list can be assigned only by step 1");
    const int64_t count = (int64_t)list->count;
    const int64_t start =
        clbi_min(item.start < 0 ? clbi_max(item.start + count, 0) : item.start, count);
    const int64_t stop =
        clbi_min(clbi_max(item.stop < 0 ? item.stop + count : item.stop, start), count);
    CLB_TRY(clbi_sequence_extend(run, list, items)); /* for the room */
    list->count = (size_t)(count - (stop - start)) + items->count;
    if (stop < count && (size_t)(stop - start) != items->count) {
        memmove(&list->items[(size_t)start + items->count], &list->items[stop],
                (size_t)(count - stop) * sizeof *list->items);
        CLB_TRY(clbi_spend(run, (size_t)(count - stop) / 4));
    }
    for (size_t i = 0; i < items->count; i++)
        list->items[(size_t)start + i] = items->items[i];
    return CLB_OK;
}

/* Any object */

clb_status clbi_get_item(clbi_object *out, clbi_run *run, const clbi_object *subject,
                         const clbi_object *key)
{
    if (clbi_is_sequence(subject) || subject->type == CLBI_STRING)
        return pick(out, run, *subject, key);
    if (subject->type == CLBI_DICT)
        return clbi_dict_get(out, run, subject, key);
    if (clbi_is_mask_of(run, key, subject))
        return clbi_select(out, run, subject, key);
    return is_basic(key) ? take_view(out, run, subject, key) : gather(out, run, subject, key);
}

clb_status clbi_set_item(clbi_run *run, const clbi_object *subject, const clbi_object *key,
                         const clbi_object *value)
{
    if (subject->type == CLBI_DICT)
        return clbi_dict_set(run, subject, key, value);
    if (subject->type == CLBI_LIST && key->type == CLBI_SLICE)
        return splice(run, subject->sequence, key, value->sequence);
    if (subject->type == CLBI_LIST) {
        size_t index;
        CLB_TRY(clbi_read_index(&index, run, key, subject->sequence->count));
        subject->sequence->items[index] = *value;
        return CLB_OK;
    }
    if (!clbi_is_true_tensor(subject))
        return CLBI_MISMATCH(subject, "a tensor, a list or a dict to assign into");
    if (value->type == CLBI_SELECTION)
        return clbi_selection_assign(run, subject, key, value);
    if (is_basic(key)) {
        clbi_object target;
        CLB_TRY(take_view(&target, run, subject, key));
        return overwrite(run, &target, value);
    }
    clbi_value whole;
    CLB_TRY(ask_library(&whole, run, subject, key, value));
    return clbi_write(run, subject->tensor, whole.node);
}

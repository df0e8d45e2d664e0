/* The iterator of containers and tensors, and the ways to use any iterator. */
#include "lang/interpreter/iterator.h"

#include "graph/padding.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/subscript.h"

static bool shows_dict(const clbi_object *object)
{
    return object->type == CLBI_DICT || object->type == CLBI_DICT_VIEW;
}

clb_status clbi_length(size_t *length, const clbi_run *run, const clbi_object *object)
{
    *length = 0;
    if (clbi_is_sequence(object) || shows_dict(object)) {
        *length = object->sequence->count / (shows_dict(object) ? 2 : 1);
    } else if (object->type == CLBI_STRING) {
        *length = (size_t)object->string.length;
    } else if (object->type == CLBI_TENSOR) {
        const clbi_shape *shape = clbi_graph_shape(run->lowering.graph, object->tensor->value.node);
        if (shape->rank == 0)
            return CLBI_FAIL(CLB_ERROR_SHAPE,
                             "a 0-d tensor has no len(), and no items to go through");
        if (clbi_shape_mark(shape, 0))
            return clbi_refuse_change();
        *length = (size_t)shape->size[0];
    } else {
        return CLBI_MISMATCH(object, "a tuple, a list, a dict, a string or a tensor");
    }
    return CLB_OK;
}

typedef struct cursor {
    clbi_iterator iterator;
    clbi_object source;
    size_t place, first_length;
    bool goes_backward;
} cursor;

static clb_status next_at_cursor(clbi_object *item, clbi_run *run, clbi_iterator *self)
{
    cursor *c = (cursor *)self;
    size_t length;
    CLB_TRY(clbi_length(&length, run, &c->source));
    if (shows_dict(&c->source) && length != c->first_length)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "a dict has changed its size while a loop goes through it");
    const size_t place = c->goes_backward ? --c->place : c->place++;
    if (place >= length) /* going backward, it has wrapped around */
        return CLB_OK;
    if (clbi_is_sequence(&c->source)) {
        *item = c->source.sequence->items[place];
        return CLB_OK;
    }
    if (!shows_dict(&c->source))
        return clbi_get_item(item, run, &c->source, (const clbi_object[]){CLBI_INT(place)});
    const clbi_object *entry = &c->source.sequence->items[2 * place];
    *item = entry[c->source.part == CLBI_VALUES];
    return c->source.part == CLBI_ITEMS ? clbi_sequence_make(item, run, CLBI_TUPLE, 2, entry)
                                        : CLB_OK;
}

static clb_status open_cursor(clbi_iterator **out, clbi_run *run, const clbi_object *source,
                              bool goes_backward)
{
    size_t length;
    cursor *c;
    CLB_TRY(clbi_length(&length, run, source));
    CLB_TRY(CLBI_TAKE(c, &run->arena, 1));
    *c = (cursor){
        {.next = next_at_cursor}, *source, goes_backward ? length : 0, length, goes_backward};
    *out = &c->iterator;
    return CLB_OK;
}

clb_status clbi_iterate(clbi_iterator **out, clbi_run *run, const clbi_object *object)
{
    if (object->type != CLBI_ITERATOR)
        return open_cursor(out, run, object, false);
    *out = object->iterator;
    return CLB_OK;
}

clb_status clbi_iterate_backward(clbi_iterator **out, clbi_run *run, const clbi_object *object)
{
    return open_cursor(out, run, object, true);
}

clb_status clbi_next(clbi_object *item, clbi_run *run, clbi_iterator *iterator)
{
    *item = (clbi_object){.type = CLBI_ABSENT};
    if (iterator->has_ended)
        return CLB_OK;
    CLB_TRY(clbi_enter(run));
    CLB_TRY(iterator->next(item, run, iterator));
    run->depth--;
    iterator->has_ended = item->type == CLBI_ABSENT;
    return CLB_OK;
}

clb_status clbi_extend(clbi_run *run, clbi_sequence *sequence, const clbi_object *source)
{
    if (clbi_is_sequence(source))
        return clbi_sequence_extend(run, sequence, source->sequence);
    clbi_iterator *items;
    CLB_TRY(clbi_iterate(&items, run, source));
    for (clbi_object item;;) {
        CLB_TRY(clbi_next(&item, run, items));
        if (item.type == CLBI_ABSENT)
            return CLB_OK;
        CLB_TRY(clbi_sequence_append(run, sequence, &item));
    }
}

clb_status clbi_collect(clbi_object *out, clbi_run *run, clbi_type type, const clbi_object *source)
{
    const clbi_object kept = *source;
    CLB_TRY(clbi_sequence_make(out, run, type, 0, NULL));
    return clbi_extend(run, out->sequence, &kept);
}

/* Going through the items of a value, one at a time as Python does, so that a loop sees the changes
 * that its body makes and an iterator can be used only once. */
#ifndef CLBI_LANG_INTERPRETER_ITERATOR_H
#define CLBI_LANG_INTERPRETER_ITERATOR_H

#include "lang/interpreter/object.h"

/* Each kind of iterator has this as the first member of its own struct. */
typedef struct clbi_iterator {
    /* Leaves *item absent at the end, and is not called again after that. */
    clb_status (*next)(clbi_object *item, clbi_run *run, struct clbi_iterator *self);
    bool has_ended;
} clbi_iterator;

static inline clbi_object clbi_iterator_object(clbi_iterator *iterator)
{
    return (clbi_object){.type = CLBI_ITERATOR, .iterator = iterator};
}

/* Python's len(). */
clb_status clbi_length(size_t *length, const clbi_run *run, const clbi_object *object);

/* Python's iter() and reversed(). The items of a tensor are its rows. */
clb_status clbi_iterate(clbi_iterator **out, clbi_run *run, const clbi_object *object);
clb_status clbi_iterate_backward(clbi_iterator **out, clbi_run *run, const clbi_object *object);

/* *item is absent at the end. */
clb_status clbi_next(clbi_object *item, clbi_run *run, clbi_iterator *iterator);

/* Appends all the items of `source`. */
clb_status clbi_extend(clbi_run *run, clbi_sequence *sequence, const clbi_object *source);

/* Makes a new tuple or list of them. `out` may be the source. */
clb_status clbi_collect(clbi_object *out, clbi_run *run, clbi_type type, const clbi_object *source);

#endif

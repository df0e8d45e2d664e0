/* Python's functions that make and use iterators. */
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/operators.h"

#include <clbroadcast/reduce.h>

static clb_status iter(clbi_object *out, const clbi_invocation *call)
{
    *out = clbi_iterator_object(NULL);
    return clbi_iterate(&out->iterator, call->run, call->arguments);
}

static clb_status next(clbi_object *out, const clbi_invocation *call)
{
    if (call->arguments[0].type != CLBI_ITERATOR)
        return CLBI_MISMATCH(call->arguments, "an iterator");
    CLB_TRY(clbi_next(out, call->run, call->arguments[0].iterator));
    if (out->type == CLBI_ABSENT)
        *out = call->arguments[1];
    return out->type == CLBI_ABSENT ? CLBI_FAIL(CLB_ERROR_SHAPE, "next() found no more items")
                                    : CLB_OK;
}

/* Of a tensor PyTorch makes a flipped copy. */
static clb_status reversed(clbi_object *out, const clbi_invocation *call)
{
    if (call->arguments[0].type == CLBI_TENSOR)
        return clbi_call_private(out, call->run, "flip", 2,
                                 (const clbi_object[]){call->arguments[0], CLBI_INT(0)});
    *out = clbi_iterator_object(NULL);
    return clbi_iterate_backward(&out->iterator, call->run, call->arguments);
}

typedef struct enumerator {
    clbi_iterator iterator;
    clbi_iterator *source;
    clbi_object count;
} enumerator;

static clb_status next_counted(clbi_object *item, clbi_run *run, clbi_iterator *self)
{
    enumerator *e = (enumerator *)self;
    clbi_object pair[2];
    CLB_TRY(clbi_next(&pair[1], run, e->source));
    if (pair[1].type == CLBI_ABSENT)
        return CLB_OK;
    pair[0] = e->count;
    CLB_TRY(clbi_binary(&e->count, run, CLB_OP_ADD, &e->count, (const clbi_object[]){CLBI_INT(1)}));
    return clbi_sequence_make(item, run, CLBI_TUPLE, 2, pair);
}

static clb_status enumerate(clbi_object *out, const clbi_invocation *call)
{
    enumerator *e;
    CLB_TRY(CLBI_TAKE(e, &call->run->arena, 1));
    *e = (enumerator){{.next = next_counted}, .count = CLBI_INT(0)};
    if (call->arguments[1].type != CLBI_ABSENT)
        CLB_TRY(clbi_unary(&e->count, call->run, CLBI_OPERATOR_PLUS, &call->arguments[1]));
    *out = clbi_iterator_object(&e->iterator);
    return clbi_iterate(&e->source, call->run, call->arguments);
}

typedef struct zipper {
    clbi_iterator iterator;
    size_t count;
    clbi_iterator **sources;
    bool is_strict;
} zipper;

static clb_status next_zipped(clbi_object *item, clbi_run *run, clbi_iterator *self)
{
    const zipper *z = (zipper *)self;
    clbi_object row;
    CLB_TRY(clbi_sequence_make(&row, run, CLBI_TUPLE, z->count, NULL));
    size_t ended = 0;
    for (size_t i = 0; i < z->count && (ended == 0 || z->is_strict); i++) {
        CLB_TRY(clbi_next(&row.sequence->items[i], run, z->sources[i]));
        ended += row.sequence->items[i].type == CLBI_ABSENT;
    }
    if (z->is_strict && ended > 0 && ended < z->count)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "the arguments of a strict zip() differ in length");
    if (ended == 0 && z->count > 0)
        *item = row;
    return CLB_OK;
}

static clb_status zip(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *sources = &call->arguments[0];
    zipper *z;
    CLB_TRY(CLBI_TAKE(z, &call->run->arena, 1));
    *z = (zipper){{.next = next_zipped}, .count = clbi_count_of(sources)};
    CLB_TRY(clbi_read_flag(&z->is_strict, &call->arguments[1]));
    CLB_TRY(CLBI_TAKE(z->sources, &call->run->arena, z->count));
    for (size_t i = 0; i < z->count; i++)
        CLB_TRY(clbi_iterate(&z->sources[i], call->run, clbi_item_of(sources, i)));
    *out = clbi_iterator_object(&z->iterator);
    return CLB_OK;
}

clb_status clbi_call_fold(clbi_object *out, const clbi_invocation *call)
{
    const clbi_op op = call->function->code;
    clbi_iterator *items;
    CLB_TRY(clbi_iterate(&items, call->run, call->arguments));
    *out = call->arguments[1].type == CLBI_ABSENT ? CLBI_INT(op == CLB_OP_MUL) : call->arguments[1];
    for (clbi_object item;;) {
        CLB_TRY(clbi_next(&item, call->run, items));
        if (item.type == CLBI_ABSENT)
            return CLB_OK;
        CLB_TRY(clbi_binary(out, call->run, op, out, &item));
    }
}

/* A tensor's elements are added all at once, but as by Python, integers keep their dtype. */
static clb_status sum(clbi_object *out, const clbi_invocation *call)
{
    if (call->arguments[0].type != CLBI_TENSOR)
        return clbi_call_fold(out, call);
    const clb_dtype dtype =
        call->run->lowering.graph->nodes[call->arguments[0].tensor->value.node].dtype;
    CLB_TRY(clbi_reduce_whole(out, call->run, CLB_REDUCE_SUM, call->arguments));
    return dtype == CLB_BOOL ? CLB_OK : clbi_cast(out, call->run, out, dtype);
}

/* any() and all(). The function's code is the truth that ends the search. */
static clb_status search(clbi_object *out, const clbi_invocation *call)
{
    const bool stop = call->function->code;
    clbi_iterator *items;
    CLB_TRY(clbi_iterate(&items, call->run, call->arguments));
    bool truth = !stop;
    for (clbi_object item; truth != stop;) {
        CLB_TRY(clbi_next(&item, call->run, items));
        if (item.type == CLBI_ABSENT)
            break;
        CLB_TRY(clbi_truth(&truth, call->run, &item));
    }
    *out = CLBI_BOOL(truth);
    return CLB_OK;
}

// clang-format off
#define OR_TORCH "As in Python, but of a tensor as in PyTorch."

const clbi_function clbi_iterator_functions[] = {
    CLBI_HEADING(CLBI_IN_PYTHON, 0),
    CLBI_BUILTIN("iter", iter, 0, "iterable", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("next", next, 0, "iterator, default=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("reversed", reversed, 0, "sequence", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("enumerate", enumerate, 0, "iterable, start=...", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("zip", zip, 0, "*iterables, strict=...", CLBI_AS_IN_PYTHON),

    CLBI_HEADING(CLBI_IN_PYTHON, CLBI_GIVES_ONE),
    CLBI_BUILTIN("sum", sum, CLB_OP_ADD, "iterable, start=...", OR_TORCH),
    CLBI_BUILTIN("any", search, true, "iterable", OR_TORCH),
    CLBI_BUILTIN("all", search, false, "iterable", OR_TORCH),
    {0},
};
// clang-format on

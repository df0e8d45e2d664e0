/* The arithmetic of slices, done on plain numbers so that the guards record it. */
#include "lang/interpreter/lengths.h"

#include "base/arithmetic.h"
#include "graph/padding.h"
#include "lang/interpreter/numbers.h"

bool clbi_changes(const clbi_run *run, const clbi_object *object)
{
    return clbi_is_integer(object) && clbi_is_int64(object->plain.number) &&
           object->entry != CLBI_CONSTANT && run->guards &&
           clbi_guards_changes(run->guards, object->entry);
}

clb_status clbi_read_for_now(int64_t *value, const clbi_run *run, const clbi_object *object)
{
    if (!clbi_is_integer(object) || object->entry == CLBI_CONSTANT || !run->guards)
        return clbi_read_integer(value, run, object);
    clbi_guards_pin_for_now(run->guards, object->entry);
    clbi_object constant = *object;
    constant.entry = CLBI_CONSTANT;
    return clbi_read_integer(value, run, &constant);
}

/* Integers. After a failure these give 0, and the status is kept. */

typedef struct calculator {
    clbi_run *run;
    clb_status status;
} calculator;

static clbi_object by_rule(calculator *c, clbi_op op, clbi_on_numbers rule, clbi_object a,
                           clbi_object b)
{
    clbi_object result;
    if (c->status == CLB_OK)
        c->status =
            clbi_calculate(&result, c->run, (clbi_calculation){op, rule, 2}, (clbi_object[]){a, b});
    if (c->status == CLB_OK && !clbi_is_int64(result.plain.number) && !clbi_is_bool(&result))
        c->status = clbi_refuse_change();
    return c->status == CLB_OK ? result : CLBI_INT(0);
}

static clbi_object apply(calculator *c, clbi_op op, clbi_object a, clbi_object b)
{
    const bool chooses = op == CLB_OP_MINIMUM || op == CLB_OP_MAXIMUM;
    return by_rule(c, op, chooses ? CLBI_ON_NUMBERS_CHOOSE : CLBI_ON_NUMBERS_OP, a, b);
}

/* The outcome becomes a guard. */
static bool holds(calculator *c, clbi_op comparison, clbi_object a, clbi_object b)
{
    const clbi_object outcome = apply(c, comparison, a, b);
    return c->status == CLB_OK && outcome.plain.number.as.b;
}

static clbi_object number_at(const clbi_run *run, int entry)
{
    return (clbi_object){
        .type = CLBI_NUMBER, .plain = run->guards->entries[entry].value, .entry = entry};
}

/* Sizes as numbers */

clb_status clbi_size_object(clbi_object *out, const clbi_run *run, const clbi_shape *shape, int dim)
{
    *out = CLBI_INT(shape->size[dim]);
    const int mark = clbi_shape_mark(shape, dim);
    if (!mark)
        return CLB_OK;
    if (!run->guards)
        return clbi_refuse_change();
    *out = number_at(run, run->lowering.graph->lengths[mark].entry);
    return CLB_OK;
}

clb_status clbi_sizes_object(clbi_object *out, clbi_run *run, const clbi_shape *shape)
{
    CLB_TRY(clbi_sequence_make(out, run, CLBI_TUPLE, (size_t)shape->rank, NULL));
    out->sequence->subtype = CLBI_SIZE_TUPLE;
    for (int d = 0; d < shape->rank; d++)
        CLB_TRY(clbi_size_object(&out->sequence->items[d], run, shape, d));
    return CLB_OK;
}

clb_status clbi_count_object(clbi_object *out, clbi_run *run, const clbi_shape *shape)
{
    calculator c = {run, CLB_OK};
    *out = CLBI_INT(clbi_shape_padded(shape) ? 1 : clbi_shape_count(shape));
    for (int d = 0; clbi_shape_padded(shape) && d < shape->rank; d++) {
        clbi_object size;
        CLB_TRY(clbi_size_object(&size, run, shape, d));
        *out = apply(&c, CLB_OP_MUL, *out, size);
    }
    return c.status;
}

/* Numbers as sizes */

/* Lengths that have been equal in every call are one length, and that becomes a guard. */
static int find_mark(calculator *c, const clbi_object *length)
{
    const clbi_graph *graph = c->run->lowering.graph;
    for (int mark = 1; mark <= graph->nlengths; mark++) {
        clbi_object other = *length;
        other.entry = graph->lengths[mark].entry;
        if (other.entry == length->entry ||
            (clbi_guards_agree(c->run->guards, other.entry, length->entry) &&
             holds(c, CLB_OP_EQ, *length, other)))
            return mark;
    }
    return 0;
}

/* Sets one size of a shape. `row` is how many elements each of its places has, and a bound goes no
 * further than `room` unless it is another's. Lengths of 0 and 1 broadcast and squeeze differently,
 * so they are never padded. */
static void set_size(clbi_shape *shape, calculator *c, int dim, clbi_object length, int64_t row,
                     int64_t room)
{
    clbi_graph *graph = c->run->lowering.graph;
    shape->mark[dim] = 0;
    if (c->status != CLB_OK)
        return;
    if (!clbi_changes(c->run, &length)) {
        c->status = clbi_read_for_now(&shape->size[dim], c->run, &length);
        return;
    }
    int mark = find_mark(c, &length);
    if (!mark &&
        (c->run->guards->freedom < CLBI_FREE_LENGTHS || graph->nlengths == CLBI_MAX_MARK)) {
        c->status = clbi_read_integer(&shape->size[dim], c->run, &length);
        return;
    }
    if (!mark) {
        const clbi_object bound = by_rule(c, 0, CLBI_ON_NUMBERS_BOUND, length, CLBI_INT(row));
        shape->size[dim] = clbi_pin(c->run, &bound).as.i;
        if (shape->size[dim] < 2)
            return;
        mark = ++graph->nlengths;
        graph->lengths[mark] =
            (clbi_changing_length){length.entry, clbi_min(shape->size[dim], room)};
    }
    shape->size[dim] = graph->lengths[mark].bound;
    shape->mark[dim] = (uint8_t)mark;
}

clb_status clbi_read_sizes(clbi_shape *sizes, clbi_run *run, const clbi_object *object)
{
    CLB_TRY(clbi_rank_check(clbi_count_of(object)));
    calculator c = {run, CLB_OK};
    *sizes = (clbi_shape){.rank = (int)clbi_count_of(object)};
    for (int d = 0; d < sizes->rank; d++)
        set_size(sizes, &c, d, *clbi_item_of(object, (size_t)d), 1, INT64_MAX);
    return c.status;
}

/* Cuts */

static bool keeps_all(const clbi_cut *cut)
{
    return cut->step == 1 && !clbi_is_given(&cut->start) && !clbi_is_given(&cut->stop);
}

bool clbi_cut_changes(const clbi_run *run, const clbi_cut *cut, const clbi_shape *source)
{
    if (clbi_shape_mark(source, cut->dim))
        return !keeps_all(cut);
    return cut->step >= 0 && source->size[cut->dim] > 0 &&
           (clbi_changes(run, &cut->start) || clbi_changes(run, &cut->stop));
}

static clbi_object from_the_front(calculator *c, clbi_object index, clbi_object size)
{
    if (!clbi_is_integer(&index) && c->status == CLB_OK)
        c->status = clbi_refuse_change();
    return holds(c, CLB_OP_LT, index, CLBI_INT(0)) ? apply(c, CLB_OP_ADD, index, size) : index;
}

static clbi_object clamped(calculator *c, clbi_object bound, clbi_object size, clbi_object missing)
{
    if (!clbi_is_given(&bound))
        return missing;
    bound = apply(c, CLB_OP_MAXIMUM, from_the_front(c, bound, size), CLBI_INT(0));
    return apply(c, CLB_OP_MINIMUM, bound, size);
}

static void set_start(clbi_slice *slice, calculator *c, int dim, clbi_object start)
{
    if (clbi_changes(c->run, &start))
        slice->shift[dim] = start.entry;
    else if (c->status == CLB_OK)
        c->status = clbi_read_for_now(&slice->view.start[dim], c->run, &start);
}

static void cut_at_index(clbi_slice *slice, calculator *c, const clbi_cut *cut, clbi_object size)
{
    const clbi_object index = from_the_front(c, cut->start, size);
    const bool is_inside =
        holds(c, CLB_OP_GE, index, CLBI_INT(0)) && holds(c, CLB_OP_LT, index, size);
    if (!is_inside && c->status == CLB_OK)
        c->status = clbi_refuse_change();
    set_start(slice, c, cut->dim, index);
}

static void cut_range(clbi_slice *slice, calculator *c, const clbi_cut *cut, clbi_object size)
{
    clbi_view *view = &slice->view;
    int dim = 0;
    while (view->from[dim] != cut->dim)
        dim++;
    const clbi_object start = clamped(c, cut->start, size, CLBI_INT(0));
    const clbi_object stop = clamped(c, cut->stop, size, size);
    clbi_object count = apply(c, CLB_OP_MAXIMUM, apply(c, CLB_OP_SUB, stop, start), CLBI_INT(0));
    if (cut->step > 1)
        count = apply(c, CLB_OP_FLOOR_DIVIDE, apply(c, CLB_OP_ADD, count, CLBI_INT(cut->step - 1)),
                      CLBI_INT(cut->step));
    set_start(slice, c, cut->dim, start);
    const int64_t whole = view->shape.size[dim];
    const int64_t room = (whole - view->start[cut->dim] - 1) / cut->step + 1;
    set_size(&view->shape, c, dim, count, clbi_shape_count(&view->shape) / whole, room);
    view->step[dim] = view->shape.size[dim] > 1 ? cut->step : 1;
    if (clbi_shape_mark(&view->shape, dim))
        slice->count[dim] = c->run->lowering.graph->lengths[view->shape.mark[dim]].entry;
}

clb_status clbi_apply_cut(clbi_slice *slice, clbi_run *run, const clbi_cut *cut,
                          const clbi_shape *source)
{
    calculator c = {run, CLB_OK};
    clbi_object size;
    CLB_TRY(clbi_size_object(&size, run, source, cut->dim));
    if (cut->step < 0 || cut->step > source->size[cut->dim])
        return clbi_refuse_change();
    (cut->step == 0 ? cut_at_index : cut_range)(slice, &c, cut, size);
    return c.status;
}

clb_status clbi_add_shifts(clbi_object *offset, clbi_run *run, const clbi_slice *slice,
                           const clbi_layout *source)
{
    calculator c = {run, CLB_OK};
    for (int d = 0; d < source->shape.rank; d++) {
        if (slice->shift[d] == CLBI_CONSTANT)
            continue;
        const clbi_object step =
            apply(&c, CLB_OP_MUL, number_at(run, slice->shift[d]), CLBI_INT(source->stride[d]));
        *offset = apply(&c, CLB_OP_ADD, *offset, step);
    }
    return c.status;
}

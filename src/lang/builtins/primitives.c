/* The module `prim`, which only the library can use: the primitives of graph/indexing.h and a few
 * more. Each checks enough that a mistake in the library is an error rather than a bad access. */
#include "base/memory.h"
#include "graph/gradient.h"
#include "graph/indexing.h"
#include "graph/padding.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/lengths.h"
#include "lang/interpreter/subscript.h"

#include <string.h>

/* A tensor argument. */
typedef struct operand {
    int node;
    clb_dtype dtype;
    clbi_shape shape;
} operand;

static clbi_graph *graph_of(const clbi_invocation *call)
{
    return call->run->lowering.graph;
}

/* For a primitive that never looks at a size: see clbi_read_padded. */
static clb_status read_padded(operand *out, const clbi_invocation *call, int place)
{
    clbi_value value;
    CLB_TRY(clbi_read_padded(&value, &out->shape, call->run, &call->arguments[place]));
    out->node = value.node;
    out->dtype = graph_of(call)->nodes[value.node].dtype;
    return CLB_OK;
}

static clb_status read_operand(operand *out, const clbi_invocation *call, int place)
{
    CLB_TRY(read_padded(out, call, place));
    return clbi_shape_padded(&out->shape) ? clbi_refuse_change() : CLB_OK;
}

/* The result has the dimension names of `like`, if that is given. */
static clb_status yield(clbi_object *out, const clbi_invocation *call, int node,
                        const operand *like)
{
    clbi_value value = clbi_value_of_node(node);
    if (like)
        clbi_value_set_names(&value, &like->shape);
    return clbi_tensor_object(out, call->run, &value);
}

static clb_status require(bool holds, const clbi_invocation *call, const char *what)
{
    return holds ? CLB_OK : CLBI_FAIL(CLB_ERROR_SHAPE, "%s needs %s", call->function->name, what);
}

static clb_status read_combine(clbi_op *combine, const clbi_object *object, bool may_assign)
{
    static const char *const names[] = {"sum", "prod", "amax", "amin", "assign"};
    static const clbi_op ops[] = {CLB_OP_ADD, CLB_OP_MUL, CLB_OP_MAXIMUM, CLB_OP_MINIMUM,
                                  CLB_OP_COPY};
    for (size_t i = 0; i < CLBI_COUNT(names) - !may_assign; i++) {
        *combine = ops[i];
        if (clbi_is_string(object, names[i]))
            return CLB_OK;
    }
    return CLBI_MISMATCH(object, "\"sum\", \"prod\", \"amax\" or \"amin\"");
}

static clb_status read_dim(int *dim, const clbi_invocation *call, int place, const operand *x)
{
    int64_t written;
    CLB_TRY(require(x->shape.rank > 0, call, "a dimension"));
    CLB_TRY(clbi_read_dim(&written, call->run, &call->arguments[place], &x->shape));
    return clbi_dim_resolve(dim, written, x->shape.rank);
}

static clb_status read_sizes(clbi_shape *shape, const clbi_invocation *call)
{
    CLB_TRY(clbi_read_sizes(shape, call->run, call->arguments));
    return clbi_shape_check(shape);
}

static clb_status positions(clbi_object *out, const clbi_invocation *call)
{
    const bool of_tensor = call->function->code;
    clbi_shape shape;
    int node;
    CLB_TRY(of_tensor ? clbi_read_padded_shape(&shape, NULL, call->run, call->arguments)
                      : read_sizes(&shape, call));
    clbi_dims dims;
    CLB_TRY(clbi_read_dims(&dims, call->run, &call->arguments[1], &shape));
    CLB_TRY(clbi_graph_position(&node, graph_of(call), &shape, dims));
    return yield(out, call, node, NULL);
}

static clb_status full(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape shape;
    clbi_value value;
    clb_dtype dtype;
    CLB_TRY(read_sizes(&shape, call));
    CLB_TRY(clbi_read_value(&value, call->run, &call->arguments[1]));
    CLB_TRY(clbi_read_dtype(&dtype, &call->arguments[2]));
    CLB_TRY(require(clbi_value_shape(graph_of(call), &value).rank == 0, call,
                    "a number or a 0-d tensor to fill with"));
    /* Typing refuses a number that the dtype does not hold. */
    clbi_value pair[] = {clbi_value_of_constant(clb_operand_int(0)), value};
    const clbi_lowering lowering = {.graph = graph_of(call)};
    CLB_TRY(clbi_value_cast(&pair[0], graph_of(call), dtype));
    CLB_TRY(clbi_lower_op(&value, &lowering, CLB_OP_FILL, 2, pair));
    CLB_TRY(clbi_graph_expand(&value.node, graph_of(call), value.node, &shape));
    return yield(out, call, value.node, NULL);
}

static clb_status changes(clbi_object *out, const clbi_invocation *call)
{
    *out = CLBI_BOOL(clbi_changes(call->run, call->arguments));
    return CLB_OK;
}

/* Later arithmetic on these need not be done again in each call. */
static clb_status constants(clbi_object *out, const clbi_invocation *call)
{
    CLB_TRY(clbi_sequence_make(out, call->run, CLBI_TUPLE, clbi_count_of(call->arguments), NULL));
    for (size_t i = 0; i < out->sequence->count; i++) {
        clbi_object *item = &out->sequence->items[i];
        *item = *clbi_item_of(call->arguments, i);
        if (item->type != CLBI_NUMBER || item->plain.wide || clbi_changes(call->run, item))
            continue;
        if (clbi_is_integer(item))
            CLB_TRY(clbi_read_for_now(&(int64_t){0}, call->run, item));
        else
            (void)clbi_pin(call->run, item);
        item->entry = CLBI_CONSTANT;
    }
    return CLB_OK;
}

static clb_status blank(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape shape;
    clbi_node node = {.kind = CLBI_NODE_NUMBER, .code = CLBI_BLANK, .constant = clb_operand_int(0)};
    int index;
    CLB_TRY(read_sizes(&shape, call));
    CLB_TRY(clbi_read_dtype(&node.dtype, &call->arguments[1]));
    CLB_TRY(clbi_graph_add(&index, graph_of(call), &node));
    CLB_TRY(clbi_graph_expand(&index, graph_of(call), index, &shape));
    return yield(out, call, index, NULL);
}

static clb_status named_as(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    CLB_TRY(read_padded(&x, call, 0));
    for (size_t i = 0; i < clbi_count_of(&call->arguments[1]); i++) {
        const clbi_shape before = x.shape;
        clbi_shape other;
        CLB_TRY(
            clbi_read_padded_shape(&other, NULL, call->run, clbi_item_of(&call->arguments[1], i)));
        CLB_TRY(clbi_shape_unify_names(&x.shape, &before, &other));
    }
    return yield(out, call, x.node, &x);
}

static clb_status reduce(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    clbi_op combine;
    clbi_dims dims;
    CLB_TRY(read_padded(&x, call, 0));
    CLB_TRY(read_combine(&combine, &call->arguments[1], false));
    CLB_TRY(clbi_read_dims(&dims, call->run, &call->arguments[2], &x.shape));
    CLB_TRY(clbi_graph_reduce(&x.node, graph_of(call), x.node, combine, dims));
    return yield(out, call, x.node, &x);
}

static clb_status contract(clbi_object *out, const clbi_invocation *call)
{
    operand a;
    operand b;
    CLB_TRY(read_operand(&a, call, 0));
    CLB_TRY(read_operand(&b, call, 1));
    if (a.dtype != b.dtype || a.dtype == CLB_BOOL || clbi_dtype_is_half(a.dtype))
        return CLBI_FAIL(CLB_ERROR_DTYPE, "cannot sum the products of %s and %s",
                         clb_dtype_name(a.dtype), clb_dtype_name(b.dtype));
    const clbi_lowering lowering = {.graph = graph_of(call)};
    const clbi_value factors[] = {clbi_value_of_node(a.node), clbi_value_of_node(b.node)};
    clbi_value sum;
    clbi_dims dims;
    CLB_TRY(clbi_lower_op(&sum, &lowering, CLBI_OP_TERM, 2, factors));
    CLB_TRY(clbi_read_dims(&dims, call->run, &call->arguments[2],
                           clbi_graph_shape(graph_of(call), sum.node)));
    CLB_TRY(clbi_graph_reduce(&sum.node, graph_of(call), sum.node, CLB_OP_ADD, dims));
    CLB_TRY(clbi_graph_squeeze(&sum.node, graph_of(call), sum.node, dims));
    return yield(out, call, sum.node, NULL);
}

static clb_status stored(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    CLB_TRY(read_operand(&x, call, 0));
    CLB_TRY(clbi_graph_store(&x.node, graph_of(call), x.node));
    return yield(out, call, x.node, &x);
}

static clb_status is_at_hand(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    CLB_TRY(read_padded(&x, call, 0));
    const clbi_node *node = &graph_of(call)->nodes[x.node];
    *out = CLBI_BOOL(call->run->lowering.can_index && node->kind == CLBI_NODE_PARAMETER &&
                     clbi_layout_is_row_major(&node->layout));
    return CLB_OK;
}

static clb_status reinterpret(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    clb_dtype dtype;
    CLB_TRY(read_padded(&x, call, 0));
    CLB_TRY(clbi_read_dtype(&dtype, &call->arguments[1]));
    CLB_TRY(require(clb_dtype_size(dtype) == clb_dtype_size(x.dtype), call, "dtypes of one size"));
    CLB_TRY(clbi_graph_bit_cast(&x.node, graph_of(call), x.node, dtype));
    return yield(out, call, x.node, &x);
}

static clb_status distinct(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    size_t place;
    CLB_TRY(read_operand(&x, call, 0));
    CLB_TRY(clbi_read_index(&place, call->run, &call->arguments[1], CLBI_MAX_ITEMS));
    const clbi_node node = graph_of(call)->nodes[x.node];
    if (node.kind == CLBI_NODE_NUMBER && node.code == CLBI_CONSTANT)
        CLB_TRY(clbi_graph_number(&x.node, graph_of(call), CLBI_CONSTANT - 1 - (int)place,
                                  node.constant, node.dtype));
    return yield(out, call, x.node, NULL);
}

static clb_status check_index(clbi_object *out, const clbi_invocation *call)
{
    operand index;
    int64_t size;
    bool wraps = false;
    CLB_TRY(read_padded(&index, call, 0));
    CLB_TRY(clbi_read_integer(&size, call->run, &call->arguments[1]));
    CLB_TRY(clbi_read_flag(&wraps, &call->arguments[2]));
    if (clbi_dtype_kind(index.dtype) != CLBI_KIND_INTEGER)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "indices must be integers, not %s",
                         clb_dtype_name(index.dtype));
    CLB_TRY(clbi_graph_check_index(&index.node, graph_of(call), index.node, size, wraps));
    return yield(out, call, index.node, NULL);
}

static clb_status take(clbi_object *out, const clbi_invocation *call)
{
    operand source;
    operand index;
    CLB_TRY(read_padded(&source, call, 0));
    CLB_TRY(read_padded(&index, call, 1));
    CLB_TRY(require(source.shape.rank > 0 && index.dtype == CLB_INT64, call,
                    "a dimension, and int64 indices"));
    CLB_TRY(clbi_graph_take(&source.node, graph_of(call), source.node, index.node));
    return yield(out, call, source.node, NULL);
}

static clb_status offsets_along(clbi_object *out, const clbi_invocation *call)
{
    operand index;
    int dim = 0;
    int64_t size = 0;
    CLB_TRY(read_operand(&index, call, 0));
    CLB_TRY(read_dim(&dim, call, 1, &index));
    CLB_TRY(clbi_read_integer(&size, call->run, &call->arguments[2]));
    CLB_TRY(require(index.dtype == CLB_INT64 && size > 0, call, "int64 indices, and a size"));
    CLB_TRY(clbi_graph_offsets_along(&index.node, graph_of(call), index.node, dim, size));
    return yield(out, call, index.node, NULL);
}

static clb_status put(clbi_object *out, const clbi_invocation *call)
{
    operand base;
    operand index;
    operand source;
    clbi_op combine;
    CLB_TRY(read_operand(&base, call, 0));
    CLB_TRY(read_operand(&index, call, 1));
    CLB_TRY(read_operand(&source, call, 2));
    CLB_TRY(read_combine(&combine, &call->arguments[3], true));
    clbi_shape rows = base.shape;
    rows.size[0] = index.shape.size[0];
    CLB_TRY(require(rows.rank > 0 && index.shape.rank == 1 && index.dtype == CLB_INT64 &&
                        source.dtype == base.dtype && clbi_shape_same_sizes(&rows, &source.shape),
                    call, "a vector of int64 indices, and for each a row like those of the base"));
    CLB_TRY(
        clbi_graph_put(&base.node, graph_of(call), base.node, index.node, source.node, combine));
    return yield(out, call, base.node, &base);
}

static clb_status windows(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    int64_t size, step, gap;
    CLB_TRY(read_operand(&x, call, 0));
    CLB_TRY(clbi_read_integer(&size, call->run, &call->arguments[1]));
    CLB_TRY(clbi_read_integer(&step, call->run, &call->arguments[2]));
    CLB_TRY(clbi_read_integer(&gap, call->run, &call->arguments[3]));
    const int64_t rows = x.shape.size[0];
    CLB_TRY(require(x.shape.rank > 0 && size >= 0 && step > 0 && gap > 0 &&
                        (size == 0 || (rows > 0 && size - 1 <= (rows - 1) / gap)),
                    call, "windows that fit the first dimension"));
    const int64_t count = (rows - (size > 0 ? (size - 1) * gap + 1 : 0)) / step + 1;
    CLB_TRY(clbi_graph_windows(&x.node, graph_of(call), x.node, count, count > 1 ? step : 1, size,
                               size > 1 ? gap : 1));
    return yield(out, call, x.node, NULL);
}

/* No strides may flatten the matrices of an operand, but some always describe their diagonal. */
static clb_status locate_diagonal(clbi_handle *diagonal, clbi_run *run, const clbi_handle *matrices)
{
    clbi_layout layout, *kept;
    if (!clbi_locate_in_operand(&layout, run->lowering.graph, matrices))
        return CLB_OK;
    const int last = layout.shape.rank - 1;
    layout.shape = *clbi_graph_shape(run->lowering.graph, diagonal->value.node);
    if (layout.shape.size[last - 1] > 1)
        layout.stride[last - 1] += layout.stride[last];
    CLB_TRY(CLBI_TAKE(kept, &run->arena, 1));
    *kept = layout;
    diagonal->located = kept;
    return CLB_OK;
}

/* The result is the second argument, so that a write to it still reaches the matrices. */
static clb_status diagonal_of(clbi_object *out, const clbi_invocation *call)
{
    operand matrices;
    operand diagonal;
    CLB_TRY(read_operand(&matrices, call, 0));
    CLB_TRY(read_operand(&diagonal, call, 1));
    CLB_TRY(require(matrices.shape.rank >= 2 && diagonal.shape.rank > 0, call, "matrices"));
    *out = call->arguments[1];
    CLB_TRY(locate_diagonal(out->tensor, call->run, call->arguments[0].tensor));
    return clbi_graph_diagonal(&out->tensor->value.node, graph_of(call), matrices.node,
                               diagonal.node);
}

static clb_status scan(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    clbi_op combine;
    int dim;
    CLB_TRY(read_padded(&x, call, 0));
    CLB_TRY(read_combine(&combine, &call->arguments[1], false));
    CLB_TRY(read_dim(&dim, call, 2, &x));
    CLB_TRY(clbi_graph_scan(&x.node, graph_of(call), x.node, combine, dim));
    return yield(out, call, x.node, &x);
}

static clb_status argsort(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    int dim;
    bool descending = false;
    CLB_TRY(read_padded(&x, call, 0));
    CLB_TRY(read_dim(&dim, call, 1, &x));
    CLB_TRY(clbi_read_flag(&descending, &call->arguments[2]));
    CLB_TRY(clbi_graph_argsort(&x.node, graph_of(call), x.node, dim, descending));
    return yield(out, call, x.node, NULL);
}

static clb_status place(clbi_object *out, const clbi_invocation *call)
{
    operand base;
    operand index;
    operand source;
    operand mask;
    CLB_TRY(read_operand(&base, call, 0));
    CLB_TRY(read_operand(&index, call, 1));
    CLB_TRY(read_operand(&source, call, 2));
    CLB_TRY(read_operand(&mask, call, 3));
    CLB_TRY(require(
        base.shape.rank == 1 && base.shape.size[0] > 0 && base.dtype == source.dtype &&
            index.dtype == CLB_INT64 && clbi_dtype_kind(base.dtype) == CLBI_KIND_INTEGER &&
            mask.dtype == CLB_BOOL && clbi_shape_same_sizes(&index.shape, &mask.shape) &&
            clbi_shape_same_sizes(&source.shape, &mask.shape),
        call, "a vector of integers, and an int64 index and a value for each bool of a mask"));
    CLB_TRY(clbi_graph_place(&base.node, graph_of(call), base.node, index.node, source.node,
                             mask.node));
    return yield(out, call, base.node, NULL);
}

static clb_status first_in_order(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    int64_t count = 0;
    bool descending = false;
    CLB_TRY(read_operand(&x, call, 0));
    CLB_TRY(clbi_read_integer(&count, call->run, &call->arguments[1]));
    CLB_TRY(clbi_read_flag(&descending, &call->arguments[2]));
    CLB_TRY(require(x.shape.rank == 2 && count >= 0 && count <= x.shape.size[1], call,
                    "a matrix, and a count that its rows reach"));
    CLB_TRY(clbi_graph_select(&x.node, graph_of(call), x.node, count, CLBI_NO_NODE, descending));
    return yield(out, call, x.node, NULL);
}

static clb_status nth_in_order(clbi_object *out, const clbi_invocation *call)
{
    operand x;
    operand rank;
    CLB_TRY(read_operand(&x, call, 0));
    CLB_TRY(read_operand(&rank, call, 1));
    const clbi_shape column = {.rank = 2, .size = {x.shape.size[0], 1}};
    CLB_TRY(require(x.shape.rank == 2 && x.shape.size[1] > 0 && rank.dtype == CLB_INT64 &&
                        (rank.shape.rank == 0 || clbi_shape_same_sizes(&rank.shape, &column)),
                    call, "a matrix, and one int64 rank or a column of them"));
    CLB_TRY(clbi_graph_select(&x.node, graph_of(call), x.node, 1, rank.node, false));
    return yield(out, call, x.node, NULL);
}

static clb_status with_gradient(clbi_object *out, const clbi_invocation *call)
{
    operand value;
    operand surrogate;
    CLB_TRY(read_padded(&value, call, 0));
    CLB_TRY(read_padded(&surrogate, call, 1));
    CLB_TRY(require(value.dtype == surrogate.dtype &&
                        clbi_shape_same_sizes(&value.shape, &surrogate.shape),
                    call, "a surrogate of the value's shape and dtype"));
    CLB_TRY(clbi_graph_with_gradient(&value.node, graph_of(call), value.node, surrogate.node));
    return yield(out, call, value.node, &value);
}

static clb_status with_rule(clbi_object *out, const clbi_invocation *call)
{
    operand value;
    clbi_integers integers;
    clbi_gradient_rule rule = {0};
    const clbi_object *function = &call->arguments[1], *tensors = &call->arguments[2];
    CLB_TRY(read_operand(&value, call, 0));
    CLB_TRY(clbi_read_integers(&integers, call->run, &call->arguments[3], NULL));
    CLB_TRY(require(
        function->type == CLBI_STRING && (size_t)function->string.length < sizeof rule.function &&
            clbi_count_of(tensors) <= CLBI_MAX_ARITY && integers.count <= CLBI_COUNT(rule.integers),
        call, "a function's name, and a few tensors and integers"));
    memcpy(rule.function, function->string.text, (size_t)function->string.length);
    for (; rule.count < integers.count; rule.count++)
        rule.integers[rule.count] = integers.items[rule.count];
    int operands[CLBI_MAX_ARITY];
    for (size_t k = 0; k < clbi_count_of(tensors); k++) {
        clbi_value tensor;
        CLB_TRY(clbi_read_tensor(&tensor, NULL, call->run, clbi_item_of(tensors, k)));
        operands[k] = tensor.node;
    }
    CLB_TRY(clbi_graph_with_rule(&value.node, graph_of(call), value.node, &rule,
                                 (int)clbi_count_of(tensors), operands));
    return yield(out, call, value.node, &value);
}

static clb_status named(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *fields = &call->arguments[0];
    const clbi_object *values = &call->arguments[1];
    bool fits = fields->type == CLBI_TUPLE && clbi_is_sequence(values) &&
                fields->sequence->count == values->sequence->count;
    for (size_t i = 0; fits && i < fields->sequence->count; i++)
        fits = fields->sequence->items[i].type == CLBI_STRING;
    CLB_TRY(require(fits, call, "a tuple of names, and as many values"));
    CLB_TRY(clbi_sequence_make(out, call->run, CLBI_TUPLE, values->sequence->count,
                               values->sequence->items));
    out->sequence->fields = fields->sequence;
    return CLB_OK;
}

// clang-format off
const clbi_function clbi_primitive_functions[] = {
    CLBI_HEADING(CLBI_IN_PRIM, 0),
    CLBI_BUILTIN("arange", positions, false, "n", "The int64 integers below n."),
    CLBI_BUILTIN("position", positions, true, "input, dims=...",
                 "Each element's row-major position within `dims`."),
    CLBI_BUILTIN("reduce", reduce, 0, "x, op, dims",
                 "The sum, prod, amax or amin in the same dtype and rank."),
    CLBI_BUILTIN("contract", contract, 0, "a, b, dims",
                 "sum(a * b, dims), rounded as a matrix product is, and row-major."),
    CLBI_BUILTIN("stored", stored, 0, "x", "x in memory, so that its views share one copy."),
    CLBI_BUILTIN("is_at_hand", is_at_hand, 0, "x",
                 "Whether x is a row-major operand, which an index reaches where it lies."),
    CLBI_BUILTIN("constants", constants, 0, "numbers",
                 "A tuple of numbers, on whose values the program relies unless they change."),
    CLBI_BUILTIN("changes", changes, 0, "number",
                 "Whether an integer had another value in an earlier call."),
    CLBI_BUILTIN("blank", blank, 0, "shape, dtype",
                 "A tensor of which every element is yet to be assigned."),
    CLBI_BUILTIN("named_as", named_as, 0, "x, others",
                 "x, with the dimension names of other tensors."),
    CLBI_BUILTIN("full", full, 0, "shape, value, dtype", "A constant."),
    CLBI_BUILTIN("reinterpret", reinterpret, 0, "x, dtype",
                 "The same bits, as a dtype of the same size."),
    CLBI_BUILTIN("distinct", distinct, 0, "x, place",
                 "A 0-d constant that is not merged with an equal one of another place."),
    CLBI_BUILTIN("check_index", check_index, 0, "index, size, wraps",
                 "A user's indices as int64 in [0, size)."),
    CLBI_BUILTIN("take", take, 0, "x, index", "x[index], for trusted indices."),
    CLBI_BUILTIN("offsets_along", offsets_along, 0, "index, dim, size",
                 "The row-major offsets that a gather reads, where only `dim` has another size."),
    CLBI_BUILTIN("windows", windows, 0, "x, size, step, gap",
                 "x[i*step + j*gap] at (i, j), for j below size."),
    CLBI_BUILTIN("diagonal_of", diagonal_of, 0, "matrices, diagonal",
                 "A view of the main diagonal, with no copy."),
    CLBI_BUILTIN("put", put, 0, "base, index, source, op",
                 "The base, with source[i] combined into base[index[i]]."),
    CLBI_BUILTIN("place", place, 0, "base, index, source, mask",
                 "The base, with the masked values at their trusted, distinct indices."),
    CLBI_BUILTIN("scan", scan, 0, "x, op, dim", "A running sum, prod, amax or amin."),
    CLBI_BUILTIN("argsort", argsort, 0, "x, dim, descending=...", "The indices of a stable sort."),
    CLBI_BUILTIN("first_in_order", first_in_order, 0, "matrix, count, descending",
                 "The first indices of a stable sort of each row."),
    CLBI_BUILTIN("nth_in_order", nth_in_order, 0, "matrix, rank",
                 "The index at a trusted rank in a stable sort of each row."),
    CLBI_BUILTIN("with_gradient", with_gradient, 0, "value, surrogate",
                 "A value with the gradient of another."),
    CLBI_BUILTIN("with_rule", with_rule, 0, "value, function, tensors, integers",
                 "A value whose gradients are function(upstream, *tensors, integers)."),
    CLBI_BUILTIN("named", named, 0, "fields, values", "A named tuple."),
    {0},
};
// clang-format on

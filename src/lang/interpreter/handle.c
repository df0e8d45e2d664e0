/* Reading and writing through handles. See Note [Writes]. */
#include "lang/interpreter/handle.h"

#include "graph/indexing.h"
#include "graph/padding.h"

#include <math.h>

/* A longer chain of views is cut, which bounds the recursion here. */
enum { MAX_VIEW_DEPTH = 64 };

/* A clbi_view has room for every rank, so a handle keeps only the part that is used. */
static clb_status pack(const int64_t **map, clbi_run *run, const clbi_view *view)
{
    int64_t *next;
    CLB_TRY(CLBI_TAKE(next, &run->arena, (size_t)(2 * view->shape.rank + view->source_rank)));
    *map = next;
    for (int d = 0; d < view->shape.rank; d++) {
        *next++ = view->from[d];
        *next++ = view->step[d];
    }
    for (int d = 0; d < view->source_rank; d++)
        *next++ = view->start[d];
    return CLB_OK;
}

static void unpack(clbi_view *view, const clbi_graph *graph, const clbi_handle *handle)
{
    const int64_t *next = handle->map;
    *view = (clbi_view){.shape = *clbi_graph_shape(graph, handle->value.node),
                        .source_rank = clbi_graph_shape(graph, handle->source->value.node)->rank};
    for (int d = 0; d < view->shape.rank; d++) {
        view->from[d] = (int)*next++;
        view->step[d] = *next++;
    }
    for (int d = 0; d < view->source_rank; d++)
        view->start[d] = *next++;
}

/* Making */

clb_status clbi_possible_view(clbi_object *out, clbi_run *run, const clbi_value *value,
                              const clbi_object *other)
{
    if (value->node == CLBI_NO_NODE) {
        *out = clbi_number_object(value->number);
        out->entry = value->entry;
        return CLB_OK;
    }
    if (clbi_in_users_text(run) && ++run->operations > CLBI_MAX_NODES)
        return CLBI_FAIL(CLB_ERROR_LIMIT,
                         "an expression can have at most %d operations, once its loops and calls "
                         "are unrolled",
                         CLBI_MAX_NODES);
    clbi_handle *handle;
    CLB_TRY(CLBI_TAKE(handle, &run->arena, 1));
    handle->value = *value;
    if (run->stops_gradients)
        CLB_TRY(clbi_graph_detach(&handle->value.node, run->lowering.graph, value->node));
    handle->group = other && other->type == CLBI_TENSOR ? other->tensor->group : handle;
    handle->seen = handle->group->writes;
    handle->moves = handle->group != handle && other->tensor->moves;
    *out = (clbi_object){.type = CLBI_TENSOR, .tensor = handle};
    return CLB_OK;
}

clb_status clbi_tensor_object(clbi_object *out, clbi_run *run, const clbi_value *value)
{
    return clbi_possible_view(out, run, value, NULL);
}

/* `view` is NULL for a reshape. */
static clb_status derive(clbi_object *out, clbi_run *run, clbi_object source, const clbi_view *view,
                         const clbi_shape *shape)
{
    clbi_graph *graph = run->lowering.graph;
    clbi_value value;
    CLB_TRY(clbi_read_padded(&value, NULL, run, &source));
    CLB_TRY(view ? clbi_graph_view(&value.node, graph, value.node, view)
                 : clbi_graph_reshape(&value.node, graph, value.node, shape));
    clbi_value_set_names(&value, shape);
    CLB_TRY(clbi_possible_view(out, run, &value, &source));
    if (source.type != CLBI_TENSOR || source.tensor->depth == MAX_VIEW_DEPTH)
        return CLB_OK;
    out->tensor->source = source.tensor;
    out->tensor->depth = source.tensor->depth + 1;
    return view ? pack(&out->tensor->map, run, view) : CLB_OK;
}

clb_status clbi_view_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                            const clbi_view *view)
{
    return derive(out, run, *source, view, &view->shape);
}

clb_status clbi_slice_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                             const clbi_slice *slice)
{
    clbi_graph *graph = run->lowering.graph;
    if (source->type != CLBI_TENSOR || source->tensor->depth == MAX_VIEW_DEPTH)
        return clbi_refuse_change();
    clbi_handle *whole = source->tensor;
    clbi_value value;
    int index;
    CLB_TRY(clbi_read_padded(&value, NULL, run, source));
    CLB_TRY(clbi_graph_add_slice(&index, graph, slice));
    CLB_TRY(clbi_graph_slice(&value.node, graph, value.node, index));
    clbi_value_set_names(&value, &slice->view.shape);
    CLB_TRY(clbi_possible_view(out, run, &value, source));
    out->tensor->source = whole;
    out->tensor->depth = whole->depth + 1;
    out->tensor->slice = index;
    out->tensor->moves = true;
    return CLB_OK;
}

clb_status clbi_indexed_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                               const clbi_object *key, const clbi_value *value)
{
    const clbi_object whole = *source;
    CLB_TRY(clbi_possible_view(out, run, value, &whole));
    if (whole.type != CLBI_TENSOR || whole.tensor->depth == MAX_VIEW_DEPTH)
        return CLB_OK;
    out->tensor->source = whole.tensor;
    out->tensor->depth = whole.tensor->depth + 1;
    out->tensor->key = key;
    return CLB_OK;
}

clb_status clbi_lens_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                            clbi_lens lens)
{
    clbi_graph *graph = run->lowering.graph;
    const clbi_object whole = *source;
    clbi_value value;
    if (whole.tensor->moves) /* its shift counts elements of the other dtype */
        return clbi_refuse_change();
    CLB_TRY(clbi_read_value(&value, run, &whole));
    CLB_TRY(clbi_graph_through(&value.node, graph, value.node, lens));
    if (lens == CLBI_LENS_COMPLEX)
        value.name[clbi_graph_shape(graph, value.node)->rank] = 0;
    CLB_TRY(clbi_possible_view(out, run, &value, &whole));
    out->is_number = whole.is_number && lens != CLBI_LENS_PAIRS;
    if (whole.tensor->depth == MAX_VIEW_DEPTH)
        return CLB_OK;
    out->tensor->source = whole.tensor;
    out->tensor->depth = whole.tensor->depth + 1;
    out->tensor->lens = lens;
    return CLB_OK;
}

clb_status clbi_reshaped_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                                const clbi_shape *shape)
{
    return derive(out, run, *source, NULL, shape);
}

/* Reading */

/* What a view's key takes from its source; or, given a `value`, the source with that in its place.
 * The view keeps its gradient, even if this happens under no_grad. */
static clb_status follow_key(int *node, clbi_run *run, const clbi_handle *view, int value)
{
    const bool assigns = value != CLBI_NO_NODE, stops_gradients = run->stops_gradients;
    const clbi_value source = clbi_value_of_node(view->source->value.node);
    const clbi_value part = clbi_value_of_node(assigns ? value : source.node);
    clbi_object arguments[] = {CLBI_NOTHING, *view->key, CLBI_NOTHING}, result;
    run->stops_gradients = false; /* a failure ends the run */
    CLB_TRY(clbi_tensor_object(&arguments[0], run, &source));
    CLB_TRY(clbi_tensor_object(&arguments[2], run, &part));
    CLB_TRY(clbi_call_private(&result, run, assigns ? "_index_assign" : "_index", 2 + assigns,
                              arguments));
    run->stops_gradients = stops_gradients;
    *node = result.tensor->value.node;
    return CLB_OK;
}

static clb_status refresh(clbi_handle *handle, clbi_run *run)
{
    clbi_graph *graph = run->lowering.graph;
    if (handle->seen == handle->group->writes)
        return CLB_OK;
    if (!handle->source)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "this reads a tensor after a write to another, with which PyTorch may or "
                         "may not share its memory, as after reshape(); clone() one "
                         "of them first, or write y = y + 1 in place of y += 1");
    CLB_TRY(refresh(handle->source, run));
    handle->seen = handle->group->writes;
    int *node = &handle->value.node;
    if (handle->key)
        return follow_key(node, run, handle, CLBI_NO_NODE);
    if (handle->lens)
        return clbi_graph_through(node, graph, handle->source->value.node, handle->lens);
    if (handle->slice)
        return clbi_graph_slice(node, graph, handle->source->value.node, handle->slice);
    if (!handle->map)
        return clbi_graph_reshape(node, graph, handle->source->value.node,
                                  clbi_graph_shape(graph, *node));
    /* It shares the values of its source, but the gradient is that of its own writes. */
    if (handle->detaches && run->lowering.differentiates)
        return clbi_graph_with_gradient(node, graph, handle->source->value.node, *node);
    if (handle->detaches)
        return clbi_graph_detach(node, graph, handle->source->value.node);
    clbi_view view;
    unpack(&view, graph, handle);
    return clbi_graph_view(node, graph, handle->source->value.node, &view);
}

clb_status clbi_read_value(clbi_value *value, clbi_run *run, const clbi_object *object)
{
    *value = clbi_value_of_constant(clb_operand_none());
    if (object->type == CLBI_TENSOR) {
        CLB_TRY(refresh(object->tensor, run));
        object->tensor->group->times.last_read = run->writes;
        *value = object->tensor->value;
        value->is_weak = object->is_number;
    } else if (object->type == CLBI_NUMBER && object->plain.wide) {
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "an integer of about 2**%d is beyond int64 and uint64, so no tensor can "
                         "take it: write it as a float",
                         ilogb(object->plain.number.as.f));
    } else if (object->type == CLBI_NUMBER) {
        clbi_rely_on_class(run, object);
        value->number = object->plain.number;
        value->entry = object->entry;
    } else if (clbi_is_given(object)) {
        return CLBI_MISMATCH(object, "a tensor or a number");
    }
    return CLB_OK;
}

clb_status clbi_read_padded(clbi_value *value, clbi_shape *shape, clbi_run *run,
                            const clbi_object *object)
{
    CLB_TRY(clbi_read_value(value, run, object));
    CLB_TRY(clbi_value_to_tensor(value, run->lowering.graph));
    if (shape)
        *shape = clbi_value_shape(run->lowering.graph, value);
    return CLB_OK;
}

clb_status clbi_read_padded_shape(clbi_shape *shape, clb_dtype *dtype, const clbi_run *run,
                                  const clbi_object *object)
{
    const clbi_graph *graph = run->lowering.graph;
    const bool is_tensor = object->type == CLBI_TENSOR;
    *shape = is_tensor ? clbi_value_shape(graph, &object->tensor->value) : (clbi_shape){0};
    if (!is_tensor && object->type != CLBI_NUMBER)
        return CLBI_MISMATCH(object, "a tensor or a number");
    if (dtype)
        *dtype = is_tensor ? graph->nodes[object->tensor->value.node].dtype
                           : clbi_number_dtype(object->plain.number);
    if (dtype && object->is_number && clbi_dtype_part(*dtype) == CLB_FLOAT64)
        *dtype = *dtype == CLB_FLOAT64 ? CLB_FLOAT32 : CLB_COMPLEX64; /* as for any number */
    return CLB_OK;
}

clb_status clbi_read_tensor(clbi_value *value, clbi_shape *shape, clbi_run *run,
                            const clbi_object *object)
{
    CLB_TRY(clbi_read_padded(value, shape, run, object));
    const clbi_shape *own = clbi_graph_shape(run->lowering.graph, value->node);
    return clbi_shape_padded(own) ? clbi_refuse_change() : CLB_OK;
}

clb_status clbi_read_shape(clbi_shape *shape, clb_dtype *dtype, const clbi_run *run,
                           const clbi_object *object)
{
    CLB_TRY(clbi_read_padded_shape(shape, dtype, run, object));
    return clbi_shape_padded(shape) ? clbi_refuse_change() : CLB_OK;
}

void clbi_read_layout(clbi_layout *layout, const clbi_graph *graph, const clbi_handle *tensor)
{
    if (clbi_locate_in_operand(layout, graph, tensor)) /* no write changes an operand's strides */
        return;
    *layout = graph->nodes[tensor->value.node].layout;
    if (tensor == tensor->group && !tensor->is_operand) /* a copy has the node of its original */
        clbi_graph_dense_layout(layout, graph, tensor->value.node);
    if (!tensor->source || tensor->key)
        return;
    clbi_layout source;
    clbi_read_layout(&source, graph, tensor->source);
    if (tensor->lens) {
        *layout = source;
        (void)clbi_layout_through(layout, tensor->lens);
    } else if (tensor->map) {
        clbi_view view;
        unpack(&view, graph, tensor);
        clbi_view_apply(layout, &view, &source);
    } else {
        (void)clbi_layout_reshape(layout, &source, clbi_graph_shape(graph, tensor->value.node));
    }
}

bool clbi_locate_in_operand(clbi_layout *layout, const clbi_graph *graph, const clbi_handle *tensor)
{
    if (tensor->located) {
        *layout = *tensor->located;
        return true;
    }
    if (!tensor->source) {
        *layout = graph->nodes[tensor->parameter].layout;
        layout->offset = 0;
        return tensor->is_operand;
    }
    clbi_layout source;
    if (tensor->key || !clbi_locate_in_operand(&source, graph, tensor->source))
        return false;
    if (tensor->slice) {
        clbi_view_apply(layout, &graph->slices[tensor->slice].view, &source);
        return true;
    }
    *layout = source;
    if (tensor->lens)
        return clbi_layout_through(layout, tensor->lens);
    if (!tensor->map)
        return clbi_layout_reshape(layout, &source, clbi_graph_shape(graph, tensor->value.node));
    clbi_view view;
    unpack(&view, graph, tensor);
    clbi_view_apply(layout, &view, &source);
    return true;
}

/* Writing */

/* Replaces *node, the new value of a view, by that of its source. */
static clb_status carry_up(int *node, clbi_run *run, const clbi_handle *handle)
{
    clbi_graph *graph = run->lowering.graph;
    const int base = handle->source->value.node;
    if (handle->key)
        return follow_key(node, run, handle, *node);
    if (handle->lens)
        return clbi_graph_write_through(node, graph, base, handle->lens, *node);
    if (handle->slice)
        return clbi_graph_update_slice(node, graph, base, handle->slice, *node);
    if (handle->detaches)
        return run->lowering.differentiates ? clbi_graph_with_gradient(node, graph, *node, base)
                                            : CLB_OK;
    if (!handle->map)
        return clbi_graph_reshape(node, graph, *node, clbi_graph_shape(graph, base));
    clbi_view view;
    unpack(&view, graph, handle);
    if (clbi_view_stretches(&view))
        return CLBI_FAIL(CLB_ERROR_OVERLAP,
                         "cannot write to an expanded tensor, which shows one element in "
                         "several places; clone() it first");
    return clbi_graph_update(node, graph, base, &view, *node);
}

clb_status clbi_write(clbi_run *run, clbi_handle *tensor, int node)
{
    CLB_TRY(refresh(tensor, run));
    const size_t writes = ++tensor->group->writes;
    run->writes++;
    if (writes == 1)
        tensor->group->times.first_write = run->writes;
    for (clbi_handle *handle = tensor;; handle = handle->source) {
        /* Under no_grad, a tensor keeps the gradient that it had before the write. */
        if (run->stops_gradients)
            CLB_TRY(clbi_graph_with_gradient(&node, run->lowering.graph, node, handle->value.node));
        handle->value.node = node;
        handle->seen = writes;
        if (!handle->source)
            return CLB_OK;
        CLB_TRY(carry_up(&node, run, handle));
    }
}

clb_status clbi_write_result(clbi_run *run, const clbi_object *target, const clbi_object *result)
{
    if (target->type != CLBI_TENSOR)
        return CLBI_MISMATCH(target, "a tensor to write to");
    clbi_graph *graph = run->lowering.graph;
    clbi_shape wanted;
    clbi_shape shape;
    clb_dtype dtype;
    clbi_value value;
    CLB_TRY(clbi_read_padded_shape(&wanted, &dtype, run, target));
    CLB_TRY(clbi_read_padded(&value, &shape, run, result));
    if (!clbi_shape_same_sizes(&shape, &wanted))
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "an in-place result of shape %s does not fit its tensor, of shape %s",
                         clbi_shape_spell(&shape).text, clbi_shape_spell(&wanted).text);
    if (clbi_dtype_kind(dtype) < clbi_dtype_kind(graph->nodes[value.node].dtype))
        return CLBI_FAIL(CLB_ERROR_DTYPE, "an in-place result of %s does not fit its tensor, of %s",
                         clb_dtype_name(graph->nodes[value.node].dtype), clb_dtype_name(dtype));
    CLB_TRY(clbi_value_cast(&value, graph, dtype));
    clbi_value_set_names(&target->tensor->value, clbi_shape_has_names(&shape) ? &shape : &wanted);
    return clbi_write(run, target->tensor, value.node);
}

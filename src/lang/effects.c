/* Reads the effects of a run from its handles. See Note [Effects]. */
#include "lang/effects.h"

#include "base/memory.h"
#include "graph/padding.h"
#include "lang/interpreter/lengths.h"
#include "shape/overlap.h"

bool clbi_is_written(const clbi_graph *graph, const clbi_sequence *operands, size_t index)
{
    if (!clbi_is_true_tensor(&operands->items[index]))
        return false;
    const clbi_handle *operand = operands->items[index].tensor;
    const clbi_node *node = &graph->nodes[operand->value.node];
    while (node->kind == CLBI_NODE_DETACH)
        node = &graph->nodes[node->operands[0]];
    return operand->seen != operand->writes || node->kind != CLBI_NODE_PARAMETER ||
           node->code != (int)index;
}

bool clbi_is_assigned(const clbi_graph *graph, const clbi_sequence *operands, size_t index)
{
    if (!clbi_is_true_tensor(&operands->items[index]))
        return false;
    const clbi_handle *operand = operands->items[index].tensor;
    return clbi_is_written(graph, operands, index) ||
           (operand->writes > 0 && graph->nodes[operand->value.node].kind == CLBI_NODE_PARAMETER);
}

/* The parameter over whose memory a node is only another layout, or NULL. */
static const clbi_node *parameter_under(const clbi_graph *graph, const clbi_node *node)
{
    while (node->kind == CLBI_NODE_VIEW || node->kind == CLBI_NODE_RESHAPE ||
           node->kind == CLBI_NODE_DETACH) {
        if (!node->in_memory)
            return NULL;
        node = &graph->nodes[node->operands[0]];
    }
    return node->kind == CLBI_NODE_PARAMETER ? node : NULL;
}

static bool is_certainly_view(const clbi_handle *handle)
{
    while (handle->source && !handle->key)
        handle = handle->source;
    return handle == handle->group;
}

static clbi_effect new_tensor(const clbi_graph *graph, const clbi_value *value)
{
    clbi_effect effect = {.operand = CLBI_NO_OPERAND, .dtype = graph->nodes[value->node].dtype};
    clbi_graph_dense_layout(&effect.layout, graph, value->node);
    effect.layout.shape = clbi_value_shape(graph, value);
    effect.padding = clbi_graph_take_marks(graph, &effect.layout.shape);
    return effect;
}

static clbi_effect effect_of_result(const clbi_graph *graph, const clbi_handle *result)
{
    clbi_effect effect = new_tensor(graph, &result->value);
    if (!result->group->is_operand)
        return effect;
    const clbi_node *parameter = &graph->nodes[result->group->parameter];
    const clbi_node *node = &graph->nodes[result->value.node];
    clbi_layout located;
    /* After x.copy_(x.T), the nodes tell where the values came from, and not where they lie. */
    const bool lies_as_node =
        !result->moves && result->group->writes == 0 && parameter_under(graph, node) == parameter;
    const clbi_layout *view = lies_as_node                                      ? &node->layout
                              : clbi_locate_in_operand(&located, graph, result) ? &located
                                                                                : NULL;
    effect.operand = parameter->code;
    if (result == result->group) {
        effect.kind = CLBI_EFFECT_SAME;
    } else if (view) {
        effect.kind = CLBI_EFFECT_VIEW;
        effect.layout.offset = view->offset - (view == &located ? 0 : parameter->layout.offset);
        memcpy(effect.layout.stride, view->stride, sizeof effect.layout.stride);
    } else if (is_certainly_view(result) && clbi_shape_count(&node->layout.shape) > 0) {
        effect.kind = CLBI_EFFECT_BAD_VIEW;
    }
    return effect;
}

/* Adds up how far the slices on the way to a view have moved it. */
static clb_status find_shift(clbi_effect *effect, clbi_run *run, const clbi_handle *view)
{
    const clbi_graph *graph = run->lowering.graph;
    clbi_object sum = CLBI_INT(0);
    for (; view->source; view = view->source) {
        clbi_layout source;
        if (!view->slice)
            continue;
        if (graph->nodes[view->value.node].dtype != effect->dtype || /* its elements are others */
            !clbi_locate_in_operand(&source, graph, view->source))
            return clbi_refuse_change();
        CLB_TRY(clbi_add_shifts(&sum, run, &graph->slices[view->slice], &source));
    }
    effect->moves = sum.entry != CLBI_CONSTANT && clbi_shape_count(&effect->layout.shape) > 0;
    effect->shift = sum.entry;
    return CLB_OK;
}

static clb_status add_result(clbi_effect *effect, clbi_run *run, const clbi_handle *result)
{
    const clbi_graph *graph = run->lowering.graph;
    *effect = effect_of_result(graph, result);
    if (!result->group->is_operand || !(result->moves || effect->padding.dims))
        return CLB_OK;
    clbi_layout located;
    if (!clbi_locate_in_operand(&located, graph, result))
        return clbi_refuse_change(); /* whether it is a view may depend on a length */
    return find_shift(effect, run, result);
}

clb_status clbi_find_effects(clbi_effects *effects, clbi_run *run, const clbi_sequence *operands,
                             const clbi_sequence *results)
{
    const clbi_graph *graph = run->lowering.graph;
    CLB_TRY(CLBI_RESERVE(effects->items, effects->capacity, results->count + operands->count));
    for (size_t i = 0; i < results->count; i++)
        CLB_TRY(add_result(&effects->items[effects->count++], run, results->items[i].tensor));
    for (size_t i = 0; i < operands->count; i++) {
        if (!clbi_is_assigned(graph, operands, i))
            continue;
        clbi_effect *write = &effects->items[effects->count++];
        *write = new_tensor(graph, &operands->items[i].tensor->value);
        write->kind = CLBI_EFFECT_WRITE;
        write->operand = (int)i;
    }
    return CLB_OK;
}

/* A result shows an operand if it is a copy of it, or a view that leaves nothing out. */
static bool shows_all(const clbi_graph *graph, const clbi_handle *result,
                      const clbi_handle *operand)
{
    if (operand->seen == operand->writes && result->value.node == operand->value.node)
        return true;
    const clbi_node *node = &graph->nodes[result->value.node];
    const clbi_handle *group = result->group;
    const bool is_reshaped_copy =
        group->original == operand && group->original_writes == operand->writes;
    return (group == operand || is_reshaped_copy) && !result->moves &&
           !clbi_layout_overlaps_itself(&node->layout) &&
           clbi_shape_count(&node->layout.shape) ==
               clbi_shape_count(clbi_graph_shape(graph, operand->value.node));
}

bool clbi_is_shown(const clbi_graph *graph, const clbi_handle *operand,
                   const clbi_sequence *results)
{
    for (size_t k = 0; k < results->count; k++)
        if (shows_all(graph, results->items[k].tensor, operand))
            return true;
    return false;
}

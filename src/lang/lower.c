/* Runs a text on its operands, and gathers its results. */
#include "lang/lower.h"

#include "base/memory.h"
#include "graph/matmul.h"
#include "lang/builtins/dialect.h"
#include "lang/builtins/tables.h"
#include "lang/builtins/vocabulary.h"
#include "lang/effects.h"
#include "lang/formula.h"
#include "lang/interpreter/definition.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/statement.h"

static clb_status add_result(clbi_results *results, const clbi_value *value)
{
    if (results->count == CLBI_MAX_RESULTS)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can have at most %d results",
                         CLBI_MAX_RESULTS);
    CLB_TRY(CLBI_RESERVE(results->values, results->capacity, results->count + 1));
    results->values[results->count++] = *value;
    return CLB_OK;
}

/* Texts */

/* Gathers the tensors of nested sequences, and makes a tensor of each number. */
static clb_status flatten(clbi_sequence *tensors, clbi_results *results, clbi_run *run,
                          const clbi_object *object)
{
    clbi_object result = *object;
    object = &result;
    result.is_number = false; /* float(x) keeps all its digits */
    if (result.type == CLBI_ITERATOR || result.type == CLBI_DICT_VIEW)
        CLB_TRY(clbi_collect(&result, run, CLBI_TUPLE, &result));
    if (!clbi_is_sequence(object)) {
        clbi_value value;
        clbi_object tensor = *object;
        CLB_TRY(clbi_read_padded(&value, NULL, run, object));
        CLB_TRY(add_result(results, &value));
        if (object->type != CLBI_TENSOR)
            CLB_TRY(clbi_tensor_object(&tensor, run, &value));
        return clbi_sequence_append(run, tensors, &tensor);
    }
    CLB_TRY(clbi_enter(run));
    for (size_t i = 0; i < object->sequence->count; i++)
        CLB_TRY(flatten(tensors, results, run, &object->sequence->items[i]));
    run->depth--;
    return CLB_OK;
}

/* A text that ends in a def is that function. The operands go to its parameters by name if it has
 * all their names, and else by position. */
static clb_status call_last_def(clbi_object *result, clbi_run *run, const clb_expr *e,
                                const clbi_sequence *operands)
{
    const clbi_ast *def = e->body->last;
    clbi_arguments arguments = {.count = e->nparameters};
    bool by_name = true;
    CLB_TRY(CLBI_TAKE(arguments.items, &run->arena, e->nparameters));
    for (size_t i = 0; i < e->nparameters; i++)
        by_name &= clbi_def_parameter(def, e->parameters[i].variable->name) != NULL;
    for (size_t i = 0; i < operands->count; i++) {
        arguments.items[i].keyword = by_name ? e->parameters[i].variable->name : clbi_word_of("");
        arguments.items[i].value = operands->items[i];
    }
    return clbi_closure_call(result, run, run->frame->variables[def->variable->index].closure,
                             &arguments);
}

/* The operands as the text first sees them, before it can bind their names to anything else. */
static clb_status gather_operands(clbi_sequence *operands, clbi_run *run, const clbi_frame *frame)
{
    for (size_t i = 0; i < frame->text->nparameters; i++) {
        const clbi_object *operand = &frame->variables[frame->text->parameters[i].variable->index];
        if (clbi_is_true_tensor(operand)) {
            operand->tensor->is_operand = true;
            operand->tensor->parameter = operand->tensor->value.node;
        }
        CLB_TRY(clbi_sequence_append(run, operands, operand));
    }
    return CLB_OK;
}

static clb_status finish(clbi_results *results, clbi_effects *effects, clbi_run *run,
                         const clbi_sequence *operands, const clbi_object *result)
{
    const clbi_graph *graph = run->lowering.graph;
    clbi_sequence tensors = {0};
    if (result->type != CLBI_ABSENT)
        CLB_TRY(flatten(&tensors, results, run, result));
    if (effects)
        CLB_TRY(clbi_find_effects(effects, run, operands, &tensors));
    bool writes = false;
    for (size_t i = 0; i < operands->count; i++) {
        const clbi_object *operand = &operands->items[i];
        clbi_operand_use *use = &results->uses[i];
        if (operand->type == CLBI_TENSOR)
            use->times = operand->tensor->times;
        writes |= use->may_write && clbi_is_assigned(graph, operands, i);
        if (!clbi_is_written(graph, operands, i))
            continue;
        writes = true;
        clbi_value value = clbi_value_of_node(CLBI_NO_NODE);
        if (use->may_write)
            CLB_TRY(clbi_read_value(&value, run, operand));
        else if (!results->lost_write && !clbi_is_shown(graph, operand->tensor, &tensors))
            results->lost_write = run->frame->text->parameters[i].name;
        use->new_value = value.node;
    }
    return writes || results->count > 0 ? CLB_OK : CLBI_ILL_FORMED("an expression needs a result");
}

static clb_status run_text(clbi_results *results, clbi_effects *effects, clbi_run *run,
                           const clb_expr *e, const clbi_value *arguments)
{
    const clbi_ast *last = e->body->last;
    const clbi_frame *frame;
    clbi_sequence operands = {0};
    clbi_object result;
    CLB_TRY(clbi_frame_of_text(&frame, run, e, arguments));
    CLB_TRY(gather_operands(&operands, run, frame));
    CLB_TRY(clbi_run_body(&result, run, frame, e->body));
    run->frame = frame;
    if (result.type == CLBI_ABSENT && last->kind == CLBI_AST_DEF)
        CLB_TRY(clbi_blame(run, last->at, call_last_def(&result, run, e, &operands)));
    return clbi_blame(run, last->at, finish(results, effects, run, &operands, &result));
}

clb_status clbi_lower(clbi_results *results, clbi_effects *effects, const clbi_lowering *lowering,
                      clbi_guards *guards, const clb_expr *e, const clbi_value *arguments)
{
    CLB_TRY(clbi_vocabulary_open());
    clbi_run run = {.dialect = &clbi_whole_language, .lowering = *lowering, .guards = guards};
    run.derivative = (clbi_derivative){clbi_formula_derivative, guards};
    const clb_status status = run_text(results, effects, &run, e, arguments);
    clbi_arena_destroy(&run.arena);
    return status;
}

/* Single functions */

static clb_status call_library(clbi_value *result, clbi_run *run, const clbi_single *single,
                               size_t count, const clbi_value *arguments)
{
    clbi_object *objects;
    clbi_object object;
    CLB_TRY(clbi_vocabulary_open());
    CLB_TRY(CLBI_TAKE(objects, &run->arena, count));
    for (size_t i = 0; i < count; i++) {
        CLB_TRY(clbi_tensor_object(&objects[i], run, &arguments[i]));
        objects[i].is_number = arguments[i].is_weak;
    }
    if (single->kind == CLBI_SINGLE_REDUCTION)
        return clbi_reduce(result, run, single->code, single->dims, single->keepdim, arguments,
                           &objects[1]);
    CLB_TRY(clbi_call_private(&object, run, single->function, count, objects));
    CLB_TRY(clbi_read_value(result, run, &object));
    return clbi_graph_row_major(&result->node, run->lowering.graph, result->node);
}

clb_status clbi_lower_single(clbi_results *results, const clbi_lowering *lowering,
                             clbi_guards *guards, const clbi_single *single, size_t count,
                             const clbi_value *arguments)
{
    clbi_graph *graph = lowering->graph;
    clbi_value result = arguments[0];
    switch (single->kind) {
    case CLBI_SINGLE_OP:
        CLB_TRY(clbi_lower_op(&result, lowering, single->code, (int)count, arguments));
        break;
    case CLBI_SINGLE_CAST:
        CLB_TRY(clbi_value_cast(&result, graph, (clb_dtype)single->code));
        break;
    case CLBI_SINGLE_REDUCTION:
    case CLBI_SINGLE_FUNCTION: {
        clbi_run run = {.dialect = &clbi_whole_language, .lowering = *lowering, .guards = guards};
        const clb_status status = call_library(&result, &run, single, count, arguments);
        clbi_arena_destroy(&run.arena);
        CLB_TRY(status);
        break;
    }
    case CLBI_SINGLE_MATMUL:
        CLB_TRY(clbi_lower_matmul(&result, graph, arguments, false));
    }
    return add_result(results, &result);
}

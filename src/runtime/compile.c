/* From a call to its program: lower, differentiate, fit the results to their tensors, schedule. */
#include "runtime/call.h"

#include "base/memory.h"
#include "graph/gradient.h"
#include "lang/formula.h"
#include "runtime/numbers.h"
#include "schedule/schedule.h"

typedef struct workspace {
    clbi_graph graph;
    clbi_guards guards;
    clbi_value *arguments;
    clbi_results results; /* those of the function, and then its gradients */
    clbi_effects effects;
    clbi_value *wrt;
    int *nodes; /* of the program's results */
} workspace;

static clb_status lower_arguments(workspace *work, const clbi_call *call)
{
    const size_t count = clbi_call_count(call);
    work->arguments = clbi_alloc(count, sizeof *work->arguments);
    if (!work->arguments)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        clbi_value *value = &work->arguments[i];
        *value = clbi_value_of_constant(*clbi_call_operand(call, i));
        CLB_TRY(clbi_guards_add(&value->entry, &work->guards, (clbi_plain){.number = value->number},
                                (clbi_calculation){0}, NULL));
        const clb_tensor *t = clbi_call_tensor(call, i);
        if (!t)
            continue;
        clbi_value_set_names(value, &t->layout.shape);
        CLB_TRY(clbi_graph_parameter(&value->node, &work->graph, (int)i, t->dtype, &t->layout));
    }
    return CLB_OK;
}

static clb_status lower(workspace *work, const clbi_call *call)
{
    CLB_TRY(lower_arguments(work, call));
    const clbi_lowering lowering = {.graph = &work->graph,
                                    .strict = call->ctx->strict,
                                    .notes = call->notes,
                                    .differentiates = call->nwrt > 0};
    clbi_effects *effects = call->calling == CLBI_AS_VALUES ? NULL : &work->effects;
    if (call->expr)
        return clbi_lower(&work->results, effects, &lowering, &work->guards, call->expr,
                          work->arguments);
    return clbi_lower_single(&work->results, &lowering, &work->guards, &call->single, call->nargs,
                             work->arguments);
}

/* Adds the gradients to the results. */
static clb_status differentiate(workspace *work, const clbi_call *call)
{
    clbi_results *results = &work->results;
    if (call->nupstream != results->count)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu results, but got %zu upstream gradients",
                         results->count, call->nupstream);
    CLB_TRY(CLBI_RESERVE(results->values, results->capacity, results->count + call->nwrt));
    work->wrt = clbi_alloc(call->nwrt, sizeof *work->wrt);
    if (!work->wrt)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < call->nwrt; i++) {
        const clbi_value *parameter = &work->arguments[call->wrt[i]];
        const char *name = call->expr->parameters[call->wrt[i]].name;
        if (parameter->node == CLBI_NO_NODE)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "`%s` is a plain number, which has no gradient: pass a 0-d tensor",
                             name);
        const clb_dtype dtype = work->graph.nodes[parameter->node].dtype;
        if (clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
            return CLBI_FAIL(CLB_ERROR_DTYPE, "`%s` is %s, and only a float tensor has a gradient",
                             name, clb_dtype_name(dtype));
        work->wrt[i] = *parameter;
    }
    results->count += call->nwrt;
    return clbi_differentiate(results->values + call->nupstream, &work->graph,
                              clbi_formula_derivative, call->nwrt, work->wrt, call->nupstream,
                              results->values, work->arguments + call->nargs);
}

/* Checks that a result can go into `destination`, and casts it to that dtype. */
static clb_status fit_destination(clbi_value *result, clbi_graph *graph,
                                  const clbi_slot *destination)
{
    const clbi_shape shape = clbi_value_shape(graph, result);
    const clb_dtype dtype = graph->nodes[result->node].dtype;
    if (!clbi_shape_same_sizes(&shape, &destination->layout.shape))
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "the result has shape %s, but its destination has shape %s and is never "
                         "resized",
                         clbi_shape_spell(&shape).text,
                         clbi_shape_spell(&destination->layout.shape).text);
    clbi_shape named;
    CLB_TRY(clbi_shape_broadcast(&named, &destination->layout.shape, &shape));
    if (clbi_dtype_kind(destination->dtype) < clbi_dtype_kind(dtype))
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "the result is %s, which a destination of %s cannot hold: cast it first",
                         clb_dtype_name(dtype), clb_dtype_name(destination->dtype));
    return clbi_graph_cast(&result->node, graph, result->node, destination->dtype);
}

static clbi_slot slot_of(const clb_tensor *t)
{
    return (clbi_slot){
        .dtype = t->dtype, .unaligned = t->buffer && t->buffer->unaligned, .layout = t->layout};
}

static void describe_result(clbi_slot *slot, const clbi_graph *graph, const clbi_value *result)
{
    slot->dtype = graph->nodes[result->node].dtype;
    clbi_graph_dense_layout(&slot->layout, graph, result->node);
    slot->layout.shape = clbi_value_shape(graph, result);
    slot->bytes = clbi_slot_bytes(slot);
}

static size_t count_results(const workspace *work)
{
    size_t count = work->results.count;
    for (size_t i = 0; i < work->effects.count; i++)
        count -= work->effects.items[i].kind == CLBI_EFFECT_WRITE;
    return count;
}

static bool has_only_effects(const workspace *work, clbi_calling calling)
{
    for (size_t i = 0; calling == CLBI_BY_REFERENCE && i < work->effects.count; i++)
        if (work->effects.items[i].kind != CLBI_EFFECT_NEW)
            return true;
    return calling == CLBI_EFFECTS_ALONE;
}

static void keep_what_is_computed(workspace *work)
{
    work->results.count = 0;
    for (size_t i = 0; i < work->effects.count; i++)
        if (clbi_effect_is_computed(&work->effects.items[i]))
            work->results.values[work->results.count++] = work->results.values[i];
    work->effects.count = 0;
}

/* Gives the program a slot for each argument, and for the last `count` of the results. */
static clb_status make_slots(workspace *work, clbi_program *program, size_t count,
                             const clbi_call *call)
{
    program->narguments = clbi_call_count(call);
    program->nresults = count;
    program->slots = clbi_alloc(program->narguments + count, sizeof *program->slots);
    work->nodes = clbi_alloc(count, sizeof *work->nodes);
    if (!program->slots || !work->nodes)
        return CLB_ERROR_NO_MEMORY;
    program->nslots = program->slot_capacity = program->narguments + count;
    for (size_t i = 0; i < program->narguments; i++)
        if (clbi_call_tensor(call, i))
            program->slots[i] = slot_of(clbi_call_tensor(call, i));
    for (size_t i = 0; i < count; i++) {
        clbi_value *result = &work->results.values[work->results.count - count + i];
        clbi_slot *slot = &program->slots[program->narguments + i];
        if (call->dsts) {
            *slot = slot_of(call->dsts[i]);
            CLB_TRY(fit_destination(result, &work->graph, slot));
        } else {
            describe_result(slot, &work->graph, result);
        }
        work->nodes[i] = result->node;
    }
    return CLB_OK;
}

static clb_status build(workspace *work, clbi_program *program, const clbi_call *call)
{
    CLB_TRY(lower(work, call));
    if (call->counts_only) {
        program->nresults = count_results(work);
        return CLB_OK;
    }
    const char *lost = work->results.lost_write;
    if (lost && !call->expr->is_by_value)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "the text writes to its operand `%s`, and that write would be lost; "
                         "return `%s` too, or begin with %s = %s.clone()",
                         lost, lost, lost, lost);
    if (call->nwrt > 0)
        CLB_TRY(differentiate(work, call));
    if (call->calling == CLBI_FOR_EFFECTS)
        keep_what_is_computed(work);
    const size_t skipped = call->gradients_only ? call->nupstream : 0;
    const size_t count = count_results(work) - skipped;
    if (call->nresults != CLBI_ANY_COUNT && call->nresults != count)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu results, but there is room for %zu",
                         count - call->nwrt, call->nresults - call->nwrt);
    if (has_only_effects(work, call->calling)) {
        program->effects = work->effects;
        work->effects = (clbi_effects){0};
        return CLB_OK;
    }
    CLB_TRY(make_slots(work, program, count, call));
    clbi_policy policy = call->ctx->backend->policy;
    policy.keeps_reductions = call->observer != NULL;
    if (call->frugal)
        policy.max_optional_bytes = CLBI_SMALL_TEMPORARY_BYTES;
    return clbi_schedule(program, &work->graph, work->nodes, &policy);
}

clb_status clbi_call_build(clbi_program *program, clbi_guards *guards, const clbi_call *call)
{
    *program = (clbi_program){0};
    workspace work = {.guards.calculate = clbi_numbers_calculate};
    const clb_status status = build(&work, program, call);
    if (guards)
        *guards = work.guards;
    else
        clbi_guards_destroy(&work.guards);
    clbi_graph_destroy(&work.graph);
    clbi_free(work.arguments);
    clbi_free(work.results.values);
    clbi_free(work.effects.items);
    clbi_free(work.wrt);
    clbi_free(work.nodes);
    return status;
}

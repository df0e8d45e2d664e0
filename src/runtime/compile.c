/* From a call to its program: lower, differentiate, fit the results to their tensors, schedule. */
#include "runtime/call.h"

#include "base/memory.h"
#include "graph/complex.h"
#include "graph/gradient.h"
#include "graph/padding.h"
#include "graph/pairs.h"
#include "lang/formula.h"
#include "runtime/constants.h"
#include "runtime/numbers.h"
#include "schedule/schedule.h"

typedef struct workspace {
    clbi_graph graph;
    clbi_guards guards;
    clbi_value *arguments;
    clbi_results results; /* those of the function, and then its gradients */
    clbi_effects effects;
    clbi_value *wrt;
    int *nodes;      /* of the program's results */
    bool was_futile; /* it left free a number that turned out to be fixed */
} workspace;

/* A complex number is a node, whose parts are two more plain numbers. */
static clb_status lower_complex(clbi_value *value, workspace *work, const double *parts)
{
    const clb_operand numbers[] = {clb_operand_float(parts[0]), clb_operand_float(parts[1])};
    int entries[2];
    for (int k = 0; k < 2; k++)
        CLB_TRY(clbi_guards_add(&entries[k], &work->guards, (clbi_plain){.number = numbers[k]},
                                (clbi_calculation){0}, NULL));
    *value = (clbi_value){.is_weak = true};
    return clbi_graph_complex_number(&value->node, &work->graph, entries, numbers);
}

static clb_status lower_arguments(workspace *work, const clbi_call *call)
{
    const size_t count = clbi_call_count(call);
    work->arguments = clbi_alloc(count, sizeof *work->arguments);
    work->results.uses = clbi_alloc(count, sizeof *work->results.uses);
    if (!work->arguments || !work->results.uses)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const clb_operand *operand = clbi_call_operand(call, i);
        const clb_tensor *t = clbi_call_tensor(call, i);
        clbi_value *value = &work->arguments[i];
        *value = clbi_value_of_constant(t ? clb_operand_tensor(t) : *operand);
        work->results.uses[i] = (clbi_operand_use){
            .may_write = operand->kind == CLB_OPERAND_INOUT ||
                         (call->calling != CLBI_AS_VALUES && !call->expr->is_by_value),
            .new_value = CLBI_NO_NODE};
        CLB_TRY(clbi_guards_add(&value->entry, &work->guards, (clbi_plain){.number = value->number},
                                (clbi_calculation){0}, NULL));
        if (!t && (!call->expr || i >= call->nargs)) /* it meets typing without an interpreter */
            clbi_guards_pin_class(&work->guards, value->entry);
        if (!t)
            continue;
        clbi_value_set_names(value, &t->layout.shape);
        CLB_TRY(clbi_graph_parameter(&value->node, &work->graph, (int)i, t->dtype, &t->layout));
    }
    for (size_t i = 0; i < count; i++)
        if (clbi_call_operand(call, i)->kind == CLB_OPERAND_COMPLEX)
            CLB_TRY(lower_complex(&work->arguments[i], work, clbi_call_operand(call, i)->as.parts));
    return CLB_OK;
}

static clb_status lower(workspace *work, const clbi_call *call)
{
    CLB_TRY(lower_arguments(work, call));
    const clbi_lowering lowering = {.graph = &work->graph,
                                    .strict = call->ctx->strict,
                                    .notes = call->notes,
                                    .differentiates = call->nwrt > 0,
                                    .can_index = call->ctx->backend->policy.takes_masks};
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
        if (parameter->node == CLBI_NO_NODE || parameter->is_weak)
            return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                             "`%s` is a plain number, which has no gradient: pass a 0-d tensor",
                             name);
        const clb_dtype dtype = work->graph.nodes[parameter->node].dtype;
        if (clbi_dtype_kind(dtype) < CLBI_KIND_FLOAT)
            return CLBI_FAIL(CLB_ERROR_DTYPE, "`%s` is %s, and only a float tensor has a gradient",
                             name, clb_dtype_name(dtype));
        work->wrt[i] = *parameter;
    }
    results->count += call->nwrt;
    return clbi_differentiate(results->values + call->nupstream, &work->graph,
                              (clbi_derivative){clbi_formula_derivative, &work->guards}, call->nwrt,
                              work->wrt, call->nupstream, results->values,
                              work->arguments + call->nargs);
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

static clbi_slot slot_of(const clb_tensor *t, const clbi_call *call)
{
    const bool unaligned = call->ignores_alignment || (t->buffer && t->buffer->unaligned);
    return (clbi_slot){.dtype = t->dtype, .unaligned = unaligned, .layout = t->layout};
}

static void describe_result(clbi_slot *slot, const clbi_graph *graph, const clbi_value *result)
{
    slot->dtype = graph->nodes[result->node].dtype;
    clbi_graph_dense_layout(&slot->layout, graph, result->node);
    slot->layout.shape = clbi_value_shape(graph, result);
    slot->bytes = clbi_slot_bytes(slot);
    slot->padding = clbi_graph_take_marks(graph, &slot->layout.shape);
}

/* Hands the effects to the program, unless all results are new, and keeps only those that are. */
static clb_status keep_what_is_new(workspace *work, clbi_program *program, const clbi_call *call)
{
    clbi_results *results = &work->results;
    size_t nnew = 0;
    for (size_t i = 0; i < results->count; i++) {
        const clbi_effect *effect = &work->effects.items[i];
        if (effect->kind == CLBI_EFFECT_NEW)
            results->values[nnew++] = results->values[i];
        if (effect->kind == CLBI_EFFECT_BAD_VIEW && call->calling == CLBI_BY_REFERENCE)
            return CLBI_FAIL(
                CLB_ERROR_SHAPE,
                "cannot view %s as %s: its strides do not allow that; reshape copies",
                clbi_shape_spell(&clbi_call_tensor(call, (size_t)effect->operand)->layout.shape)
                    .text,
                clbi_shape_spell(&effect->layout.shape).text);
    }
    results->count = nnew;
    if (nnew < work->effects.count || call->calling == CLBI_EFFECTS_ALONE) {
        program->effects = work->effects;
        work->effects = (clbi_effects){0};
    }
    return CLB_OK;
}

/* Whether the results only repeat operands that are written, as that of `x.add_(1)` does. */
static bool only_repeats_operands(const clbi_results *results, const clbi_call *call)
{
    for (size_t i = 0; i < results->count; i++) {
        size_t k = 0;
        while (k < call->nargs && results->uses[k].new_value != results->values[i].node)
            k++;
        if (k == call->nargs)
            return false;
    }
    return true;
}

/* A destination that is an operand is written through that operand's slot. */
static clb_status add_destination(workspace *work, clbi_program *program, clbi_value *result,
                                  const clbi_call *call)
{
    const size_t i = program->nresults;
    const int own = (int)(program->narguments + i), twin = call->twins[i];
    clbi_slot *slot = &program->slots[own];
    *slot = slot_of(call->dsts[i], call);
    CLB_TRY(fit_destination(result, &work->graph, slot));
    slot->is_given = true;
    slot->target = own;
    if (twin == CLBI_NO_OPERAND)
        return CLB_OK;
    /* If anything else goes there, the two targets overlap, and the call is refused when it runs.
     */
    clbi_operand_use *use = &work->results.uses[twin];
    if (!use->is_destination &&
        (use->new_value == CLBI_NO_NODE || use->new_value == result->node)) {
        slot->target = twin;
        use->is_destination = true;
    }
    return CLB_OK;
}

static void add_write(workspace *work, clbi_program *program, size_t operand)
{
    clbi_slot *slot = &program->slots[program->narguments + program->nresults];
    *slot = (clbi_slot){
        .dtype = program->slots[operand].dtype, .is_given = true, .target = (int)operand};
    work->nodes[program->nresults++] = work->results.uses[operand].new_value;
    program->nwrites++;
}

/* Gives the program a slot for each argument, for the results after the first `skipped`, and for
 * the new value of each operand that is written. */
static clb_status make_slots(workspace *work, clbi_program *program, size_t skipped,
                             const clbi_call *call)
{
    const clbi_operand_use *uses = work->results.uses;
    size_t most_results = work->results.count - skipped;
    for (size_t i = 0; i < call->nargs; i++)
        most_results += uses[i].new_value != CLBI_NO_NODE;
    program->narguments = clbi_call_count(call);
    program->slot_capacity = program->narguments + most_results;
    program->slots = clbi_alloc(program->slot_capacity, sizeof *program->slots);
    work->nodes = clbi_alloc(most_results, sizeof *work->nodes);
    if (!program->slots || !work->nodes)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < program->narguments; i++) {
        if (clbi_call_tensor(call, i))
            program->slots[i] = slot_of(clbi_call_tensor(call, i), call);
        program->slots[i].times = uses[i].times;
        if (clbi_call_operand(call, i)->kind != CLB_OPERAND_INOUT)
            program->slots[i].times.first_write = 0; /* to the text, the others are values */
    }
    for (size_t i = skipped; i < work->results.count; i++) {
        clbi_value *result = &work->results.values[i];
        if (call->dsts)
            CLB_TRY(add_destination(work, program, result, call));
        else
            describe_result(&program->slots[program->narguments + program->nresults], &work->graph,
                            result);
        work->nodes[program->nresults++] = result->node;
    }
    for (size_t i = 0; i < call->nargs; i++)
        if (uses[i].new_value != CLBI_NO_NODE && !uses[i].is_destination)
            add_write(work, program, i);
    program->nslots = program->narguments + program->nresults;
    return CLB_OK;
}

static clb_status refuse_lost_write(const workspace *work, const clbi_call *call)
{
    const char *lost = work->results.lost_write;
    if (!lost || (call->expr->is_by_value && work->results.count > 0))
        return CLB_OK;
    if (call->expr->is_by_value)
        return CLBI_FAIL(CLB_ERROR_SYNTAX, "an expression needs a result: end it with a value");
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                     "the text writes to its operand `%s`, and that write would be lost; pass it "
                     "as CLB_INOUT(%s), or clb.inout(%s) in Python, or begin with %s = %s.clone()",
                     lost, lost, lost, lost, lost);
}

/* The scheduler sees complex tensors as their words, and the rest of the runtime as they are. */
static clb_status schedule_complex(workspace *work, clbi_program *program,
                                   const clbi_policy *policy)
{
    const size_t count = program->nslots;
    clbi_slot *given = clbi_duplicate(program->slots, count, sizeof *given);
    if (!given)
        return CLB_ERROR_NO_MEMORY;
    clb_status status = clbi_graph_make_real(&work->graph, program->nresults, work->nodes,
                                             clbi_formula_complex, &work->guards);
    for (size_t i = 0; i < count && status == CLB_OK; i++)
        status = clbi_as_words(&program->slots[i].dtype, &program->slots[i].layout);
    if (status == CLB_OK)
        status = clbi_schedule(program, &work->graph, work->nodes, policy);
    for (size_t i = 0; i < count; i++) {
        program->slots[i].dtype = given[i].dtype;
        program->slots[i].layout = given[i].layout;
    }
    clbi_free(given);
    return status;
}

static clb_status build(workspace *work, clbi_program *program, const clbi_call *call)
{
    CLB_TRY(lower(work, call));
    work->was_futile = clbi_guards_find_fixed(&work->guards) && work->graph.nslices > 0;
    if (work->was_futile)
        return clbi_refuse_change();
    if (call->counts_only) {
        CLB_TRY(clbi_graph_remove_marks(&work->graph, 0, NULL)); /* for its errors */
        program->nresults = work->results.count;
        return call->expr->is_by_value ? refuse_lost_write(work, call) : CLB_OK;
    }
    CLB_TRY(refuse_lost_write(work, call));
    if (call->nwrt > 0)
        CLB_TRY(differentiate(work, call));
    if (call->nresults == 0 && call->calling == CLBI_AS_VALUES &&
        only_repeats_operands(&work->results, call))
        work->results.count = 0;
    const size_t skipped = call->gradients_only ? call->nupstream : 0;
    const size_t count = work->results.count - skipped;
    if (call->nresults != CLBI_ANY_COUNT && call->nresults != count)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "the expression has %zu results, but there is room for %zu",
                         count - call->nwrt, call->nresults - call->nwrt);
    if (call->calling != CLBI_AS_VALUES)
        CLB_TRY(keep_what_is_new(work, program, call));
    if (call->calling == CLBI_EFFECTS_ALONE)
        return CLB_OK;
    CLB_TRY(make_slots(work, program, skipped, call));
    program->has_padding = work->graph.nlengths > 0;
    CLB_TRY(clbi_graph_remove_marks(&work->graph, program->nresults, work->nodes));
    if (call->infers_only || program->nresults == 0) /* then all are views */
        return CLB_OK;
    clbi_policy policy = call->ctx->backend->policy;
    policy.keeps_reductions = call->observer != NULL;
    policy.defers_writes = call->defers_writes;
    if (call->frugal)
        policy.max_optional_bytes = CLBI_SMALL_TEMPORARY_BYTES;
    else if (!call->ctx->backend->streams)
        policy.max_constant_bytes = clbi_constants_limit(call->ctx->backend);
    if (clbi_graph_has_complex(&work->graph))
        return schedule_complex(work, program, &policy);
    return clbi_schedule(program, &work->graph, work->nodes, &policy);
}

/* After a failure, says whether to try again, and with how much freedom. */
static bool can_do_with_less(clbi_freedom *freedom, const workspace *work)
{
    if (work->was_futile)
        return true;
    if (*freedom == CLBI_NO_FREEDOM || work->guards.history.ncalls == 0)
        return false;
    *freedom = work->graph.nlengths > 0 ? CLBI_FREE_OFFSETS : CLBI_NO_FREEDOM;
    return true;
}

static void destroy_workspace(workspace *work)
{
    clbi_guards_destroy(&work->guards);
    clbi_graph_destroy(&work->graph);
    clbi_free(work->arguments);
    clbi_free(work->results.values);
    clbi_free(work->results.uses);
    clbi_free(work->effects.items);
    clbi_free(work->wrt);
    clbi_free(work->nodes);
}

/* A failure may be due to the numbers that were left free. Only the last one is the user's. */
clb_status clbi_call_build(clbi_program *program, clbi_guards *guards, const clbi_call *call)
{
    clbi_saved_error message;
    clbi_error_save(&message);
    for (clbi_freedom freedom = call->freedom;; clbi_program_destroy(program)) {
        workspace work = {.guards = {.calculate = clbi_numbers_calculate,
                                     .freedom = freedom,
                                     .history = call->history}};
        *program = (clbi_program){0};
        const clb_status status = build(&work, program, call);
        const bool tries_again =
            status != CLB_OK && status != CLB_ERROR_NO_MEMORY && can_do_with_less(&freedom, &work);
        if (guards && !tries_again) {
            clbi_guards_finish(&work.guards);
            *guards = work.guards;
            work.guards = (clbi_guards){0};
        }
        destroy_workspace(&work);
        if (status == CLB_OK)
            clbi_error_restore(&message);
        if (!tries_again)
            return status;
    }
}

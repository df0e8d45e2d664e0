/* From a signature to a program: lower, differentiate, fit the results to their tensors, schedule.
 */
#include "schedule/signature.h"

#include "base/memory.h"
#include "graph/gradient.h"
#include "graph/lower.h"
#include "schedule/schedule.h"

typedef struct workspace {
    clbi_graph graph;
    clbi_value arguments[CLBI_MAX_PARAMETERS + CLBI_MAX_RESULTS];
    clbi_value results[CLBI_MAX_RESULTS];
    clbi_value wrt[CLBI_MAX_RESULTS];
    clbi_value gradients[CLBI_MAX_RESULTS];
} workspace;

static clb_status lower_arguments(workspace *work, clbi_program *program,
                                  const clbi_signature *signature)
{
    const clb_expr *e = signature->expr;
    for (size_t i = 0; i < program->narguments; i++) {
        const size_t number = i < e->nparameters ? i : e->nnodes + i - e->nparameters;
        clbi_value *value = &work->arguments[i];
        *value = clbi_value_of_constant(signature->numbers[number]);
        value->slot = (int)number;
        if (value->number.kind != CLB_OPERAND_TENSOR)
            continue;
        const clbi_slot *slot = &signature->arguments[i];
        program->slots[i] = *slot;
        clbi_value_set_names(value, &slot->layout.shape);
        CLB_TRY(
            clbi_graph_parameter(&value->node, &work->graph, (int)i, slot->dtype, &slot->layout));
    }
    return CLB_OK;
}

static clb_status differentiate(workspace *work, const clbi_signature *signature)
{
    const clb_expr *e = signature->expr;
    for (size_t i = 0; i < signature->nwrt; i++) {
        const clbi_value *parameter = &work->arguments[signature->wrt[i]];
        const char *name = e->parameter_names[signature->wrt[i]];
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
    return clbi_differentiate(work->gradients, &work->graph, signature->nwrt, work->wrt,
                              e->nresults, work->results, work->arguments + e->nparameters);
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

static void describe_result(clbi_slot *slot, const clbi_graph *graph, const clbi_value *result)
{
    slot->dtype = graph->nodes[result->node].dtype;
    clbi_graph_dense_layout(&slot->layout, graph, result->node);
    slot->layout.shape = clbi_value_shape(graph, result);
    slot->bytes = clbi_slot_bytes(slot);
}

static clb_status build(workspace *work, clbi_program *program, const clbi_signature *signature)
{
    const clb_expr *e = signature->expr;
    clbi_graph *graph = &work->graph;
    CLB_TRY(lower_arguments(work, program, signature));
    const clbi_lowering lowering = {.graph = graph,
                                    .numbers = signature->numbers,
                                    .strict = signature->strict,
                                    .notes = signature->notes};
    CLB_TRY(clbi_lower(work->results, &lowering, e, work->arguments));
    for (size_t i = 0; i < e->nresults; i++)
        CLB_TRY(clbi_value_to_tensor(&work->results[i], graph));
    if (signature->nwrt > 0)
        CLB_TRY(differentiate(work, signature));

    int nodes[CLBI_MAX_RESULTS];
    for (size_t i = 0; i < program->nresults; i++) {
        clbi_value *result = signature->nwrt > 0 ? &work->gradients[i] : &work->results[i];
        clbi_slot *slot = &program->slots[program->narguments + i];
        if (signature->destinations) {
            *slot = signature->destinations[i];
            CLB_TRY(fit_destination(result, graph, slot));
        } else {
            describe_result(slot, graph, result);
        }
        nodes[i] = result->node;
    }
    return clbi_schedule(program, graph, nodes, &signature->policy);
}

clb_status clbi_program_build(clbi_program *program, const clbi_signature *signature)
{
    const clb_expr *e = signature->expr;
    *program = (clbi_program){
        .narguments = e->nparameters + (signature->nwrt > 0 ? e->nresults : 0),
        .nresults = signature->nwrt > 0 ? signature->nwrt : e->nresults,
    };
    program->nslots = program->slot_capacity = program->narguments + program->nresults;
    program->slots = clbi_alloc(program->nslots, sizeof *program->slots);
    workspace *work = program->slots ? clbi_alloc(1, sizeof *work) : NULL;
    if (!work)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = build(work, program, signature);
    clbi_graph_destroy(&work->graph);
    clbi_free(work);
    return status;
}

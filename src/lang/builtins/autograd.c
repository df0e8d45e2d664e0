/* The gradient of a function, taken inside a text. */
#include "base/memory.h"
#include "graph/gradient.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"

/* Differentiating walks the whole graph, and this many nodes count as one step. */
enum { NODES_IN_STEP = 8 };

static clb_status read_tensors(clbi_value **values, clbi_run *run, const clbi_object *object)
{
    CLB_TRY(CLBI_TAKE(*values, &run->arena, clbi_count_of(object)));
    for (size_t i = 0; i < clbi_count_of(object); i++) {
        if (!clbi_is_true_tensor(clbi_item_of(object, i)))
            return CLBI_MISMATCH(clbi_item_of(object, i), "a tensor");
        CLB_TRY(clbi_read_tensor(&(*values)[i], NULL, run, clbi_item_of(object, i)));
    }
    return CLB_OK;
}

/* One tensor or a tuple of them, as `like` is. */
static clb_status pack(clbi_object *out, clbi_run *run, const clbi_value *values,
                       const clbi_object *like)
{
    if (!clbi_is_sequence(like))
        return clbi_tensor_object(out, run, values);
    CLB_TRY(clbi_sequence_make(out, run, CLBI_TUPLE, clbi_count_of(like), NULL));
    for (size_t i = 0; i < clbi_count_of(like); i++)
        CLB_TRY(clbi_tensor_object(&out->sequence->items[i], run, &values[i]));
    return CLB_OK;
}

/* Turns the inputs into variables, and calls the function with them. */
static clb_status record(clbi_object *result, clbi_run *run, const clbi_object *function,
                         size_t count, clbi_value *inputs)
{
    clbi_graph *graph = run->lowering.graph;
    clbi_arguments arguments = {.count = count};
    CLB_TRY(CLBI_TAKE(arguments.items, &run->arena, count));
    for (size_t i = 0; i < count; i++) {
        const clb_dtype dtype = graph->nodes[inputs[i].node].dtype;
        if (clbi_dtype_kind(dtype) < CLBI_KIND_FLOAT)
            return CLBI_FAIL(CLB_ERROR_DTYPE,
                             "an input of vjp is %s, and only a float tensor has a gradient",
                             clb_dtype_name(dtype));
        CLB_TRY(clbi_graph_variable(&inputs[i].node, graph, inputs[i].node));
        CLB_TRY(clbi_tensor_object(&arguments.items[i].value, run, &inputs[i]));
    }
    return run->dialect->call(result, run, function, &arguments);
}

static clb_status vjp(clbi_object *out, const clbi_invocation *call)
{
    clbi_run *run = call->run;
    const clbi_object *given = &call->arguments[1], *weights = &call->arguments[2];
    const size_t count = clbi_count_of(given);
    clbi_value *inputs, *upstream, *results, *gradients;
    clbi_object like, result, pair[2];
    if (run->lowering.differentiates)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "vjp has no gradient of its own");
    CLB_TRY(read_tensors(&inputs, run, given));
    CLB_TRY(read_tensors(&upstream, run, weights));
    CLB_TRY(CLBI_TAKE(gradients, &run->arena, count));
    const size_t nupstream = clbi_count_of(weights);
    CLB_TRY(pack(&like, run, inputs, given)); /* the function may change the caller's list */

    run->lowering.differentiates = true; /* a failure ends the run */
    CLB_TRY(record(&result, run, call->arguments, count, inputs));
    CLB_TRY(read_tensors(&results, run, &result));
    run->lowering.differentiates = false;
    if (clbi_count_of(&result) != nupstream)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "the function has %zu results, but v has %zu tensors",
                         clbi_count_of(&result), nupstream);

    CLB_TRY(clbi_spend(run, run->lowering.graph->nnodes / NODES_IN_STEP));
    CLB_TRY(clbi_differentiate(gradients, run->lowering.graph, run->derivative, count, inputs,
                               nupstream, results, upstream));
    CLB_TRY(pack(&pair[0], run, results, &result));
    CLB_TRY(pack(&pair[1], run, gradients, &like));
    return clbi_sequence_make(out, run, CLBI_TUPLE, 2, pair);
}

// clang-format off
const clbi_function clbi_autograd_functions[] = {
    CLBI_HEADING(CLBI_IN_AUTOGRAD_FUNCTIONAL, 0),
    CLBI_BUILTIN("vjp", vjp, 0, "func, inputs, v",
                 "func(*inputs), and the gradients of the inputs if those of its results are v."),
    {0},
};
// clang-format on

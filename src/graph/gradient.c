/* Reverse mode: each node, last to first, passes its gradient on to its operands. */
#include "graph/gradient.h"

#include "base/memory.h"
#include "graph/complex.h"
#include "graph/indexing.h"
#include "graph/indexing_gradient.h"

#include <string.h>

typedef struct adjoint {
    bool wanted;  /* the node is a float that depends on a parameter in `wrt` */
    int gradient; /* the sum so far, in the node's shape and dtype, or CLBI_NO_NODE */
} adjoint;

static bool rules_equal(const clbi_gradient_rule *a, const clbi_gradient_rule *b)
{
    return strcmp(a->function, b->function) == 0 && a->count == b->count &&
           memcmp(a->integers, b->integers, a->count * sizeof *a->integers) == 0;
}

clb_status clbi_graph_with_rule(int *out, clbi_graph *graph, int value,
                                const clbi_gradient_rule *rule, int noperands, const int *operands)
{
    size_t code = 0;
    while (code < graph->nrules && !rules_equal(&graph->rules[code], rule))
        code++;
    if (code == graph->nrules) {
        CLB_TRY(CLBI_RESERVE(graph->rules, graph->rule_capacity, graph->nrules + 1));
        graph->rules[graph->nrules++] = *rule;
    }
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_RULE, value);
    node.code = (int)code;
    node.noperands = noperands;
    memcpy(node.operands, operands, (size_t)noperands * sizeof *operands);
    int surrogate;
    CLB_TRY(clbi_graph_add(&surrogate, graph, &node));
    return clbi_graph_with_gradient(out, graph, value, surrogate);
}

clb_status clbi_graph_variable(int *out, clbi_graph *graph, int value)
{
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_DETACH, value);
    node.code = CLBI_NO_NODE;
    node.constant = clb_operand_uint(graph->nnodes);
    node.in_memory = graph->nodes[value].in_memory;
    return clbi_graph_add(out, graph, &node);
}

static clb_status accumulate(clbi_graph *graph, adjoint *adjoints, int node, int gradient)
{
    if (clbi_dtype_is_complex(graph->nodes[gradient].dtype) &&
        !clbi_dtype_is_complex(graph->nodes[node].dtype))
        CLB_TRY(clbi_graph_through(&gradient, graph, gradient, CLBI_LENS_REAL));
    CLB_TRY(clbi_graph_sum_to(&gradient, graph, gradient, clbi_graph_shape(graph, node)));
    CLB_TRY(clbi_graph_cast(&gradient, graph, gradient, graph->nodes[node].dtype));
    const bool is_part =
        graph->nodes[gradient].kind == CLBI_NODE_UNVIEW && graph->nodes[gradient].noperands == 1;
    if (adjoints[node].gradient != CLBI_NO_NODE && is_part) {
        CLB_TRY(clbi_graph_add_unview(&gradient, graph, adjoints[node].gradient, gradient));
    } else if (adjoints[node].gradient != CLBI_NO_NODE) {
        const clbi_lowering lowering = {.graph = graph};
        const clbi_value terms[] = {{.node = adjoints[node].gradient}, {.node = gradient}};
        clbi_value sum;
        CLB_TRY(clbi_lower_op(&sum, &lowering, CLB_OP_ADD, 2, terms));
        gradient = sum.node;
    }
    adjoints[node].gradient = gradient;
    return CLB_OK;
}

static clb_status apply_rule(clbi_graph *graph, adjoint *adjoints, int index,
                             clbi_derivative derivative)
{
    const clbi_node node = graph->nodes[index];
    clbi_value gradients[CLBI_MAX_ARITY];
    CLB_TRY(derivative.run(gradients, graph, index, adjoints[index].gradient, derivative.context));

    const int widest = node.kind == CLBI_NODE_REDUCE ? node.operands[0] : index;
    for (int i = 0; i < node.noperands; i++) {
        int gradient = gradients[i].node;
        if (gradient == CLBI_NO_NODE || !adjoints[node.operands[i]].wanted)
            continue;
        if (node.kind != CLBI_NODE_RULE)
            CLB_TRY(clbi_graph_expand(&gradient, graph, gradient, clbi_graph_shape(graph, widest)));
        CLB_TRY(accumulate(graph, adjoints, node.operands[i], gradient));
    }
    return CLB_OK;
}

/* Sums what the view stretched, and puts the rest back where the view took it from. */
static clb_status undo_view(int *gradient, clbi_graph *graph, const clbi_node *node)
{
    clbi_view view = graph->views[node->code];
    for (int d = 0; d < view.shape.rank; d++)
        if (view.from[d] == CLBI_NEW_DIM)
            view.shape.size[d] = 1;
    CLB_TRY(clbi_graph_sum_to(gradient, graph, *gradient, &view.shape));
    return clbi_graph_unview(gradient, graph, *gradient, &view,
                             clbi_graph_shape(graph, node->operands[0]));
}

/* For a node whose rule is a function, which gives the gradient of one operand. */
static clb_status apply_function(clbi_graph *graph, adjoint *adjoints, int index,
                                 clb_status (*rule)(int *, clbi_graph *, int, int, int))
{
    const clbi_node node = graph->nodes[index];
    for (int k = 0; k < node.noperands; k++) {
        if (!adjoints[node.operands[k]].wanted)
            continue;
        int gradient;
        CLB_TRY(rule(&gradient, graph, index, k, adjoints[index].gradient));
        CLB_TRY(accumulate(graph, adjoints, node.operands[k], gradient));
    }
    return CLB_OK;
}

static clb_status pass_back(clbi_graph *graph, adjoint *adjoints, int index,
                            clbi_derivative derivative)
{
    const clbi_node node = graph->nodes[index];
    int gradient = adjoints[index].gradient;
    if (node.kind == CLBI_NODE_OP && node.code == CLBI_OP_TERM)
        return apply_function(graph, adjoints, index, clbi_graph_term_gradient);
    if (node.kind == CLBI_NODE_OP || node.kind == CLBI_NODE_REDUCE || node.kind == CLBI_NODE_RULE)
        return apply_rule(graph, adjoints, index, derivative);
    if (node.kind == CLBI_NODE_PART || node.kind == CLBI_NODE_COMPLEX)
        return apply_function(graph, adjoints, index, clbi_complex_gradient);
    if (clbi_node_is_indexing(&node))
        return apply_function(graph, adjoints, index, clbi_indexing_gradient);
    if (node.kind == CLBI_NODE_DETACH)
        return node.code == CLBI_NO_NODE ? CLB_OK
                                         : accumulate(graph, adjoints, node.code, gradient);
    if (node.kind == CLBI_NODE_VIEW)
        CLB_TRY(undo_view(&gradient, graph, &node));
    if (node.kind == CLBI_NODE_RESHAPE)
        CLB_TRY(clbi_graph_reshape(&gradient, graph, gradient,
                                   clbi_graph_shape(graph, node.operands[0])));
    return accumulate(graph, adjoints, node.operands[0], gradient);
}

static void mark_wanted(adjoint *adjoints, const clbi_graph *graph)
{
    for (size_t i = 0; i < graph->nnodes; i++) {
        const clbi_node *node = &graph->nodes[i];
        adjoints[i].gradient = CLBI_NO_NODE;
        if (node->kind == CLBI_NODE_DETACH && node->code != CLBI_NO_NODE)
            adjoints[i].wanted = adjoints[node->code].wanted;
        if (node->kind == CLBI_NODE_DETACH || clbi_dtype_kind(node->dtype) < CLBI_KIND_FLOAT)
            continue;
        for (int k = 0; k < node->noperands; k++)
            adjoints[i].wanted |= adjoints[node->operands[k]].wanted;
    }
}

static clb_status seed(clbi_graph *graph, adjoint *adjoints, const clbi_value *result,
                       const clbi_value *upstream)
{
    if (!clbi_value_is_given(upstream))
        return CLB_OK;
    const clbi_shape shape = clbi_value_shape(graph, result);
    const clbi_shape given = clbi_value_shape(graph, upstream);
    clbi_shape common;
    if (clbi_shape_broadcast(&common, &shape, &given) != CLB_OK ||
        !clbi_shape_same_sizes(&common, &shape))
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "an upstream gradient of shape %s does not broadcast to its result, %s",
                         clbi_shape_spell(&given).text, clbi_shape_spell(&shape).text);
    if (!adjoints[result->node].wanted)
        return CLB_OK;
    const clbi_lowering lowering = {.graph = graph};
    clbi_value gradient;
    CLB_TRY(clbi_lower_op(&gradient, &lowering, CLB_OP_COPY, 2,
                          (const clbi_value[]){*result, *upstream}));
    CLB_TRY(clbi_graph_conj(&gradient.node, graph, gradient.node));
    return accumulate(graph, adjoints, result->node, gradient.node);
}

static clb_status collect(clbi_value *gradient, clbi_graph *graph, const adjoint *adjoints,
                          const clbi_value *parameter)
{
    *gradient = *parameter;
    gradient->node = adjoints[parameter->node].gradient;
    if (gradient->node != CLBI_NO_NODE)
        return clbi_graph_conj(&gradient->node, graph, gradient->node);
    CLB_TRY(clbi_graph_number(&gradient->node, graph, CLBI_CONSTANT, clb_operand_int(0),
                              graph->nodes[parameter->node].dtype));
    return clbi_graph_expand(&gradient->node, graph, gradient->node,
                             clbi_graph_shape(graph, parameter->node));
}

clb_status clbi_differentiate(clbi_value *gradients, clbi_graph *graph, clbi_derivative derivative,
                              size_t nwrt, const clbi_value *wrt, size_t nresults,
                              const clbi_value *results, const clbi_value *upstream)
{
    const size_t nforward = graph->nnodes;
    adjoint *adjoints = clbi_alloc(nforward, sizeof *adjoints);
    if (!adjoints)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < nwrt; i++)
        adjoints[wrt[i].node].wanted = true;
    mark_wanted(adjoints, graph);

    clb_status status = CLB_OK;
    for (size_t i = 0; i < nresults && status == CLB_OK; i++)
        status = seed(graph, adjoints, &results[i], &upstream[i]);
    for (int i = (int)nforward - 1; i >= 0 && status == CLB_OK; i--)
        if (adjoints[i].gradient != CLBI_NO_NODE && graph->nodes[i].noperands > 0)
            status = pass_back(graph, adjoints, i, derivative);
    for (size_t i = 0; i < nwrt && status == CLB_OK; i++)
        status = collect(&gradients[i], graph, adjoints, &wrt[i]);
    clbi_free(adjoints);
    return status;
}

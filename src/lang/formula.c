/* The derivative of a node: the formula in its op's row of the table, or for a reduction or a rule
 * a function of the library. All but the rules, which compute with sizes, run with no guards, so
 * that even their numbers make nodes.
 * And the formula of an op on complex numbers. */
#include "lang/formula.h"

#include "base/memory.h"
#include "lang/builtins/dialect.h"
#include "lang/builtins/vocabulary.h"
#include "lang/interpreter/complex.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/statement.h"

#include <stdio.h>

/* A few ops have another derivative for complex numbers. For any other, *result stays absent. */
static clb_status of_complex_op(clbi_object *result, clbi_run *run, int index, int upstream)
{
    const clbi_node node = run->lowering.graph->nodes[index];
    char name[64];
    (void)snprintf(name, sizeof name, "_complex_derivative_of_%s", clbi_op_get(node.code)->name);
    if (!clbi_function_find(CLBI_IN_PRIM, CLBI_AUTHOR_LIBRARY, clbi_word_of(name)))
        return CLB_OK;
    clbi_object arguments[CLBI_MAX_ARITY + 2];
    for (int i = 0; i < node.noperands + 2; i++) {
        const int own = i < node.noperands    ? node.operands[i]
                        : i == node.noperands ? index
                                              : upstream;
        CLB_TRY(clbi_tensor_object(&arguments[i], run, &(clbi_value){.node = own}));
    }
    return clbi_call_private(result, run, name, (size_t)node.noperands + 2, arguments);
}

static clb_status of_op(clbi_object *result, clbi_run *run, int index, int upstream)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "y", "g"};
    const clbi_node node = run->lowering.graph->nodes[index];
    const clbi_op_info *op = clbi_op_get(node.code);
    *result = (clbi_object){.type = CLBI_ABSENT};
    if (clbi_dtype_is_complex(run->lowering.graph->nodes[node.operands[0]].dtype))
        CLB_TRY(of_complex_op(result, run, index, upstream));
    if (result->type != CLBI_ABSENT)
        return CLB_OK;
    if (!op->derivative)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "%s has no derivative; detach its result",
                         op->name);
    clbi_value arguments[CLBI_COUNT(names)];
    for (int i = 0; i < CLBI_MAX_ARITY; i++)
        arguments[i] = clbi_value_of_node(node.operands[i < node.noperands ? i : 0]);
    arguments[CLBI_MAX_ARITY] = clbi_value_of_node(index);
    arguments[CLBI_MAX_ARITY + 1] = clbi_value_of_node(upstream);
    const clb_expr *e;
    const clbi_frame *frame;
    CLB_TRY(clbi_expr_parse_once(&e, op->derivative, CLBI_COUNT(names), names));
    CLB_TRY(clbi_frame_of_text(&frame, run, e, arguments));
    return clbi_run_body(result, run, frame, e->body);
}

static clb_status of_reduction(clbi_object *result, clbi_run *run, int index, int upstream)
{
    const clbi_node node = run->lowering.graph->nodes[index];
    const int nodes[] = {node.operands[0], index, upstream};
    clbi_object arguments[4];
    for (size_t i = 0; i < CLBI_COUNT(nodes); i++)
        CLB_TRY(clbi_tensor_object(&arguments[i], run, &(clbi_value){.node = nodes[i]}));
    *result = arguments[2];
    if (node.code == CLB_OP_ADD)
        return CLB_OK;
    CLB_TRY(clbi_dims_object(&arguments[3], run, node.reduced));
    const char *name = node.code == CLB_OP_MUL ? "_derivative_of_prod" : "_derivative_of_extreme";
    return clbi_call_private(result, run, name, CLBI_COUNT(arguments), arguments);
}

static clb_status of_rule(clbi_object *result, clbi_run *run, int index, int upstream)
{
    const clbi_node node = run->lowering.graph->nodes[index];
    const clbi_gradient_rule rule = run->lowering.graph->rules[node.code];
    clbi_object arguments[CLBI_MAX_ARITY + 2], integers[CLBI_COUNT(rule.integers)];
    size_t count = 0;
    CLB_TRY(clbi_tensor_object(&arguments[count++], run, &(clbi_value){.node = upstream}));
    for (int k = 0; k < node.noperands; k++)
        CLB_TRY(
            clbi_tensor_object(&arguments[count++], run, &(clbi_value){.node = node.operands[k]}));
    for (size_t i = 0; i < rule.count; i++)
        integers[i] = CLBI_INT(rule.integers[i]);
    CLB_TRY(clbi_sequence_make(&arguments[count++], run, CLBI_TUPLE, rule.count, integers));
    return clbi_call_private(result, run, rule.function, count, arguments);
}

clb_status clbi_formula_derivative(clbi_value *gradients, clbi_graph *graph, int index,
                                   int upstream, void *guards)
{
    clbi_run run = {.dialect = &clbi_whole_language, .lowering.graph = graph};
    clbi_object result;
    const clbi_node_kind kind = graph->nodes[index].kind;
    run.guards = kind == CLBI_NODE_RULE ? guards : NULL;
    clb_status status = kind == CLBI_NODE_REDUCE ? of_reduction(&result, &run, index, upstream)
                        : kind == CLBI_NODE_RULE ? of_rule(&result, &run, index, upstream)
                                                 : of_op(&result, &run, index, upstream);
    for (size_t i = 0; status == CLB_OK && i < CLBI_MAX_ARITY; i++) {
        gradients[i] = clbi_value_of_constant(clb_operand_none());
        if (i < clbi_count_of(&result))
            status = clbi_read_value(&gradients[i], &run, clbi_item_of(&result, i));
    }
    clbi_arena_destroy(&run.arena);
    return status;
}

static clb_status run_complex(clbi_value results[2], clbi_run *run, clbi_op op, int count,
                              const int *operands)
{
    clbi_object parts[2 * CLBI_MAX_ARITY], result;
    CLB_TRY(clbi_vocabulary_open());
    for (int i = 0; i < count; i++)
        CLB_TRY(clbi_tensor_object(&parts[i], run, &(clbi_value){.node = operands[i]}));
    CLB_TRY(clbi_call_complex_formula(&result, run, op, (size_t)count, parts));
    for (size_t i = 0; i < clbi_count_of(&result); i++)
        CLB_TRY(clbi_read_value(&results[i], run, clbi_item_of(&result, i)));
    return CLB_OK;
}

clb_status clbi_formula_complex(clbi_value results[2], void *user, clbi_graph *graph, clbi_op op,
                                int count, const int *operands)
{
    clbi_run run = {.dialect = &clbi_whole_language, .lowering.graph = graph, .guards = user};
    const clb_status status = run_complex(results, &run, op, count, operands);
    clbi_arena_destroy(&run.arena);
    return status;
}

/* Runs one of the engine's formulas. Its dialect has only ops, casts, detach and the four primitive
 * reductions, so a formula never needs a composite itself. */
#include "lang/formula.h"

#include "base/memory.h"
#include "lang/interpreter/binding.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/statement.h"
#include "lang/library/composites.h"

#include <math.h>

enum { DETACH = -1 };

/* The function's code is the op that combines, or DETACH. */
static clb_status call_primitive(clbi_object *out, const clbi_invocation *call)
{
    clbi_graph *graph = call->run->lowering.graph;
    const int code = call->function->code;
    clbi_value x;
    CLB_TRY(clbi_read_tensor(&x, NULL, call->run, call->arguments));
    CLB_TRY(code == DETACH ? clbi_graph_detach(&x.node, graph, x.node)
                           : clbi_graph_reduce(&x.node, graph, x.node, code, call->run->reduced));
    return clbi_tensor_object(out, call->run, &x);
}

static bool find_function(clbi_builtin *found, clbi_word name)
{
    static const struct {
        const char *name;
        int code;
    } primitives[] = {{"sum", CLB_OP_ADD},
                      {"prod", CLB_OP_MUL},
                      {"amax", CLB_OP_MAXIMUM},
                      {"amin", CLB_OP_MINIMUM},
                      {"detach", DETACH}};
    for (size_t i = 0; i < CLBI_COUNT(primitives); i++) {
        if (clbi_word_is(name, primitives[i].name)) {
            *found = (clbi_builtin)CLBI_BUILTIN(primitives[i].name, call_primitive,
                                                primitives[i].code, 1, "", "input");
            return true;
        }
    }
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
        if (clbi_word_is(name, clbi_op_get(op)->name)) {
            *found = clbi_builtin_of_op(op);
            return true;
        }
    }
    clb_dtype dtype;
    const bool is_cast = clbi_dtype_find(&dtype, name);
    *found = clbi_builtin_of_cast("", dtype);
    return is_cast;
}

static clb_status call(clbi_object *out, clbi_run *run, const clbi_object *function,
                       const clbi_arguments *arguments)
{
    clbi_builtin builtin;
    if (function->type != CLBI_FUNCTION || !find_function(&builtin, function->path.name))
        return CLBI_ILL_FORMED("a formula can call only ops, casts, detach and four reductions");
    return clbi_builtin_call(out, run, &builtin, function->path.name, arguments);
}

static clb_status look_up(clbi_object *out, clbi_run *run, const clbi_object *subject,
                          clbi_word name)
{
    (void)run;
    if (subject || !clbi_word_among(name, "inf nan pi"))
        return CLBI_ILL_FORMED("a formula has no '%.*s'", CLBI_SHOW(name));
    const double value = *name.text == 'i' ? INFINITY : *name.text == 'n' ? NAN : 3.141592653589793;
    *out = clbi_number_object(clb_operand_float(value));
    return CLB_OK;
}

static clb_status run_formula(clbi_value *results, clbi_run *run, const clb_expr *e,
                              const clbi_value *arguments)
{
    const clbi_frame *frame;
    clbi_object result;
    CLB_TRY(clbi_frame_of_text(&frame, run, e, arguments));
    CLB_TRY(clbi_run_body(&result, run, frame, e->body));
    for (size_t i = 0; i < CLBI_MAX_ARITY; i++) {
        results[i] = clbi_value_of_constant(clb_operand_none());
        if (i < clbi_count_of(&result))
            CLB_TRY(clbi_read_value(&results[i], run, clbi_item_of(&result, i)));
    }
    return CLB_OK;
}

clb_status clbi_formula_apply(clbi_value *results, clbi_graph *graph, const char *text,
                              clbi_dims dims, size_t count, const char *const *names,
                              const clbi_value *arguments)
{
    static const clbi_dialect dialect = {look_up, call};
    const clb_expr *e = NULL;
    CLB_TRY(clbi_expr_parse_once(&e, text, count, names));
    clbi_run run = {.dialect = &dialect, .lowering.graph = graph, .reduced = dims};
    const clb_status status = run_formula(results, &run, e, arguments);
    clbi_arena_destroy(&run.arena);
    return status;
}

clb_status clbi_formula_derivative(clbi_value *gradients, clbi_graph *graph, int index,
                                   int upstream)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "y", "g", "index"};
    const clbi_node node = graph->nodes[index];
    const bool reduces = node.kind == CLBI_NODE_REDUCE;
    const char *rule =
        reduces ? clbi_reduction_derivative(node.code) : clbi_op_get(node.code)->derivative;
    if (!rule)
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "%s has no derivative; detach its result",
                         clbi_op_get(node.code)->name);
    clbi_value arguments[CLBI_COUNT(names)];
    for (int i = 0; i < CLBI_MAX_ARITY; i++)
        arguments[i] = clbi_value_of_node(node.operands[i < node.noperands ? i : 0]);
    arguments[CLBI_MAX_ARITY] = clbi_value_of_node(index);
    arguments[CLBI_MAX_ARITY + 1] = clbi_value_of_node(upstream);
    arguments[CLBI_MAX_ARITY + 2] = clbi_value_of_constant(clb_operand_none());
    if (reduces)
        CLB_TRY(clbi_graph_position(&arguments[CLBI_MAX_ARITY + 2].node, graph,
                                    clbi_graph_shape(graph, node.operands[0]), node.reduced));
    return clbi_formula_apply(gradients, graph, rule, node.reduced, CLBI_COUNT(names), names,
                              arguments);
}

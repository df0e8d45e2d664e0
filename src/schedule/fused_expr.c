/* Walking a fused expression. */
#include "schedule/fused_expr.h"

#include "base/arithmetic.h"

#include <string.h>

/* What a mask or an index takes, as comparisons and choices or as loads element by element. */
enum { IRREGULAR_STEPS = 6 };

enum { CROWD = 12 };

static void add_load(clbi_fused_expr *expr, int index)
{
    for (int i = 0; i < expr->nloads; i++)
        if (expr->loads[i] == index)
            return;
    const clbi_node *node = &expr->graph->nodes[index];
    const int64_t count = clbi_min(clbi_shape_count(&node->layout.shape), expr->points);
    expr->loads[expr->nloads++] = index;
    expr->bytes += (double)count * (double)clb_dtype_size(node->dtype);
    expr->code_size++;
    expr->time++;
}

static void add_to_frontier(clbi_fused_expr *expr, int index)
{
    int at = expr->width;
    while (at > 0 && expr->frontier[at - 1] > index)
        at--;
    if (at > 0 && expr->frontier[at - 1] == index)
        return;
    memmove(&expr->frontier[at + 1], &expr->frontier[at], (size_t)(expr->width - at) * sizeof(int));
    expr->frontier[at] = index;
    expr->width++;
}

static void need(clbi_fused_expr *expr, int index)
{
    const clbi_node *nodes = expr->graph->nodes;
    while (!nodes[index].in_memory &&
           (nodes[index].kind == CLBI_NODE_VIEW || nodes[index].kind == CLBI_NODE_SLICE ||
            nodes[index].kind == CLBI_NODE_DETACH))
        index = nodes[index].operands[0];
    if (nodes[index].in_memory || expr->stored[index])
        add_load(expr, index);
    else if (clbi_node_is_computed(&nodes[index]))
        add_to_frontier(expr, index);
}

static void take_in(clbi_fused_expr *expr, int index)
{
    const clbi_node *nodes = expr->graph->nodes;
    const clbi_node *node = &nodes[index];
    if (node->kind == CLBI_NODE_OP) {
        const clb_dtype key = nodes[node->operands[clbi_op_key_operand(node->code)]].dtype;
        expr->code_size += clbi_op_code_size(node->code, key);
        expr->time += clbi_op_time(node->code, key);
    } else {
        const int steps =
            clbi_node_is_patch(node) || node->kind == CLBI_NODE_TAKE ? IRREGULAR_STEPS : 1;
        expr->code_size += steps;
        expr->time += steps;
    }
    for (int k = 0; k < node->noperands; k++)
        need(expr, node->operands[k]);
}

void clbi_fused_expr_start(clbi_fused_expr *expr, const clbi_graph *graph, const bool *stored,
                           int node, int64_t points)
{
    *expr = (clbi_fused_expr){.graph = graph, .stored = stored, .points = points};
    take_in(expr, node);
}

/* The latest node goes first, so that none is taken in twice. But the sum of a list has all its
 * terms before its first addition, and they would crowd the frontier: so there they go first. */
bool clbi_fused_expr_grow(clbi_fused_expr *expr)
{
    if (expr->width == 0 || expr->code_size >= CLBI_MAX_CODE_SIZE ||
        expr->nloads + expr->width + CLBI_MAX_ARITY > CLBI_MAX_EXPR_LOADS)
        return false;
    const int latest = expr->frontier[--expr->width];
    int next = latest;
    if (expr->width >= CROWD) {
        next = expr->frontier[expr->width - 1];
        expr->frontier[expr->width - 1] = latest;
    }
    take_in(expr, next);
    return true;
}

void clbi_fused_expr_measure(clbi_fused_expr *expr, const clbi_graph *graph, const bool *stored,
                             int node, int64_t points)
{
    clbi_fused_expr_start(expr, graph, stored, node, points);
    while (clbi_fused_expr_grow(expr))
        continue;
}

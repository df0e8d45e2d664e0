/* Walking a cone. */
#include "schedule/cone.h"

#include "base/arithmetic.h"

#include <string.h>

/* What a mask or an index takes, as comparisons and choices or as loads lane by lane. */
enum { IRREGULAR_STEPS = 6 };

enum { CROWD = 12 };

static void add_load(clbi_cone *cone, int index)
{
    for (int i = 0; i < cone->nloads; i++)
        if (cone->loads[i] == index)
            return;
    const clbi_node *node = &cone->graph->nodes[index];
    const int64_t count = clbi_min(clbi_shape_count(&node->layout.shape), cone->points);
    cone->loads[cone->nloads++] = index;
    cone->bytes += (double)count * (double)clb_dtype_size(node->dtype);
    cone->bulk++;
    cone->time++;
}

static void add_to_frontier(clbi_cone *cone, int index)
{
    int at = cone->width;
    while (at > 0 && cone->frontier[at - 1] > index)
        at--;
    if (at > 0 && cone->frontier[at - 1] == index)
        return;
    memmove(&cone->frontier[at + 1], &cone->frontier[at], (size_t)(cone->width - at) * sizeof(int));
    cone->frontier[at] = index;
    cone->width++;
}

static void need(clbi_cone *cone, int index)
{
    const clbi_node *nodes = cone->graph->nodes;
    while (!nodes[index].in_memory &&
           (nodes[index].kind == CLBI_NODE_VIEW || nodes[index].kind == CLBI_NODE_DETACH))
        index = nodes[index].operands[0];
    if (nodes[index].in_memory || cone->stored[index])
        add_load(cone, index);
    else if (clbi_node_is_computed(&nodes[index]))
        add_to_frontier(cone, index);
}

static void take_in(clbi_cone *cone, int index)
{
    const clbi_node *nodes = cone->graph->nodes;
    const clbi_node *node = &nodes[index];
    if (node->kind == CLBI_NODE_OP) {
        const clb_dtype key = nodes[node->operands[clbi_op_key_operand(node->code)]].dtype;
        cone->bulk += clbi_op_bulk(node->code, key);
        cone->time += clbi_op_time(node->code, key);
    } else {
        const int steps =
            clbi_node_is_patch(node) || node->kind == CLBI_NODE_TAKE ? IRREGULAR_STEPS : 1;
        cone->bulk += steps;
        cone->time += steps;
    }
    for (int k = 0; k < node->noperands; k++)
        need(cone, node->operands[k]);
}

void clbi_cone_start(clbi_cone *cone, const clbi_graph *graph, const bool *stored, int node,
                     int64_t points)
{
    *cone = (clbi_cone){.graph = graph, .stored = stored, .points = points};
    take_in(cone, node);
}

/* The latest node goes first, so that none is taken in twice. But the sum of a list has all its
 * terms before its first addition, and they would crowd the frontier: so there they go first. */
bool clbi_cone_grow(clbi_cone *cone)
{
    if (cone->width == 0 || cone->bulk >= CLBI_MAX_BULK ||
        cone->nloads + cone->width + CLBI_MAX_ARITY > CLBI_MAX_CONE_LOADS)
        return false;
    const int latest = cone->frontier[--cone->width];
    int next = latest;
    if (cone->width >= CROWD) {
        next = cone->frontier[cone->width - 1];
        cone->frontier[cone->width - 1] = latest;
    }
    take_in(cone, next);
    return true;
}

void clbi_cone_measure(clbi_cone *cone, const clbi_graph *graph, const bool *stored, int node,
                       int64_t points)
{
    clbi_cone_start(cone, graph, stored, node, points);
    while (clbi_cone_grow(cone))
        continue;
}

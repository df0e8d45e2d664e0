/* Values: the nodes of the graph and plain numbers alike, and the element-wise ops on them. */
#ifndef CLBI_GRAPH_VALUE_H
#define CLBI_GRAPH_VALUE_H

#include "base/text.h"
#include "graph/graph.h"
#include <clbroadcast/context.h>

/* A node of the graph, or a plain number. A number gets a node only when an op decides its dtype.
 */
typedef struct clbi_value {
    int node;  /* CLBI_NO_NODE for a number */
    int entry; /* of a number: its place among the program's guards, or CLBI_CONSTANT */
    clb_operand number;
    bool is_weak;                  /* a 0-d node that promotes as a number does */
    clbi_name name[CLBI_MAX_RANK]; /* kept here because the graph's nodes have no names */
} clbi_value;

static inline clbi_value clbi_value_of_node(int node)
{
    return (clbi_value){.node = node};
}

static inline clbi_value clbi_value_of_constant(clb_operand number)
{
    return (clbi_value){.node = CLBI_NO_NODE, .entry = CLBI_CONSTANT, .number = number};
}

static inline bool clbi_value_is_given(const clbi_value *value)
{
    return value->node != CLBI_NO_NODE || value->number.kind != CLB_OPERAND_NONE;
}

/* The shape has the value's names. That of a number is (). */
clbi_shape clbi_value_shape(const clbi_graph *graph, const clbi_value *value);
void clbi_value_set_names(clbi_value *value, const clbi_shape *shape);

/* Makes a number into a 0-d tensor of its default dtype. */
clb_status clbi_value_to_tensor(clbi_value *value, clbi_graph *graph);

/* Converts a node or a number to `dtype`. */
clb_status clbi_value_cast(clbi_value *value, clbi_graph *graph, clb_dtype dtype);

typedef struct clbi_lowering {
    clbi_graph *graph;
    clb_strict strict;
    clbi_text *notes;    /* if not NULL, receives a picture of each broadcast */
    bool differentiates; /* gradients will be taken of the results */
    bool can_index;      /* by a tensor, which a stream cannot */
} clbi_lowering;

/* Whether the op would be typed alike for any int64 in place of operand `which`. */
bool clbi_op_takes_any_integer(const clbi_graph *graph, clbi_op op, int count,
                               const clbi_value *operands, int which);

/* One element-wise op, with promotion and broadcasting. */
clb_status clbi_lower_op(clbi_value *result, const clbi_lowering *lowering, clbi_op op, int count,
                         const clbi_value *operands);

#endif

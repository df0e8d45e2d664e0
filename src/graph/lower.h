/* Lowering: from a parsed expression and its operands to the typed graph. */
#ifndef CLBI_GRAPH_LOWER_H
#define CLBI_GRAPH_LOWER_H

#include "base/text.h"
#include "graph/graph.h"
#include "syntax/expr.h"
#include <clbroadcast/context.h>

/* What a node of a parsed expression stands for: a node of the graph, or a plain number. A number
 * gets a node only when an op decides its dtype. */
typedef struct clbi_value {
    int node; /* CLBI_NO_NODE for a number */
    int slot; /* of a number: where each call has its own value, or CLBI_CONSTANT */
    clb_operand number;
    clbi_name name[CLBI_MAX_RANK]; /* names stop here: the graph knows nothing of them */
} clbi_value;

static inline clbi_value clbi_value_of_node(int node)
{
    return (clbi_value){.node = node};
}

static inline clbi_value clbi_value_of_constant(clb_operand number)
{
    return (clbi_value){.node = CLBI_NO_NODE, .slot = CLBI_CONSTANT, .number = number};
}

/* With its names; () for a number. */
clbi_shape clbi_value_shape(const clbi_graph *graph, const clbi_value *value);
void clbi_value_set_names(clbi_value *value, const clbi_shape *shape);

/* Makes a number into a 0-d tensor of its default dtype. */
clb_status clbi_value_to_tensor(clbi_value *value, clbi_graph *graph);

typedef struct clbi_lowering {
    clbi_graph *graph;
    /* For a user's expression: each node's value in this call, if it is a plain number, or else an
     * operand of the tensor kind. NULL for one of the library's own formulas. */
    const clb_operand *numbers;
    clb_strict strict;
    clbi_text *notes; /* if not NULL, receives a picture of each broadcast */
    clbi_dims dims;   /* in a formula: what every reduction reduces */
} clbi_lowering;

/* `results` and `arguments` have as many entries as `e` has results and parameters. */
clb_status clbi_lower(clbi_value *results, const clbi_lowering *lowering, const clb_expr *e,
                      const clbi_value *arguments);

/* One element-wise op, with promotion and broadcasting. */
clb_status clbi_lower_op(clbi_value *result, const clbi_lowering *lowering, clbi_op op, int count,
                         const clbi_value *operands);

#endif

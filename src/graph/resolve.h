/* What a parsed node's list of dimensions, sizes or names means for operands of known shape. */
#ifndef CLBI_GRAPH_RESOLVE_H
#define CLBI_GRAPH_RESOLVE_H

#include "syntax/expr.h"

/* The index map of a CLBI_SYNTAX_VIEW node. shapes[i] is the shape of its operand i; the view is of
 * operand 0, and a second one only lends its shape, as in expand_as and align_as. */
clb_status clbi_resolve_view(clbi_view *view, const clb_expr *e, const clbi_expr_node *node,
                             const clbi_shape *const *shapes);

/* The result shape of a CLBI_SYNTAX_RESHAPE node. */
clb_status clbi_resolve_reshape(clbi_shape *shape, const clb_expr *e, const clbi_expr_node *node,
                                const clbi_shape *const *shapes);

/* The dimensions in a node's list. */
clb_status clbi_resolve_dims(clbi_dims *dims, const clb_expr *e, const clbi_expr_node *node,
                             const clbi_shape *shape);

#endif

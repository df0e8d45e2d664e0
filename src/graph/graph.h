/* The typed graph: an expression applied to operands of known dtypes and layouts.
 *
 * Promotion has become casts, functions have become primitives, and equal nodes are one node.
 * Nodes are named by their index, and each comes after its operands. */
#ifndef CLBI_GRAPH_GRAPH_H
#define CLBI_GRAPH_GRAPH_H

#include "base/hash_index.h"
#include "ops/op.h"
#include "shape/view.h"

typedef enum clbi_node_kind {
    /* Values that a stage computes on the fly. */
    /* 0-d; `code` is its place among the call's numbers, or CLBI_CONSTANT. A constant with a lower
     * code is not merged with equal ones of other codes. */
    CLBI_NODE_NUMBER,
    CLBI_NODE_CAST,
    CLBI_NODE_OP, /* `code` is a clbi_op; the operands broadcast to the node's shape */
    /* Each element is its own offset in `layout`. For `code`, see clbi_graph_offsets_along. */
    CLBI_NODE_POSITION,
    /* Zeros, or the second operand, with the first added to the elements that view `code` shows. */
    CLBI_NODE_UNVIEW,
    CLBI_NODE_UPDATE, /* the second operand, with the first in the elements that view `code` shows
                       */
    CLBI_NODE_TAKE,   /* the first operand, which lies in memory, at the indices of the second */

    /* See Note [Complex] in graph/complex.h. */
    CLBI_NODE_PART,    /* of a complex operand; `code` says which */
    CLBI_NODE_COMPLEX, /* from two parts, which broadcast */

    /* Other ways to reach the operand. */
    CLBI_NODE_VIEW,    /* `code` is an index into the graph's views */
    CLBI_NODE_DETACH,  /* the same value; its gradient goes to node `code`, if there is one */
    CLBI_NODE_RESHAPE, /* another layout over an operand that lies in memory */

    /* A view and an update whose numbers change. They have a `slice`: see Note [Padding] in
       graph/padding.h. */
    CLBI_NODE_SLICE,
    CLBI_NODE_SLICE_UPDATE,

    /* A function of the operands that is never computed, and only has a gradient: that of rule
     * `code`. See clbi_graph_with_rule. */
    CLBI_NODE_RULE,

    /* Values that lie in memory. */
    CLBI_NODE_PARAMETER, /* `code` is its position */
    CLBI_NODE_STORE,     /* the operand, written out in `layout` */
    CLBI_NODE_REDUCE,    /* `code` is the op that combines; the reduced dimensions keep size 1 */

    /* Values that a back end computes in pieces; see schedule/decompose.h. */
    CLBI_NODE_SCAN, /* with op `code`, along dimension `reduced` */
    /* The order along the last dimension; `code` says whether it descends. In a matrix it may be a
     * part of that: see clbi_graph_select. */
    CLBI_NODE_SORT,
    CLBI_NODE_PUT, /* see clbi_graph_put */

    /* Those pieces, which lie in memory. */
    CLBI_NODE_ROW_SCAN, /* a scan whose rows a loop walks whole; a second operand marks restarts */
    CLBI_NODE_KEY_SORT, /* of row-major keys; see Note [sorts] in schedule/stage.h */
    /* Values that go into a base, at distinct indices and under a mask. Or, with no mask, they are
     * combined with op `code` into bins along dimension `reduced`: see Note [bins] in
     * schedule/stage.h. */
    CLBI_NODE_SCATTER,

    /* The first operand goes into `layout` in slot `code`, which is the caller's, after the second
     * has. It may have a scatter's index and mask. See Note [In place] in schedule/in_place.h. */
    CLBI_NODE_WRITE,

    /* The reductions of attention; see schedule/attention.h. */
    CLBI_NODE_DOT, /* a sum of terms that is computed where it is needed */
    /* A sum of terms that need dots. Those are its next operands, and then any byproducts. `code`
     * is the dimension of the columns, or CLBI_NEW_DIM. */
    CLBI_NODE_ATTENTION,
    CLBI_NODE_BYPRODUCT /* a maximum or a sum, which the stage of an attention node stores */
} clbi_node_kind;

/* A number whose `code` is CLBI_BLANK is a 0 that updates will cover, and so need not be stored. */
enum { CLBI_CONSTANT = -1, CLBI_BLANK = INT32_MIN, CLBI_NO_NODE = -1 };

/* The `code` of a store that is made even if its operand already lies so. */
enum { CLBI_ALWAYS_COPIES = 1 };

/* A run of updates, each the base of the next, that all lie between two indices of one dimension.
 * Runs double in length, so a search through n updates in order takes about log n leaps. */
typedef struct clbi_update_run {
    int base, length, dim;
    int64_t first, last;
} clbi_update_run;

typedef struct clbi_node {
    clbi_node_kind kind;
    clb_dtype dtype;
    int code;
    int noperands;
    int operands[CLBI_MAX_ARITY];
    int slice; /* one of the graph's, or 0. A write that has one may have a mask as third operand.
                */
    clb_operand constant;
    clbi_dims reduced;
    /* The layout that the value would have if the ops ran one by one. It has no names. */
    clbi_layout layout;
    bool in_memory;      /* `layout` is real: reading the value takes no arithmetic */
    bool is_score;       /* only a stage that attends can compute it, so it is never stored */
    bool over_blank;     /* of an update: it fills a blank, and is best written in place */
    clbi_update_run run; /* that ends in this update */
} clbi_node;

/* A node of one element that holds an index out of range for `size`, or else CLBI_NO_BAD_INDEX. */
typedef struct clbi_index_check {
    int node;
    int64_t size;
} clbi_index_check;

#define CLBI_NO_BAD_INDEX INT64_MIN

/* The size in a check that fails where weights leave no index to draw. */
#define CLBI_SIZE_OF_WEIGHTS INT64_MAX

/* A view that each call completes. The other members are places among the call's numbers, or
 * CLBI_CONSTANT. The guards keep the real elements inside the source. */
typedef struct clbi_slice {
    clbi_view view;
    int shift[CLBI_MAX_RANK]; /* by source dimension: what is added to the start */
    int count[CLBI_MAX_RANK]; /* by the view's: the real length of one that it cuts and pads */
} clbi_slice;

/* What a mark in a shape stands for. */
typedef struct clbi_changing_length {
    int entry; /* the real length's place among the call's numbers; it is at least 2 */
    int64_t bound;
} clbi_changing_length;

enum { CLBI_MAX_MARK = 31 };

/* A private function of the library, which takes an upstream gradient, a node's operands and a
 * tuple of these integers, and returns the gradients of the operands. */
typedef struct clbi_gradient_rule {
    char function[48];
    size_t count;
    int64_t integers[CLBI_MAX_RANK];
} clbi_gradient_rule;

/* Start from {0}. */
typedef struct clbi_graph {
    size_t nnodes, node_capacity;
    clbi_node *nodes;
    size_t nviews, view_capacity;
    clbi_view *views;
    size_t nrules, rule_capacity;
    clbi_gradient_rule *rules;
    clbi_hash_index node_index, view_index;
    size_t nchecks, check_capacity;
    clbi_index_check *checks;
    size_t nslices, slice_capacity;
    clbi_slice *slices; /* from 1 */
    int nlengths;
    clbi_changing_length lengths[1 + CLBI_MAX_MARK]; /* by mark, from 1 */
} clbi_graph;

void clbi_graph_destroy(clbi_graph *graph);

/* Empties the graph of its nodes, so that it can be built again from them. The caller frees them.
 */
clbi_node *clbi_graph_take_nodes(clbi_graph *graph);

static inline bool clbi_node_is_slice(const clbi_node *node)
{
    return node->kind == CLBI_NODE_SLICE || node->kind == CLBI_NODE_SLICE_UPDATE;
}

/* Whether its stage stores its first operand into a slice of its layout. */
static inline bool clbi_node_stores_slice(const clbi_node *node)
{
    return node->slice && node->kind != CLBI_NODE_SLICE;
}

/* Valid until the next node is added. */
static inline const clbi_shape *clbi_graph_shape(const clbi_graph *graph, int node)
{
    return &graph->nodes[node].layout.shape;
}

/* The node that this one is, or is a view of. */
static inline int clbi_graph_viewed(const clbi_graph *graph, int node)
{
    while (graph->nodes[node].kind == CLBI_NODE_VIEW)
        node = graph->nodes[node].operands[0];
    return node;
}

static inline bool clbi_graph_is_blank(const clbi_graph *graph, int node)
{
    return graph->nodes[clbi_graph_viewed(graph, node)].code == CLBI_BLANK;
}

/* A node of one operand, with that operand's dtype and layout to start from. */
clbi_node clbi_graph_derive(const clbi_graph *graph, clbi_node_kind kind, int operand);

/* Each of these yields a node in *out, which is the operand itself if there is nothing to do. A
 * shape or a view that is passed in may lie inside the graph. */
clb_status clbi_graph_add(int *out, clbi_graph *graph, const clbi_node *node);
clb_status clbi_graph_parameter(int *out, clbi_graph *graph, int position, clb_dtype dtype,
                                const clbi_layout *layout);
clb_status clbi_graph_number(int *out, clbi_graph *graph, int source, clb_operand constant,
                             clb_dtype dtype);

/* The row-major position within `dims` of `shape`. Its other dimensions have size 1. */
clb_status clbi_graph_position(int *out, clbi_graph *graph, const clbi_shape *shape,
                               clbi_dims dims);
clb_status clbi_graph_cast(int *out, clbi_graph *graph, int operand, clb_dtype dtype);

/* The same bits as another dtype of the same size. */
clb_status clbi_graph_bit_cast(int *out, clbi_graph *graph, int operand, clb_dtype dtype);
clb_status clbi_graph_op(int *out, clbi_graph *graph, clbi_op op, clb_dtype dtype,
                         const clbi_shape *shape, const int *operands);
clb_status clbi_graph_view(int *out, clbi_graph *graph, int operand, const clbi_view *view);
clb_status clbi_graph_expand(int *out, clbi_graph *graph, int operand, const clbi_shape *shape);
clb_status clbi_graph_squeeze(int *out, clbi_graph *graph, int operand, clbi_dims dims);
clb_status clbi_graph_detach(int *out, clbi_graph *graph, int operand);
clb_status clbi_graph_reshape(int *out, clbi_graph *graph, int operand, const clbi_shape *shape);

/* Whether a CLBI_NODE_RESHAPE keeps the row-major order of its operand, as windows do not. */
bool clbi_is_true_reshape(const clbi_node *reshape, const clbi_node *operand);

/* The operand, which is to lie in row-major order if it is ever stored. */
clb_status clbi_graph_row_major(int *out, clbi_graph *graph, int operand);

/* Whether a copy of the node would be row-major. */
bool clbi_graph_is_row_major(const clbi_graph *graph, int node);

/* The operand in memory: in any layout, or in row-major order. */
clb_status clbi_graph_store(int *out, clbi_graph *graph, int operand);
clb_status clbi_graph_contiguous(int *out, clbi_graph *graph, int operand);

clb_status clbi_graph_reduce(int *out, clbi_graph *graph, int operand, clbi_op combine,
                             clbi_dims dims);

/* Sums down to a shape that expands to the operand's, keeping the dtype. */
clb_status clbi_graph_sum_to(int *out, clbi_graph *graph, int operand, const clbi_shape *shape);

/* The adjoint of a view that stretches nothing, taken of a value of shape `source`. */
clb_status clbi_graph_unview(int *out, clbi_graph *graph, int operand, const clbi_view *view,
                             const clbi_shape *source);

/* The sum of `base`, of the same shape and dtype, and an unview of zeros. It touches only the part
 * that the view shows. */
clb_status clbi_graph_add_unview(int *out, clbi_graph *graph, int base, int unview);

/* The terms of the gradient for operand `which` of a CLBI_OP_TERM. Their sum lies in memory as that
 * operand does, so that a weight and its gradient have one layout. */
clb_status clbi_graph_term_gradient(int *out, clbi_graph *graph, int term, int which, int upstream);

/* The node's layout once it is broadcast to `shape`. */
void clbi_graph_stretched_layout(clbi_layout *layout, const clbi_graph *graph, int node,
                                 const clbi_shape *shape);

/* The layout that a copy of the node gets: dense, in the node's memory order. */
void clbi_graph_dense_layout(clbi_layout *layout, const clbi_graph *graph, int node);

/* Gives the index of a view in graph->views. */
clb_status clbi_graph_add_view(int *index, clbi_graph *graph, const clbi_view *view);

/* Whether two views are the same map; names aside. */
bool clbi_views_equal(const clbi_view *a, const clbi_view *b);

/* The value that a reduction starts from. */
clb_operand clbi_reduction_identity(clbi_op combine, clb_dtype dtype);

/* And that a scatter's bins do, which changes nothing that it meets: for a sum it is -0. */
static inline clb_operand clbi_bin_identity(clbi_op combine, clb_dtype dtype)
{
    return combine == CLB_OP_ADD ? clb_operand_float(-0.0)
                                 : clbi_reduction_identity(combine, dtype);
}

#endif

/* Building the typed graph: each node's layout, and the shortcuts that keep the graph small. */
#include "graph/graph.h"

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

/* Room for the longest expression to grow through composites and derivatives. */
enum { MAX_GRAPH_NODES = 1 << 20 };

void clbi_graph_destroy(clbi_graph *graph)
{
    clbi_free(graph->nodes);
    clbi_free(graph->views);
    clbi_free(graph->rules);
    clbi_hash_index_destroy(&graph->node_index);
    clbi_hash_index_destroy(&graph->view_index);
    clbi_free(graph->checks);
    clbi_free(graph->slices);
    *graph = (clbi_graph){0};
}

clbi_node *clbi_graph_take_nodes(clbi_graph *graph)
{
    clbi_node *nodes = graph->nodes;
    graph->nodes = NULL;
    graph->nnodes = graph->node_capacity = 0;
    clbi_hash_index_destroy(&graph->node_index);
    graph->node_index = (clbi_hash_index){0};
    return nodes;
}

static bool same_strides(const clbi_layout *a, const clbi_layout *b)
{
    return memcmp(a->stride, b->stride, (size_t)a->shape.rank * sizeof *a->stride) == 0;
}

static bool nodes_equal(const clbi_node *a, const clbi_node *b)
{
    return a->kind == b->kind && a->dtype == b->dtype && a->code == b->code &&
           a->slice == b->slice && a->reduced == b->reduced && a->is_score == b->is_score &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           a->constant.kind == b->constant.kind && a->constant.as.u == b->constant.as.u &&
           clbi_shape_same_sizes(&a->layout.shape, &b->layout.shape) &&
           same_strides(&a->layout, &b->layout) && a->layout.offset == b->layout.offset;
}

static uint64_t hash_sizes(uint64_t hash, int rank, const int64_t *sizes)
{
    return clbi_hash(hash, sizes, (size_t)rank * sizeof *sizes);
}

static uint64_t hash_of_node(const clbi_node *node)
{
    const int64_t facts[] = {node->kind | (node->code + node->slice) * INT64_C(256),
                             (int64_t)node->constant.as.u, node->layout.offset};
    const uint64_t hash = clbi_hash(CLBI_HASH_START, facts, sizeof facts);
    if (node->noperands == 0)
        return hash_sizes(hash, node->layout.shape.rank, node->layout.shape.size);
    return clbi_hash(hash, node->operands, (size_t)node->noperands * sizeof *node->operands);
}

/* The run of one update, along the dimension of which it covers the smallest share. */
static clbi_update_run run_of_one(const clbi_graph *graph, const clbi_node *update)
{
    clbi_update_run best = {0};
    double least = INFINITY;
    for (int dim = 0; dim < update->layout.shape.rank; dim++) {
        clbi_update_run run = {.base = update->operands[1], .length = 1, .dim = dim};
        clbi_view_range(&run.first, &run.last, &graph->views[update->code], dim);
        const double share =
            (double)(run.last - run.first + 1) / (double)update->layout.shape.size[dim];
        best = share < least ? run : best;
        least = fmin(share, least);
    }
    return best;
}

/* An update takes in the two runs before it if they are alike. */
static clbi_update_run find_run(const clbi_graph *graph, const clbi_node *update)
{
    const clbi_update_run own = run_of_one(graph, update);
    const clbi_node *near = &graph->nodes[own.base];
    const clbi_node *far = near->kind == CLBI_NODE_UPDATE ? &graph->nodes[near->run.base] : near;
    if (far->kind != CLBI_NODE_UPDATE || near->run.length != far->run.length ||
        near->run.dim != own.dim || far->run.dim != own.dim)
        return own;
    return (clbi_update_run){.base = far->run.base,
                             .length = 2 * far->run.length + 1,
                             .dim = own.dim,
                             .first =
                                 clbi_min(own.first, clbi_min(near->run.first, far->run.first)),
                             .last = clbi_max(own.last, clbi_max(near->run.last, far->run.last))};
}

clb_status clbi_graph_add(int *out, clbi_graph *graph, const clbi_node *node)
{
    const uint64_t hash = hash_of_node(node);
    for (*out = -1; (*out = clbi_hash_index_next(&graph->node_index, hash, *out)) >= 0;)
        if (nodes_equal(&graph->nodes[*out], node))
            return CLB_OK;
    if (graph->nnodes == MAX_GRAPH_NODES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "the expression expands to more than %d operations",
                         MAX_GRAPH_NODES);
    CLB_TRY(CLBI_RESERVE(graph->nodes, graph->node_capacity, graph->nnodes + 1));
    CLB_TRY(clbi_hash_index_add(&graph->node_index, hash));
    *out = (int)graph->nnodes++;
    graph->nodes[*out] = *node;
    if (node->kind == CLBI_NODE_UPDATE)
        graph->nodes[*out].run = find_run(graph, node);
    memset(graph->nodes[*out].layout.shape.name, 0, sizeof node->layout.shape.name);
    return CLB_OK;
}

clbi_node clbi_graph_derive(const clbi_graph *graph, clbi_node_kind kind, int operand)
{
    const clbi_node *source = &graph->nodes[operand];
    return (clbi_node){.kind = kind,
                       .dtype = source->dtype,
                       .noperands = 1,
                       .operands = {operand},
                       .layout = source->layout};
}

void clbi_graph_dense_layout(clbi_layout *layout, const clbi_graph *graph, int node)
{
    clbi_layout_like(layout, clbi_graph_shape(graph, node), &graph->nodes[node].layout);
}

clb_status clbi_graph_parameter(int *out, clbi_graph *graph, int position, clb_dtype dtype,
                                const clbi_layout *layout)
{
    clbi_node node = {.kind = CLBI_NODE_PARAMETER,
                      .dtype = dtype,
                      .code = position,
                      .layout = *layout,
                      .in_memory = true};
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_number(int *out, clbi_graph *graph, int source, clb_operand constant,
                             clb_dtype dtype)
{
    clbi_node node = {.kind = CLBI_NODE_NUMBER, .dtype = dtype, .code = source};
    if (source <= CLBI_CONSTANT)
        node.constant = constant;
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_position(int *out, clbi_graph *graph, const clbi_shape *shape, clbi_dims dims)
{
    clbi_shape within = *shape;
    for (int d = 0; d < shape->rank; d++)
        if (!clbi_dims_has(dims, d))
            within.size[d] = 1;
    clbi_node node = {.kind = CLBI_NODE_POSITION, .dtype = CLB_INT64};
    clbi_layout_row_major(&node.layout, &within);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_cast(int *out, clbi_graph *graph, int operand, clb_dtype dtype)
{
    const clb_dtype from = graph->nodes[operand].dtype;
    *out = operand;
    if (from == dtype)
        return CLB_OK;
    if (clbi_dtype_is_complex(from) && !clbi_dtype_is_complex(dtype) && dtype != CLB_BOOL)
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "a cast from %s to %s would drop the imaginary part; take z.real first",
                         clb_dtype_name(from), clb_dtype_name(dtype));
    if (clbi_dtype_is_half(from) && dtype != CLB_FLOAT32) {
        CLB_TRY(clbi_graph_cast(&operand, graph, operand, CLB_FLOAT32));
    }
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_CAST, operand);
    node.dtype = dtype;
    clbi_graph_dense_layout(&node.layout, graph, operand);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_op(int *out, clbi_graph *graph, clbi_op op, clb_dtype dtype,
                         const clbi_shape *shape, const int *operands)
{
    clbi_node node = {
        .kind = CLBI_NODE_OP, .dtype = dtype, .code = op, .noperands = clbi_op_arity(op)};
    clbi_layout stretched[CLBI_MAX_ARITY];
    const int64_t *strides[CLBI_MAX_ARITY];
    for (int i = 0; i < node.noperands; i++) {
        clbi_graph_stretched_layout(&stretched[i], graph, operands[i], shape);
        strides[i] = stretched[i].stride;
        node.operands[i] = operands[i];
    }
    int order[CLBI_MAX_RANK];
    const size_t nvoters = op == CLBI_OP_TERM ? 0 : (size_t)node.noperands; /* it is row-major */
    clbi_memory_order(order, shape->rank, shape->size, nvoters, strides);
    clbi_layout_dense(&node.layout, shape, order);
    return clbi_graph_add(out, graph, &node);
}

/* Casts between integers keep the bits, and the op pairs each float with a signed integer. */
clb_status clbi_graph_bit_cast(int *out, clbi_graph *graph, int operand, clb_dtype dtype)
{
    static const clb_dtype signed_of_size[] = {
        [1] = CLB_INT8, [2] = CLB_INT16, [4] = CLB_INT32, [8] = CLB_INT64};
    if (clbi_dtype_is_complex(dtype) || clbi_dtype_is_complex(graph->nodes[operand].dtype))
        return clbi_refuse_complex("a cast of bits");
    const clb_dtype way[] = {signed_of_size[clb_dtype_size(dtype)], dtype};
    *out = operand;
    for (size_t i = 0; i < CLBI_COUNT(way); i++) {
        const clbi_node *node = &graph->nodes[*out];
        const bool meets_float = clbi_dtype_kind(node->dtype) == CLBI_KIND_FLOAT ||
                                 clbi_dtype_kind(way[i]) == CLBI_KIND_FLOAT;
        CLB_TRY(meets_float ? clbi_graph_op(out, graph, CLBI_OP_BIT_CAST, way[i],
                                            &node->layout.shape, (const int[CLBI_MAX_ARITY]){*out})
                            : clbi_graph_cast(out, graph, *out, way[i]));
    }
    return CLB_OK;
}

void clbi_graph_stretched_layout(clbi_layout *layout, const clbi_graph *graph, int node,
                                 const clbi_shape *shape)
{
    clbi_view view;
    clbi_view_broadcast(&view, clbi_graph_shape(graph, node), shape);
    clbi_view_apply(layout, &view, &graph->nodes[node].layout);
}

clb_status clbi_graph_term_gradient(int *out, clbi_graph *graph, int term, int which, int upstream)
{
    clbi_node node = graph->nodes[term];
    clbi_layout factor;
    clbi_graph_stretched_layout(&factor, graph, node.operands[which], &node.layout.shape);
    clbi_layout_like(&node.layout, &factor.shape, &factor);
    node.operands[which] = upstream;
    return clbi_graph_add(out, graph, &node);
}

bool clbi_views_equal(const clbi_view *a, const clbi_view *b)
{
    if (a->source_rank != b->source_rank || !clbi_shape_same_sizes(&a->shape, &b->shape))
        return false;
    for (int d = 0; d < a->shape.rank; d++)
        if (a->shape.size[d] != 1 && (a->from[d] != b->from[d] || a->step[d] != b->step[d]))
            return false;
    return memcmp(a->start, b->start, (size_t)a->source_rank * sizeof *a->start) == 0;
}

clb_status clbi_graph_add_view(int *index, clbi_graph *graph, const clbi_view *view)
{
    const uint64_t hash =
        hash_sizes(hash_sizes(CLBI_HASH_START, view->shape.rank, view->shape.size),
                   view->source_rank, view->start);
    for (*index = -1; (*index = clbi_hash_index_next(&graph->view_index, hash, *index)) >= 0;)
        if (clbi_views_equal(&graph->views[*index], view))
            return CLB_OK;
    const clbi_view copy = *view;
    CLB_TRY(CLBI_RESERVE(graph->views, graph->view_capacity, graph->nviews + 1));
    CLB_TRY(clbi_hash_index_add(&graph->view_index, hash));
    *index = (int)graph->nviews++;
    graph->views[*index] = copy;
    return CLB_OK;
}

static bool shows_all_in_place(const clbi_view *view, const clbi_shape *source)
{
    clbi_view identity;
    clbi_view_identity(&identity, source);
    return clbi_views_equal(view, &identity);
}

static bool views_lie_apart(const clbi_view *a, const clbi_view *b)
{
    for (int dim = 0; dim < a->source_rank; dim++) {
        int64_t first[2], last[2];
        clbi_view_range(&first[0], &last[0], a, dim);
        clbi_view_range(&first[1], &last[1], b, dim);
        if (last[0] < first[1] || last[1] < first[0])
            return true;
    }
    return false;
}

/* A view of what was assigned is the assigned value, and one of another part need not wait for the
 * assignment. That keeps a run of assignments, and its gradient, from copying the whole each time.
 */
clb_status clbi_graph_view(int *out, clbi_graph *graph, int operand, const clbi_view *view)
{
    *out = operand;
    if (shows_all_in_place(view, clbi_graph_shape(graph, operand)))
        return CLB_OK;
    for (const clbi_node *update; (update = &graph->nodes[operand])->kind == CLBI_NODE_UPDATE;) {
        int64_t first, last;
        clbi_view_range(&first, &last, view, update->run.dim);
        if (last < update->run.first || update->run.last < first) {
            operand = update->run.base;
            continue;
        }
        *out = update->operands[0];
        if (clbi_views_equal(view, &graph->views[update->code]))
            return CLB_OK;
        if (!views_lie_apart(view, &graph->views[update->code]))
            break;
        operand = update->operands[1];
    }
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_VIEW, operand);
    node.in_memory = graph->nodes[operand].in_memory;
    clbi_view_apply(&node.layout, view, &node.layout);
    CLB_TRY(clbi_graph_add_view(&node.code, graph, view));
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_expand(int *out, clbi_graph *graph, int operand, const clbi_shape *shape)
{
    clbi_view view;
    clbi_view_broadcast(&view, clbi_graph_shape(graph, operand), shape);
    return clbi_graph_view(out, graph, operand, &view);
}

clb_status clbi_graph_squeeze(int *out, clbi_graph *graph, int operand, clbi_dims dims)
{
    clbi_view view;
    clbi_view_squeeze(&view, clbi_graph_shape(graph, operand), dims);
    return clbi_graph_view(out, graph, operand, &view);
}

clb_status clbi_graph_detach(int *out, clbi_graph *graph, int operand)
{
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_DETACH, operand);
    node.code = CLBI_NO_NODE;
    node.in_memory = graph->nodes[operand].in_memory;
    return clbi_graph_add(out, graph, &node);
}

bool clbi_graph_is_row_major(const clbi_graph *graph, int node)
{
    clbi_layout layout;
    clbi_graph_dense_layout(&layout, graph, node);
    return clbi_layout_is_row_major(&layout);
}

clb_status clbi_graph_row_major(int *out, clbi_graph *graph, int operand)
{
    *out = operand;
    if (clbi_graph_is_row_major(graph, operand))
        return CLB_OK;
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_DETACH, operand);
    node.code = operand;
    clbi_layout_row_major(&node.layout, clbi_graph_shape(graph, operand));
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_store(int *out, clbi_graph *graph, int operand)
{
    *out = operand;
    if (graph->nodes[operand].in_memory)
        return CLB_OK;
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_STORE, operand);
    node.in_memory = true;
    clbi_graph_dense_layout(&node.layout, graph, operand);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_contiguous(int *out, clbi_graph *graph, int operand)
{
    const clbi_node *source = &graph->nodes[operand];
    *out = operand;
    if (source->in_memory && clbi_layout_is_row_major(&source->layout))
        return CLB_OK;
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_STORE, operand);
    node.in_memory = true;
    clbi_layout_row_major(&node.layout, &source->layout.shape);
    return clbi_graph_add(out, graph, &node);
}

bool clbi_is_true_reshape(const clbi_node *reshape, const clbi_node *operand)
{
    const clbi_shape *shape = &reshape->layout.shape;
    clbi_layout layout;
    return clbi_shape_count(shape) == clbi_shape_count(&operand->layout.shape) &&
           clbi_layout_reshape(&layout, &operand->layout, shape) &&
           clbi_layouts_agree(&layout, &reshape->layout);
}

clb_status clbi_graph_reshape(int *out, clbi_graph *graph, int operand, const clbi_shape *shape)
{
    const clbi_shape target = *shape;
    const clbi_node *source = &graph->nodes[operand];
    *out = operand;
    if (clbi_shape_same_sizes(&target, &source->layout.shape))
        return CLB_OK;
    clbi_layout layout;
    if (!source->in_memory || !clbi_layout_reshape(&layout, &source->layout, &target)) {
        CLB_TRY(clbi_graph_contiguous(&operand, graph, operand));
        (void)clbi_layout_reshape(&layout, &graph->nodes[operand].layout, &target);
    }
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_RESHAPE, operand);
    node.in_memory = true;
    node.layout = layout;
    return clbi_graph_add(out, graph, &node);
}

clb_operand clbi_reduction_identity(clbi_op combine, clb_dtype dtype)
{
    if (combine == CLB_OP_ADD || combine == CLB_OP_MUL)
        return clb_operand_int(combine == CLB_OP_MUL);
    if (dtype == CLB_BOOL)
        return clb_operand_bool(combine == CLB_OP_MINIMUM);
    /* As an integer, an infinity saturates to the end of the dtype's range. */
    return clb_operand_float(combine == CLB_OP_MINIMUM ? INFINITY : -INFINITY);
}

clb_status clbi_graph_reduce(int *out, clbi_graph *graph, int operand, clbi_op combine,
                             clbi_dims dims)
{
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_REDUCE, operand);
    if (clbi_dtype_is_complex(node.dtype) && combine != CLB_OP_ADD)
        return clbi_refuse_complex(clbi_op_get(combine)->name);
    clbi_shape shape = node.layout.shape;
    bool empty = false;
    for (int d = 0; d < shape.rank; d++) {
        if (!clbi_dims_has(dims, d) || shape.size[d] == 1)
            continue;
        empty |= shape.size[d] == 0;
        shape.size[d] = 1;
        node.reduced |= (clbi_dims)1 << d;
    }
    *out = operand;
    /* A sum starts from +0, so even that of a single float turns -0 into +0. */
    if (node.reduced == 0 && combine == CLB_OP_ADD &&
        clbi_dtype_kind(node.dtype) == CLBI_KIND_FLOAT) {
        int zero;
        CLB_TRY(clbi_graph_number(&zero, graph, CLBI_CONSTANT, clb_operand_int(0), node.dtype));
        return clbi_graph_op(out, graph, CLB_OP_ADD, node.dtype, &shape,
                             (const int[CLBI_MAX_ARITY]){operand, zero});
    }
    if (node.reduced == 0)
        return CLB_OK;
    if (empty) {
        const clb_operand identity = clbi_reduction_identity(combine, node.dtype);
        CLB_TRY(clbi_graph_number(out, graph, CLBI_CONSTANT, identity, node.dtype));
        return clbi_graph_expand(out, graph, *out, &shape);
    }
    node.code = combine;
    node.in_memory = true;
    clbi_layout_like(&node.layout, &shape, &graph->nodes[operand].layout);
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_sum_to(int *out, clbi_graph *graph, int operand, const clbi_shape *shape)
{
    const clbi_shape *source = clbi_graph_shape(graph, operand);
    const int leading = source->rank - shape->rank;
    clbi_dims dims = 0;
    for (int d = 0; d < source->rank; d++)
        if (source->size[d] != (d < leading ? 1 : shape->size[d - leading]))
            dims |= (clbi_dims)1 << d;
    if (dims != 0) {
        const clb_dtype dtype = graph->nodes[operand].dtype;
        CLB_TRY(clbi_graph_cast(&operand, graph, operand, clbi_dtype_widened(dtype)));
        CLB_TRY(clbi_graph_reduce(&operand, graph, operand, CLB_OP_ADD, dims));
        CLB_TRY(clbi_graph_cast(&operand, graph, operand, dtype));
    }
    return clbi_graph_squeeze(out, graph, operand, clbi_dims_all(leading));
}

clb_status clbi_graph_unview(int *out, clbi_graph *graph, int operand, const clbi_view *view,
                             const clbi_shape *source)
{
    const int64_t count = clbi_shape_count(source);
    if (count > 0 && clbi_shape_count(&view->shape) == count) {
        clbi_view inverse;
        clbi_view_invert(&inverse, view, source);
        return clbi_graph_view(out, graph, operand, &inverse);
    }
    clbi_node node = clbi_graph_derive(graph, CLBI_NODE_UNVIEW, operand);
    clbi_layout_row_major(&node.layout, source);
    CLB_TRY(clbi_graph_add_view(&node.code, graph, view));
    return clbi_graph_add(out, graph, &node);
}

clb_status clbi_graph_add_unview(int *out, clbi_graph *graph, int base, int unview)
{
    clbi_node node = graph->nodes[unview];
    node.operands[node.noperands++] = base;
    clbi_graph_dense_layout(&node.layout, graph, base);
    return clbi_graph_add(out, graph, &node);
}

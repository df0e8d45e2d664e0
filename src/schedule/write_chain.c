/* The walk goes down from the new value, and works out where each node would have to lie. */
#include "schedule/write_chain.h"

#include "base/memory.h"
#include "graph/padding.h"
#include "schedule/pieces.h"

enum { MAX_NESTING = 64 }; /* of assignments through views of views */

/* Where a node is to lie. */
typedef struct place {
    clbi_layout layout;
    int joined;   /* the node's first dimension stands for this many of the layout's */
    bool is_wide; /* the node is float32, and the memory holds halves */
    bool has_put; /* since it became wide. A second one would round in between. */
    clbi_motion motion;
} place;

typedef struct finder {
    clbi_links *links;
    clbi_graph *graph;
    const clbi_policy *policy;
    int slot;
    clb_dtype dtype;
} finder;

static bool holds_as_it_is(const place *at)
{
    return at->joined == 1 && !at->is_wide;
}

/* No strides may join the dimensions that a put indexes, as in x[i, :, j]. */
static bool reshape_place(place *at, const clbi_shape *shape)
{
    clbi_layout layout;
    const clbi_shape *own = &at->layout.shape;
    if (clbi_layout_reshape(&layout, &at->layout, shape)) {
        at->layout = layout;
        at->joined = 1;
        return true;
    }
    at->joined = own->rank - shape->rank + 1;
    for (int d = 1; d < shape->rank && at->joined > 1; d++)
        if (shape->size[d] != own->size[at->joined - 1 + d])
            return false;
    return at->joined > 1;
}

static bool unview_place(place *at, const clbi_view *view, const clbi_shape *source)
{
    if (at->joined > 1 || clbi_view_stretches(view) ||
        clbi_shape_count(&view->shape) != clbi_shape_count(source))
        return false;
    clbi_view inverse;
    clbi_view_invert(&inverse, view, source);
    clbi_view_apply(&at->layout, &inverse, &at->layout);
    return true;
}

static bool uncast_place(place *at, clb_dtype source, clb_dtype memory)
{
    at->is_wide = !at->is_wide;
    at->has_put = false;
    return source == (at->is_wide ? clbi_dtype_widened(memory) : memory);
}

/* False if the slice has a length that changes, or one shift too many. */
static bool enter_slice(place *at, const clbi_slice *slice)
{
    clbi_motion *motion = &at->motion;
    clbi_layout reach;
    clbi_slice_reach(&reach, slice, &at->layout);
    if (motion->count == 0)
        (void)clbi_layout_span(&motion->lowest, &motion->highest, &reach);
    for (int d = 0; d < slice->view.shape.rank; d++)
        if (slice->count[d] != CLBI_CONSTANT)
            return false;
    for (int d = 0; d < slice->view.source_rank; d++) {
        if (slice->shift[d] == CLBI_CONSTANT)
            continue;
        if (motion->count == CLBI_COUNT(motion->numbers))
            return false;
        motion->numbers[motion->count] = slice->shift[d];
        motion->strides[motion->count++] = at->layout.stride[d];
    }
    clbi_view_apply(&at->layout, &slice->view, &at->layout);
    return true;
}

/* Moves on to the node that this one could replace in place, if there is one. */
static int step_down(place *at, const finder *f, const clbi_node *node)
{
    const int below =
        node->operands[node->kind == CLBI_NODE_UPDATE || node->kind == CLBI_NODE_SLICE_UPDATE];
    const clbi_node *source = &f->graph->nodes[below];
    bool can = false;
    switch (node->kind) {
    case CLBI_NODE_STORE:
    case CLBI_NODE_DETACH:
        return below;
    case CLBI_NODE_VIEW:
        can = unview_place(at, &f->graph->views[node->code], &source->layout.shape);
        break;
    case CLBI_NODE_RESHAPE:
        can = clbi_is_true_reshape(node, source) && reshape_place(at, &source->layout.shape);
        break;
    case CLBI_NODE_CAST:
        can = uncast_place(at, source->dtype, f->dtype);
        break;
    case CLBI_NODE_UPDATE:
        can = holds_as_it_is(at);
        break;
    case CLBI_NODE_SLICE_UPDATE: {
        place part = *at;
        can = holds_as_it_is(at) &&
              (at->motion.count == 0 || enter_slice(&part, &f->graph->slices[node->slice]));
        break;
    }
    case CLBI_NODE_PUT:
        can = !(at->is_wide && at->has_put) && clbi_put_is_sparse(f->graph, node, f->policy);
        at->has_put = true;
        break;
    default:
        break;
    }
    return can ? below : CLBI_NO_NODE;
}

/* Whether `value` can come to lie in a place by writes to `old`, which lies there. */
static bool descends_from(const finder *f, int value, int old, const place *start)
{
    place at = *start;
    while (value != old && value != CLBI_NO_NODE)
        value = step_down(&at, f, &f->graph->nodes[value]);
    return value == old && holds_as_it_is(&at) && clbi_layouts_agree(&at.layout, &start->layout);
}

static clb_status add_link(finder *f, int kind, int node, int after, const place *at)
{
    clbi_links *links = f->links;
    CLB_TRY(CLBI_RESERVE(links->items, links->capacity, links->count + 1));
    links->items[links->count++] =
        (clbi_link){kind, node, after, f->slot, at->layout, at->joined, 0, at->motion};
    return CLB_OK;
}

static clb_status add_chain(finder *f, int value, int old, place at, int depth);

/* The part that an update assigns may itself be the old part, with some elements changed. */
static clb_status add_update(finder *f, int index, place at, int depth)
{
    const clbi_node *update = &f->graph->nodes[index];
    const int part = update->operands[0], code = update->code;
    int old;
    clbi_view_apply(&at.layout, &f->graph->views[code], &at.layout);
    CLB_TRY(clbi_graph_view(&old, f->graph, update->operands[1], &f->graph->views[code]));
    if (depth < MAX_NESTING && descends_from(f, part, old, &at))
        return add_chain(f, part, old, at, depth + 1);
    return add_link(f, CLBI_LINK_ASSIGN, part, index, &at);
}

static clb_status add_slice_link(finder *f, int kind, int update, const place *at)
{
    const clbi_node *node = &f->graph->nodes[update];
    CLB_TRY(add_link(f, kind, node->operands[0], update, at));
    f->links->items[f->links->count - 1].slice = node->slice;
    return CLB_OK;
}

/* The same for a part that moves. */
static clb_status add_slice_update(finder *f, int index, const place *at, int depth)
{
    const clbi_node *update = &f->graph->nodes[index],
                    *base = &f->graph->nodes[update->operands[1]];
    const int part = update->operands[0], slice = update->slice;
    int old = base->operands[0];
    if (base->kind != CLBI_NODE_SLICE_UPDATE || base->slice != slice)
        CLB_TRY(clbi_graph_slice(&old, f->graph, update->operands[1], slice));
    place within = *at;
    const bool descends = enter_slice(&within, &f->graph->slices[slice]) && depth < MAX_NESTING &&
                          descends_from(f, part, old, &within);
    /* What lies in memory cannot be found as a slice, which does not. */
    if (at->motion.count == 0 && !(descends && f->graph->nodes[part].in_memory))
        CLB_TRY(add_slice_link(f, descends ? CLBI_LINK_FIND : CLBI_LINK_ASSIGN, index, at));
    if (descends)
        return add_chain(f, part, old, within, depth + 1);
    return at->motion.count > 0 ? add_link(f, CLBI_LINK_ASSIGN, part, index, &within) : CLB_OK;
}

/* Adds the links of a value that descends from `old`, the last one first. */
static clb_status add_chain(finder *f, int value, int old, place at, int depth)
{
    size_t needed = f->links->count; /* what comes before the first write changes nothing */
    for (; value != old; value = step_down(&at, f, &f->graph->nodes[value])) {
        const clbi_node_kind kind = f->graph->nodes[value].kind;
        if (holds_as_it_is(&at) && at.motion.count == 0)
            CLB_TRY(add_link(f, CLBI_LINK_FIND, value, value, &at));
        if (kind == CLBI_NODE_UPDATE)
            CLB_TRY(add_update(f, value, at, depth));
        if (kind == CLBI_NODE_PUT)
            CLB_TRY(add_link(f, CLBI_LINK_PUT, value, value, &at));
        if (kind == CLBI_NODE_SLICE_UPDATE)
            CLB_TRY(add_slice_update(f, value, &at, depth));
        if (kind == CLBI_NODE_UPDATE || kind == CLBI_NODE_SLICE_UPDATE || kind == CLBI_NODE_PUT)
            needed = f->links->count;
    }
    f->links->count = needed;
    return CLB_OK;
}

clb_status clbi_find_write_chain(clbi_links *links, bool *is_whole, clbi_graph *graph,
                                 int parameter, int value, const clbi_policy *policy)
{
    const clbi_node *tensor = &graph->nodes[parameter];
    finder f = {links, graph, policy, tensor->code, tensor->dtype};
    const place at = {.layout = tensor->layout, .joined = 1};
    *is_whole = !descends_from(&f, value, parameter, &at);
    if (*is_whole)
        return add_link(&f, CLBI_LINK_ASSIGN, value, value, &at);
    size_t first = links->count;
    CLB_TRY(add_chain(&f, value, parameter, at, 0));
    for (size_t end = links->count; first + 1 < end; first++, end--) {
        const clbi_link link = links->items[first];
        links->items[first] = links->items[end - 1];
        links->items[end - 1] = link;
    }
    return CLB_OK;
}

clbi_layout clbi_link_reach(const clbi_link *link, const clbi_graph *graph)
{
    const clbi_motion *motion = &link->motion;
    clbi_layout reach = link->layout;
    if (link->slice)
        clbi_slice_reach(&reach, &graph->slices[link->slice], &link->layout);
    if (motion->count > 0)
        reach = (clbi_layout){
            {.rank = 1, .size = {motion->highest - motion->lowest + 1}}, {1}, motion->lowest};
    return reach;
}

static int add_product(clbi_graph_builder *s, int sum, int factor, int64_t stride)
{
    const int product = clbi_build_op(s, CLB_OP_MUL, factor, clbi_build_integer(s, stride));
    return clbi_build_op(s, CLB_OP_ADD, sum, product);
}

/* Where no one stride leads from row to row, a row starts at every offset that the link can reach.
 */
int clbi_link_table(clbi_graph_builder *s, clbi_layout *table, const clbi_link *link, int index)
{
    const clbi_layout *own = &link->layout;
    const int joined = link->kind == CLBI_LINK_PUT ? link->joined : 0;
    *table = *own;
    if (joined == 1 && link->motion.count == 0)
        return index;
    *table = (clbi_layout){{.rank = own->shape.rank - joined + 1, .size = {1}}, {1}, 0};
    for (int d = 1; d < table->shape.rank; d++) {
        table->shape.size[d] = own->shape.size[joined - 1 + d];
        table->stride[d] = own->stride[joined - 1 + d];
    }
    const clbi_layout reach = clbi_link_reach(link, s->graph);
    int64_t lowest = 0, highest = 0, row_lowest = 0, row_highest = 0;
    (void)clbi_layout_span(&lowest, &highest, &reach);
    (void)clbi_layout_span(&row_lowest, &row_highest, table);
    table->offset = lowest - row_lowest;
    table->shape.size[0] = highest - row_highest - table->offset + 1;

    int offset = clbi_build_integer(s, own->offset - table->offset);
    for (int i = 0; i < link->motion.count; i++) {
        const int shift = CLBI_BUILD(s, clbi_graph_number, link->motion.numbers[i],
                                     clb_operand_none(), CLB_INT64);
        offset = add_product(s, offset, shift, link->motion.strides[i]);
    }
    for (int d = joined - 1; d > 0; d--) {
        const int size = clbi_build_integer(s, own->shape.size[d]);
        offset =
            add_product(s, offset, clbi_build_op(s, CLB_OP_REMAINDER, index, size), own->stride[d]);
        index = clbi_build_op(s, CLB_OP_TRUNC_DIVIDE, index, size);
    }
    return joined > 0 ? add_product(s, offset, index, own->stride[0]) : offset;
}

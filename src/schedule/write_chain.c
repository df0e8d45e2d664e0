/* The walk goes down from the new value, and works out where each node would have to lie. */
#include "schedule/write_chain.h"

#include "base/memory.h"
#include "schedule/pieces.h"

enum { MAX_NESTING = 64 }; /* of assignments through views of views */

/* Where a node is to lie. */
typedef struct place {
    clbi_layout layout;
    int joined;   /* the node's first dimension stands for this many of the layout's */
    bool is_wide; /* the node is float32, and the memory holds halves */
    bool has_put; /* since it became wide. A second one would round in between. */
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

bool clbi_is_true_reshape(const clbi_node *reshape, const clbi_node *operand)
{
    const clbi_shape *shape = &reshape->layout.shape;
    clbi_layout layout;
    return clbi_shape_count(shape) == clbi_shape_count(&operand->layout.shape) &&
           clbi_layout_reshape(&layout, &operand->layout, shape) &&
           clbi_layouts_agree(&layout, &reshape->layout);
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
    case CLBI_NODE_SLICE_UPDATE:
        can = holds_as_it_is(at);
        break;
    case CLBI_NODE_PUT:
        can = !(at->is_wide && at->has_put) && clbi_put_is_sparse(f->graph, node, f->policy);
        at->has_put = true;
        break;
    default:
        break;
    }
    return can ? below : CLBI_NO_NODE;
}

/* Whether `value` can come to lie in `layout` by writes to `old`, which lies there. */
static bool descends_from(const finder *f, int value, int old, const clbi_layout *layout)
{
    place at = {.layout = *layout, .joined = 1};
    while (value != old && value != CLBI_NO_NODE)
        value = step_down(&at, f, &f->graph->nodes[value]);
    return value == old && holds_as_it_is(&at) && clbi_layouts_agree(&at.layout, layout);
}

static clb_status add_link(finder *f, int kind, int node, int after, const place *at)
{
    clbi_links *links = f->links;
    CLB_TRY(CLBI_RESERVE(links->items, links->capacity, links->count + 1));
    links->items[links->count++] =
        (clbi_link){kind, node, after, f->slot, at->layout, at->joined, 0};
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
    if (depth < MAX_NESTING && descends_from(f, part, old, &at.layout))
        return add_chain(f, part, old, at, depth + 1);
    return add_link(f, CLBI_LINK_ASSIGN, part, index, &at);
}

static clb_status add_slice_update(finder *f, int index, const place *at)
{
    const clbi_node *update = &f->graph->nodes[index];
    CLB_TRY(add_link(f, CLBI_LINK_ASSIGN, update->operands[0], index, at));
    f->links->items[f->links->count - 1].slice = update->slice;
    return CLB_OK;
}

/* Adds the links of a value that descends from `old`, the last one first. */
static clb_status add_chain(finder *f, int value, int old, place at, int depth)
{
    size_t needed = f->links->count; /* what comes before the first write changes nothing */
    for (; value != old; value = step_down(&at, f, &f->graph->nodes[value])) {
        const clbi_node_kind kind = f->graph->nodes[value].kind;
        if (holds_as_it_is(&at))
            CLB_TRY(add_link(f, CLBI_LINK_FIND, value, value, &at));
        if (kind == CLBI_NODE_UPDATE)
            CLB_TRY(add_update(f, value, at, depth));
        if (kind == CLBI_NODE_PUT)
            CLB_TRY(add_link(f, CLBI_LINK_PUT, value, value, &at));
        if (kind == CLBI_NODE_SLICE_UPDATE)
            CLB_TRY(add_slice_update(f, value, &at));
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
    *is_whole = !descends_from(&f, value, parameter, &at.layout);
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

/* Fusing nodes into one stage. */
#include "schedule/fuse.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "graph/padding.h"
#include "schedule/attention.h"
#include "schedule/fused_expr.h"

#include <string.h>

enum {
    NO_MASK = -1,
    NO_STEP = -1,
    MAX_DEPTH = 800,                  /* of the walk, which is recursive */
    MAX_VISITS = CLBI_MAX_STAGE_STEPS /* of computed nodes */
};

/* From the stage's space to a node's. */
typedef struct index_map {
    clbi_view view;
    int shift[CLBI_MAX_RANK]; /* by the node's dimension: a step that adds to the index, or NO_STEP
                               */
} index_map;

/* How the walk has reached a node. */
typedef struct approach {
    int map;  /* an index into the fuser's maps */
    int mask; /* a step that is false where the map leaves the node's shape, or NO_MASK */
} approach;

typedef struct visit {
    int node;
    approach approach;
    int step;
} visit;

struct clbi_fuser {
    clbi_builder *builder;
    const clbi_program *program;
    const clbi_graph *graph;
    const int *slots, *homes;
    const clbi_node *attention; /* the goal, if it is that */

    int depth;
    size_t nvisits;
    visit visits[MAX_VISITS];
    size_t nmaps, map_capacity;
    index_map *maps;

    /* Scratch that is kept off the stack. */
    clbi_view view;
    clbi_layout layout;
    clbi_access access;
};

clb_status clbi_fuser_create(clbi_fuser **out, clbi_builder *builder, const clbi_program *program,
                             const clbi_graph *graph, const int *slots, const int *homes)
{
    clbi_fuser *fuser = *out = clbi_alloc(1, sizeof *fuser);
    if (!fuser)
        return CLB_ERROR_NO_MEMORY;
    fuser->builder = builder;
    fuser->program = program;
    fuser->graph = graph;
    fuser->slots = slots;
    fuser->homes = homes;
    return CLB_OK;
}

void clbi_fuser_destroy(clbi_fuser *fuser)
{
    if (fuser)
        clbi_free(fuser->maps);
    clbi_free(fuser);
}

/* Steps that need no walk */

static int add_op(clbi_fuser *fuser, clbi_op op, clb_dtype dtype, const int *operands)
{
    return clbi_builder_step(fuser->builder, CLBI_STEP_OP, dtype, op, clbi_op_arity(op), operands);
}

static int add_integer(clbi_fuser *fuser, int64_t value, clb_dtype dtype)
{
    const clbi_number number = {CLBI_CONSTANT, clb_operand_int(value), dtype};
    return clbi_builder_number(fuser->builder, number);
}

static int add_number(clbi_fuser *fuser, int source, clb_dtype dtype)
{
    return clbi_builder_number(fuser->builder, (clbi_number){.source = source, .dtype = dtype});
}

static int add_cast(clbi_fuser *fuser, int step, clb_dtype from, clb_dtype to)
{
    return from == to ? step : clbi_builder_step(fuser->builder, CLBI_STEP_CAST, to, 0, 1, &step);
}

static int add_sum(clbi_fuser *fuser, int a, int b, clb_dtype dtype)
{
    const clb_dtype wide = clbi_dtype_widened(dtype);
    const int left = add_cast(fuser, a, dtype, wide);
    const int right = add_cast(fuser, b, dtype, wide);
    return add_cast(fuser, add_op(fuser, CLB_OP_ADD, wide, (int[]){left, right}), wide, dtype);
}

/* sum + factor * term, in int64. Without a term it is the sum. */
static int add_multiple(clbi_fuser *fuser, int sum, int term, int64_t factor)
{
    if (term == NO_STEP)
        return sum;
    if (factor != 1) {
        const int constant = add_integer(fuser, factor, CLB_INT64);
        term = add_op(fuser, CLB_OP_MUL, CLB_INT64, (int[]){term, constant});
    }
    return sum == NO_STEP ? term : add_op(fuser, CLB_OP_ADD, CLB_INT64, (int[]){sum, term});
}

/* Maps */

/* Finds or adds the map that is in fuser->view. */
static clb_status intern_map(int *map, clbi_fuser *fuser, const int *shift)
{
    const size_t bytes = (size_t)fuser->view.source_rank * sizeof *shift;
    for (*map = 0; *map < (int)fuser->nmaps; ++*map)
        if (clbi_views_equal(&fuser->maps[*map].view, &fuser->view) &&
            memcmp(fuser->maps[*map].shift, shift, bytes) == 0)
            return CLB_OK;
    CLB_TRY(CLBI_RESERVE(fuser->maps, fuser->map_capacity, fuser->nmaps + 1));
    fuser->maps[fuser->nmaps].view = fuser->view;
    memcpy(fuser->maps[fuser->nmaps++].shift, shift, bytes);
    return CLB_OK;
}

/* `numbers` is NULL, or the shifts of the slice whose view this is. */
static clb_status follow_shifted(approach *at, clbi_fuser *fuser, const clbi_view *view,
                                 const int *numbers)
{
    const index_map *outer = &fuser->maps[at->map];
    int shift[CLBI_MAX_RANK];
    for (int s = 0; s < view->source_rank; s++)
        shift[s] = numbers && numbers[s] != CLBI_CONSTANT ? add_number(fuser, numbers[s], CLB_INT64)
                                                          : NO_STEP;
    for (int d = 0; d < view->shape.rank; d++)
        if (view->from[d] != CLBI_NEW_DIM)
            shift[view->from[d]] =
                add_multiple(fuser, shift[view->from[d]], outer->shift[d], view->step[d]);
    clbi_view_compose(&fuser->view, &outer->view, view);
    return intern_map(&at->map, fuser, shift);
}

static clb_status follow(approach *at, clbi_fuser *fuser, const clbi_view *view)
{
    return follow_shifted(at, fuser, view, NULL);
}

/* Puts a layout, as a map sees it, in fuser->layout. It returns the step that is to be added to
 * the offset, which includes `index`, or NO_STEP. */
static int apply_map(clbi_fuser *fuser, int map, const clbi_layout *layout, int index)
{
    for (int d = 0; d < layout->shape.rank; d++)
        if (layout->stride[d] != 0)
            index = add_multiple(fuser, index, fuser->maps[map].shift[d], layout->stride[d]);
    clbi_view_apply(&fuser->layout, &fuser->maps[map].view, layout);
    return index;
}

/* Accesses */

static clbi_access *describe_access(clbi_fuser *fuser, int slot, clb_dtype dtype,
                                    const clbi_layout *layout)
{
    clbi_access *access = &fuser->access;
    *access = (clbi_access){.slot = slot, .dtype = dtype, .offset = layout->offset};
    access->unaligned = slot != CLBI_NO_SLOT && fuser->program->slots[slot].unaligned;
    for (int d = 0; d < layout->shape.rank; d++)
        access->stride[d] = layout->stride[d];
    return access;
}

static int add_position(clbi_fuser *fuser, clb_dtype dtype, const clbi_layout *layout, int map)
{
    const int shift = apply_map(fuser, map, layout, NO_STEP);
    const clbi_access *access = describe_access(fuser, CLBI_NO_SLOT, dtype, &fuser->layout);
    const int position = clbi_builder_access(fuser->builder, CLBI_STEP_POSITION, access, 0, NULL);
    if (shift == NO_STEP)
        return position;
    const int cast = add_cast(fuser, shift, CLB_INT64, dtype);
    return add_op(fuser, CLB_OP_ADD, dtype, (int[]){position, cast});
}

/* Declares that an access may touch any element of a layout. */
static void set_span(clbi_access *access, const clbi_layout *layout)
{
    int64_t first = 0, last = 0;
    (void)clbi_layout_span(&first, &last, layout);
    access->span_start = first - access->offset;
    access->span = last - first + 1;
}

/* The same for the part of a layout that a map can reach, whatever its shifts are. */
static void set_span_of_map(clbi_access *access, clbi_fuser *fuser, int map,
                            const clbi_layout *layout)
{
    clbi_layout *part = &fuser->layout;
    *part = *layout;
    for (int d = 0; d < layout->shape.rank; d++) {
        int64_t first, last;
        clbi_view_range(&first, &last, &fuser->maps[map].view, d);
        first = clbi_max(first, 0);
        last = clbi_min(last, layout->shape.size[d] - 1);
        if (fuser->maps[map].shift[d] != NO_STEP || last < first)
            continue;
        part->offset += first * layout->stride[d];
        part->shape.size[d] = last - first + 1;
    }
    set_span(access, part);
}

/* What a load gives outside the mask is never used, so it needs the mask only to stay in bounds. */
static int add_load(clbi_fuser *fuser, int index, approach at)
{
    const clbi_node *node = &fuser->graph->nodes[index];
    const int guards[] = {at.mask, apply_map(fuser, at.map, &node->layout, NO_STEP)};
    const bool moves = guards[1] != NO_STEP;
    clbi_access *access = describe_access(fuser, fuser->homes[index], node->dtype, &fuser->layout);
    int64_t first = 0, last = 0, lowest = 0, highest = 0;
    const bool strays = at.mask != NO_MASK && clbi_layout_span(&first, &last, &node->layout) &&
                        (moves || !clbi_layout_span(&lowest, &highest, &fuser->layout) ||
                         lowest < first || highest > last);
    if (moves)
        set_span_of_map(access, fuser, at.map, &node->layout);
    else if (strays)
        set_span(access, &node->layout);
    return clbi_builder_access(fuser->builder, CLBI_STEP_LOAD, access, strays + moves,
                               &guards[!strays]);
}

/* The access to `whole` for the points of `shape`, whose leading dimensions an index stands for.
 * It turns the index into an offset. */
static clbi_access *describe_indexed(clbi_fuser *fuser, int *index, int slot,
                                     const clbi_layout *whole, const clbi_shape *shape, int map)
{
    *index = add_multiple(fuser, NO_STEP, *index, whole->stride[0]);
    fuser->layout = (clbi_layout){.shape = *shape, .offset = whole->offset};
    for (int d = 1; d < whole->shape.rank; d++)
        fuser->layout.stride[shape->rank - whole->shape.rank + d] = whole->stride[d];
    *index = apply_map(fuser, map, &fuser->layout, *index);
    clbi_access *access =
        describe_access(fuser, slot, fuser->program->slots[slot].dtype, &fuser->layout);
    set_span(access, whole);
    return access;
}

/* Narrows a mask to the points whose index in dimension `dim` of `shape` passes a comparison. */
static int add_condition(clbi_fuser *fuser, approach at, const clbi_shape *shape, int dim,
                         clbi_op comparison, clbi_number limit)
{
    fuser->layout = (clbi_layout){.shape = *shape};
    fuser->layout.stride[dim] = 1;
    limit.dtype = shape->size[dim] <= INT32_MAX ? CLB_INT32 : CLB_INT64;
    const int position = add_position(fuser, limit.dtype, &fuser->layout, at.map);
    const int number = clbi_builder_number(fuser->builder, limit);
    const int holds = add_op(fuser, comparison, CLB_BOOL, (int[]){position, number});
    return at.mask == NO_MASK
               ? holds
               : add_op(fuser, CLB_OP_LOGICAL_AND, CLB_BOOL, (int[]){at.mask, holds});
}

/* Narrows a mask to the points whose index in dimension `dim` of `shape` the view shows. */
static int narrow_mask(clbi_fuser *fuser, approach at, const clbi_shape *shape, int dim,
                       const clbi_view *view)
{
    int64_t first, last;
    clbi_view_range(&first, &last, view, dim);
    if (first > 0)
        at.mask = add_condition(fuser, at, shape, dim, CLB_OP_GE,
                                (clbi_number){.source = CLBI_CONSTANT, clb_operand_int(first)});
    if (last < shape->size[dim] - 1)
        at.mask = add_condition(fuser, at, shape, dim, CLB_OP_LE,
                                (clbi_number){.source = CLBI_CONSTANT, clb_operand_int(last)});
    return at.mask;
}

/* Goes from a slice to its source. Padding is masked if it is written, or may lie outside. */
static clb_status follow_slice(approach *at, clbi_fuser *fuser, const clbi_node *node)
{
    const clbi_slice *slice = &fuser->graph->slices[node->slice];
    const clbi_shape *source = clbi_graph_shape(fuser->graph, node->operands[0]);
    for (int d = 0; d < slice->view.shape.rank; d++)
        if (node->kind == CLBI_NODE_SLICE ? clbi_slice_overruns(slice, d, source)
                                          : slice->count[d] != CLBI_CONSTANT)
            at->mask = add_condition(fuser, *at, &slice->view.shape, d, CLB_OP_LT,
                                     (clbi_number){.source = slice->count[d]});
    return follow_shifted(at, fuser, &slice->view, slice->shift);
}

/* The walk */

static clb_status reach(int *step, clbi_fuser *fuser, int index, approach at);

/* Reaches a node that broadcasts to `shape`, which the approach reaches. */
static clb_status reach_broadcast(int *step, clbi_fuser *fuser, int index, const clbi_shape *shape,
                                  approach at)
{
    clbi_view_broadcast(&fuser->view, clbi_graph_shape(fuser->graph, index), shape);
    CLB_TRY(follow(&at, fuser, &fuser->view));
    return reach(step, fuser, index, at);
}

static clb_status compute_take(int *step, clbi_fuser *fuser, const clbi_node *node, approach at)
{
    const int source = node->operands[0];
    int guards[] = {at.mask, 0};
    CLB_TRY(reach_broadcast(&guards[1], fuser, node->operands[1], &node->layout.shape, at));
    const clbi_access *access =
        describe_indexed(fuser, &guards[1], fuser->homes[source],
                         &fuser->graph->nodes[source].layout, &node->layout.shape, at.map);
    const bool masked = at.mask != NO_MASK;
    *step =
        clbi_builder_access(fuser->builder, CLBI_STEP_LOAD, access, 1 + masked, &guards[!masked]);
    return CLB_OK;
}

static clb_status compute_arithmetic(int *step, clbi_fuser *fuser, const clbi_node *node,
                                     approach at)
{
    int operands[CLBI_MAX_ARITY] = {0};
    for (int k = 0; k < node->noperands; k++)
        CLB_TRY(reach_broadcast(&operands[k], fuser, node->operands[k], &node->layout.shape, at));
    const clbi_step_kind kind = node->kind == CLBI_NODE_OP ? CLBI_STEP_OP : CLBI_STEP_CAST;
    *step =
        clbi_builder_step(fuser->builder, kind, node->dtype, node->code, node->noperands, operands);
    return CLB_OK;
}

/* The part is reached through the inverse of the view, under a mask of where that is defined. */
static clb_status compute_patch(int *step, clbi_fuser *fuser, const clbi_node *node, approach at)
{
    const clbi_view *view = &fuser->graph->views[node->code];
    int outside = add_integer(fuser, 0, node->dtype);
    if (node->noperands > 1)
        CLB_TRY(reach(&outside, fuser, node->operands[1], at));
    for (int d = 0; d < node->layout.shape.rank; d++)
        at.mask = narrow_mask(fuser, at, &node->layout.shape, d, view);
    clbi_view_invert(&fuser->view, view, &node->layout.shape);
    CLB_TRY(follow(&at, fuser, &fuser->view));
    int inside = 0;
    CLB_TRY(reach(&inside, fuser, node->operands[0], at));
    if (node->kind == CLBI_NODE_UNVIEW && node->noperands > 1)
        inside = add_sum(fuser, outside, inside, node->dtype);
    *step = at.mask == NO_MASK
                ? inside
                : add_op(fuser, CLB_OP_WHERE, node->dtype, (int[]){at.mask, inside, outside});
    return CLB_OK;
}

/* A dot sums along its own depth, and a byproduct along the keys. */
static clb_status compute_within_attention(int *step, clbi_fuser *fuser, int index, approach at)
{
    const clbi_node *node = &fuser->graph->nodes[index];
    const bool is_dot = node->kind == CLBI_NODE_DOT;
    int nth = 0;
    while (is_dot && fuser->attention->operands[1 + nth] != index)
        nth++;
    const int dim = fuser->builder->rank - CLBI_MAX_DOTS + (is_dot ? nth : -1);
    int shift[CLBI_MAX_RANK];
    memcpy(shift, fuser->maps[at.map].shift, sizeof shift);
    fuser->view = fuser->maps[at.map].view;
    fuser->view.from[dim] = clbi_keys_dim(node);
    fuser->view.step[dim] = 1;
    int terms = 0;
    CLB_TRY(intern_map(&at.map, fuser, shift));
    CLB_TRY(reach(&terms, fuser, node->operands[0], at));
    *step = clbi_builder_step(fuser->builder, is_dot ? CLBI_STEP_DOT : CLBI_STEP_REDUCE,
                              node->dtype, is_dot ? nth : node->code, 1, &terms);
    return CLB_OK;
}

static clb_status compute_once(int *step, clbi_fuser *fuser, int index, approach at)
{
    for (const visit *v = fuser->visits; v < fuser->visits + fuser->nvisits; v++) {
        *step = v->step;
        if (v->node == index && v->approach.map == at.map && v->approach.mask == at.mask)
            return CLB_OK;
    }
    const clbi_node *node = &fuser->graph->nodes[index];
    fuser->builder->full |= ++fuser->depth > MAX_DEPTH;
    if (clbi_node_is_patch(node))
        CLB_TRY(compute_patch(step, fuser, node, at));
    else if (node->kind == CLBI_NODE_DOT || node->kind == CLBI_NODE_BYPRODUCT)
        CLB_TRY(compute_within_attention(step, fuser, index, at));
    else if (node->kind == CLBI_NODE_TAKE)
        CLB_TRY(compute_take(step, fuser, node, at));
    else
        CLB_TRY(compute_arithmetic(step, fuser, node, at));
    fuser->depth--;
    fuser->builder->full |= fuser->nvisits == MAX_VISITS;
    if (!fuser->builder->full)
        fuser->visits[fuser->nvisits++] = (visit){index, at, *step};
    return CLB_OK;
}

static bool only_passes_on(const clbi_node *node)
{
    return node->kind == CLBI_NODE_VIEW || node->kind == CLBI_NODE_DETACH ||
           node->kind == CLBI_NODE_STORE || node->kind == CLBI_NODE_SLICE;
}

static clb_status reach(int *step, clbi_fuser *fuser, int index, approach at)
{
    *step = 0;
    if (fuser->builder->full)
        return CLB_OK;
    const clbi_node *node = &fuser->graph->nodes[index];
    while (fuser->homes[index] == CLBI_NO_SLOT && only_passes_on(node)) {
        if (node->kind == CLBI_NODE_VIEW)
            CLB_TRY(follow(&at, fuser, &fuser->graph->views[node->code]));
        if (node->kind == CLBI_NODE_SLICE)
            CLB_TRY(follow_slice(&at, fuser, node));
        index = node->operands[0];
        node = &fuser->graph->nodes[index];
    }
    if (fuser->homes[index] != CLBI_NO_SLOT)
        *step = add_load(fuser, index, at);
    else if (node->kind == CLBI_NODE_POSITION)
        *step = add_position(fuser, node->dtype, &node->layout, at.map);
    else if (node->kind == CLBI_NODE_NUMBER)
        *step = clbi_builder_number(fuser->builder,
                                    (clbi_number){node->code, node->constant, node->dtype});
    else
        return compute_once(step, fuser, index, at);
    return CLB_OK;
}

/* The stage */

static const approach whole_space = {0, NO_MASK};

static clb_status start(clbi_fuser *fuser, const clbi_shape *shape, clbi_dims inner)
{
    clbi_builder_start(fuser->builder, shape->rank, shape->size, inner);
    fuser->depth = 0;
    fuser->nvisits = fuser->nmaps = 0;
    clbi_view_identity(&fuser->view, shape);
    int shift[CLBI_MAX_RANK];
    for (int d = 0; d < shape->rank; d++)
        shift[d] = NO_STEP;
    return intern_map(&(int){0}, fuser, shift);
}

/* For a node that only a stage of its own can compute. That stage's space is its first operand's.
 */
static clb_status start_with_operands(int *steps, clbi_fuser *fuser, const clbi_node *node)
{
    const clbi_shape *shape = clbi_graph_shape(fuser->graph, node->operands[0]);
    CLB_TRY(start(fuser, shape, node->reduced));
    for (int k = 0; k < node->noperands; k++)
        if (!clbi_node_scatters(node) || k != 1) /* its base is there already */
            CLB_TRY(reach_broadcast(&steps[k], fuser, node->operands[k], shape, whole_space));
    return CLB_OK;
}

static clbi_access *describe_bins(clbi_fuser *fuser, const clbi_goal *goal, const clbi_node *node)
{
    clbi_access *access = describe_access(fuser, goal->slot, node->dtype, &goal->layout);
    access->accumulates = true;
    access->combine = node->code;
    for (int d = 0; d < goal->layout.shape.rank; d++) {
        if (clbi_dims_has(node->reduced, d)) {
            access->bin_stride = access->stride[d];
            access->stride[d] = 0;
        }
    }
    set_span(access, &goal->layout);
    return access;
}

static clb_status fuse_scatter(clbi_fuser *fuser, const clbi_goal *goal, const clbi_node *node)
{
    int steps[CLBI_MAX_ARITY] = {0};
    CLB_TRY(start_with_operands(steps, fuser, node));
    const clbi_access *access =
        node->reduced
            ? describe_bins(fuser, goal, node)
            : describe_indexed(fuser, &steps[2], goal->slot, &goal->layout,
                               clbi_graph_shape(fuser->graph, node->operands[0]), whole_space.map);
    const int operands[] = {steps[0], access->accumulates ? steps[2] : steps[3], steps[2]};
    (void)clbi_builder_access(fuser->builder, CLBI_STEP_STORE, access, node->noperands - 1,
                              operands);
    return CLB_OK;
}

static clb_status fuse_slice_update(clbi_fuser *fuser, const clbi_goal *goal, const clbi_node *node)
{
    int operands[3], count = 1;
    approach at = whole_space;
    const clbi_shape *shape = clbi_graph_shape(fuser->graph, node->operands[0]);
    CLB_TRY(start(fuser, shape, 0));
    CLB_TRY(reach(&operands[0], fuser, node->operands[0], at));
    if (node->noperands > 2)
        CLB_TRY(reach_broadcast(&at.mask, fuser, node->operands[2], shape, at));
    CLB_TRY(follow_slice(&at, fuser, node));
    const int shift = apply_map(fuser, at.map, &goal->layout, NO_STEP);
    if (at.mask != NO_MASK)
        operands[count++] = at.mask;
    if (shift != NO_STEP)
        operands[count++] = shift;
    clbi_access *access = describe_access(fuser, goal->slot, node->dtype, &fuser->layout);
    if (count > 1)
        set_span_of_map(access, fuser, at.map, &goal->layout);
    (void)clbi_builder_access(fuser->builder, CLBI_STEP_STORE, access, count, operands);
    return CLB_OK;
}

/* See Note [attention] in stage.h for the space. `at` reaches the node's terms. */
static clb_status start_attention(approach *at, clbi_fuser *fuser, const clbi_node *node)
{
    const clbi_graph *graph = fuser->graph;
    const clbi_shape *terms = clbi_graph_shape(graph, node->operands[0]);
    clbi_view map;
    clbi_view_begin(&map, terms);
    for (int d = 0; d < terms->rank; d++)
        if (d != node->code && d != clbi_keys_dim(node))
            clbi_view_append(&map, terms, d);
    clbi_view_append(&map, terms, node->code);
    const clbi_dims kept = clbi_dims_all(map.shape.rank);
    clbi_view_append(&map, terms, clbi_keys_dim(node));
    for (int k = 1; k <= CLBI_MAX_DOTS; k++) {
        const clbi_node *dot = &graph->nodes[node->operands[k]];
        clbi_view_append(&map, terms, CLBI_NEW_DIM);
        if (k < node->noperands && dot->kind == CLBI_NODE_DOT)
            map.shape.size[map.shape.rank - 1] =
                clbi_graph_shape(graph, dot->operands[0])->size[clbi_keys_dim(dot)];
    }
    CLB_TRY(start(fuser, &map.shape, clbi_dims_all(map.shape.rank) & ~kept));
    fuser->attention = node;
    *at = whole_space;
    return follow(at, fuser, &map);
}

static void add_store(clbi_fuser *fuser, int value, int slot, const clbi_layout *layout, int map)
{
    (void)apply_map(fuser, map, layout, NO_STEP);
    const clb_dtype dtype = fuser->program->slots[slot].dtype;
    (void)clbi_builder_access(fuser->builder, CLBI_STEP_STORE,
                              describe_access(fuser, slot, dtype, &fuser->layout), 1, &value);
}

static clb_status fuse_attention(clbi_fuser *fuser, const clbi_goal *goal, const clbi_node *node)
{
    const clbi_node *nodes = fuser->graph->nodes;
    approach at;
    int value = 0;
    CLB_TRY(start_attention(&at, fuser, node));
    CLB_TRY(reach(&value, fuser, node->operands[0], at));
    value = clbi_builder_step(fuser->builder, CLBI_STEP_REDUCE, node->dtype, CLB_OP_ADD, 1, &value);
    clbi_view_broadcast(&fuser->view, &node->layout.shape, &nodes[node->operands[0]].layout.shape);
    CLB_TRY(follow(&at, fuser, &fuser->view));
    add_store(fuser, value, goal->slot, &goal->layout, at.map);

    /* The walk has come to the maximum, and the sum lies as that does. */
    for (size_t i = 0; i < fuser->nvisits; i++)
        if (nodes[fuser->visits[i].node].kind == CLBI_NODE_BYPRODUCT)
            at = fuser->visits[i].approach;
    for (int k = 1; k < node->noperands; k++) {
        const int index = node->operands[k];
        if (nodes[index].kind != CLBI_NODE_BYPRODUCT)
            continue;
        CLB_TRY(reach(&value, fuser, index, at));
        if (!fuser->builder->full)
            add_store(fuser, value, fuser->slots[index], &nodes[index].layout, at.map);
    }
    return CLB_OK;
}

static clb_status compute_goal(int *value, clbi_fuser *fuser, const clbi_goal *goal)
{
    if (goal->node == CLBI_NO_NODE) {
        CLB_TRY(start(fuser, &goal->layout.shape, 0));
        *value = add_integer(fuser, 0, fuser->program->slots[goal->slot].dtype);
        return CLB_OK;
    }
    const clbi_node *node = &fuser->graph->nodes[goal->node];
    if (!node->reduced || fuser->homes[goal->node] != CLBI_NO_SLOT) {
        CLB_TRY(start(fuser, &goal->layout.shape, 0));
        return reach(value, fuser, goal->node, whole_space);
    }
    int steps[CLBI_MAX_ARITY] = {0};
    CLB_TRY(start_with_operands(steps, fuser, node));
    const clbi_step_kind kind = node->kind == CLBI_NODE_REDUCE     ? CLBI_STEP_REDUCE
                                : node->kind == CLBI_NODE_ROW_SCAN ? CLBI_STEP_SCAN
                                                                   : CLBI_STEP_SORT;
    *value =
        clbi_builder_step(fuser->builder, kind, node->dtype, node->code, node->noperands, steps);
    return CLB_OK;
}

static clb_status fuse_strided(clbi_fuser *fuser, const clbi_goal *goal)
{
    clbi_builder *builder = fuser->builder;
    const clb_dtype dtype = fuser->program->slots[goal->slot].dtype;
    int value = 0;
    CLB_TRY(compute_goal(&value, fuser, goal));
    clbi_access output = *describe_access(fuser, goal->slot, dtype, &goal->layout);
    for (int d = 0; d < builder->rank; d++)
        if (goal->layout.shape.size[d] == 1) /* as a reduced dimension is */
            output.stride[d] = 0;
    if (!builder->full && builder->steps[value].kind == CLBI_STEP_SORT &&
        goal->layout.shape.size[builder->rank - 1] < builder->size[builder->rank - 1])
        set_span(&output, &goal->layout);
    if (goal->adds) {
        const int old = clbi_builder_access(builder, CLBI_STEP_LOAD, &output, 0, NULL);
        value = add_sum(fuser, old, value, dtype);
    }
    (void)clbi_builder_access(builder, CLBI_STEP_STORE, &output, 1, &value);
    return CLB_OK;
}

clb_status clbi_fuse(clbi_fuser *fuser, const clbi_goal *goal)
{
    const clbi_node *nodes = fuser->graph->nodes;
    const bool is_new = goal->node != CLBI_NO_NODE && fuser->homes[goal->node] == CLBI_NO_SLOT;
    if (is_new && clbi_node_scatters(&nodes[goal->node]))
        CLB_TRY(fuse_scatter(fuser, goal, &nodes[goal->node]));
    else if (is_new && clbi_node_stores_slice(&nodes[goal->node]))
        CLB_TRY(fuse_slice_update(fuser, goal, &nodes[goal->node]));
    else if (is_new && nodes[goal->node].kind == CLBI_NODE_ATTENTION)
        CLB_TRY(fuse_attention(fuser, goal, &nodes[goal->node]));
    else
        CLB_TRY(fuse_strided(fuser, goal));
    fuser->builder->full |= fuser->builder->naccesses > CLBI_MAX_STAGE_INPUTS;
    return CLB_OK;
}

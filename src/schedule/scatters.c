/* Decomposing a scatter, which combines values into a tensor by their indices.
 *
 * Note [put]
 * Atomics on floats would give other bits on every run, so there are three other ways.
 *
 * A device with a few fast cores walks the indices in order. The lines of a scatter along a
 * dimension share no element, so each core takes some. Too few lines are cut into a part for each
 * core, and each part accumulates into bins of its own, which then meet in a fixed order.
 *
 * Integers have one sum in any order, so a GPU adds each part of them into a few bins at once.
 *
 * Any device can sort the indices, which brings equal ones together in their original order. A scan
 * that restarts at each new index then combines their values, and only the last of each run is
 * stored, so no two points store to one element. A GPU scans short segments, where it reads the
 * values and stores the runs. An earlier pass finds what a run brings into each segment. A few rows
 * that are only assigned need no sort: each index is compared with all the others. */
#include "base/arithmetic.h"
#include "schedule/pieces.h"

/* By sorting */

/* Whether each of the sorted indices differs from the one before it, or from the one after it. */
static int differs_from_neighbour(clbi_graph_builder *s, int sorted, bool after)
{
    const clbi_shape shape = clbi_build_shape(s, sorted);
    const int64_t pairs = shape.size[0] - 1;
    const int earlier = clbi_build_range(s, sorted, 0, 0, pairs);
    const int later = clbi_build_range(s, sorted, 0, 1, pairs);
    const int differs = clbi_build_op(s, CLB_OP_NE, earlier, later);
    const int at_the_end = clbi_build_full(s, &shape, clb_operand_bool(true), CLB_BOOL);
    const clbi_view part = clbi_view_of_range(&shape, 0, after ? 0 : 1, pairs);
    return CLBI_BUILD(s, clbi_graph_update, at_the_end, &part, differs);
}

/* Whether the node is a value in memory, after a few casts or products with a number. */
static bool converts_memory(const clbi_graph *graph, int source)
{
    enum { MOST_STEPS = 4 };
    for (int step = 0; step < MOST_STEPS; step++) {
        const clbi_node *node = &graph->nodes[clbi_graph_viewed(graph, source)];
        source = node->operands[0];
        const bool scales =
            node->kind == CLBI_NODE_OP && node->code == CLB_OP_MUL &&
            graph->nodes[node->operands[1]].kind == CLBI_NODE_NUMBER &&
            clbi_shape_same_sizes(clbi_graph_shape(graph, source), &node->layout.shape);
        if (!scales && node->kind != CLBI_NODE_CAST)
            return false;
        if (graph->nodes[source].in_memory)
            return true;
    }
    return false;
}

/* The first operand of what `source` is a view of, under the same views. */
static int view_operand(clbi_graph_builder *s, int source)
{
    const clbi_node node = s->graph->nodes[source];
    if (node.kind != CLBI_NODE_VIEW)
        return node.operands[0];
    const int operand = view_operand(s, node.operands[0]);
    return CLBI_BUILD(s, clbi_graph_view, operand, &s->graph->views[node.code]);
}

/* Such a source is read as it lies, and converted afterwards. */
static int take_rows(clbi_graph_builder *s, int source, int order)
{
    if (s->status != CLB_OK || !converts_memory(s->graph, source))
        return CLBI_BUILD(s, clbi_graph_take, source, order);
    const clbi_node node = s->graph->nodes[clbi_graph_viewed(s->graph, source)];
    const int rows = take_rows(s, view_operand(s, source), order);
    return node.kind == CLBI_NODE_CAST ? CLBI_BUILD(s, clbi_graph_cast, rows, node.dtype)
                                       : clbi_build_op(s, CLB_OP_MUL, rows, node.operands[1]);
}

/* The indices in sorted order: a vector, or a matrix with a row for each segment. */
typedef struct runs {
    int order, index;
    int starts, ends; /* whether each is the first of its run, and the last */
} runs;

static runs split_runs(clbi_graph_builder *s, runs r, int64_t length)
{
    r.order = clbi_build_split(s, r.order, 0, length, clb_operand_int(0));
    r.index = clbi_build_split(s, r.index, 0, length, clb_operand_int(0));
    r.starts = clbi_build_split(s, r.starts, 0, length, clb_operand_bool(true));
    r.ends = clbi_build_split(s, r.ends, 0, length, clb_operand_bool(false));
    return r;
}

static int widened_rows(clbi_graph_builder *s, int source, int order)
{
    const clb_dtype wide = clbi_dtype_widened(clbi_build_dtype(s, source));
    return CLBI_BUILD(s, clbi_graph_cast, take_rows(s, source, order), wide);
}

/* Joins the scan of each segment to what its first run has come to in the earlier ones. */
static int join_segments(clbi_graph_builder *s, const runs *r, int within, int source,
                         clbi_op combine, const clbi_policy *policy)
{
    const clbi_shape shape = clbi_build_shape(s, within);
    const clb_dtype dtype = clbi_build_dtype(s, within);
    const clb_operand nothing = clbi_reduction_identity(combine, dtype);
    const int last = clbi_build_range(s, r->index, 1, shape.size[1] - 1, 1);
    const int last_before = clbi_build_previous(s, last, 0, clb_operand_int(-1));

    /* The rows of other runs are not fetched. */
    const int in_last_run = clbi_build_op(s, CLB_OP_EQ, r->index, last);
    const int last_row = clbi_build_range(s, r->order, 1, shape.size[1] - 1, 1);
    int terms = widened_rows(s, source, clbi_build_where(s, in_last_run, r->order, last_row));
    const int identity = CLBI_BUILD(s, clbi_graph_number, CLBI_CONSTANT, nothing, dtype);
    terms = clbi_build_where(s, clbi_build_pad_rank(s, in_last_run, shape.rank), terms, identity);
    const int totals = CLBI_BUILD(s, clbi_graph_reduce, terms, combine, 1 << 1);

    int restarts = clbi_build_op(s, CLB_OP_NE, last, last_before);
    restarts = clbi_build_pad_rank(s, restarts, shape.rank);
    const int running = clbi_decompose_scan(s, (clbi_scan){totals, restarts, combine, 0}, policy);
    const int before = clbi_build_previous(s, running, 0, nothing);
    const int joined = clbi_build_op(s, combine, before, within);
    const int continues = clbi_build_op(s, CLB_OP_EQ, r->index, last_before);
    return clbi_build_where(s, clbi_build_pad_rank(s, continues, shape.rank), joined, within);
}

/* What each run has come to at each of its members. It may split the runs into segments. */
static int scan_runs(clbi_graph_builder *s, runs *r, int source, clbi_op combine,
                     const clbi_policy *policy)
{
    enum { SEGMENT = 128, LONGEST_WHOLE = 1024 };
    const clbi_shape shape = clbi_build_shape(s, source);
    const bool is_sequential =
        combine == CLB_OP_MUL && clbi_dtype_kind(clbi_build_dtype(s, source)) == CLBI_KIND_FLOAT;
    const bool splits = policy->fuses_scans && !is_sequential && shape.size[0] > LONGEST_WHOLE &&
                        shape.rank + 2 <= CLBI_MAX_RANK;
    if (splits)
        *r = split_runs(s, *r, SEGMENT);
    const int starts = clbi_build_pad_rank(s, r->starts, shape.rank + splits);
    const int terms = widened_rows(s, source, r->order);
    const int within = clbi_decompose_scan(s, (clbi_scan){terms, starts, combine, splits}, policy);
    return splits ? join_segments(s, r, within, source, combine, policy) : within;
}

/* Sorts the indices, and gives what each run has come to at each of its members. */
static clbi_placement sort_rows(clbi_graph_builder *s, int64_t size, int index, int source,
                                clbi_op combine, const clbi_policy *policy)
{
    runs r = {.order = clbi_build_index_order(s, index, size)};
    r.index = CLBI_BUILD(s, clbi_graph_take, index, r.order);
    r.index = CLBI_BUILD(s, clbi_graph_store, r.index);
    r.starts = differs_from_neighbour(s, r.index, false);
    r.ends = differs_from_neighbour(s, r.index, true);
    const int values = combine == CLB_OP_COPY ? take_rows(s, source, r.order)
                                              : scan_runs(s, &r, source, combine, policy);
    return (clbi_placement){values, r.index, r.ends};
}

/* Whether each index is the last of those that equal it. It compares all pairs. */
static int is_last_of_its_kind(clbi_graph_builder *s, int index)
{
    const clbi_shape shape = clbi_build_shape(s, index);
    if (shape.size[0] == 1)
        return clbi_build_full(s, &shape, clb_operand_bool(true), CLB_BOOL);
    const int own = CLBI_BUILD(s, clbi_graph_position, &shape, 1);
    const int same = clbi_build_op(s, CLB_OP_EQ, clbi_build_pad_rank(s, index, 2), index);
    int last = clbi_build_where(s, same, own, clbi_build_integer(s, 0));
    last = CLBI_BUILD(s, clbi_graph_reduce, last, CLB_OP_MAXIMUM, 1 << 1);
    return clbi_build_op(s, CLB_OP_EQ, CLBI_BUILD(s, clbi_graph_squeeze, last, 1 << 1), own);
}

clbi_placement clbi_build_placement(clbi_graph_builder *s, int base, int index, int source,
                                    clbi_op combine, const clbi_policy *policy)
{
    enum { MOST_COMPARED = 256 };
    const clb_dtype dtype = clbi_build_dtype(s, base);
    const int64_t count = clbi_build_shape(s, index).size[0];
    clbi_placement rows =
        count <= (combine == CLB_OP_COPY ? MOST_COMPARED : 1)
            ? (clbi_placement){source, index, is_last_of_its_kind(s, index)}
            : sort_rows(s, clbi_build_shape(s, base).size[0], index, source, combine, policy);
    if (combine != CLB_OP_COPY) {
        rows.values = CLBI_BUILD(s, clbi_graph_cast, rows.values, clbi_dtype_widened(dtype));
        rows.values = clbi_build_op(s, combine, widened_rows(s, base, rows.index), rows.values);
    }
    rows.values = CLBI_BUILD(s, clbi_graph_cast, rows.values, dtype);
    const int rank = clbi_build_shape(s, rows.values).rank;
    rows.index = clbi_build_pad_rank(s, rows.index, rank);
    rows.mask = clbi_build_pad_rank(s, rows.mask, rank);
    return rows;
}

/* Into bins */

/* Combines each line of the values along `dim` into that of `start`, which has the layout given. */
static int accumulate(clbi_graph_builder *s, int start, const clbi_layout *layout, int index,
                      int values, int dim, clbi_op combine)
{
    clbi_node node = {.kind = CLBI_NODE_SCATTER,
                      .dtype = clbi_build_dtype(s, start),
                      .code = combine,
                      .noperands = 3,
                      .operands = {0, start, index},
                      .reduced = (clbi_dims)1 << dim,
                      .layout = *layout,
                      .in_memory = true};
    node.operands[0] = CLBI_BUILD(s, clbi_graph_cast, values, node.dtype);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

static int blank_bins(clbi_graph_builder *s, const clbi_shape *shape, clb_dtype dtype)
{
    const int blank = CLBI_BUILD(s, clbi_graph_number, CLBI_BLANK, clb_operand_int(0), dtype);
    return CLBI_BUILD(s, clbi_graph_expand, blank, shape);
}

/* In any order */

static bool suits_counters(const clbi_node *base, int64_t count, const clbi_policy *policy)
{
    const clbi_shape *shape = &base->layout.shape;
    return base->code == CLB_OP_ADD && clbi_dtype_kind(base->dtype) == CLBI_KIND_INTEGER &&
           count > 1 && shape->rank == 1 && shape->size[0] <= policy->most_counters;
}

static int add_to_counters(clbi_graph_builder *s, int base, int index, int source,
                           const clbi_policy *policy)
{
    enum { FEWEST_BINS = 64, SHORTEST_PART = 1 << 12, LONGEST_PART = 1 << 18 };
    const clb_dtype dtype = clbi_build_dtype(s, base);
    const int64_t size = clbi_build_shape(s, base).size[0];
    const int64_t count = clbi_build_shape(s, index).size[0];
    const int64_t bins = clbi_power_of_two_from(clbi_max(size, FEWEST_BINS), policy->most_counters);
    const int64_t share = clbi_max(clbi_ceil_div(count, policy->counting_parts), 16 * bins);
    const int64_t length =
        clbi_min(count, clbi_min(clbi_round_up(share, SHORTEST_PART), LONGEST_PART));
    const clb_operand zero = clb_operand_int(0);
    index = clbi_build_split(s, index, 0, length, zero);
    source = clbi_build_split(s, source, 0, length, zero);

    clbi_layout all;
    clbi_layout_row_major(&all,
                          &(clbi_shape){.rank = 2, .size = {clbi_ceil_div(count, length), bins}});
    int sums = blank_bins(s, &all.shape, clb_dtype_size(dtype) > 4 ? CLB_INT64 : CLB_INT32);
    sums = accumulate(s, sums, &all, index, source, 1, CLB_OP_ADD);
    sums = clbi_build_range(s, sums, 1, 0, size);
    if (length < count)
        sums = CLBI_BUILD(s, clbi_graph_reduce, sums, CLB_OP_ADD, 1);
    sums = CLBI_BUILD(s, clbi_graph_squeeze, sums, 1);
    return clbi_build_op(s, CLB_OP_ADD, base, CLBI_BUILD(s, clbi_graph_cast, sums, dtype));
}

/* In order */

/* Plain additions in float64 keep a float32 sum within its bound, up to this many terms. */
#define MOST_PLAIN_TERMS (INT64_C(1) << 32)

enum { WIDE = 32 }; /* a row of so many elements fills a few vectors */

/* A put along a dimension. The index has the source's rank, and broadcasts to it. */
typedef struct lines {
    int base, index, source, dim;
    clbi_op combine;
} lines;

/* Sorting takes a few dozen steps for each index, and bins a few for each element of the base.
 * Whole rows that lie together hide the sort, and are quick to add where they go. */
static bool suits_bins(const clbi_layout *base, int64_t count, clbi_op combine)
{
    enum { SORTING_STEPS = 30, BINS_FOR_ROW = 3 };
    const int64_t size = base->shape.size[0];
    const bool has_rows = combine != CLB_OP_COPY && base->stride[0] > 1;
    return base->shape.rank < CLBI_MAX_RANK && count > 1 && count <= MOST_PLAIN_TERMS &&
           ((has_rows ? clbi_shape_count(&base->shape) : size) / SORTING_STEPS <= count ||
            size / BINS_FOR_ROW <= count);
}

/* Wide lines of many bins give each core its work as they are. */
static int64_t count_parts(const clbi_shape *source, int dim, int64_t size,
                           const clbi_policy *policy)
{
    enum { LEAST_FOR_BIN = 4, LEAST_FOR_PART = 1 << 14, MANY_BINS = 1 << 16 };
    int64_t outer = 1;
    for (int d = 0; d < dim; d++)
        outer *= source->size[d];
    const int64_t inner = clbi_shape_count(source) / outer / source->size[dim];
    if (inner >= WIDE && inner * size > MANY_BINS)
        return 1;
    const int64_t worthwhile = clbi_min(source->size[dim] / (LEAST_FOR_BIN * size),
                                        clbi_shape_count(source) / outer / LEAST_FOR_PART);
    return worthwhile < policy->scatter_parts / outer ? 1
                                                      : clbi_max(policy->scatter_parts / outer, 1);
}

/* Each part's bins lie as the source does, and the parts follow each other. */
static void lay_out_bins(clbi_layout *layout, const clbi_layout *source, int dim, int64_t parts,
                         int64_t size)
{
    clbi_shape shape = source->shape;
    shape.size[dim] = size;
    clbi_layout_like(layout, &shape, source);
    for (int d = layout->shape.rank++; d > dim; d--) {
        layout->shape.size[d] = layout->shape.size[d - 1];
        layout->stride[d] = layout->stride[d - 1];
    }
    layout->shape.size[dim] = parts;
    layout->stride[dim] = clbi_shape_count(&shape);
}

/* What each of `size` bins in a line gets from the values that name it, in the widened dtype. */
static int fill_bins(clbi_graph_builder *s, lines put, int64_t size, const clbi_policy *policy)
{
    const clbi_layout source = s->graph->nodes[put.source].layout;
    const clb_dtype dtype = clbi_dtype_widened(clbi_build_dtype(s, put.source));
    const int dim = put.dim;
    const int64_t count = source.shape.size[dim];
    const int64_t length = clbi_ceil_div(count, count_parts(&source.shape, dim, size, policy));
    const int64_t parts = clbi_ceil_div(count, length);
    int values = CLBI_BUILD(s, clbi_graph_cast, put.source, dtype);
    values = clbi_build_split(s, values, dim, length, clbi_bin_identity(put.combine, dtype));
    const int index = clbi_build_split(s, put.index, dim, length, clb_operand_int(0));
    clbi_layout layout;
    lay_out_bins(&layout, &source, dim, parts, size);
    int bins = blank_bins(s, &layout.shape, dtype);
    bins = accumulate(s, bins, &layout, index, values, dim + 1, put.combine);
    int all = clbi_build_range(s, bins, dim, 0, 1);
    for (int64_t part = 1; part < parts; part++)
        all = clbi_build_op(s, put.combine, all, clbi_build_range(s, bins, dim, part, 1));
    return CLBI_BUILD(s, clbi_graph_squeeze, all, (clbi_dims)1 << dim);
}

static int combine_with_base(clbi_graph_builder *s, int base, int values, clbi_op combine)
{
    const clb_dtype dtype = clbi_build_dtype(s, base), wide = clbi_dtype_widened(dtype);
    base = CLBI_BUILD(s, clbi_graph_cast, base, wide);
    values = CLBI_BUILD(s, clbi_graph_cast, values, wide);
    return CLBI_BUILD(s, clbi_graph_cast, clbi_build_op(s, combine, base, values), dtype);
}

/* Each row takes the one at the last place that names it, so no row is written twice. */
static int assign_rows(clbi_graph_builder *s, lines put, int index, const clbi_policy *policy)
{
    const clbi_shape shape = clbi_build_shape(s, put.base);
    const int places = CLBI_BUILD(s, clbi_graph_position, clbi_graph_shape(s->graph, index), 1);
    const int last =
        fill_bins(s, (lines){0, index, places, 0, CLB_OP_MAXIMUM}, shape.size[0], policy);
    const int zero = clbi_build_integer(s, 0);
    const int is_named = clbi_build_op(s, CLB_OP_GE, last, zero);
    const int place = clbi_build_op(s, CLB_OP_MAXIMUM, last, zero);
    const int value = CLBI_BUILD(s, clbi_graph_take, put.source, place);
    return clbi_build_where(s, clbi_build_pad_rank(s, is_named, shape.rank), value, put.base);
}

/* The rows of one node, and then those of another. */
static int concatenate(clbi_graph_builder *s, int first, int second)
{
    clbi_shape shape = clbi_build_shape(s, first);
    const int64_t count = shape.size[0];
    shape.size[0] += clbi_build_shape(s, second).size[0];
    const clbi_view head = clbi_view_of_range(&shape, 0, 0, count);
    const clbi_view tail = clbi_view_of_range(&shape, 0, count, shape.size[0] - count);
    int all = clbi_build_full(s, &shape, clb_operand_int(0), clbi_build_dtype(s, first));
    all = CLBI_BUILD(s, clbi_graph_update, all, &head, first);
    return CLBI_BUILD(s, clbi_graph_update, all, &tail, second);
}

/* Each row of the base is the first that its bin gets, which spares a pass to combine the two.
 * That pays if the base is not much smaller than the source. */
static int combine_rows(clbi_graph_builder *s, lines put, const clbi_layout *layout)
{
    const clb_dtype dtype = clbi_build_dtype(s, put.base), wide = clbi_dtype_widened(dtype);
    clbi_shape column = clbi_build_shape(s, put.index);
    column.size[0] = layout->shape.size[0];
    const int index = concatenate(s, CLBI_BUILD(s, clbi_graph_position, &column, 1), put.index);
    const int values = concatenate(s, put.base, put.source);
    const int bins = blank_bins(s, &layout->shape, wide);
    return CLBI_BUILD(s, clbi_graph_cast,
                      accumulate(s, bins, layout, index, values, 0, put.combine), dtype);
}

static int put_in_order(clbi_graph_builder *s, lines put, const clbi_policy *policy)
{
    clbi_layout layout;
    clbi_graph_dense_layout(&layout, s->graph, put.base);
    if (put.combine == CLB_OP_COPY)
        return accumulate(s, put.base, &layout, put.index, put.source, put.dim, CLB_OP_COPY);
    const int bins = fill_bins(s, put, layout.shape.size[put.dim], policy);
    return combine_with_base(s, put.base, bins, put.combine);
}

/* Along a dimension */

/* With one index for each line, each element only asks whether it is the one. */
static int put_one_in_each(clbi_graph_builder *s, lines put)
{
    const int places = CLBI_BUILD(s, clbi_graph_position, clbi_graph_shape(s->graph, put.base),
                                  (clbi_dims)1 << put.dim);
    const int is_named = clbi_build_op(s, CLB_OP_EQ, places, put.index);
    const int values = put.combine == CLB_OP_COPY
                           ? put.source
                           : combine_with_base(s, put.base, put.source, put.combine);
    return clbi_build_where(s, is_named, values, put.base);
}

/* The index before it was flattened, if a put is that of a scatter along a dimension; or else
 * CLBI_NO_NODE. */
static int find_lines(int *dim, const clbi_graph *graph, const clbi_node *put)
{
    int offsets = put->operands[1];
    for (const clbi_node *node = &graph->nodes[offsets];
         (node->kind == CLBI_NODE_STORE && node->code != CLBI_ALWAYS_COPIES) ||
         (node->kind == CLBI_NODE_RESHAPE &&
          clbi_is_true_reshape(node, &graph->nodes[node->operands[0]]));
         node = &graph->nodes[offsets])
        offsets = node->operands[0];
    return put->layout.shape.rank == 1 && clbi_graph_shape(graph, offsets)->rank < CLBI_MAX_RANK
               ? clbi_graph_index_along(dim, graph, offsets)
               : CLBI_NO_NODE;
}

static int put_along(clbi_graph_builder *s, const clbi_node *whole, int index, int dim,
                     const clbi_policy *policy)
{
    clbi_shape shape = clbi_build_shape(s, index);
    const int64_t count = shape.size[dim];
    lines put = {.index = index, .dim = dim, .combine = whole->code};
    put.source = CLBI_BUILD(s, clbi_graph_reshape, whole->operands[2], &shape);
    shape.size[dim] = whole->layout.shape.size[0] / (clbi_shape_count(&shape) / count);
    put.base = CLBI_BUILD(s, clbi_graph_reshape, whole->operands[0], &shape);
    if (s->status != CLB_OK)
        return 0;
    const int value = count == 1 ? put_one_in_each(s, put) : put_in_order(s, put, policy);
    return CLBI_BUILD(s, clbi_graph_reshape, value, &whole->layout.shape);
}

bool clbi_put_is_sparse(const clbi_graph *graph, const clbi_node *put, const clbi_policy *policy)
{
    /* Even if it only assigns, the other ways would copy every element. */
    const int64_t count = clbi_graph_shape(graph, put->operands[1])->size[0];
    return !suits_counters(put, count, policy) &&
           (policy->scatter_parts == 0 || !suits_bins(&put->layout, count, CLB_OP_ADD));
}

int clbi_decompose_put(clbi_graph_builder *s, const clbi_node *whole, const clbi_policy *policy)
{
    const int base = whole->operands[0], index = whole->operands[1], source = whole->operands[2];
    const clbi_op combine = whole->code;
    const clbi_shape *shape = &whole->layout.shape;
    const int64_t count = clbi_build_shape(s, index).size[0];
    if (suits_counters(whole, count, policy))
        return add_to_counters(s, base, index, source, policy);
    int dim = 0;
    const int along = find_lines(&dim, s->graph, whole);
    const bool in_order = policy->scatter_parts > 0 && suits_bins(&whole->layout, count, combine);
    if (along != CLBI_NO_NODE &&
        (in_order || (policy->takes_masks && clbi_build_shape(s, along).size[dim] == 1)))
        return put_along(s, whole, along, dim, policy);
    if (!in_order) {
        const clbi_placement rows = clbi_build_placement(s, base, index, source, combine, policy);
        return CLBI_BUILD(s, clbi_graph_place, base, rows.index, rows.values, rows.mask);
    }
    const lines put = {base, clbi_build_pad_rank(s, index, shape->rank), source, 0, combine};
    if (combine == CLB_OP_COPY && clbi_shape_count(shape) > shape->size[0])
        return assign_rows(s, put, index, policy);
    clbi_layout layout;
    clbi_graph_dense_layout(&layout, s->graph, base);
    if (combine != CLB_OP_COPY && layout.stride[0] >= WIDE && 2 * shape->size[0] >= count &&
        count_parts(clbi_graph_shape(s->graph, source), 0, shape->size[0], policy) == 1)
        return combine_rows(s, put, &layout);
    return put_in_order(s, put, policy);
}

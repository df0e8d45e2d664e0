/* Decomposing a scatter, which combines values into a tensor by their indices.
 *
 * Note [put]
 * Atomics would give other bits on every run, so there are two other ways.
 *
 * A device with a few fast cores walks the indices in order. They are cut into a part for each
 * core, and each part accumulates into bins of its own, which then meet in a fixed order.
 *
 * Any device can sort the indices, which brings equal ones together in their original order. A scan
 * that restarts at each new index then combines their values, and only the last of each run is
 * stored, so no two points store to one element. */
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

static int put_sorted(clbi_graph_builder *s, int base, int index, int source, clbi_op combine,
                      const clbi_policy *policy)
{
    const clb_dtype dtype = clbi_build_dtype(s, base);
    const int rank = clbi_build_shape(s, base).rank;
    int order = CLBI_BUILD(s, clbi_graph_argsort, index, 0, false);
    const clbi_node sort = s->graph->nodes[order];
    if (sort.kind == CLBI_NODE_SORT)
        order = clbi_decompose_sort(s, &sort);
    int sorted = CLBI_BUILD(s, clbi_graph_take, index, order);
    sorted = CLBI_BUILD(s, clbi_graph_store, sorted);
    int values = CLBI_BUILD(s, clbi_graph_take, source, order);
    if (combine != CLB_OP_COPY) {
        const int starts = clbi_build_pad_rank(s, differs_from_neighbour(s, sorted, false), rank);
        values = CLBI_BUILD(s, clbi_graph_cast, values, clbi_dtype_widened(dtype));
        values = clbi_decompose_scan(s, (clbi_scan){values, starts, combine, 0}, policy);
        int old = CLBI_BUILD(s, clbi_graph_take, base, sorted);
        old = CLBI_BUILD(s, clbi_graph_cast, old, clbi_dtype_widened(dtype));
        values = clbi_build_op(s, combine, old, values);
        values = CLBI_BUILD(s, clbi_graph_cast, values, dtype);
    }
    clbi_node node = {.kind = CLBI_NODE_SCATTER,
                      .dtype = dtype,
                      .noperands = 4,
                      .operands = {values, base},
                      .in_memory = true};
    node.operands[2] = clbi_build_pad_rank(s, sorted, rank);
    node.operands[3] = clbi_build_pad_rank(s, differs_from_neighbour(s, sorted, true), rank);
    clbi_graph_dense_layout(&node.layout, s->graph, base);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* In order */

/* Plain additions in float64 keep a float32 sum within its bound, up to this many terms. */
#define MOST_PLAIN_TERMS (INT64_C(1) << 32)

/* The dtype in which bins accumulate. */
static clb_dtype dtype_of_bins(clb_dtype dtype, clbi_op combine)
{
    const bool is_float_sum = combine == CLB_OP_ADD && clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT;
    return is_float_sum ? CLB_FLOAT64 : clbi_dtype_widened(dtype);
}

/* Sorting takes a few dozen steps for each index, and bins a few for each element of the base. */
static bool suits_bins(const clbi_node *base, int64_t count, clbi_op combine)
{
    enum { SORTING_STEPS = 30 };
    const clbi_shape *shape = &base->layout.shape;
    const int64_t bins = combine == CLB_OP_COPY ? shape->size[0] : clbi_shape_count(shape);
    return shape->rank < CLBI_MAX_RANK && count > 1 && count <= MOST_PLAIN_TERMS &&
           (combine != CLB_OP_ADD || base->dtype != CLB_FLOAT64) &&
           (bins / SORTING_STEPS <= count || shape->size[0] <= count / 2);
}

/* What each of `size` bins gets from the values that its index names. It starts from `nothing`. */
static int fill_bins(clbi_graph_builder *s, int64_t size, int index, int values, clbi_op combine,
                     clb_operand nothing, const clbi_policy *policy)
{
    enum { LEAST_FOR_BIN = 4, LEAST_FOR_PART = 1 << 14 };
    clbi_shape shape = clbi_build_shape(s, values);
    const int64_t count = shape.size[0];
    int64_t parts = policy->scatter_parts;
    if (count / parts < LEAST_FOR_BIN * size || clbi_shape_count(&shape) / parts < LEAST_FOR_PART)
        parts = 1;
    const int64_t length = clbi_ceil_div(count, parts);
    values = clbi_build_segments(s, values, 0, length, nothing);
    index = clbi_build_segments(s, index, 0, length, clb_operand_int(0));
    const clbi_shape of_parts = {.rank = 2, .size = {clbi_build_shape(s, index).size[0], 1}};
    const int part = CLBI_BUILD(s, clbi_graph_position, &of_parts, 1);
    const int first_bin = clbi_build_op(s, CLB_OP_MUL, part, clbi_build_integer(s, size));
    index = clbi_build_op(s, CLB_OP_ADD, index, first_bin);

    shape.size[0] = parts * size;
    clbi_node node = {.kind = CLBI_NODE_SCATTER,
                      .dtype = dtype_of_bins(clbi_build_dtype(s, values), combine),
                      .code = combine,
                      .noperands = 3,
                      .reduced = 1 << 1,
                      .in_memory = true};
    node.operands[0] = CLBI_BUILD(s, clbi_graph_cast, values, node.dtype);
    node.operands[1] = clbi_build_full(s, &shape, nothing, node.dtype);
    node.operands[2] = clbi_build_pad_rank(s, index, shape.rank + 1);
    clbi_layout_row_major(&node.layout, &shape);
    int bins = CLBI_BUILD(s, clbi_graph_add, &node);
    for (int64_t half = parts * size / 2; half >= size; half /= 2) {
        const int first = clbi_build_range(s, bins, 0, 0, half);
        bins = clbi_build_op(s, combine, first, clbi_build_range(s, bins, 0, half, half));
    }
    return bins;
}

static int combine_in_order(clbi_graph_builder *s, int base, int index, int source, clbi_op combine,
                            const clbi_policy *policy)
{
    const clb_dtype dtype = clbi_build_dtype(s, base);
    const clb_dtype wide = dtype_of_bins(dtype, combine);
    const int64_t size = clbi_build_shape(s, base).size[0];
    const int bins =
        fill_bins(s, size, index, source, combine, clbi_bin_identity(combine, wide), policy);
    const int all = clbi_build_op(s, combine, CLBI_BUILD(s, clbi_graph_cast, base, wide), bins);
    return CLBI_BUILD(s, clbi_graph_cast,
                      CLBI_BUILD(s, clbi_graph_cast, all, clbi_dtype_widened(dtype)), dtype);
}

/* Each element takes the value at the last place that names it. */
static int assign_in_order(clbi_graph_builder *s, int base, int index, int source,
                           const clbi_policy *policy)
{
    const clbi_shape shape = clbi_build_shape(s, base);
    const int places = CLBI_BUILD(s, clbi_graph_position, clbi_graph_shape(s->graph, index), 1);
    const int last = fill_bins(s, shape.size[0], index, places, CLB_OP_MAXIMUM,
                               clbi_bin_identity(CLB_OP_MAXIMUM, CLB_INT64), policy);
    const int zero = clbi_build_integer(s, 0);
    const int is_named = clbi_build_op(s, CLB_OP_GE, last, zero);
    const int place = clbi_build_op(s, CLB_OP_MAXIMUM, last, zero);
    const int value = CLBI_BUILD(s, clbi_graph_take, source, place);
    return clbi_build_where(s, clbi_build_pad_rank(s, is_named, shape.rank), value, base);
}

int clbi_decompose_put(clbi_graph_builder *s, const clbi_node *whole, const clbi_policy *policy)
{
    const int base = whole->operands[0], index = whole->operands[1], source = whole->operands[2];
    const clbi_op combine = whole->code;
    if (policy->scatter_parts == 0 ||
        !suits_bins(whole, clbi_build_shape(s, index).size[0], combine))
        return put_sorted(s, base, index, source, combine, policy);
    return combine == CLB_OP_COPY ? assign_in_order(s, base, index, source, policy)
                                  : combine_in_order(s, base, index, source, combine, policy);
}

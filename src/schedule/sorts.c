/* Decomposing a sort, or a selection from its order. Any dtype becomes signed integer keys. */
#include "base/arithmetic.h"
#include "schedule/pieces.h"

#include <math.h>

static int constant_like(clbi_graph_builder *s, int node, int64_t value)
{
    return CLBI_BUILD(s, clbi_graph_number, CLBI_CONSTANT, clb_operand_int(value),
                      clbi_build_dtype(s, node));
}

/* Keys */

static clb_dtype signed_of_bits(int64_t bits)
{
    return bits <= 8 ? CLB_INT8 : bits <= 16 ? CLB_INT16 : bits <= 32 ? CLB_INT32 : CLB_INT64;
}

/* What CLBI_OP_FLOAT_ORDER is to the wider floats. */
static int half_order(clbi_graph_builder *s, int operand)
{
    const int64_t infinity = clbi_build_dtype(s, operand) == CLB_FLOAT16 ? 0x7c00 : 0x7f80;
    const int bits = CLBI_BUILD(s, clbi_graph_bit_cast, operand, CLB_INT16);
    const int zero = constant_like(s, bits, 0);
    const int top = constant_like(s, bits, INT16_MAX);
    const int size = clbi_build_op(s, CLB_OP_BITWISE_AND, bits, top);
    const int is_nan = clbi_build_op(s, CLB_OP_GT, size, constant_like(s, bits, infinity));
    const int is_negative = clbi_build_op(s, CLB_OP_LT, bits, zero);
    const int negated = clbi_build_op(s, CLB_OP_SUB, zero, size);
    return clbi_build_where(s, is_nan, top, clbi_build_where(s, is_negative, negated, size));
}

/* A signed integer of the operand's size, which sorts as it does. */
static int key_of(clbi_graph_builder *s, int operand, bool descending)
{
    const clb_dtype dtype = clbi_build_dtype(s, operand);
    const clbi_shape shape = clbi_build_shape(s, operand);
    const int64_t bits = 8 * (int64_t)clb_dtype_size(dtype);
    const clb_dtype narrow = signed_of_bits(bits);
    const int key =
        clbi_dtype_is_half(dtype) ? half_order(s, operand)
        : clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT
            ? CLBI_BUILD(s, clbi_graph_op, CLBI_OP_FLOAT_ORDER, narrow, &shape, &operand)
            : CLBI_BUILD(s, clbi_graph_cast, operand, narrow);
    const bool is_unsigned =
        clbi_dtype_kind(dtype) == CLBI_KIND_INTEGER && !clbi_dtype_is_signed_integer(dtype);
    const int64_t least = -(INT64_MAX >> (64 - bits)) - 1;
    const int64_t flipped_bits = (is_unsigned ? least : 0) ^ (descending ? -1 : 0);
    if (flipped_bits == 0)
        return key;
    return clbi_build_op(s, CLB_OP_BITWISE_XOR, key, constant_like(s, key, flipped_bits));
}

/* Whole orders */

/* The node that stores the first `count` places of each row's order. */
static clbi_node describe_sort(clbi_graph_builder *s, int keys, int64_t count)
{
    clbi_shape shape = clbi_build_shape(s, keys);
    clbi_node node = {.kind = CLBI_NODE_KEY_SORT,
                      .dtype = CLB_INT64,
                      .code = 8 * (int)clb_dtype_size(clbi_build_dtype(s, keys)),
                      .noperands = 1,
                      .in_memory = true};
    node.operands[0] = CLBI_BUILD(s, clbi_graph_contiguous, keys);
    if (s->status != CLB_OK)
        return node;
    node.reduced = (clbi_dims)1 << (shape.rank - 1);
    shape.size[shape.rank - 1] = count;
    clbi_layout_row_major(&node.layout, &shape);
    return node;
}

static int64_t length_of(const clbi_graph_builder *s, int node)
{
    const clbi_shape shape = clbi_build_shape(s, node);
    return shape.rank > 0 ? shape.size[shape.rank - 1] : 1;
}

static int sort_keys(clbi_graph_builder *s, int keys)
{
    const clbi_node node = describe_sort(s, keys, length_of(s, keys));
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

int clbi_build_index_order(clbi_graph_builder *s, int index, int64_t size)
{
    const clbi_shape shape = clbi_build_shape(s, index);
    if (length_of(s, index) == 1)
        return clbi_build_full(s, &shape, clb_operand_int(0), CLB_INT64);
    int bits = 1;
    while ((size - 1) >> bits > 0)
        bits++;
    index = CLBI_BUILD(s, clbi_graph_cast, index, signed_of_bits(bits + 1));
    clbi_node node = describe_sort(s, index, length_of(s, index));
    node.code = bits;
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* Selections from the rows of a matrix */

static int take_along_rows(clbi_graph_builder *s, int matrix, int places)
{
    const clbi_shape shape = clbi_build_shape(s, matrix);
    const clbi_shape flat = {.rank = 1, .size = {clbi_shape_count(&shape)}};
    const int row = CLBI_BUILD(s, clbi_graph_position, &shape, 1);
    const int start = clbi_build_op(s, CLB_OP_MUL, row, clbi_build_integer(s, shape.size[1]));
    const int offsets = clbi_build_op(s, CLB_OP_ADD, start, places);
    const int elements = CLBI_BUILD(s, clbi_graph_reshape, matrix, &flat);
    return CLBI_BUILD(s, clbi_graph_take, elements, offsets);
}

/* A sort takes many short rows at once, and a selection does not. */
static bool suits_selection(int64_t length, int64_t count, const clbi_policy *policy)
{
    enum { SHORT_ROW = 128 };
    return count <= policy->most_selected && length > clbi_max(SHORT_ROW, 2 * count) &&
           length <= INT32_MAX;
}

static int find_first(clbi_graph_builder *s, int matrix, int64_t count, bool descending,
                      const clbi_policy *policy);

/* The places, in order, among which the first `count` of each row must be: those of the `count`
 * segments whose best keys sort first, and those after the last whole segment. */
static int find_candidates(clbi_graph_builder *s, int matrix, int64_t count, bool descending,
                           const clbi_policy *policy)
{
    const clbi_shape shape = clbi_build_shape(s, matrix);
    const int64_t rows = shape.size[0], size = shape.size[1];
    const int64_t length = INT64_C(1) << lround(log2((double)size / (double)count) / 2);
    const int64_t whole = size - size % length, taken = count * length;
    int best = clbi_build_range(s, matrix, 1, 0, whole);
    best = key_of(s, clbi_build_split(s, best, 1, length, clb_operand_int(0)), descending);
    best = CLBI_BUILD(s, clbi_graph_reduce, best, CLB_OP_MINIMUM, 1 << 2);
    best = CLBI_BUILD(s, clbi_graph_squeeze, best, 1 << 2);
    int chosen = find_first(s, best, count, false, policy);
    chosen = take_along_rows(s, chosen, clbi_build_index_order(s, chosen, whole / length));

    const clbi_shape segments = {.rank = 3, .size = {rows, count, length}};
    const clbi_shape joined = {.rank = 2, .size = {rows, taken}};
    const clbi_shape all = {.rank = 2, .size = {rows, taken + size - whole}};
    const int within = CLBI_BUILD(s, clbi_graph_position, &segments, 1 << 2);
    int places = clbi_build_op(s, CLB_OP_MUL, chosen, clbi_build_integer(s, length));
    places = clbi_build_op(s, CLB_OP_ADD, clbi_build_pad_rank(s, places, 3), within);
    places = CLBI_BUILD(s, clbi_graph_reshape, places, &joined);
    if (whole == size)
        return places;
    int rest = CLBI_BUILD(s, clbi_graph_position, &all, 1 << 1);
    rest = clbi_build_op(s, CLB_OP_ADD, rest, clbi_build_integer(s, whole - taken));
    rest = CLBI_BUILD(s, clbi_graph_expand, rest, &all);
    const clbi_view front = clbi_view_of_range(&all, 1, 0, taken);
    return CLBI_BUILD(s, clbi_graph_update, rest, &front, places);
}

static int find_first(clbi_graph_builder *s, int matrix, int64_t count, bool descending,
                      const clbi_policy *policy)
{
    enum { LEAST_FOR_EACH = 16, LEAST_ELEMENTS = 1 << 15 }; /* for which segments pay */
    if (s->status != CLB_OK)
        return 0;
    const clbi_shape shape = clbi_build_shape(s, matrix);
    const int64_t size = shape.size[1];
    const bool selects = suits_selection(size, count, policy);
    if (!(selects && size <= policy->longest_selection) && size / LEAST_FOR_EACH >= count &&
        clbi_shape_count(&shape) >= LEAST_ELEMENTS) {
        const int places = find_candidates(s, matrix, count, descending, policy);
        const int candidates = take_along_rows(s, matrix, places);
        return take_along_rows(s, places, find_first(s, candidates, count, descending, policy));
    }
    const int keys = key_of(s, matrix, descending);
    if (!selects)
        return clbi_build_range(s, sort_keys(s, keys), 1, 0, count);
    const clbi_node node = describe_sort(s, keys, count);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

static int find_rank(clbi_graph_builder *s, int keys, int rank, const clbi_policy *policy)
{
    if (!suits_selection(length_of(s, keys), 1, policy))
        return take_along_rows(s, sort_keys(s, keys), rank);
    clbi_node node = describe_sort(s, keys, 1);
    if (s->graph->nodes[rank].kind != CLBI_NODE_NUMBER) {
        rank = CLBI_BUILD(s, clbi_graph_expand, rank, &node.layout.shape);
        rank = CLBI_BUILD(s, clbi_graph_contiguous, rank);
    }
    node.operands[node.noperands++] = rank;
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

int clbi_decompose_sort(clbi_graph_builder *s, const clbi_node *whole, const clbi_policy *policy)
{
    const int operand = whole->operands[0];
    const int64_t count = whole->layout.shape.size[whole->layout.shape.rank - 1];
    if (whole->noperands > 1)
        return find_rank(s, key_of(s, operand, whole->code), whole->operands[1], policy);
    if (count < length_of(s, operand))
        return find_first(s, operand, count, whole->code, policy);
    return sort_keys(s, key_of(s, operand, whole->code));
}

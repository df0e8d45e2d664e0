/* Decomposing a sort: any dtype becomes int64 keys. */
#include "schedule/pieces.h"

/* An int64 that sorts as the operand does. */
static int key_of(clbi_graph_builder *s, int operand, bool descending)
{
    const clb_dtype dtype = clbi_dtype_widened(clbi_build_dtype(s, operand));
    const clbi_shape shape = clbi_build_shape(s, operand);
    int key = CLBI_BUILD(s, clbi_graph_cast, operand, dtype);
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT)
        key = CLBI_BUILD(s, clbi_graph_op, CLBI_OP_FLOAT_ORDER,
                         dtype == CLB_FLOAT64 ? CLB_INT64 : CLB_INT32, &shape, (const int[]){key});
    key = CLBI_BUILD(s, clbi_graph_cast, key, CLB_INT64);
    const int64_t flipped_bits = (dtype == CLB_UINT64 ? INT64_MIN : 0) ^ (descending ? -1 : 0);
    if (flipped_bits == 0)
        return key;
    const int flips = clbi_build_integer(s, flipped_bits);
    return clbi_build_op(s, CLB_OP_BITWISE_XOR, key, flips);
}

int clbi_decompose_sort(clbi_graph_builder *s, const clbi_node *whole)
{
    const int keys = key_of(s, whole->operands[0], whole->code);
    clbi_node node = *whole;
    node.kind = CLBI_NODE_KEY_SORT;
    node.code = 0;
    node.operands[0] = CLBI_BUILD(s, clbi_graph_contiguous, keys);
    node.in_memory = true;
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

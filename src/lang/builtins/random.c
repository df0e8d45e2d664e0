/* The primitives that draw random bits. The library makes every distribution from those.
 *
 * Note [Draws]
 * A context has a seed, and counts its draws. A draw is a tensor of random bits, each element of
 * which is a function of the seed, the draw's number and the element's row-major position. So it is
 * an element-wise op like any other: it fuses, streams and is computed again for a gradient, and no
 * schedule changes it. The seed and the number are plain numbers that each run passes in. A text
 * numbers its draws in the order in which it makes them, used or not, so it gets the values that
 * the same calls would get one by one. */
#include "graph/builder.h"
#include "graph/indexing.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/lengths.h"

/* Row-major positions that leave out any padding (graph/padding.h), so that a draw does not depend
 * on whether its sizes change. Each padded dimension starts a group, with positions of its own. */
static clb_status real_positions(int *out, clbi_graph *graph, const clbi_shape *shape)
{
    clbi_graph_builder s = {.graph = graph};
    int positions = CLBI_NO_NODE, first = 0;
    do {
        int end = first + (first < shape->rank);
        int64_t inner = 1;
        for (; end < shape->rank && !clbi_shape_mark(shape, end); end++)
            inner *= shape->size[end];
        const clbi_dims group = clbi_dims_all(end) & ~clbi_dims_all(first);
        int within = CLBI_BUILD(&s, clbi_graph_position, shape, group);
        if (first > 0) {
            const int entry = graph->lengths[clbi_shape_mark(shape, first)].entry;
            const int length =
                CLBI_BUILD(&s, clbi_graph_number, entry, clb_operand_none(), CLB_INT64);
            const int count = clbi_build_op(&s, CLB_OP_MUL, length, clbi_build_integer(&s, inner));
            within = clbi_build_op(&s, CLB_OP_ADD, clbi_build_op(&s, CLB_OP_MUL, positions, count),
                                   within);
        }
        positions = within;
        first = end;
    } while (first < shape->rank);
    return clbi_build_finish(out, &s, positions);
}

static clb_status draw(clbi_object *out, const clbi_invocation *call)
{
    const clbi_op op = call->function->code;
    clbi_graph *graph = call->run->lowering.graph;
    clbi_shape shape;
    CLB_TRY(clbi_read_sizes(&shape, call->run, call->arguments));
    CLB_TRY(clbi_shape_check(&shape));

    int entries[2], operands[CLBI_MAX_ARITY] = {0}, node;
    CLB_TRY(clbi_guards_add_draw(&entries[0], &entries[1], call->run->guards));
    CLB_TRY(real_positions(&node, graph, &shape));
    CLB_TRY(clbi_graph_cast(&operands[0], graph, node, CLB_UINT64));
    for (int i = 0; i < 2; i++)
        CLB_TRY(
            clbi_graph_number(&operands[1 + i], graph, entries[i], clb_operand_none(), CLB_UINT64));
    const clb_dtype dtype = op == CLBI_OP_RANDOM_WORD ? CLB_UINT32 : CLB_UINT64;
    CLB_TRY(clbi_graph_op(&node, graph, op, dtype, &shape, operands));
    return clbi_tensor_object(out, call->run, &(clbi_value){.node = node});
}

static clb_status check_weights(clbi_object *out, const clbi_invocation *call)
{
    (void)out;
    clbi_value suffice;
    CLB_TRY(clbi_read_tensor(&suffice, NULL, call->run, call->arguments));
    return clbi_graph_check_weights(call->run->lowering.graph, suffice.node);
}

// clang-format off
const clbi_function clbi_random_functions[] = {
    CLBI_HEADING(CLBI_IN_PRIM, 0),
    CLBI_BUILTIN("draw32", draw, CLBI_OP_RANDOM_WORD, "shape", "The next draw, as uint32."),
    CLBI_BUILTIN("draw64", draw, CLBI_OP_RANDOM_BITS, "shape", "The next draw, as uint64."),
    CLBI_BUILTIN("check_weights", check_weights, 0, "suffice",
                 "Fails as a bad index does, unless each row's weights suffice to draw from."),
    {0},
};
// clang-format on

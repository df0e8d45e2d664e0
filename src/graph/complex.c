/* The nodes that take complex numbers apart and put them together. See Note [Complex]. */
#include "graph/complex.h"

#include "graph/builder.h"

/* What an element-wise op of these operands would be, with another kind. */
clb_status clbi_graph_complex(int *out, clbi_graph *graph, int real, int imag)
{
    clbi_graph_builder s = {.graph = graph};
    const int sum = clbi_build_op(&s, CLB_OP_ADD, real, imag);
    clbi_node node = graph->nodes[sum];
    node.kind = CLBI_NODE_COMPLEX;
    node.code = 0;
    node.dtype = clbi_dtype_complex(node.dtype);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_add, &node));
}

clb_status clbi_graph_complex_number(int *out, clbi_graph *graph, const int entries[2],
                                     const clb_operand parts[2])
{
    int nodes[2];
    for (int k = 0; k < 2; k++)
        CLB_TRY(clbi_graph_number(&nodes[k], graph, entries[k], parts[k], CLB_FLOAT64));
    return clbi_graph_complex(out, graph, nodes[0], nodes[1]);
}

static int part_of(clbi_graph_builder *s, int operand, clbi_lens which)
{
    clbi_node node = clbi_graph_derive(s->graph, CLBI_NODE_PART, operand);
    node.code = (int)which;
    node.dtype = clbi_dtype_part(node.dtype);
    clbi_graph_dense_layout(&node.layout, s->graph, operand);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

static int negated(clbi_graph_builder *s, int operand)
{
    return clbi_build_op(s, CLB_OP_NEG, operand, 0);
}

clb_status clbi_graph_conj(int *out, clbi_graph *graph, int operand)
{
    clbi_graph_builder s = {.graph = graph};
    *out = operand;
    if (!clbi_dtype_is_complex(graph->nodes[operand].dtype))
        return CLB_OK;
    const int real = part_of(&s, operand, CLBI_LENS_REAL);
    const int imag = negated(&s, part_of(&s, operand, CLBI_LENS_IMAG));
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_complex, real, imag));
}

bool clbi_layout_through(clbi_layout *layout, clbi_lens lens)
{
    clbi_shape *shape = &layout->shape;
    if (lens == CLBI_LENS_COMPLEX) {
        bool is_even = layout->stride[--shape->rank] == 1 && layout->offset % 2 == 0;
        layout->offset /= 2;
        for (int d = 0; d < shape->rank; d++) {
            is_even &= layout->stride[d] % 2 == 0 || shape->size[d] == 1;
            layout->stride[d] /= 2;
        }
        return is_even;
    }
    layout->offset = 2 * layout->offset + (lens == CLBI_LENS_IMAG);
    for (int d = 0; d < shape->rank; d++)
        layout->stride[d] *= 2;
    if (lens != CLBI_LENS_PAIRS)
        return true;
    if (shape->rank == CLBI_MAX_RANK)
        return false;
    shape->name[shape->rank] = shape->mark[shape->rank] = 0;
    shape->size[shape->rank] = 2;
    layout->stride[shape->rank++] = 1;
    return true;
}

clb_status clbi_graph_interleave(int *out, clbi_graph *graph, int real, int imag,
                                 const clbi_layout *like)
{
    clbi_graph_builder s = {.graph = graph};
    clbi_layout layout = *like;
    CLB_TRY(clbi_rank_check((size_t)layout.shape.rank + 1));
    (void)clbi_layout_through(&layout, CLBI_LENS_PAIRS);
    const int rank = layout.shape.rank;
    const clbi_node place = {.kind = CLBI_NODE_POSITION,
                             .dtype = CLB_INT32,
                             .layout = {.shape = {.rank = 1, .size = {2}}, .stride = {1}}};
    const int position = CLBI_BUILD(&s, clbi_graph_add, &place);
    const int is_imag = CLBI_BUILD(&s, clbi_graph_cast, position, CLB_BOOL);
    real = clbi_build_pad_rank(&s, real, rank);
    imag = clbi_build_pad_rank(&s, imag, rank);
    const int chosen = clbi_build_where(&s, is_imag, imag, real);
    clbi_node node = graph->nodes[chosen];
    node.layout = layout;
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_add, &node));
}

static int from_pairs(clbi_graph_builder *s, int pairs)
{
    const int last = clbi_build_shape(s, pairs).rank - 1;
    int parts[2];
    for (int k = 0; k < 2; k++) {
        const int column = clbi_build_range(s, pairs, last, k, 1);
        parts[k] = CLBI_BUILD(s, clbi_graph_squeeze, column, (clbi_dims)1 << last);
    }
    return CLBI_BUILD(s, clbi_graph_complex, parts[0], parts[1]);
}

clb_status clbi_graph_through(int *out, clbi_graph *graph, int operand, clbi_lens lens)
{
    clbi_graph_builder s = {.graph = graph};
    if (lens == CLBI_LENS_COMPLEX)
        return clbi_build_finish(out, &s, from_pairs(&s, operand));
    if (lens != CLBI_LENS_PAIRS)
        return clbi_build_finish(out, &s, part_of(&s, operand, lens));
    clbi_layout like;
    clbi_graph_dense_layout(&like, graph, operand);
    const int real = part_of(&s, operand, CLBI_LENS_REAL);
    const int imag = part_of(&s, operand, CLBI_LENS_IMAG);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_interleave, real, imag, &like));
}

clb_status clbi_graph_write_through(int *out, clbi_graph *graph, int base, clbi_lens lens,
                                    int value)
{
    if (lens == CLBI_LENS_PAIRS || lens == CLBI_LENS_COMPLEX)
        return clbi_graph_through(out, graph, value,
                                  lens == CLBI_LENS_PAIRS ? CLBI_LENS_COMPLEX : CLBI_LENS_PAIRS);
    clbi_graph_builder s = {.graph = graph};
    const int real = lens == CLBI_LENS_REAL ? value : part_of(&s, base, CLBI_LENS_REAL);
    const int imag = lens == CLBI_LENS_IMAG ? value : part_of(&s, base, CLBI_LENS_IMAG);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_complex, real, imag));
}

clb_status clbi_complex_gradient(int *out, clbi_graph *graph, int node, int operand, int gradient)
{
    clbi_graph_builder s = {.graph = graph};
    const clbi_node own = graph->nodes[node];
    if (own.kind == CLBI_NODE_COMPLEX) {
        const int part = part_of(&s, gradient, operand == 0 ? CLBI_LENS_REAL : CLBI_LENS_IMAG);
        return clbi_build_finish(out, &s, operand == 0 ? part : negated(&s, part));
    }
    if (own.code == CLBI_LENS_REAL)
        return clbi_graph_cast(out, graph, gradient, clbi_dtype_complex(own.dtype));
    const int zero = clbi_build_full(&s, &(clbi_shape){0}, clb_operand_int(0), own.dtype);
    const int imag = negated(&s, gradient);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_complex, zero, imag));
}

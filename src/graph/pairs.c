/* The rule by which each kind of node becomes real. Any other kind is refused. */
#include "graph/pairs.h"

#include "base/memory.h"
#include "graph/builder.h"
#include "graph/complex.h"
#include "graph/padding.h"

/* What a node has become. A complex one gets all three forms, and those that nothing uses are never
 * scheduled. */
typedef struct forms {
    bool is_needed;
    int whole; /* a real node itself, or the words of a complex one */
    int part[2];
} forms;

typedef struct rewriter {
    clbi_graph_builder s;
    clbi_node *old;
    forms *of;
    clbi_complex_formula formula;
    void *user;
} rewriter;

static bool is_complex(const clbi_node *node)
{
    return clbi_dtype_is_complex(node->dtype);
}

bool clbi_graph_has_complex(const clbi_graph *graph)
{
    for (size_t i = 0; i < graph->nnodes; i++)
        if (is_complex(&graph->nodes[i]))
            return true;
    return false;
}

/* Words */

clb_status clbi_as_words(clb_dtype *dtype, clbi_layout *layout)
{
    if (*dtype == CLB_COMPLEX64)
        *dtype = CLB_UINT64;
    if (*dtype != CLB_COMPLEX128)
        return CLB_OK;
    *dtype = CLB_FLOAT64;
    if (clbi_layout_through(layout, CLBI_LENS_PAIRS))
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_LIMIT, "a complex128 tensor can have at most %d dimensions",
                     CLBI_MAX_RANK - 1);
}

static clbi_node node_of_words(clbi_graph_builder *s, const clbi_node *node)
{
    clbi_node words = *node;
    if (s->status == CLB_OK)
        s->status = clbi_as_words(&words.dtype, &words.layout);
    return words;
}

static clbi_view view_of_words(const clbi_graph *graph, const clbi_node *node)
{
    clbi_view view = graph->views[node->code];
    const int last = view.shape.rank;
    if (node->dtype != CLB_COMPLEX128 || last == CLBI_MAX_RANK || view.source_rank == CLBI_MAX_RANK)
        return view; /* with too many dimensions, node_of_words has failed */
    view.shape.name[last] = view.shape.mark[last] = 0;
    view.shape.size[view.shape.rank++] = 2;
    view.step[last] = 1;
    view.from[last] = view.source_rank;
    view.start[view.source_rank++] = 0;
    return view;
}

static int shifted(clbi_graph_builder *s, clbi_op shift, int word)
{
    const int half = clbi_build_full(s, &(clbi_shape){0}, clb_operand_int(32), CLB_UINT64);
    return clbi_build_op(s, shift, word, half);
}

static void unpack(clbi_graph_builder *s, forms *z, const clbi_node *node)
{
    const int last = node->layout.shape.rank;
    for (int k = 0; k < 2 && s->status == CLB_OK; k++) {
        if (node->dtype == CLB_COMPLEX128) {
            const int column = clbi_build_range(s, z->whole, last, k, 1);
            z->part[k] = CLBI_BUILD(s, clbi_graph_squeeze, column, (clbi_dims)1 << last);
        } else {
            const int low = k == 0 ? z->whole : shifted(s, CLB_OP_BITWISE_RIGHT_SHIFT, z->whole);
            const int bits = CLBI_BUILD(s, clbi_graph_cast, low, CLB_INT32);
            z->part[k] = CLBI_BUILD(s, clbi_graph_bit_cast, bits, CLB_FLOAT32);
        }
    }
}

static int pack(clbi_graph_builder *s, const forms *z, const clbi_node *node)
{
    if (node->dtype == CLB_COMPLEX128)
        return CLBI_BUILD(s, clbi_graph_interleave, z->part[0], z->part[1], &node->layout);
    int halves[2];
    for (int k = 0; k < 2; k++) {
        const int bits = CLBI_BUILD(s, clbi_graph_bit_cast, z->part[k], CLB_UINT32);
        halves[k] = CLBI_BUILD(s, clbi_graph_cast, bits, CLB_UINT64);
    }
    const int high = shifted(s, CLB_OP_BITWISE_LEFT_SHIFT, halves[1]);
    const int joined = clbi_build_op(s, CLB_OP_BITWISE_OR, halves[0], high);
    clbi_node word = s->graph->nodes[joined];
    word.layout = node->layout;
    return CLBI_BUILD(s, clbi_graph_add, &word);
}

/* Results and reshapes have been laid out by the old node, so what takes its place lies as it did.
 */
static int in_place_of(clbi_graph_builder *s, int value, const clbi_node *old)
{
    clbi_node node = node_of_words(s, old);
    const clbi_node *own = &s->graph->nodes[value];
    if (s->status != CLB_OK ||
        (own->in_memory >= old->in_memory && clbi_layouts_agree(&own->layout, &node.layout)))
        return value;
    node = (clbi_node){.kind = old->in_memory ? CLBI_NODE_STORE : CLBI_NODE_DETACH,
                       .dtype = node.dtype,
                       .code = old->in_memory ? 0 : CLBI_NO_NODE,
                       .noperands = 1,
                       .operands = {value},
                       .layout = node.layout,
                       .in_memory = old->in_memory};
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* The same node, on the words of its complex operands. */
static int on_words(rewriter *w, const clbi_node *old)
{
    clbi_graph_builder *s = &w->s;
    clbi_node node = node_of_words(s, old);
    for (int k = 0; k < node.noperands; k++)
        node.operands[k] = w->of[old->operands[k]].whole;
    if (old->kind == CLBI_NODE_DETACH)
        node.code = CLBI_NO_NODE;
    if (old->dtype != CLB_COMPLEX128)
        return CLBI_BUILD(s, clbi_graph_add, &node);
    if (old->kind == CLBI_NODE_VIEW || old->kind == CLBI_NODE_UPDATE) {
        const clbi_view view = view_of_words(s->graph, old);
        node.code = CLBI_BUILD(s, clbi_graph_add_view, &view);
    }
    if (old->kind == CLBI_NODE_TAKE && s->status == CLB_OK)
        node.operands[1] = clbi_build_pad_rank(s, node.operands[1], node.layout.shape.rank);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* Parts */

/* The same node, on one part of each complex operand. That is right for whatever is linear. */
static int on_part(rewriter *w, const clbi_node *old, int which)
{
    clbi_node node = *old;
    node.dtype = clbi_dtype_part(old->dtype);
    for (int k = 0; k < node.noperands; k++) {
        const forms *operand = &w->of[old->operands[k]];
        node.operands[k] =
            is_complex(&w->old[old->operands[k]]) ? operand->part[which] : operand->whole;
    }
    if (old->kind == CLBI_NODE_VIEW)
        return CLBI_BUILD(&w->s, clbi_graph_view, node.operands[0], &w->s.graph->views[old->code]);
    return CLBI_BUILD(&w->s, clbi_graph_add, &node);
}

/* A number is narrowed on the host, so that x * 1j needs no float64. */
static int cast_part(clbi_graph_builder *s, int part, clb_dtype dtype)
{
    const clbi_node node = s->graph->nodes[part];
    if (node.kind == CLBI_NODE_NUMBER && node.dtype == CLB_FLOAT64)
        return CLBI_BUILD(s, clbi_graph_number, node.code, node.constant, dtype);
    return CLBI_BUILD(s, clbi_graph_cast, part, dtype);
}

static int zero_part(clbi_graph_builder *s, const clbi_node *old)
{
    return clbi_build_full(s, &old->layout.shape, clb_operand_int(0), clbi_dtype_part(old->dtype));
}

static void cast(rewriter *w, forms *z, const clbi_node *old)
{
    clbi_graph_builder *s = &w->s;
    const forms *from = &w->of[old->operands[0]];
    const clb_dtype dtype = clbi_dtype_part(old->dtype);
    if (!is_complex(&w->old[old->operands[0]])) {
        z->part[0] = cast_part(s, from->whole, dtype);
        z->part[1] = zero_part(s, old);
        return;
    }
    for (int k = 0; k < 2; k++)
        z->part[k] = cast_part(s, from->part[k], dtype);
    if (dtype == CLB_BOOL)
        z->part[0] = clbi_build_op(s, CLB_OP_LOGICAL_OR, z->part[0], z->part[1]);
}

static void calculate(rewriter *w, forms *z, const clbi_node *old)
{
    clbi_graph_builder *s = &w->s;
    int operands[2 * CLBI_MAX_ARITY], count = 0;
    for (int k = 0; k < old->noperands; k++) {
        const forms *operand = &w->of[old->operands[k]];
        const bool has_parts = is_complex(&w->old[old->operands[k]]);
        operands[count++] = has_parts ? operand->part[0] : operand->whole;
        if (has_parts)
            operands[count++] = operand->part[1];
    }
    /* A 0-d float64 would lose in promotion to the float32 that a formula makes of two numbers. */
    for (int k = 0; k < count && old->layout.shape.rank > 0; k++)
        operands[k] = clbi_build_pad_rank(s, operands[k], 1);
    if (s->status != CLB_OK)
        return;
    clbi_value results[2];
    s->status = w->formula(results, w->user, s->graph,
                           old->code == CLBI_OP_TERM ? CLB_OP_MUL : old->code, count, operands);
    for (int k = 0; k <= is_complex(old) && s->status == CLB_OK; k++) {
        s->status = clbi_value_cast(&results[k], s->graph, clbi_dtype_part(old->dtype));
        z->part[k] = CLBI_BUILD(s, clbi_graph_expand, results[k].node, &old->layout.shape);
    }
}

/* Four real products, each of which the loops see as a contraction. */
static void multiply_matrices(rewriter *w, forms *z, const clbi_node *old)
{
    clbi_graph_builder *s = &w->s;
    const clbi_node *terms = &w->old[old->operands[0]];
    int sums[2][2];
    for (int i = 0; i < 4; i++) {
        clbi_node term = *terms, sum = *old;
        term.dtype = sum.dtype = clbi_dtype_part(old->dtype);
        term.operands[0] = w->of[terms->operands[0]].part[i / 2];
        term.operands[1] = w->of[terms->operands[1]].part[i % 2];
        sum.operands[0] = CLBI_BUILD(s, clbi_graph_add, &term);
        sums[i / 2][i % 2] = CLBI_BUILD(s, clbi_graph_add, &sum);
    }
    z->part[0] = clbi_build_op(s, CLB_OP_SUB, sums[0][0], sums[1][1]);
    z->part[1] = clbi_build_op(s, CLB_OP_ADD, sums[0][1], sums[1][0]);
}

static void combine(rewriter *w, forms *z, const clbi_node *old)
{
    const clbi_node *terms = &w->old[old->operands[0]];
    if (old->kind != CLBI_NODE_UNVIEW && old->code != CLB_OP_ADD)
        w->s.status = clbi_refuse_complex(clbi_op_get(old->code)->name);
    else if (old->kind == CLBI_NODE_REDUCE && terms->kind == CLBI_NODE_OP &&
             terms->code == CLBI_OP_TERM)
        multiply_matrices(w, z, old);
    else
        for (int k = 0; k < 2; k++)
            z->part[k] = on_part(w, old, k);
}

/* A real result is in part[0]. */
static void find_parts(rewriter *w, forms *z, const clbi_node *old)
{
    switch (old->kind) {
    case CLBI_NODE_PART:
        z->part[0] = w->of[old->operands[0]].part[old->code == CLBI_LENS_IMAG];
        break;
    case CLBI_NODE_COMPLEX:
        for (int k = 0; k < 2; k++)
            z->part[k] = CLBI_BUILD(&w->s, clbi_graph_expand, w->of[old->operands[k]].whole,
                                    &old->layout.shape);
        break;
    case CLBI_NODE_NUMBER:
        z->part[0] = on_part(w, old, 0);
        z->part[1] = zero_part(&w->s, old);
        break;
    case CLBI_NODE_CAST:
        cast(w, z, old);
        break;
    case CLBI_NODE_OP:
        calculate(w, z, old);
        break;
    case CLBI_NODE_UNVIEW:
    case CLBI_NODE_REDUCE:
    case CLBI_NODE_SCAN:
    case CLBI_NODE_PUT:
        combine(w, z, old);
        break;
    default:
        w->s.status = clbi_refuse_complex(old->kind == CLBI_NODE_SORT ? "a sort" : "this function");
    }
}

/* The graph */

static bool only_moves(const clbi_node *node)
{
    return node->kind == CLBI_NODE_PARAMETER || node->kind == CLBI_NODE_STORE ||
           node->kind == CLBI_NODE_RESHAPE || node->kind == CLBI_NODE_TAKE ||
           node->kind == CLBI_NODE_UPDATE ||
           (node->kind == CLBI_NODE_PUT && node->code == CLB_OP_COPY);
}

static void rebuild(rewriter *w, forms *z, const clbi_node *old)
{
    clbi_graph_builder *s = &w->s;
    bool meets_complex = is_complex(old);
    for (int k = 0; k < old->noperands; k++)
        meets_complex |= is_complex(&w->old[old->operands[k]]);
    if (!meets_complex || only_moves(old)) {
        z->whole = on_words(w, old);
        if (meets_complex)
            unpack(s, z, old);
    } else if (old->kind == CLBI_NODE_VIEW || old->kind == CLBI_NODE_DETACH) {
        z->whole = on_words(w, old);
        for (int k = 0; k < 2; k++)
            z->part[k] =
                old->kind == CLBI_NODE_VIEW ? on_part(w, old, k) : w->of[old->operands[0]].part[k];
    } else if (old->kind == CLBI_NODE_NUMBER && old->code == CLBI_BLANK) {
        clbi_node blank = node_of_words(s, old);
        const clbi_shape shape = blank.layout.shape;
        blank.layout = old->layout;
        z->whole = CLBI_BUILD(s, clbi_graph_add, &blank);
        z->whole = CLBI_BUILD(s, clbi_graph_expand, z->whole, &shape);
        z->part[0] = z->part[1] = zero_part(s, old);
    } else {
        find_parts(w, z, old);
        if (s->status == CLB_OK)
            z->whole = in_place_of(s, is_complex(old) ? pack(s, z, old) : z->part[0], old);
    }
}

static void mark_needed(forms *of, const clbi_graph *graph, size_t nresults, const int *results)
{
    for (size_t i = 0; i < nresults; i++)
        of[results[i]].is_needed = true;
    for (size_t i = 0; i < graph->nchecks; i++)
        of[graph->checks[i].node].is_needed = true;
    for (size_t i = graph->nnodes; i-- > 0;)
        for (int k = 0; k < graph->nodes[i].noperands; k++)
            of[graph->nodes[i].operands[k]].is_needed |= of[i].is_needed;
}

clb_status clbi_graph_make_real(clbi_graph *graph, size_t nresults, int *results,
                                clbi_complex_formula formula, void *user)
{
    if (graph->nslices > 0)
        return clbi_refuse_change();
    const size_t count = graph->nnodes;
    rewriter w = {.s.graph = graph, .formula = formula, .user = user};
    w.of = clbi_alloc(count, sizeof *w.of);
    if (!w.of)
        return CLB_ERROR_NO_MEMORY;
    mark_needed(w.of, graph, nresults, results);
    w.old = clbi_graph_take_nodes(graph);
    /* After a failure the builder gives node 0, so that must exist. */
    (void)clbi_build_integer(&w.s, 0);
    for (size_t i = 0; i < count && w.s.status == CLB_OK; i++)
        if (w.of[i].is_needed)
            rebuild(&w, &w.of[i], &w.old[i]);
    for (size_t i = 0; i < nresults; i++)
        results[i] = w.of[results[i]].whole;
    for (size_t i = 0; i < graph->nchecks; i++)
        graph->checks[i].node = w.of[graph->checks[i].node].whole;
    clbi_free(w.old);
    clbi_free(w.of);
    return w.s.status;
}

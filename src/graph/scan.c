/* Scans. No row is shared between work-groups, so a long one is first cut into segments. */
#include "graph/scan.h"

#include "base/arithmetic.h"
#include "graph/indexing.h"

enum {
    SEGMENT = 2048,
    LONGEST_ROW = 32768, /* some drivers end longer loops */
    FEW_ROWS = 16        /* too few to keep a device busy */
};

static int scan_rows(clbi_graph_builder *s, int operand, int restarts, clbi_op combine, int dim)
{
    clbi_node node = {.kind = CLBI_NODE_SCAN,
                      .dtype = clbi_build_dtype(s, operand),
                      .code = combine,
                      .noperands = restarts == CLBI_NO_NODE ? 1 : 2,
                      .operands = {operand, restarts == CLBI_NO_NODE ? 0 : restarts},
                      .reduced = (clbi_dims)1 << dim,
                      .in_memory = true};
    clbi_graph_dense_layout(&node.layout, s->graph, operand);
    return CLBI_BUILD(s, clbi_graph_add, &node);
}

/* The node in elements [start, ...) of a longer or equal dimension, with `filler` in the rest. */
static int place_in(clbi_graph_builder *s, int node, int dim, int64_t start, int64_t size,
                    clb_operand filler)
{
    clbi_shape shape = clbi_build_shape(s, node);
    const int64_t length = shape.size[dim];
    shape.size[dim] = size;
    const clbi_view part = clbi_view_of_range(&shape, dim, start, length);
    const int base = clbi_build_full(s, &shape, filler, clbi_build_dtype(s, node));
    return CLBI_BUILD(s, clbi_graph_update, base, &part, node);
}

int clbi_build_segments(clbi_graph_builder *s, int node, int dim, int64_t length,
                        clb_operand filler)
{
    clbi_shape shape = clbi_build_shape(s, node);
    const int64_t segments = clbi_ceil_div(shape.size[dim], length);
    const int padded = place_in(s, node, dim, 0, segments * length, filler);
    for (int d = shape.rank++; d > dim; d--)
        shape.size[d] = shape.size[d - 1];
    shape.size[dim] = segments;
    shape.size[dim + 1] = length;
    return CLBI_BUILD(s, clbi_graph_reshape, padded, &shape);
}

/* One that divides the row spares padding it, and then copying the result out of the padded one. */
static int64_t choose_segment(int64_t length)
{
    for (int64_t segment = SEGMENT; segment > SEGMENT / 4; segment--)
        if (length % segment == 0)
            return segment;
    return SEGMENT;
}

/* Scans each segment, scans their totals, and joins each segment to the total before it. */
static int scan_in_segments(clbi_graph_builder *s, int operand, int restarts, clbi_op combine,
                            int dim)
{
    clbi_shape shape = clbi_build_shape(s, operand);
    const int64_t length = shape.size[dim];
    const int64_t segment = choose_segment(length);
    const int64_t segments = clbi_ceil_div(length, segment);
    const clb_operand identity = clbi_reduction_identity(combine, clbi_build_dtype(s, operand));
    int restarted = CLBI_NO_NODE; /* somewhere in the segment so far */
    int segment_restarts = CLBI_NO_NODE;
    if (restarts != CLBI_NO_NODE) {
        restarts = clbi_build_segments(s, restarts, dim, segment, clb_operand_bool(false));
        restarted = scan_rows(s, restarts, CLBI_NO_NODE, CLB_OP_MAXIMUM, dim + 1);
        segment_restarts = clbi_build_range(s, restarted, dim + 1, segment - 1, 1);
    }
    const int terms = clbi_build_segments(s, operand, dim, segment, identity);
    const int within = scan_rows(s, terms, restarts, combine, dim + 1);
    const int totals = clbi_build_range(s, within, dim + 1, segment - 1, 1);
    const int running = clbi_build_scan(s, totals, segment_restarts, combine, dim);
    const int all_but_last = clbi_build_range(s, running, dim, 0, segments - 1);
    const int before = place_in(s, all_but_last, dim, 1, segments, identity);
    int whole = clbi_build_op(s, combine, before, within);
    if (restarts != CLBI_NO_NODE)
        whole = clbi_build_where(s, restarted, within, whole);
    shape.size[dim] = segments * segment;
    whole = CLBI_BUILD(s, clbi_graph_reshape, whole, &shape);
    return clbi_build_range(s, whole, dim, 0, length);
}

/* A segment's own product can overflow where the running one does not, so a product of floats takes
 * its segments one after another, and starts each from the end of the one before. */
static int scan_in_turn(clbi_graph_builder *s, int operand, int restarts, clbi_op combine, int dim)
{
    const clbi_shape shape = clbi_build_shape(s, operand);
    int whole = operand;
    int before = CLBI_NO_NODE;
    for (int64_t start = 0; start < shape.size[dim] && s->status == CLB_OK; start += LONGEST_ROW) {
        const int64_t length = clbi_min(LONGEST_ROW, shape.size[dim] - start);
        int terms = clbi_build_range(s, operand, dim, start, length);
        const int marks =
            restarts == CLBI_NO_NODE ? restarts : clbi_build_range(s, restarts, dim, start, length);
        if (start > 0) {
            const int own = clbi_build_range(s, terms, dim, 0, 1);
            int first = clbi_build_op(s, combine, before, own);
            if (marks != CLBI_NO_NODE)
                first = clbi_build_where(s, clbi_build_range(s, marks, dim, 0, 1), own, first);
            const clbi_view head = clbi_view_of_range(clbi_graph_shape(s->graph, terms), dim, 0, 1);
            terms = CLBI_BUILD(s, clbi_graph_update, terms, &head, first);
        }
        const int running = clbi_build_scan(s, terms, marks, combine, dim);
        before = clbi_build_range(s, running, dim, length - 1, 1);
        const clbi_view place = clbi_view_of_range(&shape, dim, start, length);
        whole = CLBI_BUILD(s, clbi_graph_update, whole, &place, running);
    }
    return whole;
}

int clbi_build_scan(clbi_graph_builder *s, int operand, int restarts, clbi_op combine, int dim)
{
    const clbi_shape shape = clbi_build_shape(s, operand);
    const int64_t count = clbi_shape_count(&shape);
    if (s->status != CLB_OK || count == 0)
        return operand;
    const int64_t length = shape.size[dim];
    if (length == 1) /* as in any sum, -0 becomes +0 */
        return CLBI_BUILD(s, clbi_graph_reduce, operand, combine, (clbi_dims)1 << dim);
    const bool in_turn =
        combine == CLB_OP_MUL && clbi_dtype_kind(clbi_build_dtype(s, operand)) == CLBI_KIND_FLOAT;
    if (length <= (count / length < FEW_ROWS && !in_turn ? 4 * SEGMENT : LONGEST_ROW))
        return scan_rows(s, operand, restarts, combine, dim);
    if (in_turn)
        return scan_in_turn(s, operand, restarts, combine, dim);
    s->status = clbi_rank_check((size_t)shape.rank + 1);
    return s->status == CLB_OK ? scan_in_segments(s, operand, restarts, combine, dim) : 0;
}

clb_status clbi_graph_scan(int *out, clbi_graph *graph, int operand, clbi_op combine, int dim)
{
    clbi_graph_builder s = {.graph = graph};
    const clb_dtype dtype = clbi_build_dtype(&s, operand);
    *out = operand;
    if (clbi_graph_shape(graph, operand)->rank == 0)
        return CLB_OK;
    const int terms = CLBI_BUILD(&s, clbi_graph_cast, operand, clbi_dtype_widened(dtype));
    const int running = clbi_build_scan(&s, terms, CLBI_NO_NODE, combine, dim);
    return clbi_build_finish(out, &s, CLBI_BUILD(&s, clbi_graph_cast, running, dtype));
}

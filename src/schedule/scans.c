/* Decomposing a scan. No loop shares a row between work-groups, so a long one is cut into segments.
 */
#include "base/arithmetic.h"
#include "schedule/pieces.h"

enum {
    SEGMENT = 2048,
    FEW_ROWS = 16 /* too few to keep a device busy */
};

static int scan_rows(clbi_graph_builder *s, int operand, int restarts, clbi_op combine, int dim)
{
    clbi_node node = {.kind = CLBI_NODE_ROW_SCAN,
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

int clbi_build_split(clbi_graph_builder *s, int node, int dim, int64_t length, clb_operand filler)
{
    const int64_t segments = clbi_ceil_div(clbi_build_shape(s, node).size[dim], length);
    const int padded = place_in(s, node, dim, 0, segments * length, filler);
    if (s->status != CLB_OK)
        return 0;
    const clbi_shape shape = clbi_build_shape(s, padded);
    clbi_view view;
    clbi_view_begin(&view, &shape);
    for (int d = 0; d <= shape.rank; d++)
        clbi_view_append(&view, &shape, d > dim ? d - 1 : d);
    view.shape.size[dim] = segments;
    view.shape.size[dim + 1] = view.step[dim] = length;
    return CLBI_BUILD(s, clbi_graph_view, padded, &view);
}

int clbi_build_previous(clbi_graph_builder *s, int node, int dim, clb_operand filler)
{
    const int64_t size = clbi_build_shape(s, node).size[dim];
    return place_in(s, clbi_build_range(s, node, dim, 0, size - 1), dim, 1, size, filler);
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
static int scan_in_segments(clbi_graph_builder *s, clbi_scan scan, const clbi_policy *policy)
{
    const int operand = scan.operand, dim = scan.dim;
    const clbi_op combine = scan.combine;
    int restarts = scan.restarts;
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
    const int running =
        clbi_decompose_scan(s, (clbi_scan){totals, segment_restarts, combine, dim}, policy);
    const int before = clbi_build_previous(s, running, dim, identity);
    int whole = clbi_build_op(s, combine, before, within);
    if (restarts != CLBI_NO_NODE)
        whole = clbi_build_where(s, restarted, within, whole);
    shape.size[dim] = segments * segment;
    whole = CLBI_BUILD(s, clbi_graph_reshape, whole, &shape);
    return clbi_build_range(s, whole, dim, 0, length);
}

/* A segment's own product can overflow where the running one does not, so a product of floats takes
 * its segments one after another, and starts each from the end of the one before. */
static int scan_sequentially(clbi_graph_builder *s, clbi_scan scan, const clbi_policy *policy)
{
    const int operand = scan.operand, dim = scan.dim;
    const clbi_op combine = scan.combine;
    const int restarts = scan.restarts;
    const clbi_shape shape = clbi_build_shape(s, operand);
    int whole = operand;
    int before = CLBI_NO_NODE;
    for (int64_t start = 0; start < shape.size[dim] && s->status == CLB_OK;
         start += policy->longest_scan) {
        const int64_t length = clbi_min(policy->longest_scan, shape.size[dim] - start);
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
        const int running = clbi_decompose_scan(s, (clbi_scan){terms, marks, combine, dim}, policy);
        before = clbi_build_range(s, running, dim, length - 1, 1);
        const clbi_view place = clbi_view_of_range(&shape, dim, start, length);
        whole = CLBI_BUILD(s, clbi_graph_update, whole, &place, running);
    }
    return whole;
}

int clbi_decompose_scan(clbi_graph_builder *s, clbi_scan scan, const clbi_policy *policy)
{
    const clbi_shape shape = clbi_build_shape(s, scan.operand);
    if (s->status != CLB_OK)
        return 0;
    const int64_t length = shape.size[scan.dim];
    if (length == 1) /* as in any sum, -0 becomes +0 */
        return CLBI_BUILD(s, clbi_graph_reduce, scan.operand, scan.combine,
                          (clbi_dims)1 << scan.dim);
    const bool is_sequential =
        scan.combine == CLB_OP_MUL &&
        clbi_dtype_kind(clbi_build_dtype(s, scan.operand)) == CLBI_KIND_FLOAT;
    const bool has_few_rows = clbi_shape_count(&shape) / length < FEW_ROWS && !is_sequential;
    if (policy->longest_scan == 0 ||
        length <= (has_few_rows ? (int64_t)4 * SEGMENT : policy->longest_scan))
        return scan_rows(s, scan.operand, scan.restarts, scan.combine, scan.dim);
    if (is_sequential)
        return scan_sequentially(s, scan, policy);
    s->status = clbi_rank_check((size_t)shape.rank + 1);
    return s->status == CLB_OK ? scan_in_segments(s, scan, policy) : 0;
}

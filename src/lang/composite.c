/* Reductions and softmax: checks the operand, and applies the formula that src/lang/library has. */
#include "lang/composite.h"

#include "base/memory.h"
#include "lang/formula.h"
#include "lang/library/composites.h"

/* What a formula can use; see clbi_composite. */
static const char *const parameters[] = {"x", "n", "first", "index", "correction"};

static clb_status result_dtype(clb_dtype *result, const clbi_composite *c, clb_dtype dtype)
{
    const bool is_float = clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT;
    *result = dtype;
    if (c->typing == CLBI_NEEDS_FLOAT && !is_float)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "%s needs a float tensor, not %s: cast it first", c->name,
                         clb_dtype_name(dtype));
    if (c->typing == CLBI_FINDS_INDEX && dtype == CLB_BOOL)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "%s does not take bool: cast it to uint8", c->name);
    if (c->typing == CLBI_FINDS_INDEX ||
        (c->typing == CLBI_WIDENS_INTEGERS && !is_float && dtype != CLB_UINT64))
        *result = CLB_INT64;
    else if (c->typing == CLBI_MAKES_FLOAT && !is_float)
        *result = CLB_FLOAT32;
    else if (c->typing == CLBI_TESTS_TRUTH && dtype != CLB_UINT8) /* PyTorch keeps uint8 */
        *result = CLB_BOOL;
    return CLB_OK;
}

static clb_status apply_unary(int *node, clbi_graph *graph, clbi_op op)
{
    const clbi_lowering lowering = {.graph = graph};
    const clbi_value operand = clbi_value_of_node(*node);
    clbi_value result;
    CLB_TRY(clbi_lower_op(&result, &lowering, op, 1, &operand));
    *node = result.node;
    return CLB_OK;
}

/* Picks a formula of argmax, and converts *x to suit it. See Note [argmax] in src/lang/library. */
static clb_status prepare_search(const char **formula, int *x, clbi_graph *graph, bool smallest,
                                 int64_t count)
{
    const clb_dtype dtype = graph->nodes[*x].dtype;
    const bool is_float = clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT;
    if (smallest)
        CLB_TRY(apply_unary(x, graph, is_float ? CLB_OP_NEG : CLB_OP_BITWISE_NOT));
    if (clb_dtype_size(dtype) == 8 || dtype == CLB_UINT32 || count > UINT32_MAX)
        return CLB_OK;
    *formula = clbi_composite_packed_argmax();
    if (!is_float)
        return CLB_OK;
    return clbi_graph_op(x, graph, CLBI_OP_FLOAT_ORDER, CLB_INT32, clbi_graph_shape(graph, *x),
                         (const int[]){*x});
}

static int64_t count_within(const clbi_shape *shape, clbi_dims dims)
{
    int64_t count = 1;
    for (int d = 0; d < shape->rank; d++)
        count *= clbi_dims_has(dims, d) ? shape->size[d] : 1;
    return count;
}

static clb_status take_first(int *out, clbi_graph *graph, int x, clbi_dims dims)
{
    clbi_view view;
    clbi_view_identity(&view, clbi_graph_shape(graph, x));
    for (int d = 0; d < view.shape.rank; d++)
        if (clbi_dims_has(dims, d) && view.shape.size[d] > 1)
            view.shape.size[d] = 1;
    return clbi_graph_view(out, graph, x, &view);
}

static clb_status expand_composite(int *out, clbi_graph *graph, int which, int x, clbi_dims dims,
                                   const clbi_value *correction)
{
    const clbi_composite *c = clbi_composite_get(which);
    const clbi_shape shape = *clbi_graph_shape(graph, x);
    const int64_t count = count_within(&shape, dims);
    if (count == 0 && c->needs_elements)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "%s of no elements has no value: the shape is %s",
                         c->name, clbi_shape_spell(&shape).text);
    clb_dtype result;
    CLB_TRY(result_dtype(&result, c, graph->nodes[x].dtype));
    const clb_dtype working = c->typing == CLBI_TESTS_TRUTH ? CLB_BOOL
                              : c->typing == CLBI_FINDS_INDEX
                                  ? clbi_dtype_widened(graph->nodes[x].dtype)
                                  : clbi_dtype_widened(result);
    CLB_TRY(clbi_graph_cast(&x, graph, x, working));
    const char *formula = c->formula;
    if (c->typing == CLBI_FINDS_INDEX)
        CLB_TRY(prepare_search(&formula, &x, graph, which == CLB_REDUCE_ARGMIN, count));

    clbi_value arguments[CLBI_COUNT(parameters)] = {{.node = x}, [4] = *correction};
    CLB_TRY(clbi_graph_number(&arguments[1].node, graph, CLBI_CONSTANT, clb_operand_int(count),
                              working));
    CLB_TRY(take_first(&arguments[2].node, graph, x, dims));
    CLB_TRY(clbi_graph_position(&arguments[3].node, graph, &shape, dims));
    clbi_value results[CLBI_MAX_ARITY];
    CLB_TRY(clbi_formula_apply(results, graph, formula, dims, CLBI_COUNT(parameters), parameters,
                               arguments));
    return clbi_graph_cast(out, graph, results[0].node, result);
}

clb_status clbi_lower_reduction(clbi_value *result, clbi_graph *graph, int which, clbi_dims dims,
                                bool keepdim, const clbi_value *operands)
{
    clbi_value correction = operands[1];
    if (correction.node != CLBI_NO_NODE)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the correction must be a number, not a tensor");
    if (correction.number.kind == CLB_OPERAND_NONE)
        correction = clbi_value_of_constant(clb_operand_int(1));
    /* The formula subtracts the correction, and `-` refuses a bool. */
    if (correction.number.kind == CLB_OPERAND_BOOL)
        CLB_TRY(clbi_graph_number(&correction.node, graph, correction.entry, correction.number,
                                  CLB_INT32));

    *result = operands[0];
    CLB_TRY(expand_composite(&result->node, graph, which, result->node, dims, &correction));
    if (which >= CLBI_COMPOSITE_SOFTMAX || keepdim)
        return CLB_OK;
    const clbi_shape kept = clbi_value_shape(graph, result);
    clbi_view view;
    clbi_view_squeeze(&view, &kept, dims);
    clbi_value_set_names(result, &view.shape);
    return clbi_graph_view(&result->node, graph, result->node, &view);
}

clb_status clbi_check_sums_to(const clbi_shape *source, const clbi_shape *target)
{
    const int leading = source->rank - target->rank;
    bool expands = leading >= 0;
    for (int d = 0; d < target->rank && expands; d++)
        expands = target->size[d] == 1 || target->size[d] == source->size[leading + d];
    if (!expands)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot sum %s to %s, which does not expand to it",
                         clbi_shape_spell(source).text, clbi_shape_spell(target).text);
    return CLB_OK;
}

clb_status clbi_lower_sum_to_size(clbi_value *result, clbi_graph *graph, const clbi_value *operand,
                                  const clbi_shape *sizes)
{
    const clbi_shape source = clbi_value_shape(graph, operand);
    clbi_shape target = *sizes;
    CLB_TRY(clbi_check_sums_to(&source, &target));
    for (int d = 0; d < target.rank; d++)
        target.name[d] = source.name[source.rank - target.rank + d];

    *result = *operand;
    /* With nothing to sum PyTorch returns the operand in its own dtype, unless that is 0-d. */
    if (clbi_shape_same_sizes(&source, &target) && target.rank > 0)
        return CLB_OK;
    const int leading = source.rank - target.rank;
    clbi_dims dims = clbi_dims_all(leading);
    for (int d = 0; d < target.rank; d++)
        if (target.size[d] == 1)
            dims |= (clbi_dims)1 << (leading + d);
    const clbi_value no_correction = clbi_value_of_constant(clb_operand_none());
    CLB_TRY(
        expand_composite(&result->node, graph, CLB_REDUCE_SUM, result->node, dims, &no_correction));
    clbi_value_set_names(result, &target);
    return clbi_graph_squeeze(&result->node, graph, result->node, clbi_dims_all(leading));
}

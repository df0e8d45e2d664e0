/* Making, changing and storing selections. See Note [Selections]. */
#include "lang/interpreter/selection.h"

#include "graph/builder.h"
#include "lang/interpreter/handle.h"

static int rank_of(const clbi_run *run, int node)
{
    return clbi_graph_shape(run->lowering.graph, node)->rank;
}

bool clbi_is_mask_of(const clbi_run *run, const clbi_object *key, const clbi_object *tensor)
{
    if (key->type != CLBI_TENSOR || tensor->type != CLBI_TENSOR)
        return false;
    const clbi_node *mask = &run->lowering.graph->nodes[key->tensor->value.node];
    clbi_shape leading = *clbi_graph_shape(run->lowering.graph, tensor->tensor->value.node);
    if (mask->dtype != CLB_BOOL || mask->layout.shape.rank > leading.rank)
        return false;
    leading.rank = mask->layout.shape.rank;
    return clbi_shape_same_sizes(&leading, &mask->layout.shape);
}

static clb_status spread_mask(clbi_value *out, const clbi_run *run, const clbi_object *selection)
{
    clbi_graph_builder s = {.graph = run->lowering.graph};
    *out = clbi_value_of_node(clbi_build_pad_rank(&s, selection->selection.mask,
                                                  rank_of(run, selection->selection.whole)));
    return s.status;
}

/* The selection's elements, with `others` in the places that its mask leaves out. */
static clb_status fill_in(clbi_value *out, const clbi_run *run, const clbi_object *selection,
                          clbi_value others)
{
    const clbi_lowering lowering = {.graph = run->lowering.graph};
    clbi_value operands[] = {{0}, clbi_value_of_node(selection->selection.whole), others};
    CLB_TRY(spread_mask(operands, run, selection));
    return clbi_lower_op(out, &lowering, CLB_OP_WHERE, 3, operands);
}

static clb_status make(clbi_object *out, clbi_run *run, int whole, int mask)
{
    clbi_value tamed;
    clbi_object counted;
    *out = (clbi_object){.type = CLBI_SELECTION, .selection = {whole, mask}};
    CLB_TRY(fill_in(&tamed, run, out, clbi_value_of_constant(clb_operand_bool(true))));
    CLB_TRY(clbi_tensor_object(&counted, run, &tamed));
    out->selection.whole = counted.tensor->value.node;
    return CLB_OK;
}

clb_status clbi_select(clbi_object *out, clbi_run *run, const clbi_object *tensor,
                       const clbi_object *mask)
{
    clbi_value values[2];
    CLB_TRY(clbi_read_value(&values[0], run, tensor));
    CLB_TRY(clbi_read_value(&values[1], run, mask));
    return make(out, run, values[0].node, values[1].node);
}

static bool pick_alike(const clbi_run *run, const clbi_object *selection, int whole, int mask)
{
    return selection->selection.mask == mask &&
           rank_of(run, selection->selection.whole) == rank_of(run, whole);
}

clb_status clbi_selection_apply(clbi_object *out, clbi_run *run, const clbi_object *selection,
                                clbi_calculation calculation, const clbi_object *operands)
{
    const int mask = selection->selection.mask;
    const int trailing = rank_of(run, selection->selection.whole) - rank_of(run, mask);
    clbi_value values[CLBI_MAX_ARITY];
    for (int i = 0; i < calculation.noperands; i++) {
        const clbi_object *operand = &operands[i];
        if (operand->type == CLBI_SELECTION &&
            pick_alike(run, operand, selection->selection.whole, mask)) {
            values[i] = clbi_value_of_node(operand->selection.whole);
            continue;
        }
        CLB_TRY(clbi_read_value(&values[i], run, operand));
        if (operand->type == CLBI_TENSOR && rank_of(run, values[i].node) > trailing)
            return clbi_refuse_selection();
    }
    const clbi_lowering lowering = {.graph = run->lowering.graph};
    clbi_value result;
    CLB_TRY(clbi_lower_op(&result, &lowering, calculation.code, calculation.noperands, values));
    return make(out, run, result.node, mask);
}

clb_status clbi_selection_cast(clbi_object *out, clbi_run *run, const clbi_object *selection,
                               clb_dtype dtype)
{
    int whole;
    CLB_TRY(clbi_graph_cast(&whole, run->lowering.graph, selection->selection.whole, dtype));
    return make(out, run, whole, selection->selection.mask);
}

clb_status clbi_selection_assign(clbi_run *run, const clbi_object *tensor, const clbi_object *mask,
                                 const clbi_object *selection)
{
    if (!clbi_is_mask_of(run, mask, tensor))
        return clbi_refuse_selection();
    clbi_value old;
    clbi_value value;
    CLB_TRY(clbi_read_value(&old, run, tensor));
    CLB_TRY(clbi_read_value(&value, run, mask));
    if (!pick_alike(run, selection, old.node, value.node))
        return clbi_refuse_selection();
    clbi_object result;
    CLB_TRY(fill_in(&value, run, selection, old));
    CLB_TRY(clbi_tensor_object(&result, run, &value));
    return clbi_write_result(run, tensor, &result);
}

clb_status clbi_selection_parts(clbi_object *whole, clbi_object *mask, clbi_run *run,
                                const clbi_object *selection)
{
    clbi_value value;
    CLB_TRY(spread_mask(&value, run, selection));
    CLB_TRY(clbi_tensor_object(mask, run, &value));
    value = clbi_value_of_node(selection->selection.whole);
    return clbi_tensor_object(whole, run, &value);
}

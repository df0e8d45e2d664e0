/* Gives the results of the library's functions the memory and the order that PyTorch's have. */
#include "lang/builtins/sharing.h"

#include "lang/interpreter/handle.h"

bool clbi_gives_views(const clbi_function *function)
{
    if (function->module == CLBI_IN_MASKED)
        return false;
    if (clbi_word_is(clbi_word_of(function->name), "unfold")) /* F.unfold copies */
        return function->module == CLBI_IN_TENSOR;
    return clbi_word_among(
        clbi_word_of(function->name),
        "_get_H _get_data _get_imag _get_mH _get_real _view_as_dtype "
        "adjoint align_as align_to alpha_dropout as_strided "
        "as_tensor asarray atleast_1d atleast_2d atleast_3d broadcast_tensors broadcast_to "
        "cartesian_prod cdouble cfloat chunk "
        "conj conj_physical contiguous cpu cuda detach diagonal dropout dropout1d dropout2d "
        "dropout3d dsplit einsum expand expand_as feature_alpha_dropout flatten hsplit "
        "matrix_transpose meshgrid moveaxis movedim narrow permute ravel refine_names rename "
        "reshape reshape_as resolve_conj resolve_neg select split split_with_sizes squeeze "
        "sum_to_size swapaxes swapdims t tensor_split to transpose type type_as unbind unflatten "
        "unfold unsafe_chunk unsafe_split unsqueeze view view_as vsplit");
}

/* What the tensors among a call's arguments, and in their lists, have to do with one result. */
typedef struct kinship {
    bool may_share; /* the result is in the group of one of them */
    bool are_row_major;
} kinship;

static kinship find_kinship(const clbi_graph *graph, const clbi_handle *result,
                            const clbi_arguments *arguments)
{
    kinship found = {.are_row_major = true};
    for (size_t i = 0; i < arguments->count; i++) {
        const clbi_object *argument = &arguments->items[i].value;
        for (size_t k = 0; k < clbi_count_of(argument); k++) {
            const clbi_object *item = clbi_item_of(argument, k);
            if (item->type != CLBI_TENSOR)
                continue;
            found.may_share |= item->tensor->group == result->group;
            found.are_row_major &= clbi_graph_is_row_major(graph, item->tensor->value.node);
        }
    }
    return found;
}

static clb_status settle(clbi_object *result, clbi_run *run, const clbi_function *function,
                         const clbi_arguments *arguments)
{
    clbi_graph *graph = run->lowering.graph;
    const kinship kin = find_kinship(graph, result->tensor, arguments);
    const bool is_view = clbi_gives_views(function);
    if (is_view && (kin.may_share || result->tensor->group->original))
        return CLB_OK;
    const bool may_be_view =
        is_view &&
        !clbi_word_among(
            clbi_word_of(function->name),
            "to cdouble cfloat type type_as as_tensor asarray einsum cartesian_prod sum_to_size") &&
        !strstr(function->name, "dropout");
    clbi_value value;
    CLB_TRY(clbi_read_value(&value, run, result));
    /* Inside the library, a value keeps the order in which it is cheapest to make. */
    if (!may_be_view && kin.are_row_major && clbi_in_users_text(run))
        CLB_TRY(clbi_graph_row_major(&value.node, graph, value.node));
    return clbi_possible_view(result, run, &value, may_be_view ? &arguments->items[0].value : NULL);
}

clb_status clbi_settle_results(clbi_object *out, clbi_run *run, const clbi_function *function,
                               const clbi_arguments *arguments)
{
    if (function->name[0] == '_' && !clbi_gives_views(function) && !clbi_in_users_text(run))
        return CLB_OK;
    if (out->type == CLBI_TENSOR)
        return settle(out, run, function, arguments);
    if (!clbi_is_sequence(out))
        return CLB_OK;
    const clbi_sequence *results = out->sequence;
    CLB_TRY(clbi_sequence_make(out, run, out->type, results->count, results->items));
    out->sequence->fields = results->fields;
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i].type == CLBI_TENSOR)
            CLB_TRY(settle(&out->sequence->items[i], run, function, arguments));
    return CLB_OK;
}

/* The views and the reshapes. Wherever one takes a dimension, it also takes its name. */
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/lengths.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/subscript.h"
#include "shape/names.h"

typedef enum view_code {
    PERMUTE,
    TRANSPOSE,
    MOVEDIM,
    UNSQUEEZE,
    SQUEEZE,
    EXPAND,
    SELECT,
    NARROW,
    RENAME,
    REFINE_NAMES,
    ALIGN_TO,
    ALIGN_AS
} view_code;

/* Sizes as a list, or those of a tensor where the parameter is `other`. */
static clb_status read_sizes(clbi_shape *sizes, const clbi_invocation *call)
{
    if (strstr(call->function->parameters, "other"))
        return clbi_read_padded_shape(sizes, NULL, call->run, &call->arguments[1]);
    return clbi_read_sizes(sizes, call->run, &call->arguments[1]);
}

static clb_status expand(clbi_view *view, const clbi_invocation *call, const clbi_shape *source)
{
    clbi_shape sizes;
    CLB_TRY(read_sizes(&sizes, call));
    CLB_TRY(clbi_view_expand(view, source, (size_t)sizes.rank, sizes.size));
    for (int d = 0; d < sizes.rank; d++)
        view->shape.mark[d] = sizes.size[d] == -1 ? source->mark[view->from[d]] : sizes.mark[d];
    return CLB_OK;
}

static clb_status by_lists(clbi_view *view, const clbi_invocation *call, const clbi_shape *source)
{
    clbi_integers first;
    clbi_integers second;
    CLB_TRY(clbi_read_integers(&first, call->run, &call->arguments[1], source));
    if (call->function->code == PERMUTE)
        return clbi_view_permute(view, source, first.count, first.items);
    CLB_TRY(clbi_read_integers(&second, call->run, &call->arguments[2], NULL));
    if (first.count != second.count)
        return CLBI_ILL_FORMED("there must be one destination for each source dimension");
    return clbi_view_movedim(view, source, first.count, first.items, second.items);
}

/* Each argument after the input is a dimension, but for indices and positions. */
static clb_status by_integers(clbi_view *view, const clbi_invocation *call,
                              const clbi_shape *source)
{
    const int code = call->function->code;
    int64_t n[3] = {0};
    for (int i = 1; i <= 3 && call->arguments[i].type != CLBI_ABSENT; i++) {
        const bool is_dim = code == TRANSPOSE || (i == 1 && code != UNSQUEEZE);
        CLB_TRY(clbi_read_dim(&n[i - 1], call->run, &call->arguments[i], is_dim ? source : NULL));
    }
    if (code == TRANSPOSE)
        return clbi_view_transpose(view, source, n[0], n[1]);
    if (code == UNSQUEEZE)
        return clbi_view_unsqueeze(view, source, n[0]);
    if (code == SELECT)
        return clbi_view_index(view, source, n[0],
                               (clbi_subscript){.kind = CLBI_AT, .start = n[1]});
    return clbi_view_narrow(view, source, n[0], n[1], n[2]);
}

static clb_status by_names(clbi_view *view, const clbi_invocation *call, const clbi_shape *source,
                           clbi_naming_view build)
{
    const clbi_object *names = &call->arguments[1];
    clbi_name_list list = {.ellipsis = CLBI_NO_ELLIPSIS};
    const bool drops_all = call->function->code == RENAME && names->type == CLBI_NONE;
    for (size_t i = 0; !drops_all && i < clbi_count_of(names); i++) {
        const clbi_object *name = clbi_item_of(names, i);
        if (name->type == CLBI_DOTS || clbi_is_string(name, "...")) {
            if (list.ellipsis != CLBI_NO_ELLIPSIS)
                return CLBI_ILL_FORMED("a list of names can have only one '...'");
            list.ellipsis = list.count;
            continue;
        }
        CLB_TRY(clbi_rank_check((size_t)list.count + 1));
        if (name->type != CLBI_NONE)
            CLB_TRY(clbi_read_dim_name(&list.name[list.count], name));
        list.count++;
    }
    return build(view, source, &list);
}

static clb_status build_view(clbi_view *view, const clbi_invocation *call, const clbi_shape *source)
{
    clbi_shape other;
    clbi_dims dims;
    switch (call->function->code) {
    case PERMUTE:
    case MOVEDIM:
        return by_lists(view, call, source);
    case EXPAND:
        return expand(view, call, source);
    case SQUEEZE:
        CLB_TRY(clbi_read_dims(&dims, call->run, &call->arguments[1], source));
        clbi_view_squeeze(view, source, dims);
        return CLB_OK;
    case RENAME:
        return by_names(view, call, source, clbi_view_rename);
    case REFINE_NAMES:
        return by_names(view, call, source, clbi_view_refine_names);
    case ALIGN_TO:
        return by_names(view, call, source, clbi_view_align_to);
    case ALIGN_AS:
        CLB_TRY(clbi_read_padded_shape(&other, NULL, call->run, &call->arguments[1]));
        return clbi_view_align_as(view, source, &other);
    default:
        return by_integers(view, call, source);
    }
}

static clb_status take_view(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape source;
    clbi_view view;
    CLB_TRY(clbi_read_padded_shape(&source, NULL, call->run, call->arguments));
    CLB_TRY(build_view(&view, call, &source));
    return clbi_view_object(out, call->run, call->arguments, &view);
}

/* The slice that `narrow` means, if it fits a dimension of this size; otherwise it is absent. */
static clb_status narrow_as_slice(clbi_object *slice, const clbi_invocation *call,
                                  const clbi_object *size)
{
    const clbi_object zero = CLBI_INT(0), *length = &call->arguments[3];
    clbi_object bounds[] = {call->arguments[2], zero, CLBI_NOTHING};
    bool is_negative, fits[3];
    *slice = (clbi_object){.type = CLBI_ABSENT};
    if (!clbi_is_integer(&bounds[0]) || !clbi_is_integer(length))
        return CLB_OK;
    CLB_TRY(clbi_holds(&is_negative, call->run, CLB_OP_LT, &bounds[0], &zero));
    if (is_negative)
        CLB_TRY(clbi_binary(&bounds[0], call->run, CLB_OP_ADD, &bounds[0], size));
    CLB_TRY(clbi_binary(&bounds[1], call->run, CLB_OP_ADD, &bounds[0], length));
    CLB_TRY(clbi_holds(&fits[0], call->run, CLB_OP_LE, &zero, &bounds[0]));
    CLB_TRY(clbi_holds(&fits[1], call->run, CLB_OP_LE, &zero, length));
    CLB_TRY(clbi_holds(&fits[2], call->run, CLB_OP_LE, &bounds[1], size));
    if (!fits[0] || !fits[1] || !fits[2])
        return CLB_OK;
    return clbi_sequence_make(slice, call->run, CLBI_SLICE, 3, bounds);
}

/* `select` and `narrow` are subscripts, whose numbers may change. take_view has their errors. */
static clb_status take_part(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape source;
    int64_t written;
    int dim;
    CLB_TRY(clbi_read_padded_shape(&source, NULL, call->run, call->arguments));
    CLB_TRY(clbi_read_dim(&written, call->run, &call->arguments[1], &source));
    CLB_TRY(clbi_dim_resolve(&dim, written, source.rank));
    clbi_object items[CLBI_MAX_RANK], size;
    items[dim] = call->arguments[2];
    if (source.rank > 0 && call->function->code == NARROW) {
        CLB_TRY(clbi_size_object(&size, call->run, &source, dim));
        CLB_TRY(narrow_as_slice(&items[dim], call, &size));
    }
    const bool is_valid = call->function->code == NARROW ? items[dim].type == CLBI_SLICE
                                                         : clbi_is_integer(&items[dim]);
    if (source.rank == 0 || !is_valid) {
        CLB_TRY(clbi_read_shape(&source, NULL, call->run, call->arguments));
        return take_view(out, call);
    }
    const clbi_object nones[] = {CLBI_NOTHING, CLBI_NOTHING, CLBI_NOTHING};
    for (int d = 0; d < dim; d++)
        CLB_TRY(clbi_sequence_make(&items[d], call->run, CLBI_SLICE, 3, nones));
    return clbi_take_view(out, call->run, call->arguments, (size_t)dim + 1, items);
}

clb_status clbi_transposed(clbi_object *out, clbi_run *run, const clbi_object *input, bool matrices)
{
    clbi_shape source;
    clbi_view view;
    CLB_TRY(clbi_read_padded_shape(&source, NULL, run, input));
    if (matrices && source.rank == 1)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "mT needs a matrix or a batch of them, not %s",
                         clbi_shape_spell(&source).text);
    clbi_view_begin(&view, &source);
    for (int d = source.rank - 1; d >= 0; d--)
        clbi_view_append(&view, &source, d);
    if (matrices && source.rank > 2)
        CLB_TRY(clbi_view_transpose(&view, &source, -2, -1));
    return clbi_view_object(out, run, input, &view);
}

static clb_status small_t(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape source;
    CLB_TRY(clbi_read_padded_shape(&source, NULL, call->run, call->arguments));
    if (source.rank > 2)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "t() takes at most 2 dimensions, not %s; use mT",
                         clbi_shape_spell(&source).text);
    return clbi_transposed(out, call->run, call->arguments, false);
}

/* It is a view in the graph, but PyTorch copies, so a write must not show through it. */
static clb_status flip(clbi_object *out, const clbi_invocation *call)
{
    clbi_value value;
    clbi_shape source;
    clbi_dims dims;
    clbi_view view;
    CLB_TRY(clbi_read_padded(&value, &source, call->run, call->arguments));
    CLB_TRY(clbi_read_dims(&dims, call->run, &call->arguments[1], &source));
    clbi_view_flip(&view, &source, dims);
    CLB_TRY(clbi_graph_view(&value.node, call->run->lowering.graph, value.node, &view));
    return clbi_tensor_object(out, call->run, &value);
}

static void mark_as_copy(clbi_handle *tensor)
{
    tensor->original = tensor->group;
    tensor->original_writes = tensor->seen;
    tensor->source = NULL;
    tensor->group = tensor;
    tensor->seen = 0;
}

/* With padding, the real length would decide what the strides allow. */
static bool locate_input(clbi_layout *layout, const clbi_invocation *call)
{
    return call->arguments->type == CLBI_TENSOR &&
           clbi_locate_in_operand(layout, call->run->lowering.graph, call->arguments->tensor) &&
           !clbi_shape_padded(&layout->shape);
}

/* PyTorch's `view` always shares memory, and its `reshape` does so if the strides allow. */
static clb_status reshape_to(clbi_object *out, const clbi_invocation *call, const clbi_shape *shape)
{
    clbi_layout input, layout;
    const bool is_located = locate_input(&input, call);
    CLB_TRY(clbi_reshaped_object(out, call->run, call->arguments, shape));
    if (call->function->code)
        return CLB_OK;
    if (!is_located)
        out->tensor->source = NULL;
    else if (!clbi_layout_reshape(&layout, &input, shape))
        mark_as_copy(out->tensor);
    return CLB_OK;
}

/* The mark that a -1 must have: one of the source's that the other sizes lack. */
static uint8_t missing_mark(const clbi_shape *source, const clbi_shape *sizes)
{
    int mark = 0;
    for (int d = 0; d < source->rank; d++)
        mark ^= clbi_shape_mark(source, d);
    for (int d = 0; d < sizes->rank; d++)
        mark ^= clbi_shape_mark(sizes, d);
    return (uint8_t)mark;
}

static clb_status reshape(clbi_object *out, const clbi_invocation *call)
{
    if (call->function->code && clbi_count_of(&call->arguments[1]) == 1 &&
        clbi_item_of(&call->arguments[1], 0)->type == CLBI_DTYPE)
        return clbi_call_private(
            out, call->run, "_view_as_dtype", 2,
            (const clbi_object[]){call->arguments[0], *clbi_item_of(&call->arguments[1], 0)});
    clbi_shape source;
    clbi_shape shape;
    clbi_shape sizes;
    CLB_TRY(clbi_read_padded_shape(&source, NULL, call->run, call->arguments));
    CLB_TRY(read_sizes(&sizes, call));
    CLB_TRY(clbi_shape_reshape(&shape, &source, (size_t)sizes.rank, sizes.size));
    for (int d = 0; d < sizes.rank; d++)
        shape.mark[d] = sizes.size[d] == -1 ? missing_mark(&source, &sizes) : sizes.mark[d];
    return reshape_to(out, call, &shape);
}

static clb_status flatten(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape source;
    clbi_shape shape;
    int64_t ends[] = {0, -1};
    CLB_TRY(clbi_read_padded_shape(&source, NULL, call->run, call->arguments));
    for (int i = 0; i < 2; i++)
        if (call->arguments[i + 1].type != CLBI_ABSENT)
            CLB_TRY(clbi_read_dim(&ends[i], call->run, &call->arguments[i + 1], &source));
    CLB_TRY(clbi_shape_flatten(&shape, &source, ends[0], ends[1]));
    return reshape_to(out, call, &shape);
}

/* `detach` is a view of the whole, and so is `contiguous` if the strides allow. */
static clb_status keep_elements(clbi_object *out, const clbi_invocation *call)
{
    const bool detaches = call->function->code;
    clbi_layout input;
    clbi_shape shape;
    clbi_view whole;
    const bool is_located = locate_input(&input, call);
    CLB_TRY(clbi_read_padded_shape(&shape, NULL, call->run, call->arguments));
    clbi_view_identity(&whole, &shape);
    CLB_TRY(clbi_view_object(out, call->run, call->arguments, &whole));
    clbi_handle *result = out->tensor;
    result->detaches = detaches;
    if (!detaches && !is_located)
        result->source = NULL;
    else if (!detaches && !clbi_layout_is_row_major(&input))
        mark_as_copy(result);
    return (detaches ? clbi_graph_detach : clbi_graph_contiguous)(
        &result->value.node, call->run->lowering.graph, result->value.node);
}

// clang-format off
const clbi_function clbi_view_functions[] = {
    CLBI_HEADING(CLBI_IN_BUILTIN, CLBI_GIVES_ONE | CLBI_TAKES_TUPLE),
    CLBI_BUILTIN("permute", take_view, PERMUTE, "input, *dims", "The dimensions in another order."),
    CLBI_BUILTIN("transpose", take_view, TRANSPOSE, "input, dim0, dim1", "Swaps two dimensions."),
    CLBI_BUILTIN("movedim", take_view, MOVEDIM, "input, source, destination",
                 "Moves dimensions to other places."),
    CLBI_BUILTIN("unsqueeze", take_view, UNSQUEEZE, "input, dim", "Adds a dimension of size 1."),
    CLBI_BUILTIN("squeeze", take_view, SQUEEZE, "input, *dim", "Drops dimensions of size 1."),
    CLBI_BUILTIN("expand", take_view, EXPAND, "input, *size", "Stretches dimensions of size 1."),
    CLBI_BUILTIN("expand_as", take_view, EXPAND, "input, other",
                 "Stretches to the shape of another tensor."),
    CLBI_BUILTIN("select", take_part, SELECT, "input, dim, index", "One index of a dimension."),
    CLBI_BUILTIN("narrow", take_part, NARROW, "input, dim, start, length",
                 "A run of indices of a dimension."),
    CLBI_BUILTIN("rename", take_view, RENAME, "input, *names",
                 "Gives the dimensions other names; None drops them."),
    CLBI_BUILTIN("refine_names", take_view, REFINE_NAMES, "input, *names",
                 "Names the dimensions that have no name."),
    CLBI_BUILTIN("align_to", take_view, ALIGN_TO, "input, *names",
                 "Orders and adds dimensions by name."),
    CLBI_BUILTIN("align_as", take_view, ALIGN_AS, "input, other",
                 "Aligns to the names of another tensor."),
    CLBI_BUILTIN("t", small_t, 0, "input", "The transpose of a matrix."),
    CLBI_BUILTIN("flip", flip, 0, "input, *dims", "Reverses dimensions."),
    CLBI_BUILTIN("reshape", reshape, false, "input, *shape", "The same elements in another shape."),
    CLBI_BUILTIN("reshape_as", reshape, false, "input, other",
                 "Reshapes to the shape of another tensor."),
    CLBI_BUILTIN("view", reshape, true, "input, *shape",
                 "A reshape through which writes show, or the bits as a dtype."),
    CLBI_BUILTIN("view_as", reshape, true, "input, other",
                 "A view in the shape of another tensor."),
    CLBI_BUILTIN("flatten", flatten, false, "input, start_dim=..., end_dim=...",
                 "Joins a run of dimensions into one."),
    CLBI_BUILTIN("contiguous", keep_elements, false, "input", "The same, in row-major order."),
    CLBI_BUILTIN("detach", keep_elements, true, "input",
                 "The same, but no gradient flows through it."),
    {0},
};
// clang-format on

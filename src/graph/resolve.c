/* What a node's list of dimensions, sizes or names means, once its operand's shape is known. */
#include "graph/resolve.h"

#include "base/error.h"
#include "shape/names.h"
#include "syntax/view_codes.h"

/* The parser lets no list be longer than the two of movedim. */
enum { LONGEST_LIST = 2 * CLBI_MAX_RANK };

/* The list as integers, in which each name has become the dimension that has it. */
static clb_status read_list(int64_t values[LONGEST_LIST], const clb_expr *e,
                            const clbi_expr_node *node, const clbi_shape *shape)
{
    for (size_t i = 0; node->nitems != CLB_ALL_DIMS && i < node->nitems; i++) {
        const clbi_item item = e->items[node->first_item + i];
        int dim = 0;
        if (item.name)
            CLB_TRY(clbi_shape_find_name(&dim, shape, item.name));
        values[i] = item.name ? dim : item.value;
    }
    return CLB_OK;
}

clb_status clbi_resolve_dims(clbi_dims *dims, const clb_expr *e, const clbi_expr_node *node,
                             const clbi_shape *shape)
{
    int64_t list[LONGEST_LIST] = {0};
    CLB_TRY(read_list(list, e, node, shape));
    return clbi_dims_resolve(dims, node->nitems, list, shape->rank);
}

clb_status clbi_resolve_reshape(clbi_shape *shape, const clb_expr *e, const clbi_expr_node *node,
                                const clbi_shape *const *shapes)
{
    if (node->code == CLBI_RESHAPE_AS)
        return clbi_shape_reshape(shape, shapes[0], (size_t)shapes[1]->rank, shapes[1]->size);
    int64_t list[LONGEST_LIST] = {0};
    CLB_TRY(read_list(list, e, node, shapes[0]));
    if (node->code == CLBI_RESHAPE_FLATTEN)
        return clbi_shape_flatten(shape, shapes[0], list[0], list[1]);
    return clbi_shape_reshape(shape, shapes[0], node->nitems, list);
}

static clb_status subscript(clbi_view *view, const clb_expr *e, const clbi_expr_node *node,
                            const clbi_shape *source)
{
    clbi_subscript subscripts[CLBI_MAX_SUBSCRIPTS] = {0};
    const size_t count = node->nitems / CLBI_ITEMS_PER_SUBSCRIPT;
    for (size_t i = 0; i < count; i++) {
        const clbi_item *items = &e->items[node->first_item + i * CLBI_ITEMS_PER_SUBSCRIPT];
        subscripts[i] =
            (clbi_subscript){(int)items[0].value, items[1].value, items[2].value, items[3].value};
    }
    return clbi_view_subscript(view, source, count, subscripts);
}

static clb_status by_names(clbi_view *view, const clb_expr *e, const clbi_expr_node *node,
                           const clbi_shape *source, clbi_naming_view build)
{
    const clbi_item *items = &e->items[node->first_item];
    clbi_name_list list = {.count = (int)node->nitems - 1, .ellipsis = (int)items[0].value};
    for (int i = 0; i < list.count; i++)
        list.name[i] = items[i + 1].name;
    return build(view, source, &list);
}

static clb_status by_dims(clbi_view *view, const clb_expr *e, const clbi_expr_node *node,
                          const clbi_shape *source)
{
    clbi_dims dims;
    CLB_TRY(clbi_resolve_dims(&dims, e, node, source));
    (node->code == CLBI_VIEW_FLIP ? clbi_view_flip : clbi_view_squeeze)(view, source, dims);
    return CLB_OK;
}

static clb_status transposed(clbi_view *view, clbi_view_code code, const clbi_shape *source)
{
    if (code == CLBI_VIEW_SMALL_T && source->rank > 2)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "t() takes at most 2 dimensions, not %s; use mT",
                         clbi_shape_spell(source).text);
    if (code == CLBI_VIEW_MATRIX_T && source->rank == 1)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "mT needs a matrix or a batch of them, not %s",
                         clbi_shape_spell(source).text);
    if (code == CLBI_VIEW_MATRIX_T && source->rank > 2)
        return clbi_view_transpose(view, source, -2, -1);
    clbi_view_begin(view, source);
    for (int d = source->rank - 1; d >= 0; d--)
        clbi_view_append(view, source, d);
    return CLB_OK;
}

static clb_status by_integers(clbi_view *view, const clb_expr *e, const clbi_expr_node *node,
                              const clbi_shape *source)
{
    int64_t list[LONGEST_LIST] = {0};
    CLB_TRY(read_list(list, e, node, source));
    const size_t count = node->nitems;
    switch (node->code) {
    case CLBI_VIEW_PERMUTE:
        return clbi_view_permute(view, source, count, list);
    case CLBI_VIEW_TRANSPOSE:
        return clbi_view_transpose(view, source, list[0], list[1]);
    case CLBI_VIEW_MOVEDIM:
        return clbi_view_movedim(view, source, count / 2, list, list + count / 2);
    case CLBI_VIEW_UNSQUEEZE:
        return clbi_view_unsqueeze(view, source, list[0]);
    case CLBI_VIEW_EXPAND:
        return clbi_view_expand(view, source, count, list);
    case CLBI_VIEW_SELECT:
        return clbi_view_index(view, source, list[0],
                               (clbi_subscript){.kind = CLBI_AT, .start = list[1]});
    default:
        return clbi_view_narrow(view, source, list[0], list[1], list[2]);
    }
}

clb_status clbi_resolve_view(clbi_view *view, const clb_expr *e, const clbi_expr_node *node,
                             const clbi_shape *const *shapes)
{
    const clbi_shape *source = shapes[0];
    switch (node->code) {
    case CLBI_VIEW_REVERSE_DIMS:
    case CLBI_VIEW_MATRIX_T:
    case CLBI_VIEW_SMALL_T:
        return transposed(view, (clbi_view_code)node->code, source);
    case CLBI_VIEW_SQUEEZE:
    case CLBI_VIEW_FLIP:
        return by_dims(view, e, node, source);
    case CLBI_VIEW_EXPAND_AS:
        return clbi_view_expand(view, source, (size_t)shapes[1]->rank, shapes[1]->size);
    case CLBI_VIEW_SUBSCRIPT:
        return subscript(view, e, node, source);
    case CLBI_VIEW_RENAME:
        return by_names(view, e, node, source, clbi_view_rename);
    case CLBI_VIEW_REFINE_NAMES:
        return by_names(view, e, node, source, clbi_view_refine_names);
    case CLBI_VIEW_ALIGN_TO:
        return by_names(view, e, node, source, clbi_view_align_to);
    case CLBI_VIEW_ALIGN_AS:
        return clbi_view_align_as(view, source, shapes[1]);
    default:
        return by_integers(view, e, node, source);
    }
}

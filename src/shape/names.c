/* The views that use dimension names. */
#include "shape/names.h"

#include "base/error.h"

#include <string.h>

static int position_of(clbi_name name, int count, const clbi_name *names)
{
    for (int i = 0; name && i < count; i++)
        if (names[i] == name)
            return i;
    return -1;
}

clb_status clbi_shape_find_name(int *dim, const clbi_shape *shape, clbi_name name)
{
    const int found = position_of(name, shape->rank, shape->name);
    if (found < 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "%s has no dimension named '%s'",
                         clbi_shape_spell(shape).text, name ? clbi_name_text(name) : "");
    *dim = found;
    return CLB_OK;
}

clb_status clbi_name_list_make(clbi_name_list *list, size_t count, const char *const *texts)
{
    if (count && !texts)
        return clbi_list_check(count, texts, "names");
    *list = (clbi_name_list){.ellipsis = CLBI_NO_ELLIPSIS};
    for (size_t i = 0; i < count; i++) {
        if (texts[i] && strcmp(texts[i], "...") == 0) {
            if (list->ellipsis != CLBI_NO_ELLIPSIS)
                return CLBI_FAIL(CLB_ERROR_ARGUMENT, "a list of names can have only one '...'");
            list->ellipsis = list->count;
            continue;
        }
        CLB_TRY(clbi_rank_check((size_t)list->count + 1));
        CLB_TRY(clbi_name_intern(&list->name[list->count++], texts[i]));
    }
    return CLB_OK;
}

static clb_status check_distinct(int count, const clbi_name *names)
{
    for (int i = 1; i < count; i++)
        if (position_of(names[i], i, names) >= 0)
            return CLBI_FAIL(CLB_ERROR_SHAPE, "two dimensions cannot both be named '%s'",
                             clbi_name_text(names[i]));
    return CLB_OK;
}

/* Gives the dimensions the listed names in order. Those under the ellipsis keep their own. */
static clb_status assign_names(clbi_view *view, const clbi_shape *source,
                               const clbi_name_list *list)
{
    const int unlisted = source->rank - list->count;
    if (unlisted < 0 || (unlisted > 0 && list->ellipsis == CLBI_NO_ELLIPSIS))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "%s needs %d names, not %d",
                         clbi_shape_spell(source).text, source->rank, list->count);
    clbi_view_identity(view, source);
    for (int i = 0; i < list->count; i++)
        view->shape.name[i < list->ellipsis ? i : i + unlisted] = list->name[i];
    return check_distinct(source->rank, view->shape.name);
}

clb_status clbi_view_rename(clbi_view *view, const clbi_shape *source, const clbi_name_list *list)
{
    const clbi_name_list unnamed = {.count = source->rank, .ellipsis = CLBI_NO_ELLIPSIS};
    const bool drops = list->count == 0 && list->ellipsis == CLBI_NO_ELLIPSIS;
    return assign_names(view, source, drops ? &unnamed : list);
}

clb_status clbi_view_refine_names(clbi_view *view, const clbi_shape *source,
                                  const clbi_name_list *list)
{
    CLB_TRY(assign_names(view, source, list));
    for (int d = 0; d < source->rank; d++)
        if (source->name[d] && source->name[d] != view->shape.name[d])
            return CLBI_FAIL(CLB_ERROR_SHAPE,
                             "cannot refine %s to %s: dimension %d is already named '%s'; rename "
                             "changes a name",
                             clbi_shape_spell(source).text, clbi_shape_spell(&view->shape).text, d,
                             clbi_name_text(source->name[d]));
    return CLB_OK;
}

static clb_status refuse_unlisted(const clbi_shape *source, int dim)
{
    if (source->name[dim])
        return CLBI_FAIL(CLB_ERROR_SHAPE, "cannot align %s: the target has no dimension named '%s'",
                         clbi_shape_spell(source).text, clbi_name_text(source->name[dim]));
    return CLBI_FAIL(CLB_ERROR_SHAPE,
                     "cannot align %s: dimension %d has no name; refine_names gives it one",
                     clbi_shape_spell(source).text, dim);
}

clb_status clbi_view_align_to(clbi_view *view, const clbi_shape *source, const clbi_name_list *list)
{
    CLB_TRY(check_distinct(list->count, list->name));
    int unlisted[CLBI_MAX_RANK];
    int nunlisted = 0;
    for (int d = 0; d < source->rank; d++)
        if (position_of(source->name[d], list->count, list->name) < 0)
            unlisted[nunlisted++] = d;
    if (nunlisted > 0 && list->ellipsis == CLBI_NO_ELLIPSIS)
        return refuse_unlisted(source, unlisted[0]);
    CLB_TRY(clbi_rank_check((size_t)list->count + (size_t)nunlisted));

    clbi_view_begin(view, source);
    for (int i = 0; i <= list->count; i++) {
        for (int k = 0; i == list->ellipsis && k < nunlisted; k++)
            clbi_view_append(view, source, unlisted[k]);
        if (i == list->count)
            break;
        const int from = position_of(list->name[i], source->rank, source->name);
        clbi_view_append(view, source, from < 0 ? CLBI_NEW_DIM : from);
        view->shape.name[view->shape.rank - 1] = list->name[i];
    }
    return CLB_OK;
}

clb_status clbi_view_align_as(clbi_view *view, const clbi_shape *source, const clbi_shape *other)
{
    clbi_name_list list = {.count = other->rank, .ellipsis = CLBI_NO_ELLIPSIS};
    memcpy(list.name, other->name, (size_t)other->rank * sizeof *list.name);
    return clbi_view_align_to(view, source, &list);
}

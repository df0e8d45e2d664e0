/* The views that name dimensions and order them by name, by PyTorch's rules for named tensors. */
#ifndef CLBI_SHAPE_NAMES_H
#define CLBI_SHAPE_NAMES_H

#include "shape/view.h"

enum { CLBI_NO_ELLIPSIS = -1 };

/* Names as a user lists them. */
typedef struct clbi_name_list {
    int count;
    clbi_name name[CLBI_MAX_RANK];
    int ellipsis; /* how many names come before the "...", or CLBI_NO_ELLIPSIS */
} clbi_name_list;

/* Each text is an identifier, NULL or, once, "...". */
clb_status clbi_name_list_make(clbi_name_list *list, size_t count, const char *const *texts);

typedef clb_status (*clbi_naming_view)(clbi_view *, const clbi_shape *, const clbi_name_list *);

clb_status clbi_view_rename(clbi_view *view, const clbi_shape *source, const clbi_name_list *list);
clb_status clbi_view_refine_names(clbi_view *view, const clbi_shape *source,
                                  const clbi_name_list *list);
clb_status clbi_view_align_to(clbi_view *view, const clbi_shape *source,
                              const clbi_name_list *list);
clb_status clbi_view_align_as(clbi_view *view, const clbi_shape *source, const clbi_shape *other);

#endif

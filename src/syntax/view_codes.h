/* The codes of view and reshape nodes, and what each node's list holds. The parser writes them, and
 * graph/resolve.c reads them. Wherever a list has a dimension, it may have the dimension's name. */
#ifndef CLBI_SYNTAX_VIEW_CODES_H
#define CLBI_SYNTAX_VIEW_CODES_H

typedef enum clbi_view_code {
    CLBI_VIEW_PERMUTE,      /* dimensions */
    CLBI_VIEW_TRANSPOSE,    /* two dimensions */
    CLBI_VIEW_MOVEDIM,      /* dimensions, then as many positions */
    CLBI_VIEW_REVERSE_DIMS, /* x.T */
    CLBI_VIEW_MATRIX_T,     /* x.mT */
    CLBI_VIEW_SMALL_T,      /* x.t() */
    CLBI_VIEW_UNSQUEEZE,    /* a position */
    CLBI_VIEW_SQUEEZE,      /* dimensions, or CLB_ALL_DIMS */
    CLBI_VIEW_FLIP,         /* likewise */
    CLBI_VIEW_EXPAND,       /* sizes */
    CLBI_VIEW_EXPAND_AS,
    CLBI_VIEW_SELECT,       /* dimension, index */
    CLBI_VIEW_NARROW,       /* dimension, start, length */
    CLBI_VIEW_SUBSCRIPT,    /* the four members of each clbi_subscript */
    CLBI_VIEW_RENAME,       /* where the ellipsis is, as in clbi_name_list, then names */
    CLBI_VIEW_REFINE_NAMES, /* likewise */
    CLBI_VIEW_ALIGN_TO,     /* likewise */
    CLBI_VIEW_ALIGN_AS
} clbi_view_code;

typedef enum clbi_reshape_code {
    CLBI_RESHAPE_SIZES, /* sizes, of which one may be -1 */
    CLBI_RESHAPE_AS,
    CLBI_RESHAPE_FLATTEN /* the first dimension and the last */
} clbi_reshape_code;

enum {
    CLBI_ITEMS_PER_SUBSCRIPT = 4,
    CLBI_MAX_SUBSCRIPTS = 65 /* an index and a None for each dimension, and an ellipsis */
};

#endif

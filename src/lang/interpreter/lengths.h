/* Numbers that become offsets and sizes, and sizes that become numbers. See Note [Padding] in
 * graph/padding.h, and Note [Guards]. */
#ifndef CLBI_LANG_INTERPRETER_LENGTHS_H
#define CLBI_LANG_INTERPRETER_LENGTHS_H

#include "lang/interpreter/object.h"

/* Whether an object is an integer that had another value in an earlier call, and may stay free. */
bool clbi_changes(const clbi_run *run, const clbi_object *object);

/* clbi_read_integer, for a place that could take one that changes. */
clb_status clbi_read_for_now(int64_t *value, const clbi_run *run, const clbi_object *object);

/* The real size of a dimension, those of all, and their product. */
clb_status clbi_size_object(clbi_object *out, const clbi_run *run, const clbi_shape *shape,
                            int dim);
clb_status clbi_sizes_object(clbi_object *out, clbi_run *run, const clbi_shape *shape);
clb_status clbi_count_object(clbi_object *out, clbi_run *run, const clbi_shape *shape);

/* One size or a sequence of them, which are not checked. Those that change are padded. */
clb_status clbi_read_sizes(clbi_shape *sizes, clbi_run *run, const clbi_object *object);

/* What one item of a subscript asks of a dimension: a slice from `start` to `stop`, either of which
 * may be None, or without a `step` the one index `start`. */
typedef struct clbi_cut {
    int dim; /* of the source */
    clbi_object start, stop;
    int64_t step;
} clbi_cut;

/* Whether a cut is more than a view can show. */
bool clbi_cut_changes(const clbi_run *run, const clbi_cut *cut, const clbi_shape *source);

/* Applies a cut to a slice that has the whole of that dimension, or for an index its first element.
 */
clb_status clbi_apply_cut(clbi_slice *slice, clbi_run *run, const clbi_cut *cut,
                          const clbi_shape *source);

/* Adds to *offset the elements by which a slice of `source` has moved in this call. */
clb_status clbi_add_shifts(clbi_object *offset, clbi_run *run, const clbi_slice *slice,
                           const clbi_layout *source);

#endif

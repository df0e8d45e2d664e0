/* Tensors as Python sees them: things that can have several names, and be written to.
 *
 * Note [Writes]
 * The graph's nodes never change, so a tensor object is a handle, which a write points at a new
 * node. A view remembers its source. A write to a view is carried up through its sources, and any
 * other view of them is taken afresh when it is next read. An operand's handle is the text's own;
 * Note [Effects] in lang/effects.h says what becomes of a write to it.
 *
 * Sometimes PyTorch may or may not share memory, as in `reshape`. The two handles then only share a
 * count of writes, so that reading one after a write to the other is refused. For an operand and
 * its views the strides are known, and decide.
 */
#ifndef CLBI_LANG_INTERPRETER_HANDLE_H
#define CLBI_LANG_INTERPRETER_HANDLE_H

#include "graph/complex.h"
#include "graph/effect.h"
#include "lang/interpreter/object.h"

typedef struct clbi_handle {
    clbi_value value;
    struct clbi_handle *source; /* NULL unless it is certainly a view */
    const int64_t *map;         /* the packed clbi_view of the source; NULL for a reshape */
    int slice;                  /* in place of a map: one of the graph's, or 0 */
    const clbi_object *key;     /* or a subscript with 0-d tensors, which never change */
    clbi_lens lens;             /* or a view as another dtype */
    bool moves;                 /* its place in the group's memory may change from call to call */
    const clbi_layout *located; /* in an operand, if its sources may not tell: a diagonal's */
    bool is_operand;
    int parameter; /* the node that an operand starts as */
    bool detaches; /* it is a view that passes no gradient to its source */
    /* Of a copy that other strides would have made a view: the group, and its writes by then. */
    const struct clbi_handle *original;
    size_t original_writes;
    int depth;                 /* how many sources lie above it */
    struct clbi_handle *group; /* the first of the handles that may share its memory */
    size_t writes;             /* to the group, if this is its first */
    size_t seen;               /* the group's writes when `value` was last right */
    clbi_access_times times;   /* of the group, if this is its first */
} clbi_handle;

/* Makes a tensor with memory of its own. A value without a node gives a number. */
clb_status clbi_tensor_object(clbi_object *out, clbi_run *run, const clbi_value *value);

/* The same, but it may share the memory of `other`, if that is a tensor. */
clb_status clbi_possible_view(clbi_object *out, clbi_run *run, const clbi_value *value,
                              const clbi_object *other);

/* These make a view of a tensor or a number. */
clb_status clbi_view_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                            const clbi_view *view);
clb_status clbi_slice_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                             const clbi_slice *slice);
clb_status clbi_indexed_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                               const clbi_object *key, const clbi_value *value);
clb_status clbi_lens_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                            clbi_lens lens);
clb_status clbi_reshaped_object(clbi_object *out, clbi_run *run, const clbi_object *source,
                                const clbi_shape *shape);

/* The present value of a tensor, a number or None. */
clb_status clbi_read_value(clbi_value *value, clbi_run *run, const clbi_object *object);

/* The same, with a number made into a 0-d tensor. `shape` may be NULL. */
clb_status clbi_read_tensor(clbi_value *value, clbi_shape *shape, clbi_run *run,
                            const clbi_object *object);

/* The shape and the dtype of a tensor or a number, which no write changes. `dtype` may be NULL. */
clb_status clbi_read_shape(clbi_shape *shape, clb_dtype *dtype, const clbi_run *run,
                           const clbi_object *object);

/* Those two refuse a tensor with padding (see graph/padding.h), so that a bound is never taken for
 * a size. These do not. The caller may only pass the shape on to nodes and views, or to lengths.h.
 */
clb_status clbi_read_padded(clbi_value *value, clbi_shape *shape, clbi_run *run,
                            const clbi_object *object);
clb_status clbi_read_padded_shape(clbi_shape *shape, clb_dtype *dtype, const clbi_run *run,
                                  const clbi_object *object);

/* The strides that a tensor would have if the ops ran one by one, in a graph without slices
 * or padding. */
void clbi_read_layout(clbi_layout *layout, const clbi_graph *graph, const clbi_handle *tensor);

/* Where a tensor lies in the memory of an operand; false unless it is certainly a view of one. The
 * offset counts from the operand's and leaves out the shifts of slices, and the shape may be
 * padded. */
bool clbi_locate_in_operand(clbi_layout *layout, const clbi_graph *graph,
                            const clbi_handle *tensor);

/* Gives a tensor the value of `node`, which has its shape and dtype. */
clb_status clbi_write(clbi_run *run, clbi_handle *tensor, int node);

/* Writes the result of an in-place op, after checking that it fits the target. */
clb_status clbi_write_result(clbi_run *run, const clbi_object *target, const clbi_object *result);

#endif

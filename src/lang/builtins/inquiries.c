/* What a text can ask about a tensor or a dtype. The answers are plain values. */
#include "base/memory.h"
#include "graph/padding.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/lengths.h"

/* Attributes */

static clb_status tensor_attribute(clbi_object *out, clbi_run *run, const clbi_object *tensor,
                                   clbi_word name)
{
    clbi_shape shape;
    clb_dtype dtype;
    CLB_TRY(clbi_read_padded_shape(&shape, &dtype, run, tensor));
    if (clbi_word_is(name, "shape"))
        return clbi_sizes_object(out, run, &shape);
    if (clbi_word_among(name, "T mT"))
        return clbi_transposed(out, run, tensor, name.length == 2);
    if (clbi_word_is(name, "dtype"))
        *out = clbi_dtype_object(dtype);
    else if (clbi_word_is(name, "ndim"))
        *out = CLBI_INT(shape.rank);
    else if (clbi_word_is(name, "device"))
        *out = clbi_string_object(clbi_word_of("opencl"));
    else if (clbi_word_is(name, "layout"))
        *out = clbi_string_object(clbi_word_of("strided"));
    return CLB_OK;
}

static void dtype_attribute(clbi_object *out, clb_dtype dtype, clbi_word name)
{
    const bool is_float = clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT;
    if (clbi_word_is(name, "is_floating_point"))
        *out = CLBI_BOOL(is_float);
    else if (clbi_word_is(name, "is_signed"))
        *out = CLBI_BOOL(clbi_dtypes[dtype].is_signed);
    else if (clbi_word_is(name, "is_complex"))
        *out = CLBI_BOOL(clbi_dtype_is_complex(dtype));
    else if (clbi_word_is(name, "itemsize"))
        *out = CLBI_INT(clb_dtype_size(dtype));
}

clb_status clbi_attribute(clbi_object *out, clbi_run *run, const clbi_object *subject,
                          clbi_word name)
{
    static const char *const bounds[] = {"start", "stop", "step"};
    *out = (clbi_object){.type = CLBI_ABSENT};
    if (subject->type == CLBI_TENSOR || subject->type == CLBI_NUMBER)
        return tensor_attribute(out, run, subject, name);
    if (subject->type == CLBI_SELECTION)
        return clbi_refuse_selection();
    if (clbi_is_string(subject, "opencl") && clbi_word_is(name, "type"))
        *out = *subject;
    if (subject->type == CLBI_DTYPE)
        dtype_attribute(out, subject->dtype, name);
    for (size_t i = 0; subject->type == CLBI_SLICE && i < CLBI_COUNT(bounds); i++)
        if (clbi_word_is(name, bounds[i]))
            *out = subject->sequence->items[i];
    const clbi_sequence *fields = subject->type == CLBI_TUPLE ? subject->sequence->fields : NULL;
    for (size_t i = 0; fields && i < fields->count; i++)
        if (clbi_words_equal(name, fields->items[i].string))
            *out = subject->sequence->items[i];
    return CLB_OK;
}

/* Tensors */

typedef enum question { RANK, COUNT, IS_FLOAT, ELEMENT_BYTES } question;

static clb_status answer(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape shape;
    clb_dtype dtype;
    CLB_TRY(clbi_read_padded_shape(&shape, &dtype, call->run, call->arguments));
    if (call->function->code == COUNT)
        return clbi_count_object(out, call->run, &shape);
    const clbi_object answers[] = {
        [RANK] = CLBI_INT(shape.rank),
        [IS_FLOAT] = CLBI_BOOL(clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT),
        [ELEMENT_BYTES] = CLBI_INT(clb_dtype_size(dtype)),
    };
    *out = answers[call->function->code];
    return CLB_OK;
}

static clb_status size(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape shape;
    CLB_TRY(clbi_read_padded_shape(&shape, NULL, call->run, call->arguments));
    if (!clbi_is_given(&call->arguments[1]))
        return clbi_sizes_object(out, call->run, &shape);
    if (shape.rank == 0)
        return CLBI_FAIL(CLB_ERROR_SHAPE, "a 0-d tensor has no dimension to give the size of");
    int64_t written;
    int dim;
    CLB_TRY(clbi_read_dim(&written, call->run, &call->arguments[1], &shape));
    CLB_TRY(clbi_dim_resolve(&dim, written, shape.rank));
    return clbi_size_object(out, call->run, &shape, dim);
}

static clb_status make_size(clbi_object *out, const clbi_invocation *call)
{
    CLB_TRY(clbi_collect(out, call->run, CLBI_TUPLE, call->arguments));
    out->sequence->subtype = CLBI_SIZE_TUPLE;
    return CLB_OK;
}

static clb_status broadcast_shapes(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *shapes = &call->arguments[0];
    clbi_shape common = {0};
    for (size_t i = 0; i < clbi_count_of(shapes); i++) {
        clbi_shape shape;
        CLB_TRY(clbi_read_sizes(&shape, call->run, clbi_item_of(shapes, i)));
        CLB_TRY(clbi_shape_check(&shape));
        CLB_TRY(clbi_shape_broadcast(&common, &common, &shape));
    }
    return clbi_sizes_object(out, call->run, &common);
}

/* Dtypes */

static clb_status float_format(clbi_object *out, const clbi_invocation *call)
{
    clb_dtype dtype;
    CLB_TRY(clbi_read_dtype(&dtype, call->arguments));
    const clbi_object format[] = {CLBI_INT(clbi_dtypes[dtype].fraction_bits),
                                  CLBI_INT(clbi_dtypes[dtype].min_exponent)};
    return clbi_sequence_make(out, call->run, CLBI_TUPLE, 2, format);
}

static clb_status promote_types(clbi_object *out, const clbi_invocation *call)
{
    clb_dtype a;
    clb_dtype b;
    CLB_TRY(clbi_read_dtype(&a, &call->arguments[0]));
    CLB_TRY(clbi_read_dtype(&b, &call->arguments[1]));
    *out = clbi_dtype_object(a);
    return clbi_dtype_promote(&out->dtype, a, b);
}

static clb_status is_contiguous(clbi_object *out, const clbi_invocation *call)
{
    if (clbi_is_given(&call->arguments[1]) &&
        !clbi_is_string(&call->arguments[1], "contiguous_format"))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "is_contiguous() knows only torch.contiguous_format");
    const clbi_graph *graph = call->run->lowering.graph;
    if (graph->nslices > 0 || graph->nlengths > 0)
        return clbi_refuse_change();
    clbi_layout layout = {0};
    if (call->arguments[0].type == CLBI_TENSOR)
        clbi_read_layout(&layout, graph, call->arguments[0].tensor);
    *out = CLBI_BOOL(clbi_layout_is_row_major(&layout));
    return CLB_OK;
}

// clang-format off
const clbi_function clbi_inquiry_functions[] = {
    CLBI_HEADING(CLBI_IN_TENSOR, 0),
    CLBI_BUILTIN("size", size, 0, "self, dim=...", "The shape, or the size of one dimension."),
    CLBI_BUILTIN("dim", answer, RANK, "self", "The number of dimensions."),
    CLBI_BUILTIN("ndimension", answer, RANK, "self", "The number of dimensions."),
    CLBI_BUILTIN("nelement", answer, COUNT, "self", "The number of elements."),
    CLBI_BUILTIN("element_size", answer, ELEMENT_BYTES, "self", "The bytes of one element."),
    CLBI_BUILTIN("is_contiguous", is_contiguous, 0, "self, memory_format=...",
                 "Whether the order in memory is row-major."),

    CLBI_HEADING(CLBI_IN_TORCH, 0),
    CLBI_BUILTIN("numel", answer, COUNT, "input", "The number of elements."),
    CLBI_BUILTIN("is_floating_point", answer, IS_FLOAT, "input", "Whether the dtype is a float."),
    CLBI_BUILTIN("Size", make_size, 0, "sizes", "A shape, which is a tuple."),
    CLBI_BUILTIN("broadcast_shapes", broadcast_shapes, 0, "*shapes",
                 "The shape that shapes broadcast to."),
    CLBI_BUILTIN("promote_types", promote_types, 0, "type1, type2",
                 "The dtype that two dtypes promote to."),

    CLBI_HEADING(CLBI_IN_PRIM, 0),
    CLBI_BUILTIN("float_format", float_format, 0, "dtype",
                 "The bits of the fraction, and the exponent of the smallest normal number."),
    {0},
};
// clang-format on

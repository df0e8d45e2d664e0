/* The functions that make complex numbers and take them apart, and the list of the library's
 * functions that take them. See Note [Complex] in graph/complex.h. */
#include "lang/interpreter/complex.h"
#include "base/memory.h"
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/operators.h"

#include <stdio.h>

/* A formula for real numbers may lack a conjugate that complex ones need. So a function is refused
 * until it is named here. OpInfo's complex samples then test it. */
static const char *const takers[] = {
    "addbmm addmm addmv addr adjoint alias_copy allclose angle as_tensor atleast_1d atleast_2d",
    "atleast_3d baddbmm block_diag broadcast_tensors cartesian_prod cat cdouble cfloat",
    "chain_matmul channel_shuffle chunk column_stack combinations conj conj_physical",
    "constant_pad_nd conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
    "corrcoef count_nonzero cov cpu cross cuda cumprod cumsum cumulative_trapezoid diag",
    "diag_embed diagflat diagonal diagonal_copy diagonal_scatter diff dist dot dsplit dstack",
    "einsum empty empty_like equal expand_copy eye fftshift fill_diagonal finfo fliplr flipud",
    "float_power full full_like gather get_device gradient hsplit hstack ifftshift index_add",
    "index_copy index_fill index_put index_select inner is_complex is_tensor isreal item kron",
    "l1_loss linear linspace logspace masked_scatter masked_select matmul matrix_norm",
    "matrix_power meshgrid multi_dot mv narrow narrow_copy new_empty new_full new_ones new_tensor",
    "new_zeros nonzero nonzero_static norm normalize ones outer pad pairwise_distance",
    "permute_copy pixel_shuffle pixel_unshuffle put rand rand_like randn randn_like renorm repeat",
    "repeat_interleave requires_grad_ resolve_conj result_type roll rot90 rsub scalar_tensor",
    "scatter scatter_add select_copy select_scatter sinc slice_scatter softsign split",
    "split_with_sizes split_with_sizes_copy squeeze_copy stack std_mean sum_to_size t_copy take",
    "take_along_dim tanhshrink tensor tensor_split tensordot tile to trace transpose_copy",
    "trapezoid tril triu type_as unbind unbind_copy unflatten unfold unfold_copy unsqueeze_copy",
    "vander var_mean vdot vecdot vector_norm view_as_real_copy view_copy vsplit vstack where zero",
    "zeros masked.cumprod masked.cumsum masked.mean masked.norm masked.normalize masked.prod",
    "masked.std masked.sum masked.var",
};

clb_status clbi_check_complex(const clbi_run *run, const clbi_function *function,
                              const clbi_arguments *arguments)
{
    bool any = false;
    for (size_t i = 0; i < arguments->count; i++)
        for (size_t k = 0; k < clbi_count_of(&arguments->items[i].value); k++)
            any |= clbi_is_complex(run, clbi_item_of(&arguments->items[i].value, k));
    if (!any || function->name[0] == '_' || !clbi_in_users_text(run))
        return CLB_OK;
    char name[80];
    (void)snprintf(name, sizeof name, "%s%s", function->module == CLBI_IN_MASKED ? "masked." : "",
                   function->name);
    for (size_t i = 0; i < CLBI_COUNT(takers); i++)
        if (clbi_word_among(clbi_word_of(name), takers[i]))
            return CLB_OK;
    return clbi_refuse_complex(name);
}

/* Two numbers make Python's complex number, and else the tensors decide the dtype. */
static clb_status make_complex(clbi_object *out, const clbi_invocation *call)
{
    clbi_run *run = call->run;
    clbi_graph *graph = run->lowering.graph;
    clbi_object parts[] = {call->arguments[0], call->arguments[1]};
    if (parts[1].type == CLBI_ABSENT && parts[0].is_number && clbi_is_complex(run, parts)) {
        *out = parts[0];
        return CLB_OK;
    }
    if (parts[1].type == CLBI_ABSENT)
        parts[1] = CLBI_INT(0);
    if (parts[0].type == CLBI_NUMBER && parts[1].type == CLBI_NUMBER)
        return clbi_complex_object(out, run, parts);
    clbi_value values[2];
    clbi_shape shape = {0};
    clb_dtype dtype = CLB_FLOAT64;
    bool is_number = true;
    for (int k = 0; k < 2; k++) {
        clbi_shape own;
        clb_dtype given;
        CLB_TRY(clbi_read_shape(&own, &given, run, &parts[k]));
        CLB_TRY(clbi_read_value(&values[k], run, &parts[k]));
        CLB_TRY(clbi_shape_broadcast(&shape, &shape, &own));
        if (!clbi_is_true_tensor(&parts[k]))
            continue;
        if ((given != CLB_FLOAT32 && given != CLB_FLOAT64) || (!is_number && given != dtype))
            return CLBI_FAIL(CLB_ERROR_DTYPE,
                             "complex needs two parts of float32 or two of float64, but one is %s",
                             clb_dtype_name(given));
        dtype = given;
        is_number = false;
    }
    for (int k = 0; k < 2; k++)
        CLB_TRY(clbi_value_cast(&values[k], graph, dtype));
    clbi_value result = {0};
    CLB_TRY(clbi_graph_complex(&result.node, graph, values[0].node, values[1].node));
    clbi_value_set_names(&result, &shape);
    CLB_TRY(clbi_tensor_object(out, run, &result));
    out->is_number = is_number;
    return CLB_OK;
}

static clb_status show_real(clbi_object *out, const clbi_invocation *call)
{
    const clbi_lens lens = (clbi_lens)call->function->code;
    const clbi_object *input = call->arguments;
    clbi_object parts[2];
    clbi_shape shape;
    clb_dtype dtype;
    CLB_TRY(clbi_read_padded_shape(&shape, &dtype, call->run, call->arguments));
    *out = *input;
    if (!clbi_dtype_is_complex(dtype))
        return lens == CLBI_LENS_REAL
                   ? CLB_OK
                   : CLBI_FAIL(CLB_ERROR_DTYPE, "%s needs a complex tensor, not one of %s",
                               call->function->name, clb_dtype_name(dtype));
    if (lens != CLBI_LENS_PAIRS && clbi_plain_parts(parts, call->run, input)) {
        *out = parts[lens == CLBI_LENS_IMAG];
        return CLB_OK;
    }
    return clbi_lens_object(out, call->run, input, lens);
}

static clb_status show_complex(clbi_object *out, const clbi_invocation *call)
{
    clbi_shape shape;
    clb_dtype dtype;
    CLB_TRY(clbi_read_shape(&shape, &dtype, call->run, call->arguments));
    if (dtype != CLB_FLOAT32 && dtype != CLB_FLOAT64)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "view_as_complex needs float32 or float64, not %s",
                         clb_dtype_name(dtype));
    if (shape.rank == 0 || shape.size[shape.rank - 1] != 2)
        return CLBI_FAIL(CLB_ERROR_SHAPE,
                         "view_as_complex needs a last dimension of 2, but the shape is %s",
                         clbi_shape_spell(&shape).text);
    return clbi_lens_object(out, call->run, call->arguments, CLBI_LENS_COMPLEX);
}

// clang-format off
const clbi_function clbi_complex_functions[] = {
    CLBI_HEADING(CLBI_IN_BUILTIN, CLBI_GIVES_ONE),
    CLBI_BUILTIN("complex", make_complex, 0, "real, imag=...",
                 "Complex numbers from their two parts."),
    CLBI_BUILTIN("real", show_real, CLBI_LENS_REAL, "input",
                 "A view of the real parts. A real tensor is its own."),
    CLBI_BUILTIN("imag", show_real, CLBI_LENS_IMAG, "input", "A view of the imaginary parts."),
    CLBI_BUILTIN("view_as_real", show_real, CLBI_LENS_PAIRS, "input",
                 "A view with the two parts of each complex number in a new last dimension."),
    CLBI_BUILTIN("view_as_complex", show_complex, 0, "input",
                 "A view of each pair along the last dimension as one complex number."),
    {0},
};
// clang-format on

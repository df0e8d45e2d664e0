/* The names that PyTorch has and the language lacks, so that a text which uses one is told so
 * rather than offered a similar name. A name does no harm here once the library has it. */
#include "base/memory.h"
#include "lang/builtins/tables.h"

static const char *const names[] = {
    "ByteTensor Generator HalfTensor adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d_with_indices adaptive_max_pool3d_with_indices affine_grid_generator",
    "airy_ai align_tensors amp apply are_deterministic_algorithms_enabled as_masked_tensor",
    "as_strided as_strided_copy as_strided_scatter as_subclass autograd backward",
    "bessel_j0 bessel_j1 bessel_y0 bessel_y1 binomial bit can_cast ccol_indices",
    "chalf chebyshev_polynomial_t chebyshev_polynomial_u chebyshev_polynomial_v",
    "chebyshev_polynomial_w cholesky cholesky_ex cholesky_inverse cholesky_solve",
    "choose_qparams_optimized coalesce col_indices compile complex32",
    "cond conv_tbc convolution crow_indices data_ptr dense_dim det detach_copy dim_order",
    "distributions dsmm eig eigh eigvals eigvalsh embedding_renorm empty_permuted empty_strided",
    "enable_grad feature_dropout fft fft2 fftn fork fractional_max_pool2d",
    "fractional_max_pool2d_with_indices fractional_max_pool3d fractional_max_pool3d_with_indices",
    "frobenius_norm from_dlpack from_file from_numpy frombuffer func",
    "fused_moving_avg_obs_fake_quant gammainc gammaincc geqrf grad grad_dtype grad_fn",
    "grouped_mm gru gru_cell has_names hash_tensor hermite_polynomial_h",
    "hermite_polynomial_he hfft hfft2 hfftn histogramdd householder_product hsmm hspmm ifft ifft2",
    "ifftn igamma igammac ihfft ihfft2 ihfftn index indices indices_copy inference_mode",
    "initial_seed int_repr inv inv_ex inverse ipu irfft irfft2 irfftn is_coalesced is_conj is_cpu",
    "is_cuda is_distributed is_inference is_ipu is_leaf is_maia is_masked_tensor is_meta is_mps",
    "is_mtia is_neg is_nested is_nonzero is_pinned is_same_size is_set_to is_shared is_signed",
    "is_sparse is_sparse_csr is_vulkan is_xla is_xpu istft itemsize jit laguerre_polynomial_l",
    "ldl_factor ldl_factor_ex ldl_solve legendre_polynomial_p load lobpcg logdet lstm",
    "lstm_cell lstsq lu lu_factor lu_factor_ex lu_solve lu_unpack manual_seed map map2",
    "masked_tensor matrix_exp matrix_rank max_pool1d_with_indices max_pool2d_with_indices",
    "max_pool3d_with_indices memory_format modified_bessel_k0 modified_bessel_k1 module_load mtia",
    "multi_head_attention_forward name names nbytes nested new new_empty_strided",
    "no_grad norm_except_dim nuclear_norm numpy optim orgqr ormqr output_nr pca_lowrank",
    "pin_memory pinv pinverse poisson qr qscheme",
    "range record_stream requires_grad resize resize_as",
    "resize_as_sparse retain_grad retains_grad rfft rfft2 rfftn rnn_relu rnn_relu_cell rnn_tanh",
    "rnn_tanh_cell row_indices saddmm save scaled_grouped_mm scaled_mm scaled_modified_bessel_k0",
    "scaled_modified_bessel_k1 seed segment_reduce share_memory shifted_chebyshev_polynomial_t",
    "shifted_chebyshev_polynomial_u shifted_chebyshev_polynomial_v shifted_chebyshev_polynomial_w",
    "signal slice_copy slice_inverse slogdet smm solve solve_ex solve_triangular sparse",
    "sparse_bsc_tensor sparse_bsr_tensor sparse_compressed_tensor sparse_coo_tensor",
    "sparse_csc_tensor sparse_csr_tensor sparse_dim sparse_mask sparse_resize",
    "sparse_resize_and_clear spherical_bessel_j0 split_copy spmm sspaddmm stft stride svd",
    "svd_lowrank svdvals symeig tensorinv tensorsolve to_dense to_dlpack to_padded_tensor",
    "to_sparse to_sparse_bsc to_sparse_bsr to_sparse_coo to_sparse_csc to_sparse_csr tolist",
    "triangular_solve typename unique_consecutive unsafe_split_with_sizes",
    "use_deterministic_algorithms utils values values_copy",
    "vmap wait while_loop xpu zeta",
};

bool clbi_pytorch_has(clbi_word name)
{
    name.length -= name.length > 1 && name.text[name.length - 1] == '_';
    for (size_t i = 0; i < CLBI_COUNT(names); i++)
        if (clbi_word_among(name, names[i]))
            return true;
    return false;
}

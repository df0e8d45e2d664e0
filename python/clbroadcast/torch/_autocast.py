"""`torch.autocast("clb")`, which casts as it does for CUDA."""

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from . import _dispatch, _forms

_NARROW = """_convolution addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d
    conv_transpose1d conv_transpose2d conv_transpose3d convolution einsum gru_cell linalg_multi_dot
    linalg_vecdot linear lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell
    conv_tbc scaled_dot_product_attention _thnn_fused_gru_cell _thnn_fused_lstm_cell"""
_FLOAT32 = """acos asin binary_cross_entropy binary_cross_entropy_with_logits cdist cosh
    cosine_embedding_loss cosine_similarity cumprod cumsum dist erfinv exp expm1 frobenius_norm
    group_norm hinge_embedding_loss huber_loss kl_div l1_loss layer_norm linalg_matrix_norm
    linalg_vector_norm log log10 log1p log2 log_softmax logsumexp margin_ranking_loss mse_loss
    multi_margin_loss multilabel_margin_loss native_layer_norm nll_loss nll_loss2d norm nuclear_norm
    pdist poisson_nll_loss pow prod reciprocal renorm rsqrt sinh smooth_l1_loss soft_margin_loss
    softmax softplus sum tan triplet_margin_loss"""
_WIDEST = """addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot
    vdot"""

_KEY = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)


def without_autocast() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(_KEY)


def _is_eligible(x: Any) -> bool:
    is_ours = isinstance(x, torch.Tensor) and x.device.type == "clb"
    return is_ours and x.is_floating_point() and x.dtype != torch.float64


def _narrow(args: Any) -> torch.dtype:
    return torch.get_autocast_dtype("clb")


def _float32(args: Any) -> torch.dtype:
    return torch.float32


def _widest(args: Any) -> torch.dtype:
    is_narrow = all(x.dtype == _narrow(args) for x in tree_leaves(args) if _is_eligible(x))
    return _narrow(args) if is_narrow else torch.float32


def _run(op: Any, choose: Any, /, *args: Any, **kwargs: Any) -> Any:
    dtype = choose(args)
    with without_autocast():
        return op(*tree_map(lambda x: x.to(dtype) if _is_eligible(x) else x, args), **kwargs)


def register() -> None:
    for names, choose in (_NARROW, _narrow), (_FLOAT32, _float32), (_WIDEST, _widest):
        ops = (op for name in names.split() for op in _forms.overloads(name) if not _forms.outs(op))
        kernels = {op: functools.partial(_run, op, choose) for op in ops}
        _dispatch.register("AutocastPrivateUse1", kernels)
    _dispatch.register_rest("AutocastPrivateUse1", None)

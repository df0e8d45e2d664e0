"""Ops that are written through others above autograd, which so differentiates them."""

import math
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _can_fuse(query: Tensor, key: Tensor, value: Tensor, mask: Any, enable_gqa: bool) -> bool:
    if any(t.ndim != 4 or t.dtype != query.dtype or 0 in t.shape for t in (query, key, value)):
        return False
    if mask is not None and (mask.requires_grad or mask.dtype not in (torch.bool, query.dtype)):
        return False
    heads_fit = query.shape[1] % key.shape[1] == 0 if enable_gqa else query.shape[1] == key.shape[1]
    return bool(heads_fit and key.shape == value.shape and query.shape[::3] == key.shape[::3])


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **options: Any,
) -> Any:
    """The two fused ops store no scores, and are translated with their backward ops."""
    is_plain = 0 <= dropout_p <= 1 and (mask is None or not is_causal)
    if not is_plain or not _can_fuse(query, key, value, mask, options.get("enable_gqa", False)):
        general = aten.scaled_dot_product_attention.default
        key_set = torch._C.DispatchKey.CompositeImplicitAutograd
        return general._op_dk(key_set, query, key, value, mask, dropout_p, is_causal, **options)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.full_like(mask, -math.inf, dtype=query.dtype).masked_fill(mask, 0)
    if not dropout_p:
        return aten._scaled_dot_product_flash_attention_for_cpu(
            query, key, value, 0.0, is_causal, attn_mask=mask, scale=options.get("scale")
        )[0]
    if (group := query.shape[1] // key.shape[1]) > 1:  # this op's gradient knows no groups
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    return aten._scaled_dot_product_efficient_attention(
        query, key, value, mask, True, dropout_p, is_causal, scale=options.get("scale")
    )[0]


def _biased(gates: Tensor, bias: Any) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(by_input: Tensor, by_hidden: Tensor, cell: Tensor, *biases: Any) -> Any:
    first, second, *_ = *biases, None, None
    gates = _biased(by_input, first) + _biased(by_hidden, second)
    admit, keep, _, emit = gates.sigmoid().chunk(4, 1)
    cell = keep * cell + admit * gates.chunk(4, 1)[2].tanh()
    return emit * cell.tanh(), cell, gates


def _gru_cell(by_input: Tensor, by_hidden: Tensor, hidden: Tensor, *biases: Any) -> Any:
    first, second, *_ = *biases, None, None
    x, h = _biased(by_input, first).chunk(3, 1), _biased(by_hidden, second).chunk(3, 1)
    new = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return new + (x[1] + h[1]).sigmoid() * (hidden - new), new


def _can_take_data(t: Tensor, other: Tensor) -> bool:
    """Lets `Module.to` move a parameter in place, so that tied weights stay one."""
    kinds = ((x.layout, x.is_quantized, x.is_nested, x.is_meta) for x in (t, other))
    return set(kinds) == {(torch.strided, False, False, False)}


# Off the CPU, PyTorch's recurrent layers call the fused cells.
KERNELS: dict[Any, Any] = {
    aten._has_compatible_shallow_copy_type.default: _can_take_data,
    aten.scaled_dot_product_attention.default: _attention,
    aten._thnn_fused_gru_cell.default: _gru_cell,
    aten._thnn_fused_lstm_cell.default: _lstm_cell,
}

"""Which kernel each ATen op has on the device.

An op is translated if the library has its functional form. Otherwise it is left to PyTorch's
kernel for any device, or decomposed, or else run on the CPU.
"""

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .. import _aten, _core
from .._aten import Untranslatable
from . import _composites, _dispatch, _forms, _memory, _optimisers
from ._fallback import run_on_cpu
from ._memory import lacks_dtype, unwrap, wrap
from ._module import context, index_of
from ._plan import Args, Kwargs, Plan, Text, kernel, on_cpu, on_meta, plan

aten = torch.ops.aten

_VIEWS = (
    aten._reshape_alias.default,
    aten.as_strided.default,
    aten.is_set_to.default,
    aten.set_.source_Storage,
    aten.set_.source_Tensor,
    aten.unfold.default,
    aten.view.default,
    aten.view_as_complex.default,
    aten.view_as_real.default,
)
_OF_STRUCTURED_OPS = ("CompositeExplicitAutogradNonFunctional", "CPU")  # the keys of their kernels


def _plan_empty(op: Any, args: Args, kwargs: Kwargs) -> Plan:
    if kwargs.get("pin_memory"):
        raise RuntimeError("Only dense CPU tensors can be pinned")
    context(index := index_of(kwargs.get("device")))
    return _core.torch.Program(None, 0, [], [], (on_meta(op, args, kwargs),), 0, index)


def _plan_copy(op: Any, args: Args, kwargs: Kwargs) -> Plan:
    target, source = args[:2]
    if not isinstance(source, torch.Tensor):
        return lambda target, number, *_: target.fill_(number)
    if target.device != source.device:
        return _memory.copy_by_host
    source.expand(target.shape)  # for PyTorch's error
    text = Text(op, args, kwargs, target.device.index)
    is_lossy = source.is_complex() and not target.is_complex() and target.dtype != torch.bool
    value = f"{text.args[1].text}{'.real' * is_lossy}.to({target.dtype}).expand(x0.shape)"
    value = f"torch.conj({value})" if target.is_conj() else value
    try:
        text.infer(f"-{value}" if target.is_neg() else value, ["r"])
    except (Untranslatable, TypeError) as error:
        return on_cpu(op, error)
    return text.program([text.args[0]], [], 0)


def _plan_conversion(op: Any, args: Args, kwargs: Kwargs) -> Plan:
    """PyTorch's own kernel makes an empty tensor and copies to that, which is two ops."""
    t = args[0]
    if t.is_cpu or t.is_complex() or kwargs.get("device") not in (None, t.device):
        return functools.partial(op._op_dk, torch._C.DispatchKey.CompositeExplicitAutograd)
    return plan(op, args, kwargs)


def _fill_once(op: Any, t: torch.Tensor, value: Any) -> torch.Tensor:
    op(
        t.as_strided(
            [n if step else 1 for n, step in zip(t.shape, t.stride(), strict=True)], t.stride()
        ),
        value,
    )
    return t


def _plan_fill(op: Any, args: Args, kwargs: Kwargs) -> Plan:
    """Unlike any other write, it may go to an expanded tensor."""
    t = args[0]
    is_expanded = t.numel() and any(n > 1 and not t.stride(d) for d, n in enumerate(t.shape))
    return functools.partial(_fill_once, op) if is_expanded else plan(op, args, kwargs)


def _is_mask(index: Any) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _without_masks(op: Any, t: torch.Tensor, indices: Any, *rest: Any) -> Any:
    positions: list[Any] = []
    for index in indices:
        if not _is_mask(index):
            positions.append(index)
            continue
        if index.shape != t.shape[len(positions) :][: index.ndim]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the shape of the "
                f"indexed tensor {list(t.shape)} at index {len(positions)}"
            )
        positions += index.nonzero().unbind(1)
    return op(t, positions, *rest)


def _fill_under_mask(t: torch.Tensor, indices: Any, value: torch.Tensor, *_: Any) -> Any:
    mask = indices[0].to(t.device, torch.bool)
    return t.masked_fill_(mask[(..., *[None] * (t.ndim - mask.ndim))], value.reshape(()))


def _plan_subscript(op: Any, args: Args, kwargs: Kwargs) -> Plan:
    """A mask is counted first, which waits, unless one value is assigned under it."""
    t, indices, *rest = args
    if kwargs or not any(map(_is_mask, indices)):
        return plan(op, args, kwargs)
    if op is aten.index_put_.default and len(indices) == 1 and not any(rest[1:]):
        fits = indices[0].shape == t.shape[: indices[0].ndim] and rest[0].dtype == t.dtype
        if fits and not rest[0].ndim:
            return _fill_under_mask
    return functools.partial(_without_masks, op)


def _nonzero(t: torch.Tensor) -> torch.Tensor:
    return wrap(_core.nonzero(unwrap(t))).T.contiguous().T  # PyTorch's is stored by columns


def _masked_select(t: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return wrap(_core.masked_select(unwrap(t), unwrap(mask)))


def _into(function: Any, /, *args: Any, out: torch.Tensor) -> torch.Tensor:
    if (result := function(*args)).dtype != out.dtype:
        raise RuntimeError(f"expected out to be of {result.dtype}, but it is of {out.dtype}")
    return out.resize_(result.shape).copy_(result)


def _equal(a: torch.Tensor, b: torch.Tensor) -> bool:
    return bool(a.shape == b.shape and (a == b).all())


def _repeat_interleave(repeats: torch.Tensor, output_size: int | None = None) -> torch.Tensor:
    if repeats.ndim != 1 or repeats.dtype not in (torch.int32, torch.int64) or (repeats < 0).any():
        raise RuntimeError("repeats must be a vector of int32 or int64, and none negative")
    if output_size not in (None, total := int(repeats.sum())):
        raise RuntimeError(f"output_size is {output_size}, but the repeats add up to {total}")
    places = torch.arange(total, device=repeats.device)
    return torch.searchsorted(repeats.cumsum(0), places, right=True).to(repeats.dtype)


def _unique(t: torch.Tensor, _: bool = True, inverts: bool = False, counts: bool = False) -> Any:
    values, order = t.flatten().sort()
    is_new = torch.ones_like(values, dtype=torch.bool)
    is_new[1:] = values[1:] != values[:-1]
    starts = is_new.nonzero()[:, 0]
    inverse, sizes = order.new_empty(0), order.new_empty(0)
    if inverts:
        inverse = order.scatter(0, order, is_new.cumsum(0) - 1).view(t.shape)
    if counts:
        sizes = starts.diff(append=starts.new_full((1,), t.numel()))
    return values[starts], inverse, sizes


def _on_host(op: Any, t: torch.Tensor, *args: Any) -> Any:
    return op(t.cpu(), *args)


def _unwrapping(op: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Runs a kernel that calls the library itself, with no plan."""
    for t in tree_leaves(args):
        if isinstance(t, torch.Tensor) and lacks_dtype(t):
            return run_on_cpu(op, f"the device has no {t.dtype}", *args, **kwargs)
    return function(*args, **kwargs)


def _own_kernels() -> dict[Any, Any]:
    subscripts = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default)
    reads = (aten._local_scalar_dense.default, *_forms.overloads("_assert_async"))
    unwrapping = {
        **_optimisers.KERNELS,
        aten.masked_select.default: _masked_select,
        aten.masked_select.out: functools.partial(_into, _masked_select),
        aten.nonzero.default: _nonzero,
        aten.nonzero.out: functools.partial(_into, _nonzero),
    }
    return {
        **{op: functools.partial(op._handle.redispatch_boxed, _memory.CPU) for op in _VIEWS},
        **{op: kernel(op, _plan_subscript) for op in subscripts},
        **{op: kernel(op, _plan_fill) for op in (aten.fill_.Scalar, aten.fill_.Tensor)},
        **{op: functools.partial(_on_host, op) for op in reads},
        **dict.fromkeys(_forms.overloads("__ilshift__"), torch.Tensor.bitwise_left_shift_),
        **dict.fromkeys(_forms.overloads("__irshift__"), torch.Tensor.bitwise_right_shift_),
        **{op: functools.partial(_unwrapping, op, run) for op, run in unwrapping.items()},
        aten._efficientzerotensor.default: torch.zeros,
        aten._index_put_impl_.default: lambda t, *args: aten.index_put_(t, *args[:3]),
        aten._lazy_clone.default: torch.clone,
        aten._to_copy.default: kernel(aten._to_copy.default, _plan_conversion),
        aten._unique.default: lambda *args: _unique(*args)[:2],
        aten._unique2.default: _unique,
        aten.copy_.default: kernel(aten.copy_.default, _plan_copy),
        aten.empty.memory_format: kernel(aten.empty.memory_format, _plan_empty),
        aten.empty_strided.default: kernel(aten.empty_strided.default, _plan_empty),
        aten.equal.default: _equal,
        aten.record_stream.default: lambda t, stream: None,
        aten.repeat_interleave.Tensor: _repeat_interleave,
        aten.resize_.default: _memory.resize,
        aten.set_.default: _memory.set_empty,
        aten.set_.source_Storage_storage_offset: _memory.set_storage,
        aten.zero_.default: lambda t: t.fill_(0),
    }


def _is_planned(op: Any) -> bool:
    if not (functional := _forms.functional(op)):
        return False
    returns = [str(result.type) for result in functional._schema.returns]
    if op.is_view or torch.Tag.inplace_view in op.tags or set(returns) != {"Tensor"}:
        return False
    is_general = _forms.has_kernel(op, "CompositeExplicitAutograd")
    if is_general and any(parameter.name == "device" for parameter in functional._schema.arguments):
        return False  # it fills an empty tensor
    if _aten.covers(functional):
        # The first see the whole storage, and the other is a view though its schema denies it.
        return not _forms.name_of(op).startswith(("as_strided", "_unsafe_view"))
    return functional in _aten.decompositions() and not is_general


def _fall_back(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    return run_on_cpu(op, "the library has no such function", *args, **kwargs)


def _general_kernels() -> dict[Any, Any]:
    """Left alone, a structured op would make an empty result and fall back in its `out` form."""
    names = (x for x in torch._C._dispatch_get_all_op_names() if x.startswith("aten::"))
    kernels: dict[Any, Any] = {}
    for name in {x.removeprefix("aten::").partition(".")[0] for x in names}:
        for op in _forms.overloads(name):
            if _forms.has_kernel(op, "CompositeImplicitAutograd") and not _forms.has_kernel(
                op, "CPU"
            ):
                continue
            if _is_planned(op):
                kernels[op] = kernel(op)
            elif all(_forms.has_kernel(op, key) for key in _OF_STRUCTURED_OPS):
                kernels[op] = functools.partial(_fall_back, op)
    return kernels


def register() -> None:
    _dispatch.register("PrivateUse1", _general_kernels() | _own_kernels() | _composites.KERNELS)
    _dispatch.register("AutogradPrivateUse1", _composites.KERNELS)
    _dispatch.register_rest("PrivateUse1", _fall_back)

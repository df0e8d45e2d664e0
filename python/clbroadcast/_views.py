"""The functions whose results share their input's memory.

An expression's results are always new tensors. So the library only reads the arguments and works
out the shapes, and the view with those shapes is then taken here.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._devices import DeviceLike
from ._dtypes import dtype_of
from ._operation import Args, Call, Kwargs, Layout, Operation, infer

if TYPE_CHECKING:
    from ._tensor import Tensor

# The names of the first parameter, in the functions that are methods too.
SUBJECTS = ("input", "self", "tensor")


class Request:
    """One call of a view function on the tensor `x`."""

    def __init__(self, pattern: str, args: Args, kwargs: Kwargs) -> None:
        self.pattern, self.args, self.kwargs = pattern, args, kwargs
        self.x: Tensor = args[0]

    def layouts(self, x: Tensor | None = None) -> list[Layout]:
        """Those of the results, for this input or for another."""
        call = Call(self.pattern, self.args if x is None else (x, *self.args[1:]), self.kwargs)
        return infer(call.expression, call.operands)

    def shape(self) -> tuple[int, ...]:
        return self.layouts()[0].shape

    def argument(self, position: int, keyword: str, default: int = 0) -> int:
        """An integer, or the name of a dimension as one."""
        is_placed = position < len(self.args)
        value = self.args[position] if is_placed else self.kwargs.get(keyword, default)
        return self.x.names.index(value) if isinstance(value, str) else int(value)


def _reshaped(x: Tensor, r: Request, reshape: Callable[..., Tensor] = _core.reshape) -> Tensor:
    layout = r.layouts()[0]
    if not any(x.names) and not any(layout.names):
        return reshape(x, layout.shape)
    return _core.rename(reshape(_core.rename(x, ()), layout.shape), layout.names)


def _unchanged(r: Request) -> Sequence[Tensor] | None:
    return [r.x] if r.layouts()[0].dtype is dtype_of(r.x) else None


def _permuted(r: Request) -> Sequence[Tensor]:
    """A probe has each dimension's number in its size, so the result's shape tells the order.
    For many dimensions that would be too large, and each probe has one bit of the numbers."""
    x, rank = r.x, len(r.shape())
    order = [0] * x.ndim
    for mask in (15,) if x.ndim <= 16 else (1, 2, 4, 8, 16):
        unit = mask & -mask
        sizes = [2 + (d & mask) // unit for d in range(x.ndim)]
        probe = _core.rename(_core.placeholder(_core.context(x), _core.dtype(x), sizes), x.names)
        digits = [size - 2 for size in r.layouts(probe)[0].shape if size > 1]
        order = [d + digit * unit for d, digit in zip(order, digits, strict=True)]
    view = _core.permute(x, order)
    return [view if x.ndim == rank else _reshaped(view, r)]  # align_to adds dimensions


def _pieces(r: Request) -> Sequence[Tensor] | None:
    shapes = [layout.shape for layout in r.layouts()]
    cut = [d for d, size in enumerate(r.x.shape) if any(shape[d] != size for shape in shapes)]
    if not cut:
        return [r.x] * len(shapes)
    bounds = [0, *itertools.accumulate(shape[cut[0]] for shape in shapes)]
    if bounds[-1] != r.x.shape[cut[0]]:
        return None  # tensor_split's indices go backwards, so the pieces overlap
    return [_core.slice(r.x, cut[0], start, stop, 1) for start, stop in itertools.pairwise(bounds)]


def _unbound(r: Request) -> Sequence[Tensor]:
    dim = r.argument(1, "dim")
    return [_core.select(r.x, dim, i) for i in range(r.x.size(dim))]


def _narrowed(r: Request) -> Sequence[Tensor]:
    shape, dim, start = r.shape(), r.argument(1, "dim"), r.argument(2, "start")
    start += r.x.shape[dim] if start < 0 else 0
    return [_core.slice(r.x, dim, start, start + shape[dim], 1)]


def _diagonal(r: Request) -> Sequence[Tensor]:
    shape, strides, offset = r.shape(), _core.strides(r.x), r.argument(1, "offset")
    rows, columns = r.argument(2, "dim1") % r.x.ndim, r.argument(3, "dim2", 1) % r.x.ndim
    steps = [stride for d, stride in enumerate(strides) if d not in (rows, columns)]
    steps.append(strides[rows] + strides[columns])
    skipped = abs(offset) * strides[columns if offset > 0 else rows] if shape[-1] else 0
    return [_core.as_strided(r.x, shape, steps, r.x.storage_offset() + skipped)]


def _windows(r: Request) -> Sequence[Tensor]:
    shape, steps, dim = r.shape(), list(_core.strides(r.x)), r.argument(1, "dimension")
    inner = steps[dim] if steps else 1
    if steps:
        steps[dim] *= r.argument(3, "step")
    return [_core.as_strided(r.x, shape, [*steps, inner], r.x.storage_offset())]


# A rule gives None where PyTorch copies too, or may.
Rule = Callable[[Request], "Sequence[Tensor] | None"]
_RULES: dict[str, Rule] = {
    "view view_as rename refine_names": lambda r: [_reshaped(r.x, r, _core.view)],
    "reshape reshape_as flatten ravel unflatten squeeze unsqueeze": lambda r: [_reshaped(r.x, r)],
    "atleast_1d atleast_2d atleast_3d": lambda r: None if r.args[1:] else [_reshaped(r.x, r)],
    "align_to align_as": _permuted,
    "expand expand_as broadcast_to": lambda r: [_core.expand(r.x, r.shape())],
    "permute transpose swapaxes swapdims movedim moveaxis t adjoint T mT H mH": _permuted,
    "split split_with_sizes tensor_split hsplit vsplit dsplit chunk": _pieces,
    "unbind": _unbound,
    "select": lambda r: [_core.select(r.x, r.argument(1, "dim"), r.argument(2, "index"))],
    "narrow": _narrowed,
    "diagonal": _diagonal,
    "unfold": _windows,
    "contiguous": lambda r: [_core.contiguous(r.x)],
    "detach cpu cuda conj real positive to type type_as": _unchanged,
    "bool byte char short int long half bfloat16 float double": _unchanged,
}
RULES = {name: rule for names, rule in _RULES.items() for name in names.split()}


class View(Operation):
    may_be_view = True

    def __init__(self, pattern: str, pack: Callable[[Sequence[Tensor]], Any], rule: Rule) -> None:
        super().__init__(pattern, pack)
        self.rule = rule

    def call(self, args: Args, kwargs: Kwargs) -> Any:
        if not args and (key := next((key for key in SUBJECTS if key in kwargs), None)):
            args = (kwargs.pop(key),)
        return super().call(args, kwargs)

    def run(self, args: Args, kwargs: Kwargs, where: DeviceLike) -> Any:
        has_tensor = args and isinstance(args[0], _core.Tensor)
        views = self.rule(Request(self.pattern, args, kwargs)) if has_tensor else None
        if views is None:
            call = Call(self.pattern, args, kwargs, where)
            views = call.expression.evaluate(call.operands)
        return self.pack(views)

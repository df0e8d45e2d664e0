"""Planning one kind of call of an op. PyTorch's "meta" device says what the results are like."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from .. import _aten, _core
from .._aten import Untranslatable
from .._dtypes import CODES, as_dtype, dtype_of
from .._errors import Error, without_place
from .._operation import anchor
from . import _forms
from ._autocast import without_autocast
from ._fallback import devices_of, mixed_devices, run_on_cpu
from ._memory import memory_order
from ._module import context, index_of

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Plan = _core.torch.Program | Callable[..., Any]

# On the meta device, these give other shapes, strides or dtypes than the CPU does.
_MISLEADING = (
    "_cdist_backward",
    "_ctc_loss",
    "multilabel_margin_loss_forward",
    "native_group_norm_backward",
    "nonzero_static",
)

_parse = functools.lru_cache(maxsize=4096)(_aten.parse)


def _to_meta(x: Any) -> Any:
    if isinstance(x, torch.Tensor):
        return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
    return torch.device("meta") if isinstance(x, torch.device) else x


def on_meta(op: Any, args: Args, kwargs: Kwargs) -> Any:
    return op(*tree_map(_to_meta, args), **tree_map(_to_meta, kwargs))


@dataclass
class _Variable:
    place: int  # among the operands
    text: str


class Text:
    """A call's operands, as the extension takes them from its arguments, and a text over them."""

    def __init__(self, op: Any, args: Args, kwargs: Kwargs, device: int) -> None:
        self._device, self._context = device, context(device)
        self._operands: list[Any] = []
        numbers = _forms.numbers(op)
        self.args = tuple(self._take(x, i in numbers) for i, x in enumerate(args))
        self.kwargs = {key: self._take(x, key in numbers) for key, x in kwargs.items()}

    def _take(self, x: Any, is_number: bool = False) -> Any:
        if isinstance(x, (list, tuple)):
            return [self._take(item) for item in x]
        if not isinstance(x, torch.Tensor) and not (is_number and type(x) in (int, float)):
            return x
        text = f"x{len(self._operands)}"
        self._operands.append(x)
        if isinstance(x, torch.Tensor):
            text = f"torch.conj({text})" if x.is_conj() else text
            text = f"(-{text})" if x.is_neg() else text
        return _Variable(len(self._operands) - 1, text)

    def spell(self, call: "Call") -> str:
        args, kwargs = self.args + call.defaults, call.inputs(self.kwargs)
        return _aten.spell_op(call.functional, args, kwargs, lambda x: getattr(x, "text", None))

    def _stand_in(self, x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        return _core.placeholder(self._context, CODES[as_dtype(x.dtype)], x.shape)

    def infer(self, call: str, results: list[str]) -> list[torch.Tensor]:
        """Makes the text's expression, and tells its results on the meta device."""
        names = tuple(f"x{i}" for i in range(len(self._operands)))
        has_tensor = any(isinstance(x, torch.Tensor) for x in self._operands)
        self._anchor = 0 if has_tensor else anchor(self._context)
        try:
            self._expression = _parse(names, (f"r = {call}", f"return [{', '.join(results)}]"))
            stand_ins = (*map(self._stand_in, self._operands), self._anchor)
            found, written = self._expression.infer_call(stand_ins)
        except Error as error:
            raise Untranslatable(str(without_place(error))) from None
        tensors = [x for x in (*found, *stand_ins) if isinstance(x, _core.Tensor)]
        is_double = any(dtype_of(t) in ("float64", "complex128") for t in tensors)
        if is_double and not self._context.info()["has_float64"]:
            raise Untranslatable("the device has no float64")
        self._written = [i for i, is_written in enumerate(written) if is_written]
        dtypes = (getattr(torch, dtype_of(t)) for t in found)
        return [
            torch.empty(t.shape, dtype=d, device="meta") for t, d in zip(found, dtypes, strict=True)
        ]

    def program(self, targets: list[_Variable], likes: list[Any], returned: Any) -> Plan:
        places = [target.place for target in targets]
        return _core.torch.Program(
            self._expression, self._anchor, self._written, places, (*likes,), returned, self._device
        )


def _kind(t: torch.Tensor) -> str:
    return f"{t.dtype}{list(t.shape)}"


class Call:
    """A call of any form of an op, as one of the functional form."""

    def __init__(self, op: Any, args: Args, kwargs: Kwargs) -> None:
        self.op, self.args, self.kwargs = op, args, kwargs
        self.functional = _forms.functional(op)
        self.outs, self.defaults = _forms.outs(op), _forms.left_out(op, len(args))
        self.targets = self.find_targets(args, kwargs)

    def find_targets(self, args: Args, kwargs: Kwargs) -> list[Any]:
        return [args[0]] if _forms.is_in_place(self.op) else [kwargs[name] for name in self.outs]

    def inputs(self, kwargs: Kwargs) -> Kwargs:
        """The functional op's keywords. Its dtype, if it takes one, is that of `out`."""
        kept = {key: value for key, value in kwargs.items() if key not in self.outs}
        takes = {p.name for p in self.functional._schema.arguments if p.kwarg_only}
        if self.outs and "dtype" in takes and kept.get("dtype") is None and "norm" not in self.name:
            kept["dtype"] = self.targets[0].dtype
        if self.outs and "device" in takes:
            kept["device"] = self.targets[0].device
        return kept

    @property
    def name(self) -> str:
        return _forms.name_of(self.functional)

    def _inferred(self, device: int, mask: list[bool]) -> list[Any]:
        text = Text(self.op, self.args, self.kwargs, device)
        wanted = [f"r[{i}]" for i, is_wanted in enumerate(mask) if is_wanted]
        found = iter(text.infer(text.spell(self), wanted if len(mask) > 1 else ["r"]))
        return [next(found) if is_wanted else None for is_wanted in mask]

    def expected(self, device: int) -> list[Any]:
        """PyTorch's results, with None for those that are not asked for. Where PyTorch cannot tell
        them without the values, they are the library's."""
        named = _aten.named_arguments(self.op, self.args, self.kwargs)
        mask = named.get("output_mask", [True] * len(self.functional._schema.returns))
        if self.name in _MISLEADING:
            return self._inferred(device, mask)
        try:
            result = on_meta(self.functional, self.args + self.defaults, self.inputs(self.kwargs))
        except NotImplementedError:
            return self._inferred(device, mask)
        except Exception as error:  # the CPU raises it better, if it is the caller's mistake
            raise Untranslatable(str(error).partition("\n")[0]) from None
        results = list(result) if isinstance(result, (list, tuple)) else [result]
        return [t if is_wanted else None for t, is_wanted in zip(results, mask, strict=True)]

    def check_targets(self, results: list[torch.Tensor]) -> None:
        casts = torch.Tag.pointwise in self.functional.tags
        for target, t in zip(self.targets, results, strict=True):
            fits = torch.can_cast(t.dtype, target.dtype) if casts else t.dtype == target.dtype
            if not fits or t.shape != target.shape or target.is_conj() or target.is_neg():
                raise Untranslatable(f"a result of {_kind(t)} goes to {_kind(target)}")


def _dense(t: torch.Tensor, order: list[int]) -> torch.Tensor:
    if t.permute(order).is_contiguous() and not t.storage_offset():
        return t
    return torch.empty_permuted(t.shape, order, dtype=t.dtype, device="meta")


def _new_results(text: Text, spelled: str, wanted: dict[str, torch.Tensor]) -> list[torch.Tensor]:
    """The library lays each result out as PyTorch would. Only the first must be like PyTorch's: a
    norm keeps other statistics for its backward op on each of PyTorch's own devices."""
    orders = [memory_order(t) for t in wanted.values()]
    moves = ["" if order == sorted(order) else f".permute({order})" for order in orders]
    found = text.infer(
        spelled, [f"{r}{m}.contiguous()" for r, m in zip(wanted, moves, strict=True)]
    )
    likes: list[torch.Tensor] = []
    for theirs, order, ours in zip(wanted.values(), orders, found, strict=True):
        agrees = _kind(ours) == _kind(theirs.permute(order))
        if not agrees and (not likes or "_norm" not in spelled or order != sorted(order)):
            raise Untranslatable(f"the library would give {_kind(ours)}, not {_kind(theirs)}")
        likes.append(_dense(theirs, order) if agrees else ours)
    return likes


def _translate(call: Call, expected: list[Any], device: int) -> Plan:
    text = Text(call.op, call.args, call.kwargs, device)
    spelled = text.spell(call)
    _aten.check_complex(spelled, tree_leaves((call.args, call.kwargs)))
    _aten.check_numbers(call.op, call.args, call.kwargs, expected)
    returns = call.functional._schema.returns
    is_one = len(returns) == 1 and str(returns[0].type) == "Tensor"
    wanted = {"r" if is_one else f"r[{i}]": t for i, t in enumerate(expected) if t is not None}
    counter = iter(range(len(wanted)))
    numbers = tuple(None if t is None else next(counter) for t in expected)
    returned = numbers[0] if is_one else numbers
    if not call.targets:
        return text.program([], _new_results(text, spelled, wanted), returned)
    call.check_targets(list(wanted.values()))
    call.check_targets(text.infer(spelled, list(wanted)))
    targets = call.find_targets(text.args, text.kwargs)
    return text.program(targets, [], returned if call.op._schema.returns else None)


def _resized_first(op: Any, likes: list[torch.Tensor], /, *args: Any, **kwargs: Any) -> Any:
    for name, like in zip(_forms.outs(op), likes, strict=True):
        if (out := kwargs[name]).shape != like.shape:
            if out.numel():
                warnings.warn(
                    f"An output with one or more elements was resized since it had shape "
                    f"{list(out.shape)}, which does not match the required output shape "
                    f"{list(like.shape)}.",
                    stacklevel=2,
                )
            out.resize_(like.shape)
            out.as_strided_(like.shape, _dense(like, memory_order(like)).stride())
    return op(*args, **kwargs)


def _decomposed(rule: Any, op: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = Call(op, args, kwargs)
    with without_autocast():
        result = rule(*args, *call.defaults, **call.inputs(kwargs))
    if not call.targets:
        return result
    for target, t in zip(call.targets, tree_leaves(result), strict=True):
        target.resize_(t.shape).copy_(t)  # what is saved for a backward op varies by device
    return call.targets[0] if len(call.targets) == 1 else tuple(call.targets)


def _with_strides(run: Any, likes: list[Any], /, *args: Any, **kwargs: Any) -> Any:
    """A decomposition may leave other strides than the op's, or a view."""
    result = run(*args, **kwargs)
    results = list(result) if isinstance(result, (list, tuple)) else [result]
    for i, (t, like) in enumerate(zip(results, likes, strict=True)):
        if t is not None and like is not None and t.shape == like.shape:
            like = _dense(like, memory_order(like))
            if t.stride() != like.stride() or t.storage_offset():
                results[i] = t.new_empty_strided(t.shape, like.stride()).copy_(t)
    return results if isinstance(result, (list, tuple)) else results[0]


def _moved_first(op: Any, device: torch.device, /, *args: Any, **kwargs: Any) -> Any:
    def move(t: torch.Tensor) -> torch.Tensor:
        if t.is_cpu and not t.ndim:
            return torch.full((), t.item(), dtype=t.dtype, device=device)
        return t.to(device)

    return op(*tree_map_only(torch.Tensor, move, args), **tree_map_only(torch.Tensor, move, kwargs))


def _has_cpu_tensors(call: Call, device: torch.device) -> bool:
    """As on PyTorch's own devices, a single number and a subscript may be on the CPU."""
    found = False
    for name, value in _aten.named_arguments(call.op, call.args, call.kwargs).items():
        for t in tree_leaves(value):
            if isinstance(t, torch.Tensor) and t.is_cpu:
                if (t.ndim and name != "indices") or any(t is x for x in call.targets):
                    raise mixed_devices(device, "cpu")
                found = True
    return found


def on_cpu(op: Any, cause: Exception) -> Plan:
    return functools.partial(run_on_cpu, op, str(cause).partition("\n")[0])


def plan(op: Any, args: Args, kwargs: Kwargs) -> Plan:
    call = Call(op, args, kwargs)
    device, *others = devices_of((args, kwargs))
    if others:
        raise mixed_devices(device, others[0])
    if _has_cpu_tensors(call, device):
        return functools.partial(_moved_first, op, device)
    try:
        expected = call.expected(index_of(device))
        if call.outs and [t.shape for t in call.targets] != [t.shape for t in expected]:
            return functools.partial(_resized_first, op, expected)
        if _aten.covers(call.functional):
            return _translate(call, expected, index_of(device))
        run = functools.partial(_decomposed, _aten.decompositions()[call.functional], op)
        if not call.targets:
            return functools.partial(_with_strides, run, expected)
        call.check_targets(expected)
        return run
    except (Untranslatable, TypeError) as error:  # such as a dtype that the library lacks
        return on_cpu(op, error)


def kernel(op: Any, planner: Callable[[Any, Args, Kwargs], Plan] = plan) -> _core.torch.Kernel:
    """PyTorch resolves lazy conjugates and negations, but for the ops that have said otherwise."""
    sees_signs = _forms.has_kernel(op, "Conjugate") or _forms.has_kernel(op, "Negative")
    return _core.torch.Kernel(functools.partial(planner, op), _forms.numbers(op), sees_signs)

"""The functions and methods, made from the library's listing.

The listing has names and parameters. What it does not say, the form of the results, is here.
"""

import collections
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _counting
from ._devices import DeviceLike
from ._operation import Args, Call, InPlace, Kwargs, Operation, one_or_tuple, tracing
from ._tensor import Tensor

Function = Callable[..., Any]
Pack = Callable[[Sequence[Tensor]], Any]

# The names of the first parameter, in the functions that are methods too.
_SUBJECTS = ("input", "self", "tensor")

# These give plain values, which no expression can return. _inquiries.py has the useful ones.
_NO_TENSORS = (
    "Size broadcast_shapes device dtype finfo get_default_dtype iinfo is_complex is_tensor"
)
_NO_TENSORS += " promote_types result_type get_device is_available requires_grad_"
_NO_TENSORS += " vjp"  # it takes a function, and `grad` does its job


def _named(*fields: str) -> Pack:
    record: Any = collections.namedtuple("result", fields)  # type: ignore[misc]
    return lambda results: results[0] if len(results) == 1 else record(*results)


def _truth(results: Sequence[Tensor]) -> Any:
    return results[0] if tracing.get() else bool(results[0])


_PACKS: dict[str, Pack] = {
    "cummax cummin kthvalue max median min mode nanmedian sort topk": _named("values", "indices"),
    "aminmax": _named("min", "max"),
    "frexp": _named("mantissa", "exponent"),
    "histogram": _named("hist", "bin_edges"),
    "allclose equal": _truth,
    "broadcast_tensors chunk dsplit gradient hsplit meshgrid split split_with_sizes": tuple,
    "split_with_sizes_copy tensor_split unbind_copy unravel_index vsplit": tuple,
    "native_dropout unsafe_chunk unsafe_split": tuple,
}
_PACK_OF = {name: pack for names, pack in _PACKS.items() for name in names.split()}


def _describe(operation: Operation, name: str, parameters: str, summary: str) -> Function:
    function = operation.function()
    function.__name__ = function.__qualname__ = name
    function.__module__ = "clbroadcast"
    function.__doc__ = f"{name}({parameters})\n\n{summary}"
    return function


class _ReadsPositions(Operation):
    """A position that comes as a tensor is read, as in PyTorch, so that the result is a view."""

    def call(self, args: Args, kwargs: Kwargs) -> Any:
        def read(x: Any) -> Any:
            return x.tolist() if isinstance(x, Tensor) and not tracing.get() else x

        options = {key: x if key in _SUBJECTS else read(x) for key, x in kwargs.items()}
        return super().call((*args[:1], *map(read, args[1:])), options)


class _Allocates(Operation):
    """A text would fill the tensor with zeros. It is only asked for the layout."""

    def run(self, args: Args, kwargs: Kwargs, where: DeviceLike) -> Any:
        call = Call(self.pattern, args, kwargs, where)
        return _core.empty_like(call.expression.infer(call.operands)[0])


_KINDS: dict[str, type[Operation]] = {
    **dict.fromkeys(("narrow", "select", "tensor_split"), _ReadsPositions),
    **dict.fromkeys(("empty", "empty_like", "new_empty"), _Allocates),
}


def _operation(module: str, name: str, pattern: str) -> Operation:
    if module not in ("torch", "Tensor"):
        return Operation(pattern)
    return _KINDS.get(name, Operation)(pattern, _PACK_OF.get(name, one_or_tuple))


def _add_in_place(name: str, parameters: str, summary: str) -> None:
    if not hasattr(Tensor, name):
        in_place = InPlace(f"{{0}}.{name}({{rest}})")
        setattr(Tensor, name, _describe(in_place, name, parameters, summary))


def _add_methods(name: str, parameters: str, summary: str) -> None:
    if name.endswith("_"):
        _add_in_place(name, parameters, summary)
    if hasattr(Tensor, name):
        return
    pattern = f"{{0}}.{name}({{rest}})"
    setattr(Tensor, name, _describe(_operation("Tensor", name, pattern), name, parameters, summary))
    if name not in _PACK_OF:
        _add_in_place(f"{name}_", parameters, summary)


def _submodule(package: types.ModuleType, module: str) -> types.ModuleType:
    """clbroadcast.nn.functional for "torch.nn.functional", made if need be."""
    for part in module.split(".")[1:]:
        name = f"{package.__name__}.{part}"
        if name not in sys.modules:
            sys.modules[name] = types.ModuleType(name, f"PyTorch's {part}.")
            setattr(package, part, sys.modules[name])
        package = sys.modules[name]
    return package


def install(package: types.ModuleType) -> None:
    """Adds every function that the package and the tensor class do not have yet."""
    listing = [row for row in _core.functions() if row[1] not in _NO_TENSORS.split()]
    by_hand = set(vars(Tensor)) | set(vars(_core.Tensor))
    vars(package)["unique_consecutive"] = _counting.unique_consecutive
    vars(_submodule(package, "torch.nn.functional"))["one_hot"] = _counting.one_hot
    for module, name, parameters, summary in listing:  # "Tensor" comes before "torch"
        if module in ("Tensor", "torch") and parameters.partition(",")[0] in _SUBJECTS:
            _add_methods(name, parameters, summary)
        if not module.startswith("torch") or name in vars(home := _submodule(package, module)):
            continue
        if module == "torch" and name in by_hand and callable(getattr(Tensor, name)):
            setattr(home, name, getattr(Tensor, name))
        else:
            operation = _operation(module, name, f"{module}.{name}({{all}})")
            operation.sizes_by_floats = name == "arange" or "scale_factor" in parameters
            setattr(home, name, _describe(operation, name, parameters, summary))
        if module == "torch" and hasattr(Tensor, f"{name}_"):
            setattr(home, f"{name}_", getattr(Tensor, f"{name}_"))

    # PyTorch has many of the element-wise ops here as well, as in F.relu and special.erf.
    for module in ("torch.nn.functional", "torch.special"):
        vars(_submodule(package, module))["__getattr__"] = _borrower(package, module)


def _borrower(package: types.ModuleType, module: str) -> Callable[[str], Any]:
    def borrow(name: str) -> Any:
        if name.startswith("_") or name not in vars(package):
            raise AttributeError(f"{module.replace('torch', 'clbroadcast')} has no {name!r}")
        return vars(package)[name]

    return borrow

"""Models in one file: exporting one from PyTorch, and running it without."""

import json
import operator
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _core, _structure
from ._create import tensor
from ._devices import Device, DeviceLike
from ._dtypes import DType, as_dtype, dtype_of
from ._errors import from_status
from ._files import Path, encode_path
from ._operation import current_device, refuse_in_trace
from ._tensor import Tensor


class Value(NamedTuple):
    """An input or an output. A size that may change from call to call is a name."""

    name: str
    dtype: DType
    shape: tuple[int | str, ...]
    is_number: bool
    is_written: bool


def _values(items: list[Any]) -> tuple[Value, ...]:
    return tuple(
        Value(
            item["name"],
            as_dtype(item["dtype"]),
            tuple(item["shape"]),
            item.get("number", False),
            item.get("written", False),
        )
        for item in items
    )


class Model:
    """What `load_model` returns. Call it as you called the module.

    If any input is a tensor of this package, the outputs are tensors, and else NumPy arrays.
    `tensors` has the weights and buffers by their keys, and the next call sees a write to one.
    """

    def __init__(self, path: Path, device: DeviceLike = None) -> None:
        self.device: Device = current_device(device)
        self._model = _core.Model(self.device._context, encode_path(path))
        try:
            signature = json.loads(self._model.signature())
            self._call = _structure.Call(signature)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            message = f"{os.fsdecode(path)} is not a valid model: its call is malformed ({error!r})"
            raise from_status("CLB_ERROR_IO", message.encode(errors="replace")) from None
        self.inputs = _values(signature["inputs"])
        self.outputs = _values(signature["outputs"])
        self.tensors: Mapping[str, Tensor] = MappingProxyType(
            {item["name"]: self._model.tensor(item["name"]) for item in signature["tensors"]}
        )

    @property
    def program(self) -> str:
        """The model's text, in the language of `evaluate`."""
        return self._model.program()

    def _operand(self, given: Any, wanted: Value) -> Any:
        if wanted.is_number:
            return operator.index(given)
        if isinstance(given, _core.Tensor):
            return given
        if wanted.is_written:
            return _arrays.lend_to_write(self.device._context, np.asarray(given))
        if isinstance(given, np.ndarray):
            return _arrays.lend(self.device._context, given, read_only=True)
        made = tensor(given, device=self.device)
        # Python's numbers have no dtype, so they take any that keeps their kind.
        is_plain = isinstance(given, (list, tuple, int, float)) and not isinstance(
            given, np.generic
        )
        if is_plain and (wanted.dtype.is_floating_point or not made.dtype.is_floating_point):
            return tensor(given, wanted.dtype, self.device)
        return made

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        refuse_in_trace("call a model that was loaded")
        given = self._call.flatten(args, kwargs)
        outputs: list[Any] = self._model.run(tuple(map(self._operand, given, self.inputs)))
        if not any(isinstance(value, _core.Tensor) for value in given):
            outputs = [t if dtype_of(t) is DType.bfloat16 else _arrays.download(t) for t in outputs]
        return self._call.rebuild(outputs)


def load_model(path: Path, device: DeviceLike = None) -> Model:
    """Loads a file that `export` wrote. It needs no PyTorch, and the file need not be trusted."""
    return Model(path, device)


def export(
    module: Any,
    args: Any,
    path: Path,
    dynamic_shapes: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
) -> None:
    """Writes a PyTorch module as one safetensors file, for `load_model`, `clb run`, C and C++.

    `args`, `kwargs` and `dynamic_shapes` are as `torch.export.export` takes them. An op that the
    library lacks raises NotImplementedError, and a failure leaves an earlier file intact.
    """
    from ._export import export_module  # which imports PyTorch

    export_module(module, args, dict(kwargs or {}), encode_path(path), dynamic_shapes)

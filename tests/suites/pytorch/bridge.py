"""Runs expressions on the library, taking and giving PyTorch tensors."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

sys.path.append(str(Path(__file__).parents[2] / "support"))
import binding  # noqa: E402

LibraryError = binding.LibraryError
USER_ERRORS = ("CLB_ERROR_ARGUMENT", "CLB_ERROR_SHAPE", "CLB_ERROR_DTYPE")

# The library's copy of each storage that one call uses, by its address in PyTorch.
Storages = dict[int, binding.Tensor]


def _storage_of(x: Any) -> Any:
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())


def _download(tensor: binding.Tensor) -> Any:
    values = torch.empty(tensor.shape, dtype=getattr(torch, tensor.dtype))
    tensor.read(values.data_ptr(), values.nbytes)
    result = torch.empty_strided(tensor.shape, tensor.strides, dtype=values.dtype).copy_(values)
    return result.rename(*tensor.names) if any(tensor.names) else result


class Context:
    """A context of the library. A tensor reaches it with its strides, offset and names."""

    def __init__(self, library: str, selector: str | None, kernels: str = "auto") -> None:
        self._context = binding.Context(binding.Library(library), selector, kernels)
        # Expressions are kept, so that repeated calls meet the library's caches.
        self._expressions: dict[str, binding.Expression] = {}

    def evaluate(self, body: str, inputs: Mapping[str, Any]) -> list[Any]:
        args = self._upload_all(inputs, {})
        return [_download(result) for result in self._parse(body, inputs).evaluate(args)]

    def gradients(
        self, body: str, inputs: Mapping[str, Any], wrt: Sequence[str], *upstream: Any
    ) -> list[Any]:
        storages: Storages = {}
        args = self._upload_all(inputs, storages)
        positions = [list(inputs).index(name) for name in wrt]
        seeds = [self._upload(seed, storages) for seed in upstream]
        return [_download(g) for g in self._parse(body, inputs).gradients(positions, args, seeds)]

    def evaluate_into(self, destination: Any, body: str, inputs: Mapping[str, Any]) -> Any:
        """The whole storage of `destination` afterwards. Tensors that share one here do there."""
        storages: Storages = {}
        targets = [self._upload(destination, storages)]
        self._parse(body, inputs).evaluate_into(targets, self._upload_all(inputs, storages))
        return _download(self._upload(_storage_of(destination), storages))

    def _parse(self, body: str, inputs: Mapping[str, Any]) -> binding.Expression:
        source = f"{', '.join(inputs)} -> {body}"
        if source not in self._expressions:
            self._expressions[source] = binding.Expression(self._context.library, source)
        return self._expressions[source]

    def _upload(self, x: Any, storages: Storages) -> Any:
        if not torch.is_tensor(x):
            return x
        whole = _storage_of(x)
        address = whole.data_ptr()
        if address == 0 or address not in storages:
            dtype = str(x.dtype).removeprefix("torch.")
            storages[address] = self._context.from_host(dtype, whole.shape, address, whole.nbytes)
        offset = x.storage_offset() if x.numel() else 0
        view = storages[address].as_strided(x.shape, x.stride(), offset)
        return view.named(*x.names) if any(x.names) else view

    def _upload_all(self, inputs: Mapping[str, Any], storages: Storages) -> list[Any]:
        return [self._upload(x, storages) for x in inputs.values()]

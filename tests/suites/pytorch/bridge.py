"""Runs expressions on the installed Python package, taking and giving PyTorch tensors.

It calls the extension, so that nothing in the package's own Python stands before the library.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from unittest.mock import patch

import clbroadcast as clb
import torch
from clbroadcast import _core
from clbroadcast._dtypes import CODES, as_dtype

LibraryError = clb.Error
USER_ERRORS = ("CLB_ERROR_ARGUMENT", "CLB_ERROR_SHAPE", "CLB_ERROR_DTYPE")

# The library's copy of each storage that one call uses, by its address in PyTorch.
Storages = dict[int, clb.Tensor]


def _storage_of(x: Any) -> Any:
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())


def _download(tensor: clb.Tensor) -> Any:
    values = torch.empty(tensor.shape, dtype=getattr(torch, tensor.dtype))
    _core.to_host(tensor, values.data_ptr(), values.nbytes)
    result = torch.empty_strided(tensor.shape, tensor.stride(), dtype=values.dtype).copy_(values)
    return result.rename(*tensor.names) if any(tensor.names) else result


class Context:
    """A context of the library. A tensor reaches it with its strides, offset and names."""

    def __init__(self, selector: str | None, kernels: str | None = None) -> None:
        with patch.dict(os.environ, {"CLB_KERNELS": kernels} if kernels else {}):
            self._context = _core.Context.open(selector)
        self.is_reference = selector == "ref"
        # Expressions are kept, so that repeated calls meet the library's caches.
        self._expressions: dict[str, _core.Expression] = {}

    def evaluate(self, body: str, inputs: Mapping[str, Any]) -> list[Any]:
        args = self._upload_all(inputs, {})
        return [_download(result) for result in self._parse(body, inputs).evaluate(args)]

    def gradients(
        self, body: str, inputs: Mapping[str, Any], wrt: Sequence[str], *upstream: Any
    ) -> list[Any]:
        storages: Storages = {}
        args = self._upload_all(inputs, storages)
        positions = [list(inputs).index(name) for name in wrt]
        seeds = tuple(self._upload(seed, storages) for seed in upstream)
        gradients = self._parse(body, inputs).differentiate(positions, args, seeds, False)
        return [_download(gradient) for gradient in gradients]

    def evaluate_into(self, destination: Any, body: str, inputs: Mapping[str, Any]) -> Any:
        """The whole storage of `destination` afterwards. Tensors that share one here do there."""
        storages: Storages = {}
        targets = (self._upload(destination, storages),)
        self._parse(body, inputs).evaluate_into(targets, self._upload_all(inputs, storages))
        return _download(self._upload(_storage_of(destination), storages))

    def _parse(self, body: str, inputs: Mapping[str, Any]) -> _core.Expression:
        source = f"{', '.join(inputs)} -> {body}"
        if source not in self._expressions:
            self._expressions[source] = _core.Expression(source, ())
        return self._expressions[source]

    def _upload(self, x: Any, storages: Storages) -> Any:
        if not torch.is_tensor(x):
            return x
        if x.is_conj() or x.is_neg():  # its memory does not hold its values
            return self._upload(x.resolve_conj().resolve_neg(), {})
        whole = _storage_of(x)
        address = whole.data_ptr()
        if address == 0 or address not in storages:
            code = CODES[as_dtype(x.dtype)]
            storages[address] = _core.from_host(
                self._context, code, whole.shape, address, whole.nbytes
            )
        offset = x.storage_offset() if x.numel() else 0
        view = storages[address].as_strided(x.shape, x.stride(), offset)
        return _core.rename(view, x.names) if any(x.names) else view

    def _upload_all(self, inputs: Mapping[str, Any], storages: Storages) -> tuple[Any, ...]:
        return tuple(self._upload(x, storages) for x in inputs.values())

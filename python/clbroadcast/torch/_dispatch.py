"""Giving kernels to PyTorch's dispatcher."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch

Kernel = Callable[..., Any]

_libraries: list[Any] = []  # their kernels last as long as they do


def untraced(function: Kernel, /, *args: Any, **kwargs: Any) -> Any:
    """Between its graphs, torch.compile would trace any Python that runs, and so a kernel's."""
    return function(*args, **kwargs)


_frames = torch._C._dynamo.eval_frame
_SKIP = _frames._FrameExecStrategy(_frames._FrameAction.SKIP, _frames._FrameAction.SKIP)
_frames.set_code_exec_strategy(untraced.__code__, _SKIP)


def register(key: str, kernels: Mapping[Any, Kernel]) -> None:
    _libraries.append(library := torch.library.Library("aten", "IMPL"))
    for op, kernel in kernels.items():
        library.impl(op, functools.partial(untraced, kernel), key)


def register_rest(key: str, kernel: Kernel | None) -> None:
    """For the ops with no kernel for the key. This one takes the op too, and None skips the key."""
    _libraries.append(library := torch.library.Library("_", "IMPL"))
    skip = torch.library.fallthrough_kernel
    library.fallback(functools.partial(untraced, kernel) if kernel else skip, key)

"""Importing this gives PyTorch the device "clb", and the module `torch.clb`.

    import clbroadcast.torch

    model.to("clb")

PyTorch keeps each tensor's shape, strides and storage, and the library keeps its elements.
`_register` announces the device, `_ops` chooses a kernel for each ATen op, and `_plan` turns a call
into a text, by the translation in `_aten`.
"""

from . import _register

_register.register_device()  # first, since parts of PyTorch read the device's name when imported

from . import _autocast, _ops  # noqa: E402
from ._fallback import fallbacks  # noqa: E402
from ._memory import unwrap, wrap  # noqa: E402
from ._module import context as context  # noqa: E402

__all__ = ["fallbacks", "unwrap", "wrap"]

_ops.register()
_autocast.register()

"""PyTorch's tensors and functions on any OpenCL device.

    import clbroadcast as clb

    x = clb.tensor([[1.0, -2.0], [3.0, 4.0]])
    print((x * 2 + 1).tanh()[x > 0])

Besides the names below, the package has PyTorch's dtypes and functions, and its modules
`nn.functional`, `linalg`, `special` and `masked`. They come from the C library's listing.
"""

import sys as _sys
import typing as _typing
from math import e, inf, nan, pi

try:
    from . import _core
except ImportError as _error:
    if "OpenCL" not in str(_error):
        raise
    raise ImportError(
        f"{_error}\nclbroadcast needs OpenCL's loader and a driver. For the CPU, run "
        "`apt install ocl-icd-libopencl1 pocl-opencl-icd` or `conda install -c conda-forge pocl`."
    ) from None

from . import _dtypes, _functions
from ._create import as_tensor, from_dlpack, from_pyopencl, tensor, where
from ._devices import Device, DeviceInfo, device, devices, empty_cache, stats, synchronize
from ._dtypes import DType as dtype
from ._errors import Error
from ._evaluate import evaluate, explain, inout
from ._files import load, save
from ._fuse import fuse, grad, value_and_grad
from ._inquiries import broadcast_shapes, finfo, iinfo, is_tensor, promote_types, result_type
from ._model import Model, export, load_model
from ._random import get_rng_state, initial_seed, manual_seed, seed, set_rng_state
from ._tensor import Tensor

__all__ = [
    "Device",
    "DeviceInfo",
    "Error",
    "Model",
    "Tensor",
    "as_tensor",
    "asarray",
    "broadcast_shapes",
    "device",
    "devices",
    "dtype",
    "e",
    "empty_cache",
    "evaluate",
    "explain",
    "export",
    "finfo",
    "from_dlpack",
    "from_pyopencl",
    "fuse",
    "get_rng_state",
    "grad",
    "iinfo",
    "inf",
    "initial_seed",
    "inout",
    "is_tensor",
    "load",
    "load_model",
    "manual_seed",
    "nan",
    "pi",
    "promote_types",
    "rand",
    "rand_like",
    "randn",
    "randn_like",
    "result_type",
    "save",
    "seed",
    "set_rng_state",
    "stats",
    "synchronize",
    "tensor",
    "value_and_grad",
    "where",
]
__version__ = _core.version()

asarray = as_tensor

if _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any: ...


globals().update(_dtypes.NAMES)
_functions.install(_sys.modules[__name__])

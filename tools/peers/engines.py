"""The peers, each behind the same few functions. One is imported only when it is asked for."""

import argparse
import ctypes
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Engine:
    version: str
    functions: dict[str, Any]  # what the workloads' expressions call
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    compile: Callable[[Any], Any] = lambda function: function
    wait: Callable[[Any], object] = lambda result: None

    def prepare(self, row: dict[str, Any]) -> Any:
        """Turns a workload of `clb bench --list --json` into a function of its operands."""
        names = ", ".join(operand["name"] for operand in row["operands"])
        # With a file's name, because torch.compile adds a wrapper to a function that has none.
        code = compile(f"lambda {names}: {row['expression']}", __file__, "eval")
        return self.compile(eval(code, dict(self.functions)))


def numpy_engine(options: argparse.Namespace) -> Engine:
    from scipy import special  # NumPy has no erf

    def softmax(x: Any, axis: int) -> Any:
        powers = np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)

    def in_float32(function: Any) -> Any:
        """NumPy would divide a uint8 image in float64: twice the work that the others do."""

        def convert(*arrays: Any) -> Any:
            return function(*(a.astype(np.float32) if a.dtype == np.uint8 else a for a in arrays))

        return convert if "permute" in function.__code__.co_names else function

    functions = {
        "where": np.where,
        "sum": np.sum,
        "permute": np.transpose,
        "contiguous": np.ascontiguousarray,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "gelu": lambda x: 0.5 * x * (1 + special.erf(x / math.sqrt(2))),
        "softmax": softmax,
    }
    return Engine(np.__version__, functions, np.array, np.asarray, in_float32)


def torch_engine(options: argparse.Namespace) -> Engine:
    import torch

    functions = {
        name: getattr(torch, name) for name in ("where", "sum", "permute", "sigmoid", "softmax")
    }
    functions["contiguous"] = lambda x: x.contiguous()
    functions["gelu"] = torch.nn.functional.gelu
    device = "cuda" if options.cuda else "cpu"
    engine = Engine(
        f"{torch.__version__} ({device})",
        functions,
        upload=lambda array: torch.tensor(array, device=device),
        download=lambda tensor: tensor.cpu().numpy(),
    )
    if options.cuda:
        engine.wait = lambda result: torch.cuda.synchronize()
    return engine


def torch_compile_engine(options: argparse.Namespace) -> Engine:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or it leaves a pool of processes running
    import torch

    engine = torch_engine(options)
    engine.compile = lambda function: torch.compile(function, fullgraph=True, dynamic=False)
    return engine


def jax_engine(options: argparse.Namespace) -> Engine:
    os.environ["JAX_PLATFORMS"] = "cuda" if options.cuda else "cpu"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the other engines share the GPU
    import jax

    jax.config.update("jax_enable_x64", True)
    functions = {
        "where": jax.numpy.where,
        "sum": jax.numpy.sum,
        "permute": jax.numpy.transpose,
        "contiguous": lambda x: x,  # every result is
        "sigmoid": jax.nn.sigmoid,
        "gelu": lambda x: jax.nn.gelu(x, approximate=False),
        "softmax": jax.nn.softmax,
    }
    return Engine(
        f"{jax.__version__} ({jax.default_backend()})",
        functions,
        upload=jax.numpy.array,
        download=np.asarray,
        compile=jax.jit,
        wait=lambda result: result.block_until_ready(),
    )


def find_opencl_device(cl: Any, selector: str) -> Any:
    """The device that clb calls PLATFORM:DEVICE, through tinygrad's bindings."""
    platform, device = map(int, selector.split(":"))
    platforms = (cl.cl_platform_id * (platform + 1))()
    cl.clGetPlatformIDs(len(platforms), platforms, ctypes.c_uint32())
    devices = (cl.cl_device_id * (device + 1))()
    cl.clGetDeviceIDs(platforms[platform], cl.CL_DEVICE_TYPE_ALL, len(devices), devices, None)
    return (cl.cl_device_id * 1)(devices[device])


def tinygrad_engine(options: argparse.Namespace) -> Engine:
    os.environ["DEV"] = "CL"
    from importlib.metadata import version

    from tinygrad import Device, Tensor, TinyJit
    from tinygrad.runtime import ops_cl

    # By itself tinygrad looks only at the first platform.
    ops_cl.CLDevice.device_ids = find_opencl_device(ops_cl.cl, options.device)
    functions = {
        name: getattr(Tensor, name)
        for name in ("where", "sum", "permute", "contiguous", "sigmoid", "softmax")
    }
    functions["gelu"] = lambda x: x.gelu(approximate="none")
    return Engine(
        f"{version('tinygrad')} (OpenCL)",
        functions,
        upload=lambda array: Tensor(array.ravel()).realize().reshape(array.shape),
        download=lambda tensor: tensor.numpy(),
        compile=lambda function: TinyJit(lambda *args: function(*args).realize()),
        wait=lambda result: Device["CL"].synchronize(),
    )


ENGINES = {
    "NumPy": numpy_engine,
    "PyTorch": torch_engine,
    "torch.compile": torch_compile_engine,
    "jax.jit": jax_engine,
    "tinygrad": tinygrad_engine,
}

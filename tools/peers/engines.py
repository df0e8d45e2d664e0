"""The peers, each behind the same few functions. One is imported only when it is asked for."""

import argparse
import ast
import ctypes
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import strength
import threads

# The functions of PyTorch that the workloads call without a prefix.
BARE_NAMES = """amax amin argmax argmin asin clamp cos exp log log1p maximum mean minimum permute
    rsqrt sigmoid sin softmax sqrt std sum where"""


def define(text: str, parameters: list[str], functions: dict[str, Any]) -> Any:
    """Makes a function of a program whose last statement is its result."""
    tree = ast.parse(f"def program({', '.join(parameters)}): pass")
    *statements, result = ast.parse(text).body
    assert isinstance(tree.body[0], ast.FunctionDef) and isinstance(result, ast.Expr)
    tree.body[0].body = [*statements, ast.Return(result.value)]
    scope = dict(functions)
    # With a file's name, because torch.compile adds a wrapper to a function that has none.
    exec(compile(ast.fix_missing_locations(tree), __file__, "exec"), scope)
    return scope["program"]


@dataclass
class Engine:
    version: str
    functions: dict[str, Any]  # what the workloads' expressions call
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    compile: Callable[[Any], Any] = lambda function: function
    wait: Callable[[Any], object] = lambda result: None
    # From a function and the places of some arguments, to the compiled gradients of its sum.
    differentiate: Callable[[Any, list[int]], Any] | None = None
    respell: Callable[[str], str] = lambda text: text
    from_text: Callable[[str], Any] | None = None  # for one that takes the expression itself
    check_strength: Callable[[], None] = lambda: None  # raises a strength.Handicap
    # From a call of the workload, to the threads that share its work on the CPU.
    find_threads: Callable[[Callable[[], object]], list[int]] = lambda run: []
    free_memory: Callable[[], object] | None = None  # gives a GPU's cached memory back
    # From a model and its operands, to a function of the first, in which the others are constants.
    freeze: Callable[[Any, list[Any]], Any] | None = None

    def prepare(self, row: dict[str, Any]) -> Any:
        """Turns a workload of `clb bench --list --json` into a function of its operands."""
        names = [operand["name"] for operand in row["operands"]]
        if self.from_text:
            evaluate = self.from_text(row["expression"])
            return lambda *args: evaluate(dict(zip(names, args, strict=True)))
        wrt = [i for i, operand in enumerate(row["operands"]) if operand["wrt"]]
        function = define(self.respell(row["expression"]), names, self.functions)
        if not wrt:
            return self.compile(function)
        assert self.differentiate
        gradients = self.differentiate(function, wrt)
        if "update" not in row:
            return gradients
        update = self.compile(define(row["update"], [*names, "grads"], self.functions))
        return lambda *args: update(*args, gradients(*args))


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

    def differentiate(function: Any, wrt: list[int]) -> Any:
        total = engine.compile(lambda *args: function(*args).sum())

        def gradients(*args: Any) -> Any:
            leaves = [x.detach().requires_grad_() if i in wrt else x for i, x in enumerate(args)]
            return torch.autograd.grad(total(*leaves), [leaves[i] for i in wrt])

        return gradients

    functions = {name: getattr(torch, name) for name in BARE_NAMES.split()}
    functions |= {"torch": torch, "F": torch.nn.functional}
    functions["contiguous"] = lambda x: x.contiguous()
    functions["gelu"] = torch.nn.functional.gelu
    device = "cuda" if options.cuda else "cpu"
    engine = Engine(
        f"{torch.__version__} ({device})",
        functions,
        upload=lambda array: torch.tensor(array, device=device),
        download=lambda tensor: tensor.cpu().numpy(),
        differentiate=differentiate,
    )
    if options.cuda:
        engine.wait = lambda result: torch.cuda.synchronize()
        engine.check_strength = strength.check_cuda
        engine.free_memory = torch.cuda.empty_cache
    else:
        engine.check_strength = strength.check_pytorch
        engine.find_threads = lambda run: threads.pytorch_threads()
    return engine


def torch_compile_engine(options: argparse.Namespace) -> Engine:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or it leaves a pool of processes running
    import torch

    def check_strength() -> None:
        strength.check_pytorch()
        strength.check_inductor()

    engine = torch_engine(options)
    if not options.cuda:
        engine.check_strength = check_strength
    engine.compile = lambda function: torch.compile(function, fullgraph=True, dynamic=False)
    return engine


def jax_engine(options: argparse.Namespace) -> Engine:
    os.environ["JAX_PLATFORMS"] = "cuda" if options.cuda else "cpu"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the other engines share the GPU
    import jax

    jax.config.update("jax_enable_x64", True)
    if options.cuda:  # or its products are in TF32, and miss the tolerance
        jax.config.update("jax_default_matmul_precision", "highest")
    jnp = jax.numpy

    def standardize(x: Any, axes: Any, weight: Any, bias: Any) -> Any:
        scale = jax.lax.rsqrt(x.var(axes, keepdims=True) + 1e-5)
        return (x - x.mean(axes, keepdims=True)) * scale * weight + bias

    def cross_entropy(x: Any, labels: Any) -> Any:
        return (jax.nn.logsumexp(x, 1) - jnp.take_along_axis(x, labels[:, None], 1)[:, 0]).mean()

    def attention(
        q: Any,
        k: Any,
        v: Any,
        attn_mask: Any = None,
        is_causal: bool = False,
        enable_gqa: bool = False,
    ) -> Any:
        q, k, v = (x.swapaxes(1, 2) for x in (q, k, v))
        result = jax.nn.dot_product_attention(q, k, v, mask=attn_mask, is_causal=is_causal)
        return result.swapaxes(1, 2)

    def convolve(
        x: Any,
        w: Any,
        b: Any = None,
        stride: int = 1,
        padding: int = 0,
        dilation: int = 1,
        groups: int = 1,
        spread: int = 1,
    ) -> Any:
        n = x.ndim - 2
        y = jax.lax.conv_general_dilated(
            x, w, [stride] * n, [(padding, padding)] * n, [spread] * n, [dilation] * n, None, groups
        )
        return y if b is None else y + b.reshape(-1, *[1] * n)

    def convolve_transposed(x: Any, w: Any, b: Any, stride: int, padding: int) -> Any:
        flipped = jnp.flip(w, range(2, w.ndim)).swapaxes(0, 1)
        return convolve(x, flipped, b, padding=w.shape[-1] - 1 - padding, spread=stride)

    functions = {name: getattr(jnp, name) for name in BARE_NAMES.split() if hasattr(jnp, name)}
    in_nn = ("sigmoid", "softmax", "log_softmax", "logsumexp", "tanh", "silu")
    functions |= {name: getattr(jax.nn, name) for name in in_nn}
    functions |= {
        "permute": jnp.transpose,
        "contiguous": lambda x: x,  # every result is
        "clamp": jnp.clip,
        "rsqrt": jax.lax.rsqrt,
        "mm": jnp.matmul,
        "cat": jnp.concatenate,
        "cumsum": jnp.cumsum,
        "relu": jax.nn.relu,
        "gelu": lambda x: jax.nn.gelu(x, approximate=False),
        "linear": lambda x, w, b=None: x @ w.T if b is None else x @ w.T + b,
        "stack": jnp.stack,
        "scaled_dot_product_attention": attention,
        "layer_norm": lambda x, shape, w, b: standardize(x, -1, w, b),
        "batch_norm": lambda x, mean, var, w, b, training: standardize(
            x, (0, 2, 3), w[:, None, None], b[:, None, None]
        ),
        "cross_entropy": cross_entropy,
    }
    for n in (1, 2, 3):
        functions |= {f"conv{n}d": convolve, f"conv_transpose{n}d": convolve_transposed}
    functions["torch"] = functions["F"] = SimpleNamespace(**functions)

    def respell(text: str) -> str:
        text = text.replace("keepdim=", "keepdims=").replace(".transpose(", ".swapaxes(")
        return re.sub(r"\.index_add\(0, (\w+), ", r".at[\1].add(", text)

    return Engine(
        f"{jax.__version__} ({jax.default_backend()})",
        functions,
        upload=jax.numpy.array,
        download=np.asarray,
        compile=jax.jit,
        wait=jax.block_until_ready,
        differentiate=lambda f, wrt: jax.jit(jax.grad(lambda *args: f(*args).sum(), tuple(wrt))),
        respell=respell,
        find_threads=lambda run: threads.threads_with("XLAEigen"),
    )


def onnx_runtime_engine(options: argparse.Namespace) -> Engine:
    """Runs PyTorch's export of a model. The weights are constants, so it can fold and pack them."""
    import onnxruntime
    import torch

    def attention(q: Any, k: Any, v: Any, attn_mask: Any) -> Any:
        """As in published models. PyTorch's own export would also test each weight for NaN."""
        scores = q @ k.mT / math.sqrt(q.shape[-1]) + torch.where(attn_mask, 0.0, -1e30)
        return scores.softmax(-1) @ v

    def freeze(function: Any, arrays: list[Any]) -> Any:
        example, *weights = map(torch.tensor, arrays)
        model = torch.nn.Module()
        model.forward = lambda x: function(x, *weights)
        program = torch.onnx.export(model.eval(), (example,), input_names=["x"], verbose=False)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = strength.cores()  # by itself it counts the whole machine's
        slower = ["SkipLayerNormFusion", "MatMulAddFusion"]  # than the ops that they replace
        exported = program.model_proto.SerializeToString()
        session = onnxruntime.InferenceSession(exported, settings, disabled_optimizers=slower)
        return lambda x: tuple(session.run(None, {"x": x}))

    layers = vars(torch.nn.functional) | {"scaled_dot_product_attention": attention}
    functions = {"F": SimpleNamespace(**layers)}
    engine = Engine(onnxruntime.__version__, functions, np.array, np.asarray, freeze=freeze)
    engine.find_threads = lambda run: threads.spinning_after(run, strength.cores())
    return engine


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
        free_memory=(lambda: Device["CL"].allocator.free_cache()) if options.cuda else None,
    )


def numexpr_engine(options: argparse.Namespace) -> Engine:
    import numexpr

    def from_text(text: str) -> Any:
        """numexpr has no sigmoid and no views, and a float in its text makes a float64."""
        text = re.sub(r"^sigmoid\((.*)\)$", r"1/(1 + exp(-(\1)))", text)
        if lacking := re.search(r"\b(gelu|softmax|sum)\(", text):
            raise NotImplementedError(f"{lacking[1]} is not among its element-wise functions")
        order, dims = "K", None
        if permuted := re.fullmatch(r"contiguous\(permute\((.*), \(([\d, ]+)\)\)\)", text):
            text, order, dims = permuted[1], "C", [int(d) for d in permuted[2].split(",")]
        transposed = re.findall(r"(\w+)\.T\b", text)
        text = text.replace(".T", "").replace("-1e9", "lowest").replace("255", "white")
        constants = {"lowest": np.float32(-1e9), "white": np.float32(255)}

        def run(operands: dict[str, Any]) -> Any:
            operands |= {name: operands[name].T for name in transposed}
            if dims:
                views = np.broadcast_arrays(*operands.values())
                operands = {n: x.transpose(dims) for n, x in zip(operands, views, strict=True)}
            return numexpr.evaluate(text, operands | constants, {}, order=order)

        return run

    return Engine(numexpr.__version__, {}, np.array, np.asarray, from_text=from_text)


def evaluate_engine(options: argparse.Namespace) -> Engine:
    """Our Python package, with NumPy arrays in and out, as numexpr has them."""
    import clbroadcast as clb

    def from_text(text: str) -> Any:
        return lambda operands: clb.evaluate(text, device=options.device, **operands)

    return Engine(clb.__version__, {}, np.array, np.asarray, from_text=from_text)


ENGINES = {
    "NumPy": numpy_engine,
    "PyTorch": torch_engine,
    "torch.compile": torch_compile_engine,
    "jax.jit": jax_engine,
    "ONNX Runtime": onnx_runtime_engine,
    "tinygrad": tinygrad_engine,
    "numexpr": numexpr_engine,
    "clb.evaluate": evaluate_engine,
}

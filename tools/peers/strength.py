"""Finds what holds a peer below its full speed. A ratio to such a peer would flatter clb."""

import os
import re
import sys
from pathlib import Path

# The variables with which the peers and their libraries choose instructions, threads and compilers.
SETTINGS = re.compile(
    r"(ATEN|BLIS|DNNL|GOMP|GOTO|JAX|KMP|MKL|NPY|NUMEXPR|OMP|ONEDNN|OPENBLAS|PYTORCH|TORCH"
    r"|TORCHDYNAMO|TORCHINDUCTOR|VECLIB|XLA)_\w+|NPROC"
)

# With glibc's defaults every large result pays for fresh pages, which makes PyTorch and JAX up to
# ten times slower.
TUNABLES = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:"
    "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"
)

# PyTorch's name for each set of vector instructions, widest first: their bits, and the CPU's flags.
VECTORS = {
    "AVX512": (512, {"avx512vl", "avx512bw", "avx512dq", "fma"}),
    "AVX2": (256, {"avx2", "fma"}),
}


class Handicap(Exception):
    """Says why a peer would not run at full speed."""


def check_environment() -> None:
    """The peers must run with their defaults, since any other setting may be a slower one."""
    names = sorted(n for n in os.environ if SETTINGS.fullmatch(n) and not n.endswith("_DIR"))
    if names:
        unset = " ".join(f"-u {name}" for name in names)
        raise Handicap(f"the environment overrides their defaults; run under: env {unset}")


def keep_freed_memory() -> None:
    """Starts this program again with TUNABLES, which glibc reads only at the start."""
    if os.environ.get("GLIBC_TUNABLES") != TUNABLES:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "GLIBC_TUNABLES": TUNABLES})


def one_of_each_core() -> list[int]:
    """A CPU's number for each physical core that this process may use."""
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    allowed = os.sched_getaffinity(0)
    return sorted({Path(siblings.format(cpu)).read_text(): cpu for cpu in allowed}.values())


def cores() -> int:
    return len(one_of_each_core())


def widest_vectors() -> tuple[str, int] | None:
    """The name and the bits of this CPU's vectors, or None if it has none of VECTORS."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return next(((name, bits) for name, (bits, needs) in VECTORS.items() if needs <= flags), None)


def check_pytorch() -> None:
    import torch

    if torch.get_num_threads() < cores():
        raise Handicap(f"PyTorch uses {torch.get_num_threads()} of {cores()} cores")
    used, widest = torch.backends.cpu.get_cpu_capability(), widest_vectors()
    if widest and used != widest[0]:
        raise Handicap(f"PyTorch's kernels use {used} instructions on a CPU with {widest[0]}")


def check_cuda() -> None:
    import torch

    if not torch.cuda.is_available():
        raise Handicap(
            f"it finds no GPU: is NVIDIA's driver too old for CUDA {torch.version.cuda}?"
        )


def check_inductor() -> None:
    """Where its test of the C++ compiler fails, it writes scalar code without a warning."""
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    used, widest = pick_vec_isa(), widest_vectors()
    if not used:
        raise Handicap("torch.compile cannot use vector instructions with this C++ compiler")
    if widest and used.bit_width() < widest[1]:
        raise Handicap(f"torch.compile uses {used.bit_width()}-bit vectors, not {widest[0]}")

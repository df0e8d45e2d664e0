"""The comparison with other libraries refuses one that is held below its full speed."""

import argparse
import importlib
import os
import pathlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch._inductor import cpu_vec_isa


@pytest.fixture
def strength(monkeypatch):
    """The module, in a plain environment, on a machine that this PyTorch makes full use of."""
    monkeypatch.syspath_prepend(pathlib.Path(__file__).parents[2] / "tools/peers")
    module = importlib.import_module("strength")
    monkeypatch.setattr(os, "environ", {"HOME": "/", "TORCHINDUCTOR_CACHE_DIR": "/cache"})
    monkeypatch.setattr(module, "cores", torch.get_num_threads)
    monkeypatch.setattr(module, "widest_vectors", lambda: ("AVX512", 512))
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(cpu_vec_isa, "pick_vec_isa", cpu_vec_isa.VecAVX512)
    monkeypatch.setattr(cpu_vec_isa.VecAVX512, "__bool__", lambda self: True)
    monkeypatch.setattr(cpu_vec_isa.VecAVX2, "__bool__", lambda self: True)
    return module


def start(name):
    return importlib.import_module("worker").Runner(name, argparse.Namespace(cuda=False)).start()


def test_a_peer_at_full_strength_gives_its_version(strength):
    strength.check_environment()
    assert torch.__version__ in start("torch.compile")


@pytest.mark.parametrize(
    "name", ["OPENBLAS_CORETYPE", "ATEN_CPU_CAPABILITY", "OMP_NUM_THREADS", "XLA_FLAGS"]
)
def test_a_setting_in_the_environment_is_refused(strength, name):
    os.environ[name] = "1"
    with pytest.raises(strength.Handicap, match=f"env -u {name}$"):
        strength.check_environment()


@pytest.mark.parametrize(
    "name, function, value, reason",
    [
        ("PyTorch", "strength.cores", 1000, "of 1000 cores"),
        ("PyTorch", "torch.backends.cpu.get_cpu_capability", "AVX2", "use AVX2"),
        ("torch.compile", "strength.cores", 1000, "of 1000 cores"),
        ("torch.compile", "pick_vec_isa", cpu_vec_isa.invalid_vec_isa, "cannot use vector"),
        ("torch.compile", "pick_vec_isa", cpu_vec_isa.VecAVX2(), "256-bit"),
    ],
    ids=["threads", "kernels", "compiled threads", "scalar code", "narrow vectors"],
)
def test_a_peer_that_is_held_back_is_refused(strength, monkeypatch, name, function, value, reason):
    target = function if "." in function else f"{cpu_vec_isa.__name__}.{function}"
    monkeypatch.setattr(target, lambda: value)
    with pytest.raises(strength.Handicap, match=reason):
        start(name)


def test_a_pytorch_without_its_gpu_is_refused(strength, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(strength.Handicap, match="finds no GPU"):
        importlib.import_module("worker").Runner("PyTorch", argparse.Namespace(cuda=True)).start()


def test_a_peers_threads_have_a_core_each_while_it_is_timed(strength):
    allowed, cores = os.sched_getaffinity(0), strength.one_of_each_core()
    if len(cores) < 2:
        pytest.skip("this needs two cores")
    runner = importlib.import_module("worker").Runner("PyTorch", argparse.Namespace(cuda=False))
    with ThreadPoolExecutor(1) as pool:
        threads = [threading.get_native_id(), pool.submit(threading.get_native_id).result()]
        runner.engine.find_threads = lambda run: threads
        runner.function, runner.args = lambda: [os.sched_getaffinity(t) for t in threads], []
        runner.take_turn()
        assert runner.result == [{cores[0]}, {cores[1]}]
        assert runner.run() == [allowed, allowed]

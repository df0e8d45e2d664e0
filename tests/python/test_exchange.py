"""Tensors to and from NumPy, PyTorch, pyopencl and files."""

import weakref

import clbroadcast as clb
import numpy as np
import pyopencl
import pyopencl.array
import pytest
import safetensors.torch
import torch


def test_pytorch_and_numpy_take_a_copy_from_any_device(device):
    x = clb.tensor([1.0, 2], device=device)
    for take in (torch.from_dlpack, np.from_dlpack):
        assert take(x).tolist() == take(x, device="cpu").tolist() == [1, 2]
    assert torch.as_tensor(x).tolist() == [1, 2]


@pytest.mark.parametrize("dtype", clb.dtype)
def test_every_dtype_and_kind_of_view_makes_a_round_trip(dtype):
    x = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype))
    for view in (x, x.T, x[1, 1], x[:, :0], x[:1].expand(4, 3)):
        for source in (view, view.__dlpack__()):  # DLPack's versioned struct, and its plain one
            t = clb.from_dlpack(source)
            for back in (torch.from_dlpack(t), torch.from_dlpack(t.__dlpack__())):
                assert (back.dtype, back.shape) == (x.dtype, view.shape)
                assert back.tolist() == view.tolist()
    if dtype != "bfloat16":
        a = np.arange(24).reshape(2, 3, 4).astype(dtype)
        for view in (a.T, a[::-1, 1:, ::-3], a[1, 2, 3, ...], a[:, :0], a[:, None, 1]):
            np.testing.assert_array_equal(np.from_dlpack(clb.from_dlpack(view)), view, strict=True)


def test_dlpack_refuses_complex_numbers():
    with pytest.raises(NotImplementedError, match="type code 5"):
        clb.from_dlpack(np.ones(2, np.complex64))


def test_dlpack_shares_host_memory_and_keeps_its_owner_alive(device):
    array = np.arange(6.0)
    owner = weakref.ref(array)
    t = clb.from_dlpack(array[::2], device=device)
    t += 10
    clb.synchronize(device)
    assert array.tolist() == [10, 1, 12, 3, 14, 5]
    del array
    assert np.from_dlpack(t, device="cpu").tolist() == [10, 12, 14] and owner() is not None
    del t
    assert owner() is None


def test_dlpack_keeps_read_only_memory_safe():
    t = clb.from_dlpack(np.frombuffer(b"abc", np.uint8))
    with pytest.raises(ValueError, match="read-only"):
        t.zero_()
    with pytest.raises(BufferError):
        np.from_dlpack(t, device="cpu", copy=False)


def test_a_capsule_shares_the_buffer_once_or_frees_it():
    x = clb.tensor([1, 2], device="auto")
    live = clb.stats("auto")["live_tensors"]
    opencl = 4, x.device.info.index
    x.__dlpack__(max_version=(1, 0), dl_device=opencl)
    assert clb.stats("auto")["live_tensors"] == live
    capsule = x.__dlpack__(dl_device=opencl)
    clb.from_dlpack(capsule, device="auto").zero_()
    assert x.tolist() == [0, 0]
    with pytest.raises(ValueError, match="already used"):
        clb.from_dlpack(capsule, device="auto")


def test_pyopencl_works_on_our_queue_and_we_on_its():
    x = clb.tensor([[1.0, 2], [3, 4]], device="auto")
    x[1].to_pyopencl().set(np.float32([5, 6]))
    assert x.tolist() == [[1, 2], [5, 6]]
    assert clb.from_pyopencl(x.to_pyopencl()).device == x.device

    queue = pyopencl.CommandQueue(pyopencl.Context([x.device.queue.device]))
    array = pyopencl.array.to_device(queue, np.float32([1, 2, 3]))
    clb.from_pyopencl(array[1:]).mul_(clb.tensor([10.0, 20], device=queue))
    assert array.get().tolist() == [1, 20, 60]


def test_safetensors_agrees_with_its_own_library(tmp_path):
    theirs = {"w": torch.randn(2, 3).bfloat16(), "steps": torch.tensor(7), "é": torch.ones(0)}
    safetensors.torch.save_file(theirs, tmp_path / "in.safetensors")
    clb.save(clb.load(tmp_path / "in.safetensors"), tmp_path / "out.safetensors")
    torch.testing.assert_close(safetensors.torch.load_file(tmp_path / "out.safetensors"), theirs)
    with pytest.raises(OSError, match="missing"):
        clb.load(tmp_path / "missing")
    with pytest.raises(TypeError, match="strings"):
        clb.save({"w": np.ones(2)}, tmp_path / "out.safetensors")

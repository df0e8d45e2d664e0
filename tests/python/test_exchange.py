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


def test_dlpack_refuses_a_dtype_that_the_library_lacks():
    torch = pytest.importorskip("torch")
    with pytest.raises(NotImplementedError, match="type code 5"):
        clb.from_dlpack(torch.ones(4, dtype=torch.float16).view(torch.complex32))


def test_dlpack_shares_host_memory_and_keeps_its_owner_alive(device):
    array = np.arange(6.0)
    owner = weakref.ref(array)
    t = clb.from_dlpack(array[::2], device=device)
    t += 10
    assert array.tolist() == [10, 1, 12, 3, 14, 5]
    del array
    assert np.from_dlpack(t, device="cpu").tolist() == [10, 12, 14] and owner() is not None
    del t
    assert owner() is None


@pytest.mark.parametrize(
    "write",
    [
        lambda t: t.add_(1),
        lambda t: t.view(2, -1)[1].add_(1),
        lambda t: clb.add(t, 1, out=t),
        lambda t: clb.evaluate("t + 1", t=t, out=t),
        lambda t: t.__setitem__(slice(1, None), t[:-1].amax() + 1),
    ],
)
def test_a_write_has_reached_a_shared_array_when_it_returns(write):
    array = torch.zeros(1 << 21)
    t = clb.from_dlpack(array, device="auto")
    for step in range(1, 5):
        write(t)
        assert array[-1] == step


def test_a_copy_takes_any_tensor_of_pytorch():
    pairs = torch.tensor([1 + 2j, 3 - 4j])
    misaligned = torch.frombuffer(bytearray(range(19)), dtype=torch.int16, offset=1)
    parameter = torch.nn.Parameter(torch.rand(3).bfloat16())
    for source in (pairs.conj().imag, misaligned, parameter, parameter * 2):
        assert clb.tensor(source).tolist() == source.tolist()
    assert clb.tensor(torch.eye(2).to_sparse()).tolist() == [[1, 0], [0, 1]]
    assert clb.tensor(pairs.conj()).tolist() == [1 - 2j, 3 + 4j]
    with pytest.raises(BufferError, match="clb.tensor"):
        clb.from_dlpack(pairs.conj().imag)
    with pytest.raises(TypeError, match="mask"):
        clb.from_dlpack(np.ma.masked_less(np.arange(3), 1))


@pytest.mark.parametrize("dtype", clb.dtype)
def test_a_dtype_equals_its_namesakes_and_no_other(dtype):
    for other in clb.dtype:
        names = [getattr(torch, other), str(other)]
        names += [] if other is clb.bfloat16 else [np.dtype(other), np.dtype(other).type]
        for name in names:
            assert (dtype == name) is (name == dtype) is (dtype is other) is not (dtype != name)
    assert dtype in {str(dtype)} and dtype not in (None, np.floating, torch.complex32)


def test_numpy_writes_to_its_own_arrays_and_never_to_a_tensor():
    x = clb.tensor([[1.0, 5], [3, 2]])
    array = kept = np.ones((2, 2))
    array *= x
    array[0] -= x[1]
    assert array is kept and kept.tolist() == [[-2, 3], [3, 2]]
    for write in (
        lambda: np.negative(x, out=x),
        lambda: np.add.at(x, 0, 1),
        lambda: np.put(x, 0, 0),
    ):
        with pytest.raises(TypeError, match="cannot write"):
            write()


def test_a_call_writes_to_an_array_only_through_a_shared_tensor():
    F, x = clb.nn.functional, clb.tensor([[10.0], [30]])
    mean, variance = np.zeros(1, "f4"), np.ones(1, "f4")
    assert F.batch_norm(x, mean, variance).shape == (2, 1)
    for write in (
        lambda: F.batch_norm(x, mean, variance, training=True),
        lambda: F.relu(mean, True),
    ):
        with pytest.raises(TypeError, match="from_dlpack"):
            write()
    with pytest.raises(TypeError, match="from_dlpack"):
        clb.neg_(mean)
    F.batch_norm(x, clb.from_dlpack(mean), clb.from_dlpack(variance), training=True)
    assert mean.tolist() == [2]


def test_numpys_functions_keep_their_meaning():
    x = clb.tensor([[1.0, 5], [3, 2]])
    for function in (lambda a: np.max(a, 0), np.std, np.size, np.shape, np.sqrt, np.sort):
        np.testing.assert_array_equal(function(x), function(x.numpy()))
    assert isinstance(np.ones(2) < x, clb.Tensor) and (np.float32(2) < x).tolist()[0] == [0, 1]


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

"""What only a whole process shows of PyTorch's device: its import, its forks and its exit."""

from processes import python


def test_a_program_for_the_cpu_is_as_it_was():
    done = python("""
        import os, torch
        from torch import nn

        def run():
            torch.manual_seed(0)
            model, x = nn.TransformerEncoderLayer(8, 2, batch_first=True), torch.randn(2, 3, 8)
            optimiser = torch.optim.AdamW(model.parameters())
            with torch.autocast("cpu"):
                torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False).sum().backward()
            optimiser.step()
            with torch.no_grad():
                return model.eval()(x), torch.tensor([1, 2]), torch.get_rng_state()

        torch.set_num_threads(1)
        before = run()
        import clbroadcast.torch
        torch.testing.assert_close(run(), before, rtol=0, atol=0)
        assert not torch.clb.is_initialized()
        if not os.fork():  # the child may use autograd, and open the device
            x = torch.ones(2, device="clb", requires_grad=True)
            x.backward(torch.ones_like(x))  # a leaf, of which autograd has not heard yet
            (x * 2).sum().backward()
            print(x.grad.tolist(), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert (done.returncode, done.stdout) == (0, "[3.0, 3.0]\n"), done.stderr


def test_a_child_may_use_autograd_after_its_parent_has_compiled_profiled_or_used_the_device():
    done = python("""
        import os, torch, clbroadcast.torch

        def gradient(function, device):
            x = torch.ones(2, device=device, requires_grad=True)
            function(x).sum().backward()
            print(x.grad.tolist(), flush=True)

        torch.set_num_threads(1)
        with torch.profiler.profile():
            gradient(torch.compile(lambda x: x * 2, backend="eager"), "cpu")
        assert not torch.clb.is_initialized()
        gradient(torch.neg, "clb")
        if not os.fork():
            gradient(torch.square, "cpu")
            os._exit(0)
        os.wait()
    """)
    wanted = "[2.0, 2.0]\n[-1.0, -1.0]\n[2.0, 2.0]\n"
    assert (done.returncode, done.stdout) == (0, wanted), done.stderr


def test_workers_fork_and_the_process_ends_with_work_in_hand():
    program = """
        import threading, torch, clbroadcast.torch

        x = torch.ones(1 << 16, device="clb", requires_grad=True)
        for batch in torch.utils.data.DataLoader(
            torch.ones(2, 1 << 16), None, num_workers=1, multiprocessing_context="fork"
        ):
            print((x + batch.to("clb")).tolist()[0])

        def work():
            while True:
                y = x + x
                y.backward(y.detach())
                started.set()

        started = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        circle = [x + x for _ in range(20)]
        circle += [circle, x.untyped_storage()]
    """
    done = python(program, CLB_DEVICE="auto")
    assert (done.returncode, done.stdout) == (0, "2.0\n2.0\n"), done.stderr


def test_float64_runs_on_the_cpu_where_the_device_has_none():
    done = python("""
        import torch, clbroadcast.torch
        from clbroadcast import _core

        def unwrap(t, real=_core.torch.unwrap):
            assert t.dtype not in (torch.float64, torch.complex128)
            return real(t)

        # The reference poses as such a device.
        info = _core.Context.info
        _core.Context.info = lambda self: info(self) | {"has_float64": False}
        _core.torch.unwrap = unwrap

        def run(device):
            x = torch.arange(6.0, device=device).view(2, 3).double() / 3
            x.T[1].mul_(2)
            z = (x + 1j).conj()
            weight = x.clone().requires_grad_()
            weight.grad = x + 1
            torch.optim.SGD([weight], fused=True).step()
            return x.nonzero(), x.masked_select(x > 1), z * z, z.imag.clone(), z[:, ::2], weight

        torch.testing.assert_close(run("clb"), run("cpu"), check_device=False, rtol=0, atol=0)
        print(clbroadcast.torch.fallbacks()["aten.div.Tensor"])
        print(torch.ones(2, device="clb") / 4)
    """)
    wanted = "the device has no float64\ntensor([0.2500, 0.2500], device='clb:0')\n"
    assert (done.returncode, done.stdout) == (0, wanted), done.stderr


def test_a_pytorch_that_cannot_be_served_is_named_and_left_working():
    done = python("""
        import sys, torch

        def attempt():
            try:
                import clbroadcast.torch
            except ImportError as error:
                print(error)

        real = torch.__version__
        for torch.__version__ in map(type(real), ("2.9.1", "3.0.0")):
            attempt()
        torch.__version__ = real
        torch.utils.rename_privateuse1_backend("other")
        attempt()
        print(torch.ones(2).sum().item())
    """)
    old, new, taken, total = done.stdout.splitlines()
    assert "2.9.1 (it is too old). It needs PyTorch 2.10 to" in old
    assert "3.0.0 (it is newer" in new and "'other' has taken it" in taken and total == "2.0"

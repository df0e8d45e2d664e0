"""What only a whole process shows: its memory, its threads, its exit, and a missing driver."""

import threading
from concurrent.futures import ThreadPoolExecutor

import clbroadcast as clb
import pyopencl
from processes import python


def test_a_million_ops_leave_memory_flat():
    done = python("""
        import resource

        def work(rounds):
            x = clb.ones(2)
            for i in range(rounds):
                for _ in range(100):
                    x = (x * 0.5 + i).abs_()
                    x -= 1
                x[:1] = clb.tensor([x.view(1, 2).sum((0, 1)).item() % 3])
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        warm = work(100)
        print(work(2500) - warm, clb.stats()["live_tensors"])
    """)
    kilobytes, tensors = map(int, done.stdout.split())
    assert kilobytes < 1000 and tensors == 0  # a leak of one byte an op would be 1,000


def test_exit_with_live_tensors_and_queued_work_is_clean():
    program = """
        import numpy as np

        lent = clb.from_dlpack(np.ones(1 << 20, np.float32))
        circle = [clb.fuse(lambda x: x + lent), lent.__dlpack__()]
        circle += [circle, *(circle[0](lent) for _ in range(20))]
    """
    done = python(program, CLB_DEVICE="auto")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_with_no_driver_the_error_says_what_to_install(tmp_path):
    program = "print(clb.devices()); clb.tensor(1)"
    done = python(program, CLB_DEVICE="auto", OCL_ICD_VENDORS=f"{tmp_path}/")
    assert done.stdout == "[]\n" and "pocl-opencl-icd" in done.stderr


def test_other_threads_run_during_a_wait():
    """The read ends only once another thread has run. Holding the GIL, it would never end."""
    x = clb.tensor([1.0], device="auto")
    queue = x.device.queue
    gate = pyopencl.UserEvent(queue.context)
    pyopencl.enqueue_barrier(queue, wait_for=[gate])
    threading.Timer(0.1, gate.set_status, [pyopencl.command_execution_status.COMPLETE]).start()
    assert x.tolist() == [1]


def test_threads_share_a_device_and_trace_apart():
    def work(k):
        x = clb.full((3,), k)
        return [clb.fuse(lambda x: x * k + 1)(x + i).sum().item() for i in range(50)]

    with ThreadPoolExecutor(4) as pool:
        for k, sums in enumerate(pool.map(work, range(4))):
            assert sums == [3 * ((k + i) * k + 1) for i in range(50)]


def test_a_forked_child_is_told_to_spawn_and_may_open_the_reference():
    program = """
        import os, signal, sys, warnings

        warnings.simplefilter("ignore")  # Python warns of the driver's threads
        x = clb.ones(4) + 1
        if not os.fork():
            signal.alarm(60)
            for use in x.tolist, lambda: x * 2, lambda: clb.ones(2), clb.devices, clb.synchronize:
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error))
            print((clb.ones(1, device="ref") + 1).item())
            sys.exit()
        print(os.wait()[1], x.tolist()[0])
    """
    done = python(program, CLB_DEVICE="auto")
    assert (done.stdout, done.stderr) == ("True\n" * 5 + "2.0\n0 2.0\n", "")

"""Keeping a peer's threads on separate cores while it is timed, as clb keeps the driver's.

Linux may wake two of them on one core and leave them there. If they spin, each then waits through
a time slice for the other, and every call takes 8 ms.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import strength


def threads_with(text: str) -> list[int]:
    """This process's threads that have the text in their line of status."""
    found = []
    for path in Path("/proc/self/task").glob("*/stat"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            if text in path.read_text():
                found.append(int(path.parent.name))
    return sorted(found)


def spinning_after(work: Callable[[], object], count: int) -> list[int]:
    """The threads of a pool that go on spinning when their work is done, the caller among them."""
    for _ in range(100):
        work()
        if len(threads := threads_with(") R ")) == count:
            return threads
    raise strength.Handicap("its threads cannot be told from the others")


def pytorch_threads() -> list[int]:
    import torch

    count = torch.get_num_threads()
    return spinning_after(lambda: torch.zeros(count << 16), count)


@contextlib.contextmanager
def on_separate_cores(threads: Iterable[int]) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    places = dict(zip(threads, strength.one_of_each_core(), strict=False))
    for thread, core in places.items():
        os.sched_setaffinity(thread, {core})
    try:
        yield
    finally:
        for thread in places:
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, allowed)

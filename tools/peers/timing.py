"""Timing calls of clbroadcast and of PyTorch in one process."""

import contextlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import strength
import torch
from worker import page_faults

# Calls are queued for about this long before one wait, as in a program that makes several.
BATCH_SECONDS = 0.001
MIN_SAMPLES = 3
TURN_SECONDS = 0.005
SLOW_SECONDS = 0.05  # such a call gets one sample
RETRIES = 4


def need_full_strength() -> None:
    strength.keep_freed_memory()
    try:
        strength.check_environment()
        strength.check_pytorch()
    except strength.Handicap as reason:
        sys.exit(f"will not time PyTorch: {reason}")


def let_threads_rest() -> None:
    """PyTorch's threads spin for some time after their work, and would slow the driver's."""
    for _ in range(200):
        busy = time.process_time()
        time.sleep(0.002)
        if time.process_time() - busy < 0.0005:
            return


def running_threads() -> list[int]:
    states = {path: path.read_text() for path in Path("/proc/self/task").glob("*/stat")}
    return [int(path.parent.name) for path, text in states.items() if ") R " in text]


@contextlib.contextmanager
def pytorch_on_all_cores() -> Iterator[None]:
    """Linux may wake two of PyTorch's threads on one core and leave them there. Each then spins
    through a time slice for the other, and every call takes 8 ms. So each is held on its own."""
    cores, threads = os.sched_getaffinity(0), set[int]()
    for _ in range(100):
        torch.zeros(torch.get_num_threads() << 16)  # after which they all spin
        threads = set(running_threads())
        if len(threads) == torch.get_num_threads():
            break
    else:
        sys.exit("will not time PyTorch: its threads cannot be told from the others")
    for thread, core in zip(sorted(threads), strength.one_of_each_core(), strict=False):
        os.sched_setaffinity(thread, {core})
    try:
        yield
    finally:
        for thread in threads:
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, cores)


def sample(function: Callable[[], Any], wait: Callable[[], None], count: int) -> tuple[float, Any]:
    """One batch, and again while the heap grows: one fault of a huge page can take milliseconds."""
    result = None
    for _ in range(RETRIES):
        faults, start = page_faults(), time.perf_counter()
        for _ in range(count):
            result = None
            result = function()
        wait()
        seconds = time.perf_counter() - start
        if page_faults() == faults:
            break
    return seconds / count, result


def measure(function: Callable[[], Any], wait: Callable[[], None]) -> tuple[float, Any]:
    """The median seconds for one call of a function that has run before, and its last result."""
    first, result = sample(function, wait, 1)
    if first > SLOW_SECONDS:
        return first, result
    samples: list[float] = []
    seconds, end = first, time.perf_counter() + TURN_SECONDS
    while len(samples) < MIN_SAMPLES or time.perf_counter() < end:
        result = None
        seconds, result = sample(function, wait, 1 + int(BATCH_SECONDS / seconds))
        samples.append(seconds)
    return statistics.median(samples), result

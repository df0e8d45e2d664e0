"""Timing calls from Python."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import strength

# Calls are queued for about this long before one wait, as in a program that makes several.
BATCH_SECONDS = 0.001
MIN_SAMPLES = 3
TURN_SECONDS = 0.005
SLOW_SECONDS = 0.05  # such a call gets one sample, or the slowest would take most of the run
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


def page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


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

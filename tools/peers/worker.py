"""One peer in a process of its own, since an engine's idle threads spin and slow the next one."""

import argparse
import multiprocessing
import os
import signal
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from engines import ENGINES
from threads import on_separate_cores
from timing import MIN_SAMPLES, SLOW_SECONDS, sample

# As in `clb bench`: a warm-up, then at least three samples, and more while they are short.
TURN_SECONDS = 0.015


class PeerError(Exception):
    """An engine could not do what it was asked to."""


class Runner:
    """What runs inside the process."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.engine = ENGINES[name](options)
        self.result: Any = None

    def start(self) -> str:
        """Refuses an engine that is held back, and returns its version."""
        self.engine.check_strength()
        return self.engine.version

    def load(self, row: dict[str, Any], paths: list[Path]) -> None:
        self.args = [self.engine.upload(np.load(path)) for path in paths]
        self.function = self.engine.prepare(row)
        if self.engine.freeze:
            self.function, self.args = self.engine.freeze(self.function, self.args), self.args[:1]

    def unload(self) -> None:
        """The engines share a GPU's memory, so none may keep the most that it ever needed."""
        if self.engine.free_memory:
            self.args, self.function, self.result = [], None, None
            self.engine.free_memory()

    def run(self) -> Any:
        result = self.function(*self.args)
        self.engine.wait(result)
        return result

    def sample(self) -> float:
        self.result = None
        seconds, self.result = sample(self.run, lambda: None, 1)
        return seconds

    def take_turn(self) -> float:
        warm_up = self.sample()  # the first one also compiles, and starts the threads
        with on_separate_cores(self.engine.find_threads(self.run)):
            end = time.perf_counter() + TURN_SECONDS
            samples = [self.sample()]
            while min(warm_up, samples[0]) < SLOW_SECONDS and (
                len(samples) < MIN_SAMPLES or time.perf_counter() < end
            ):
                samples.append(self.sample())
        return statistics.median(samples)

    def results(self) -> list[Any]:
        results = self.result if isinstance(self.result, tuple) else [self.result]
        return [self.engine.download(result) for result in results]

    def expect(self, row: dict[str, Any], paths: list[Path]) -> list[Any]:
        """The results of one run with float64 in place of the other floats."""
        arrays = [np.load(path) for path in paths]
        arrays = [a.astype(np.float64) if a.dtype.kind == "f" else a for a in arrays]
        self.result = self.engine.prepare(row)(*map(self.engine.upload, arrays))
        return self.results()


def serve(connection: Connection, name: str, options: argparse.Namespace) -> None:
    # In a group of its own, a stopped worker is hung up on when its parent dies, and only then.
    os.setpgrp()
    runner = Runner(name, options)
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send(getattr(runner, method)(*arguments))
        except Exception as error:
            connection.send(PeerError(f"{type(error).__name__}: {error}"))


class Worker:
    """The handle to the process, which is kept stopped between calls."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name = name
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, name, options))
        self.process.start()
        theirs.close()

    def call(self, method: str, *arguments: object) -> Any:
        """Runs a method of Runner."""
        self.signal(signal.SIGCONT)
        try:
            self.connection.send((method, arguments))
            answer = self.connection.recv()
        except (EOFError, OSError):
            sys.exit(f"{self.name}'s process died; to go on, add --without {self.name}")
        self.signal(signal.SIGSTOP)
        if isinstance(answer, PeerError):
            raise answer
        return answer

    def signal(self, number: int) -> None:
        if self.process.pid and self.process.is_alive():
            os.kill(self.process.pid, number)

    def close(self) -> None:
        self.signal(signal.SIGCONT)
        self.connection.close()
        self.process.join(timeout=5)
        self.process.kill()

"""Prints what a queued op costs from Python, as a ratio to the same call from C.

Run it with a Python that has the package, on an idle machine. It needs a C compiler and a build of
the shared library: python tools/python_overhead.py build/release
"""

import argparse
import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import clbroadcast as clb

CALLS = 500  # fewer than the library queues before it waits
BATCHES = 40
ROUNDS = 5

# Each op in Python and in C. Both sides drop the result at once.
OPS = {
    "x + y": "clb_add(&z, x, y)",
    "x * 0.5": "clb_mul(&z, x, 0.5)",
    "x.tanh()": "clb_tanh(&z, x)",
    "x.add_(y)": "clb_add_(x, y)",
    "x.sum(dim=0)": "clb_sum(&z, x, CLB_DIMS(0), false)",
}

PROGRAM = """
#include <clbroadcast/clbroadcast.h>
#include <stdio.h>
#include <time.h>

int main(void)
{
    clb_context *ctx;
    clb_tensor *x, *y;
    CLB_TRY(clb_context_create(&ctx, NULL, NULL));
    CLB_TRY(clb_ones(&x, ctx, CLB_FLOAT32, CLB_DIMS(64)));
    CLB_TRY(clb_ones(&y, ctx, CLB_FLOAT32, CLB_DIMS(64)));
    for (int batch = 0; batch < BATCHES; batch++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < CALLS; i++) {
            clb_tensor *z = NULL;
            CLB_TRY(OP);
            clb_tensor_release(z);
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        CLB_TRY(clb_context_sync(ctx));
        printf("%.9f\\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9);
    }
}
"""


def compile_program(program: Path, call: str, build: Path) -> None:
    include = Path(__file__).resolve().parents[1] / "include"
    defines = [f"-DOP={call}", f"-DCALLS={CALLS}", f"-DBATCHES={BATCHES}"]
    library = [f"-L{build}", f"-Wl,-rpath,{build}", "-lclbroadcast"]
    command = ["cc", "-O2", f"-I{include}", *defines, "-x", "c", "-", *library, "-o", str(program)]
    subprocess.run(command, input=PROGRAM, text=True, check=True)


def python_batches(statement: str) -> list[float]:
    timer = timeit.Timer(statement, globals={"x": clb.ones(64), "y": clb.ones(64)})
    batches = []
    for _ in range(BATCHES):
        batches.append(timer.timeit(CALLS))
        clb.synchronize()
    return batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of libclbroadcast.so")
    build = parser.parse_args().build.resolve()
    print(f"{clb.device().info.name}: medians of batches of {CALLS} calls, in microseconds a call")
    print(f"{'':14}{'C':>8}{'Python':>8}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        for statement, call in OPS.items():
            compile_program(program, call, build)
            in_c: list[float] = []
            in_python: list[float] = []
            for _ in range(ROUNDS):
                in_c += map(float, subprocess.check_output(program).split())
                in_python += python_batches(statement)
            c, python = (statistics.median(times) / CALLS * 1e6 for times in (in_c, in_python))
            print(f"{statement:14}{c:8.2f}{python:8.2f}{python / c:8.2f}")


if __name__ == "__main__":
    main()

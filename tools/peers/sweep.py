"""Times every function of the library against eager PyTorch, both called from Python.

Each call of calls.txt runs at a size that fits the cache and at one that does not, and the last
timed result is checked. The output folder gets functions.json and functions.md.
"""

import argparse
import json
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clbroadcast as clb
import torch
from calls import Call, Size, WrongResult, check, draws_numbers, read_calls
from threads import on_separate_cores, pytorch_threads
from timing import let_threads_rest, measure, need_full_strength

Row = dict[str, Any]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/peers.sh functions", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="only the calls that a regex matches")
    add("--output", required=True, type=Path, metavar="FOLDER")
    add("--warm", action="store_true", help="only compile the kernels")
    add("--seconds", type=float, default=float("inf"), help="start no call after so long")
    add("--resume", action="store_true", help="keep the saved rows, and time those that lack")
    add("--update", action="store_true", help="keep the saved rows, but time the chosen again")
    return parser.parse_args()


def sizes() -> dict[str, Size]:
    """A float32 operand has 1 and 16 MiB if the last cache has up to 8, and else 4 and 64."""
    caches = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    kibibytes = max((int(path.read_text().strip("K\n")) for path in caches), default=32768)
    scale = 1 if kibibytes <= 8192 else 4
    return {"small": Size(32, scale), "large": Size(32, 16 * scale)}


def launches(function: Callable[[], Any]) -> int:
    before = clb.stats()["kernels_launched"]
    function()
    clb.synchronize()
    return clb.stats()["kernels_launched"] - before


def race(call: Call) -> Row:
    """For each size, our seconds and PyTorch's. A call that launches nothing has only one size."""
    row: Row = {"seconds": {}}
    for name, size in sizes().items():
        ours, theirs = call.bind(clb, size), call.bind(torch, size)
        row["launches"] = launches(ours)
        let_threads_rest()
        our_seconds, result = measure(ours, clb.synchronize)
        is_random = draws_numbers(theirs)[1]
        with on_separate_cores(pytorch_threads()):
            their_seconds, expected = measure(theirs, lambda: None)
            try:
                check(call, size, result, expected, is_random)
            except WrongResult as reason:
                return {"wrong": f"at the {name} size, {reason}"}
        row["seconds"][name] = [our_seconds, their_seconds]
        if not row["launches"]:
            break
    return row


def speed_ups(row: Row) -> list[float]:
    return [theirs / ours for ours, theirs in row["seconds"].values()]


def table(rows: dict[str, Row], columns: list[str]) -> str:
    """Sorted by the gap, the worst first."""
    header = [f"{size}: {what}" for size in columns for what in ("clb, µs", "PyTorch", "speed-up")]
    lines = [["Call", *header], ["---", *["---:"] * len(header)]]
    for name in sorted(rows, key=lambda name: min(speed_ups(rows[name]))):
        lines.append([f"`{name}`"])
        for ours, theirs in rows[name]["seconds"].values():
            lines[-1] += [f"{ours * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"{theirs / ours:.2f}"]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)


def summary(what: str, ratios: list[float]) -> str:
    under = ", ".join(f"{sum(r < limit for r in ratios)} under {limit}" for limit in (0.8, 0.6))
    return f"- {what}: {statistics.geometric_mean(ratios):.2f}; of {len(ratios)}, {under}."


def markdown(rows: dict[str, Row]) -> str:
    timed = {name: row for name, row in rows.items() if row.get("launches")}
    views = {name: row for name, row in rows.items() if row.get("launches") == 0}
    parts = [f"WRONG: `{name}`: {row['wrong']}." for name, row in rows.items() if "wrong" in row]
    means = [f"Geometric means of the speed-up over PyTorch {torch.__version__}:"]
    if timed:
        ratios = [speed_ups(row) for row in timed.values()]
        means += [summary(size, [pair[i] for pair in ratios]) for i, size in enumerate(sizes())]
        means.append(summary("both", [ratio for pair in ratios for ratio in pair]))
        parts.append(table(timed, list(sizes())))
    if views:
        means.append(summary("no launch", [speed_ups(row)[0] for row in views.values()]))
        parts.append(table(views, ["no launch"]))
    return "\n\n".join([*parts, "\n".join(means)]) + "\n"


def chosen_calls(patterns: list[str]) -> list[Call]:
    calls = [call for call in read_calls() if not call.is_alias]
    for pattern in patterns:
        if not any(re.search(pattern, call.name) for call in calls):
            sys.exit(f"no call matches {pattern!r}: see calls.txt")
    return [call for call in calls if re.search("|".join(patterns), call.name)]


def main() -> None:
    options = parse_options()
    warnings.simplefilter("ignore", UserWarning)  # of PyTorch's older names
    calls, end = chosen_calls(options.patterns), time.perf_counter() + options.seconds
    if options.warm:
        for call in calls:
            for size in sizes().values():
                launches(call.bind(clb, size))
        return
    need_full_strength()
    saved = options.output / "functions.json"
    keeps = (options.resume or options.update) and saved.exists()
    rows: dict[str, Row] = json.loads(saved.read_text()) if keeps else {}
    options.output.mkdir(parents=True, exist_ok=True)
    for call in calls:
        if time.perf_counter() < end and not (options.resume and call.name in rows):
            print(call.name, file=sys.stderr)
            rows[call.name] = race(call)
            saved.write_text(json.dumps(rows) + "\n")
    (options.output / "functions.md").write_text(markdown(rows))
    print(markdown({call.name: rows[call.name] for call in calls if call.name in rows}))
    if left := sum(call.name not in rows for call in calls):
        print(f"{left} calls are left: go on with --resume", file=sys.stderr)
    sys.exit(3 if any("wrong" in row for row in rows.values()) else 0)


if __name__ == "__main__":
    main()

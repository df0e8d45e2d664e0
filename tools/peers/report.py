"""The comparison's table, summary and chart. To draw them again: report.py FOLDER/results.json."""

import json
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Row = dict[str, Any]

# "The fastest peer" is one of these. tinygrad, which shares clb's device, is reported apart.
NATIVE_PEERS = ("NumPy", "PyTorch", "torch.compile", "jax.jit", "ONNX Runtime")
MARKERS = {"NumPy": "s", "PyTorch": "o", "torch.compile": "D", "jax.jit": "^", "tinygrad": "x"}
MARKERS["ONNX Runtime"] = "v"


def speed_up(row: Row, peers: tuple[str, ...], ours: str = "clb") -> float | None:
    """How many times as fast our engine is as the fastest of these peers."""
    times = [row["seconds"][name] for name in peers if name in row["seconds"]]
    return min(times) / row["seconds"][ours] if times and ours in row["seconds"] else None


def markdown_table(header: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [header, rule, *lines])


def times_table(name: str, rows: list[Row], engines: list[str]) -> str:
    unit, scale = ("µs", 1e6) if name == "small" else ("ms", 1e3)
    engines = [
        e for e in engines if any(e in row["seconds"] or e in row["failures"] for row in rows)
    ]
    lines = []
    for row in rows:
        times, ratio = row["seconds"], speed_up(row, NATIVE_PEERS)
        cells = [row["name"]]
        for engine in engines:
            absent = "failed" if engine in row["failures"] else ""
            text = f"{times[engine] * scale:.2f}" if engine in times else absent
            cells.append(f"**{text}**" if times.get(engine) == min(times.values()) else text)
        cells.append(f"{ratio:.2f}" if ratio else "")
        cells.append(f"{row['share']:.0%}" if row["share"] else "")
        lines.append(cells)
    header = [f"{name}, in {unit}", *engines, "Fastest peer / clb", "Of copy or fill"]
    return markdown_table(header, lines)


def summarise(rows: list[Row], peers: tuple[str, ...], ours: str = "clb") -> str:
    ratios = [(ratio, row["name"]) for row in rows if (ratio := speed_up(row, peers, ours))]
    if not ratios:
        return ""
    mean = geometric_mean(ratio for ratio, _ in ratios)
    worst, worst_name = min(ratios)
    partial = f", over {len(ratios)} of {len(rows)} rows" if len(ratios) < len(rows) else ""
    return f"{mean:.2f} (lowest {worst:.2f}, {worst_name}{partial})"


def markdown(results: dict[str, Any], sets: dict[str, list[Row]]) -> str:
    device, start_up = results["device"], results["start_up"]
    groups = {"the fastest peer": NATIVE_PEERS, "PyTorch": ("PyTorch",), "tinygrad": ("tinygrad",)}
    summary = [
        [name, *(summarise(rows, peers) for peers in groups.values())]
        + [summarise(rows, ("numexpr",), "clb.evaluate")]
        for name, rows in sets.items()
    ]
    parts = [
        f"{device['name']}, {device['compute_units']} compute units, {device['platform']} "
        f"{device['driver_version']}. Medians over {results['rounds']} rounds.",
        ", ".join(f"{name} {version}" for name, version in results["versions"].items()) + ".",
        f"Geometric means of clb's speed-up. The fastest peer is the best, on each row, of "
        f"{', '.join(NATIVE_PEERS)}.",
        markdown_table(
            ["Set", *(f"Over {name}" for name in groups), "clb.evaluate over numexpr"], summary
        ),
        *(times_table(name, rows, list(results["versions"])) for name, rows in sets.items()),
        f"With a warm cache a small `clb eval` takes {start_up['eval'] * 1e3:.0f} ms: "
        f"{start_up['eval'] / start_up['devices']:.2f} times as long as `clb devices`.",
    ]
    for row in results["rows"]:
        if "skipped" in row:
            parts.append(f"{row['name']} was skipped: {row['skipped']}.")
        for engine, reason in row.get("failures", {}).items():
            parts.append(f"{engine} failed on {row['name']}: {reason}.")
    return "\n\n".join(parts) + "\n"


def draw_chart(results: dict[str, Any], sets: dict[str, list[Row]], path: Path) -> None:
    figure = Figure(
        figsize=(8, 1.5 + sum(0.4 + 0.22 * len(rows) for rows in sets.values())),
        layout="constrained",
    )
    heights = [len(rows) for rows in sets.values()]
    panels = figure.subplots(len(sets), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, (name, rows) in zip(panels, sets.items(), strict=True):
        panel.axvline(1, color="black", label="clb")
        for engine in [name for name in MARKERS if name in results["versions"]]:
            ratios = [speed_up(row, (engine,)) for row in rows]
            panel.plot(ratios, range(len(rows)), MARKERS[engine], label=engine, alpha=0.8)
        panel.set_yticks(range(len(rows)), [row["name"] for row in rows])
        panel.set_ylim(len(rows) - 0.5, -0.5)
        panel.set_title(name, loc="left")
        panel.grid(color="0.9")
    panels[-1].set_xscale("log", base=2)
    panels[-1].xaxis.set_major_formatter("{x:g}×")
    panels[-1].set_xlabel("A peer's time over clb's: right of the line, clb is faster")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "clb"}):
        figure.savefig(path, metadata={"Date": None})


def write(results: dict[str, Any], folder: Path) -> str:
    """Writes the three files, and returns the Markdown."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    sets: dict[str, list[Row]] = {}
    for row in results["rows"]:
        if "skipped" not in row:
            sets.setdefault(row["set"], []).append(row)
    text = markdown(results, sets)
    (folder / "results.md").write_text(text)
    sets.pop("layouts", None)  # its many rows would dwarf the others
    if sets:
        draw_chart(results, sets, folder / "chart.svg")
    return text


if __name__ == "__main__":
    source = Path(sys.argv[1])
    print(write(json.loads(source.read_text()), source.parent))

"""Runs PyTorch's own database of test samples, OpInfo, through the library.

    python3 tests/suites/pytorch/opinfo.py [ENTRY...]

Python and the library get the same text, and opinfo_memory.py compares what eager calls share and
write. The reference runs every sample. The default device, which must have float64, runs a seeded
choice in each family of loop. An entry is right when every sample was compared and agreed.
The run fails on a wrong value, and when opinfo_right.txt or the count in docs/pytorch.md is stale.
With names or patterns, it runs only those entries, on the reference, and explains each that is not
right. The complex samples of `exp` run as the entry `exp/complex`. The database needs PyPI's
expecttest.
"""

import argparse
import copy
import functools
import multiprocessing
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from random import Random
from typing import Any

import torch
from bridge import Context, LibraryError
from opinfo_departures import DEPARTURES
from opinfo_memory import check_memory
from opinfo_samples import COMPLEX, COMPLEX_ENTRIES, ENTRIES, EXTRA, Sample, is_elementwise, samples

DOCS = Path(__file__).parents[3] / "docs"
RIGHT_ENTRIES = Path(__file__).with_name("opinfo_right.txt")
DOCUMENTED_COUNT = re.compile(r"\d+ of the \d+ entries")
WRITERS = re.compile(r"(batch|instance)_norm|max_norm")  # a text must give these copies
# exp(w log z) magnifies the rounding of its exponent, so the database gives pow a wider tolerance.
COMPLEX_POWERS = ("pow" + COMPLEX, "__rpow__" + COMPLEX)
DEVICE_SAMPLES = 64  # in each family of loop, and each of another entry
LARGEST = 200_000  # elements in all of a sample's tensors; only grid_sampler_3d has more

# From the worst to the best. An entry gets the worst grade among its samples.
GRADES = ("wrong", "refused", "departs", "untested", "right")
Outcome = tuple[str, str]  # a grade and its reason


class Untestable(Exception):
    """Our answer cannot be compared with one of PyTorch's."""


class Drawn(Exception):
    """Holds a result of PyTorch's whose values are random."""


def run_pytorch(sample: Sample, wide: Any) -> tuple[Any, dict[str, Any]]:
    """The result, and the copies of the operands that it came from, since a call may write them.

    Unless `wide` is None, PyTorch computes in that dtype, and its result is rounded once.
    """
    if any(t.layout != torch.strided for t in sample.tensors.values()):
        raise Untestable("a tensor is sparse")
    if sum(t.numel() for t in sample.tensors.values()) > LARGEST:
        raise Untestable("it would take the reference several seconds")
    if re.search(r"empty|resize_", sample.text):
        raise Untestable("the values are undefined")
    copies = {
        name: copy.deepcopy(t.detach()).requires_grad_(t.requires_grad)
        for name, t in sample.tensors.items()
    }
    floats = {name: t for name, t in copies.items() if t.real.is_floating_point()} or copies
    widened = {
        name: t.to(wide.to_complex() if t.is_complex() else wide)
        for name, t in floats.items()
        if wide
    }
    state = torch.get_rng_state()
    try:
        result = eval(sample.text, {"torch": torch, "F": torch.nn.functional, **copies, **widened})
    except Exception as error:
        raise Untestable(f"PyTorch raises {error!r}") from error
    if not state.equal(torch.get_rng_state()):
        raise Drawn(result)
    if result is None:
        raise Untestable("there is no result")
    if wide:
        result = result.to(torch.result_type(next(iter(floats.values())), 1.0))
    return result, copies


def compare(entry: str, got: list[Any], wanted: list[Any]) -> None:
    """Raises AssertionError past PyTorch's own tolerances, or wider ones where sums may cancel."""
    # A result that is one of Python's numbers has no dtype to compare.
    wanted = [
        y.detach() if torch.is_tensor(y) else torch.tensor(y, dtype=torch.result_type(x, y))
        for x, y in zip(got, wanted, strict=True)
    ]
    for x, y in zip(got, wanted, strict=True):
        if x.dtype == y.dtype and y.layout == torch.strided and x.equal(y):
            continue
        may_cancel = y.dtype in (torch.float32, torch.complex64) and not is_elementwise(entry)
        rtol, atol = (1e-5, 1e-4) if may_cancel else (None, None)
        if y.dtype == torch.complex64 and entry in COMPLEX_POWERS:
            rtol, atol = 1.3e-5, 1e-4
        torch.testing.assert_close(x, y, rtol=rtol, atol=atol, equal_nan=True)


def check_drawn(context: Context, sample: Sample, result: Any) -> None:
    """Only dtypes and shapes can agree. tests/python/test_random.py has the distributions."""
    operands = {name: t.detach() for name, t in sample.tensors.items()} or {"t0": torch.zeros(())}
    clones = "".join(f"{name} = {name}.clone(); " for name in sample.tensors)
    got = context.evaluate(clones + sample.text, operands)
    wanted = result if isinstance(result, list | tuple) else [result]
    ours, theirs = ([(t.dtype, t.shape) for t in side] for side in (got, wanted))
    assert ours == theirs, f"the results are {ours}, not {theirs}"
    raise Untestable("the values are random")


def check(context: Context, entry: str, sample: Sample, wide: Any) -> None:
    """Compares a sample's results, and then its gradients if it has any."""
    try:
        result, copies = run_pytorch(sample, wide)
    except Drawn as drawn:
        return check_drawn(context, sample, drawn.args[0])
    text, wanted = sample.text, [result]
    written = list(copies) if WRITERS.search(text) else []
    if isinstance(result, list | tuple) and not result:
        text, wanted = f"len({text})", [0]
    elif isinstance(result, list | tuple):
        names = ", ".join(f"y{i}" for i in range(len(result)))
        text, wanted = f"{names}, = {text}; {names}", list(result)
    # A constructor needs an operand to say which device it is for.
    operands = {name: t.detach() for name, t in sample.tensors.items()} or {"t0": torch.zeros(())}
    text = f"{''.join(f'{name} = {name}.clone(); ' for name in written)}{text}"
    compare(entry, context.evaluate(text, operands), wanted)
    if context.is_reference and not wide and not sample.has_gradient:
        check_memory(sample)

    wrt = [name for name, t in copies.items() if t.requires_grad]
    varies = [torch.is_tensor(y) and y.requires_grad for y in wanted]
    if not (sample.has_gradient and wrt and any(varies)):
        return
    wanted = [torch.as_tensor(y) for y in wanted]
    upstream = [torch.randn_like(y) if y.requires_grad else torch.zeros_like(y) for y in wanted]
    pairs = zip(wanted, upstream, strict=True)
    loss = sum((y * g.conj()).real.sum() for y, g in pairs if y.requires_grad)
    try:
        gradients = torch.autograd.grad(loss, [copies[n] for n in wrt], materialize_grads=True)
    except RuntimeError as error:
        raise Untestable(f"PyTorch's gradient raises {error!r}") from error
    try:
        got = context.gradients(text, operands, wrt, *upstream)
        compare(entry, got, [g.to_dense() for g in gradients])
    except AssertionError as error:
        raise AssertionError(f"gradient: {error}") from error


def judge(context: Context, entry: str, sample: Sample, wide: Any = None) -> Outcome:
    # A function of float16 counts as one op, so it should round PyTorch's result in float32.
    if entry == EXTRA and any(t.dtype == torch.float16 for t in sample.tensors.values()):
        wide = torch.float32
    try:
        check(context, entry, sample, wide)
    except Untestable as error:
        return "untested", f"{sample}: {error}"
    except LibraryError as error:
        return "refused", f"{sample}: {str(error).splitlines()[0]}"
    except AssertionError as error:
        listed = next((d for d in DEPARTURES if d.covers(entry, sample) and not wide), None)
        if listed and listed.is_more_accurate:
            grade, reason = judge(context, entry, sample, torch.float64)
            if grade != "right":
                return "wrong", f"against float64, {reason}"
        return "departs" if listed else "wrong", f"{sample}: {' '.join(str(error).split())}"
    return "right", ""


@functools.cache
def open_context(family: str | None) -> Context:
    """The default device with the "cpu" or the "gpu" family of loop, or else the reference."""
    return Context(None, family) if family else Context("ref")


def run_entry(family: str | None, seed: int, entry: str) -> list[Outcome]:
    chosen = samples(entry)
    if family:  # a sample of scalars and empty tensors would hardly test a loop
        with_rows = [s for s in chosen if any(t.numel() > 1 for t in s.tensors.values())]
        chosen = [Random(f"{seed} {family} {entry}").choice(with_rows or chosen)]
    outcomes = [judge(open_context(family), entry, sample) for sample in chosen]
    return outcomes or [("untested", "it has no samples on the CPU")]


def run_entries(
    options: argparse.Namespace, entries: list[str], family: str | None
) -> dict[str, str]:
    """Gives each entry's grade, and prints the reasons that are worth reading."""
    shown = GRADES[:-1] if options.entries or family else ("wrong",)
    run = functools.partial(run_entry, family, options.seed)
    grades = {}
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        for entry, outcomes in zip(entries, pool.map(run, entries), strict=True):
            grades[entry] = min((grade for grade, _ in outcomes), key=GRADES.index)
            for grade in GRADES[:-1] if entry == EXTRA else shown:
                reasons = [reason for v, reason in outcomes if v == grade]
                for reason in reasons if entry == EXTRA else reasons[:1]:
                    print(f"{grade} {entry} ({len(reasons)} of {len(outcomes)}): {reason}")
    totals = Counter(grade for entry, grade in grades.items() if entry != EXTRA)
    place = f"the {family.upper()}-shaped loops" if family else "the reference"
    print(f"On {place}: {', '.join(f'{totals[v]} {v}' for v in reversed(GRADES))}", flush=True)
    return grades


def device_problems(options: argparse.Namespace, right: list[str]) -> list[str]:
    """Runs one sample each of some entries that are right on the reference, in both families."""

    def lot(family: str, entry: str) -> float:
        # Each entry draws its own, so that one more right entry changes little of the choice. The
        # self-test covers the element-wise ops, so those are chosen less often.
        weight = 4 if is_elementwise(entry) else 1
        return weight * Random(f"{options.seed} {family} {entry}").random()

    problems = []
    for family in ("cpu", "gpu") if options.device_samples else ():
        chosen = sorted(right, key=functools.partial(lot, family))[: options.device_samples]
        grades = run_entries(options, chosen, family)
        problems += [f"{e} is not right on {family} loops" for e in chosen if grades[e] != "right"]
    return problems


def stale_records(right: list[str], is_recording: bool) -> list[str]:
    """What the list of right entries and the docs fail to say. Recording never drops an entry."""
    recorded = RIGHT_ENTRIES.read_text().split()
    problems = [f"{entry} is no longer right" for entry in recorded if entry not in right]
    records = is_recording and not problems
    if records:
        RIGHT_ENTRIES.write_text("".join(f"{entry}\n" for entry in right))
    elif gained := [entry for entry in right if entry not in recorded]:
        problems.append(f"now right, so run with --record: {' '.join(gained)}")
    for name, entries in ("pytorch.md", list(ENTRIES)), ("complex.md", COMPLEX_ENTRIES):
        page, count = DOCS / name, f"{len(set(right) & set(entries))} of the {len(entries)} entries"
        if records:
            page.write_text(DOCUMENTED_COUNT.sub(count, page.read_text()))
        if set(DOCUMENTED_COUNT.findall(page.read_text())) != {count}:
            problems.append(f"docs/{name} should say '{count}'")
    rows = (DOCS / "semantics.md").read_text()
    unlisted = [departure.row for departure in DEPARTURES if f"| {departure.row}" not in rows]
    return problems + [f"docs/semantics.md lists no departure '{row}'" for row in unlisted]


def unlisted_refusals(grades: dict[str, str]) -> list[str]:
    """docs/complex.md names each function that is right, but refuses complex numbers."""
    page = (DOCS / "complex.md").read_text()
    refused = [
        entry.removesuffix(COMPLEX) for entry in COMPLEX_ENTRIES if grades[entry] == "refused"
    ]
    names = [
        ENTRIES[entry].name.replace("nn.functional", "F")
        for entry in refused
        if grades[entry] == "right"
    ]
    return [f"docs/complex.md does not list `{name}`" for name in names if f"`{name}`" not in page]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", help="such as cumsum or 'masked.*' (default: all)")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    parser.add_argument(
        "--device-samples", type=int, default=DEVICE_SAMPLES, help="in each family; may be 0"
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the device's samples")
    parser.add_argument("--record", action="store_true", help="update the list and the count")
    options = parser.parse_intermixed_args()
    names = [EXTRA, *ENTRIES, *COMPLEX_ENTRIES]
    for pattern in options.entries:
        if not any(fnmatchcase(entry, pattern) for entry in names):
            parser.error(f"the database has no entry '{pattern}'")
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    patterns = options.entries or ["*"]
    entries = [entry for entry in names if any(fnmatchcase(entry, p) for p in patterns)]
    grades = run_entries(options, entries, family=None)
    problems = [f"{entry} is wrong" for entry in entries if grades[entry] == "wrong"]
    if grades.get(EXTRA, "right") != "right":
        problems.append("not every call of opinfo_extra.txt is right")
    right = sorted(entry for entry in names[1:] if grades.get(entry) == "right")
    if not options.entries:
        problems += stale_records(right, options.record)
        problems += unlisted_refusals(grades)
        problems += device_problems(options, right)
    for problem in problems:
        print(f"FAILED: {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

"""Runs OpInfo's samples in PyTorch itself, on the device "clb" and on the CPU.

    CLB_DEVICE=ref python3 tests/suites/pytorch/opinfo_device.py [--samples N] [ENTRY...]

Each call also runs in place and with `out=`, where it has those forms, and backward. Every entry
must give the CPU's results. One that the library has, as opinfo_right.txt says, must also stay on
the device.
"""

import argparse
import functools
import multiprocessing
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from random import Random
from typing import Any

import clbroadcast.torch
import torch
from clbroadcast import _core
from opinfo import RIGHT_ENTRIES, Drawn, Outcome, Untestable, compare, run_pytorch
from opinfo_departures import DEPARTURES, Departure
from opinfo_samples import COMPLEX, COMPLEX_ENTRIES, ENTRIES, Sample, samples
from torch.utils._pytree import tree_leaves

GRADES = ("wrong", "on the CPU", "departs", "right", "untested")  # an entry gets its first
LIBRARY_HAS = set(RIGHT_ENTRIES.read_text().split())
# The calls that go to the CPU though the library has their entries, by op and reason.
ON_CPU = (
    "aten.addbmm_.default: a result of * goes to *",  # PyTorch resizes the tensor
    "aten.arange.start_out: *int64*",  # a later PyTorch rounds float bounds in another way
    "aten.grid_sampler_3d*: * not bicubic",  # newer than the library's PyTorch
    "aten.masked_scatter_.default: a dimension of size 0 *",  # the source is empty
)


def has_negative_zero(sample: Sample) -> bool:
    return bool((1 / sample.tensors["t0"]).isneginf().any())


def is_at_poles(sample: Sample) -> bool:
    return "polygamma(1," in sample.text and not sample.tensors["t0"].is_floating_point()


# The departures that only a later PyTorch than 2.10 shows.
LATER = [
    Departure("`angle` of -0", ("angle",), has_negative_zero),
    Departure("`polygamma` of order 1", ("*polygamma*",), is_at_poles),
]


def moved(t: torch.Tensor) -> torch.Tensor:
    """With its whole storage, and so its layout."""
    storage = t.untyped_storage().to(device=torch.device("clb"))
    there = torch.empty(0, dtype=t.dtype, device="clb")
    there.set_(storage, t.storage_offset(), t.shape, t.stride())
    return (there.conj() if t.is_conj() else there).requires_grad_(t.requires_grad)


def run_device(sample: Sample) -> tuple[Any, dict[str, Any]]:
    copies = {name: moved(t) for name, t in sample.tensors.items()}
    if "tensor_split" in sample.text and "t1" in copies:  # PyTorch wants its places on the CPU
        copies["t1"] = sample.tensors["t1"]
    names = {"torch": torch, "F": torch.nn.functional, **copies}
    return eval(sample.text.replace("'cpu'", "'clb'"), names), copies


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [x for x in tree_leaves(value) if torch.is_tensor(x)]


def sharing(tensors: list[torch.Tensor]) -> list[int]:
    """For each tensor, the first that has its storage."""
    addresses = [t.untyped_storage().data_ptr() for t in tensors if t.numel()]
    return [addresses.index(address) for address in addresses]


def check_memory(tensors: list[torch.Tensor], on_cpu: list[torch.Tensor]) -> None:
    """They must share as the CPU's do, and allow its views. Storages must not share by stealth."""
    assert sharing(tensors) == sharing(on_cpu), f"they share as {sharing(tensors)}"
    if all(t.is_contiguous() for t in on_cpu):  # otherwise PyTorch's own devices differ
        assert all(t.is_contiguous() for t in tensors), "a result is not contiguous"
    ours = [t for t in tensors if t.device.type == "clb" and t.numel() and t.dtype != torch.chalf]
    plain = [t.new_empty(0).set_(t.untyped_storage()) for t in ours]
    memories = {_core.storage_id(clbroadcast.torch.unwrap(t)) for t in plain}
    assert len(memories) == len({t.untyped_storage().data_ptr() for t in ours}), "memory is shared"


def compare_leaves(entry: str, got: Any, wanted: Any) -> None:
    def on_cpu(value: Any) -> list[torch.Tensor]:
        tensors = (torch.as_tensor(x).detach().cpu() for x in tree_leaves(value) if x is not None)
        return [t.cfloat() if t.dtype == torch.chalf else t for t in tensors]

    compare(entry, on_cpu(got), on_cpu(wanted))


def check_gradients(entry: str, got: Any, ours: Any, wanted: Any, theirs: Any) -> None:
    pairs = zip(tensors_in(got), tensors_in(wanted), strict=True)
    pairs = [(x, y, torch.randn_like(y)) for x, y in pairs if y.requires_grad]
    wrt = [name for name, t in theirs.items() if t.requires_grad and t.is_leaf]
    if not pairs or not wrt:
        return
    got, wanted, upstream = zip(*pairs, strict=True)
    grad = functools.partial(torch.autograd.grad, materialize_grads=True)
    try:
        expected = grad(wanted, [theirs[name] for name in wrt], upstream)
    except RuntimeError as error:
        raise Untestable(f"PyTorch's gradient raises {error!r}") from error
    if any(g.is_sparse for g in expected):
        raise Untestable("a gradient is sparse")
    upstream = [g.to(x.device) for g, x in zip(upstream, got, strict=True)]
    try:
        compare_leaves(entry, grad(got, [ours[name] for name in wrt], upstream), expected)
    except AssertionError as error:
        raise AssertionError(f"gradient: {error}") from error


def check(entry: str, sample: Sample, wide: Any) -> None:
    try:
        wanted, theirs = run_pytorch(sample, wide)
    except Drawn as drawn:  # tests/python/test_random.py has the distributions
        sides = run_device(sample)[0], drawn.args[0]
        got, wanted = ([(t.dtype, t.shape) for t in tensors_in(side)] for side in sides)
        assert got == wanted, f"the results are {got}, not {wanted}"
        return
    if any(t.layout != torch.strided for t in tensors_in(wanted)):
        raise Untestable("a result is sparse")
    got, ours = run_device(sample)
    if "batch_norm" in entry and isinstance(wanted, tuple) and not wanted[1].numel():
        got, wanted = got[0], wanted[0]  # outside training only a GPU returns statistics
    if entry.startswith("cov") and any(t.dtype == torch.float32 for t in sample.tensors.values()):
        got, wanted = got.cfloat(), wanted.cfloat()  # PyTorch sums float32 weights in float32
    compare_leaves(entry, got, wanted)
    if not wide:
        check_memory(tensors_in((ours, got)), tensors_in((theirs, wanted)))
        compare_leaves(entry, ours, theirs)  # what was written, and what was not
        check_gradients(entry, got, ours, wanted, theirs)


def judge(entry: str, sample: Sample, wide: Any = None) -> Outcome:
    clbroadcast.torch.fallbacks(clear=True)
    try:
        check(entry, sample, wide)
    except Untestable as error:
        return "untested", f"{sample}: {error}"
    except Exception as error:
        known = DEPARTURES if torch.__version__ < (2, 11) else LATER + DEPARTURES
        listed = next((d for d in known if d.covers(entry, sample) and not wide), None)
        departs = listed and isinstance(error, AssertionError)
        if departs and listed.is_more_accurate:
            departs = judge(entry, sample, torch.float64)[0] != "wrong"
        return "departs" if departs else "wrong", f"{sample}: {' '.join(repr(error).split())[:300]}"
    if fallbacks := clbroadcast.torch.fallbacks():
        is_listed = all(
            any(fnmatchcase(": ".join(x), p) for p in ON_CPU) for x in fallbacks.items()
        )
        is_wrong = entry in LIBRARY_HAS and not is_listed
        return "wrong" if is_wrong else "on the CPU", f"{sample}: {fallbacks}"
    return "right", ""


def forms(entry: str, sample: Sample) -> Iterator[Sample]:
    """The call itself, in place, and into tensors that must be resized."""
    yield sample
    op = ENTRIES[entry.removesuffix(COMPLEX)]
    call = re.fullmatch(r"torch\.(\w+)\(t0(?:, (.*))?\)", sample.text)
    if call and op.inplace_variant and hasattr(torch.Tensor, f"{call[1]}_"):
        yield replace(sample, text=f"t0.clone().{call[1]}_({call[2] or ''})")
    if op.supports_out and not sample.has_gradient and "out=" not in sample.text:
        try:
            result = run_pytorch(sample, None)[0]
        except (Untestable, Drawn):
            return
        outs = [f"torch.zeros(0, dtype={t.dtype}, device='cpu')" for t in tensors_in(result)]
        yield replace(sample, text=f"{sample.text[:-1]}, out=({', '.join(outs)}))")


def run_entry(options: argparse.Namespace, entry: str) -> list[Outcome]:
    chosen = samples(entry)
    if options.samples:
        chosen = Random(f"{options.seed} {entry}").sample(chosen, min(options.samples, len(chosen)))
    return [judge(entry, form) for sample in chosen for form in forms(entry, sample)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", help="such as cumsum or 'masked.*' (default: all)")
    parser.add_argument("--samples", type=int, help="of each entry (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the samples")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    options = parser.parse_intermixed_args()
    names = [*ENTRIES, *COMPLEX_ENTRIES]
    entries = [x for x in names if any(fnmatchcase(x, p) for p in options.entries or ["*"])]
    if not entries:
        parser.error("the database has no such entry")
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    totals, calls = {True: Counter(), False: Counter()}, 0
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        results = pool.map(functools.partial(run_entry, options), entries)
        for entry, outcomes in zip(entries, results, strict=True):
            grade = min((grade for grade, _ in outcomes), key=GRADES.index, default="untested")
            totals[entry in LIBRARY_HAS][grade] += 1
            calls += sum(grade != "untested" for grade, _ in outcomes)
            if grade == "wrong" or (options.entries and outcomes and grade != "right"):
                reasons = [reason for found, reason in outcomes if found == grade]
                print(
                    f"{grade} {entry} ({len(reasons)} of {len(outcomes)}): {reasons[0]}", flush=True
                )
    print(f"PyTorch {torch.__version__}: {calls} calls")
    for has, counts in totals.items():
        summary = ", ".join(f"{counts[grade]} {grade}" for grade in GRADES)
        print(f"Entries that the library {'has' if has else 'lacks'}: {summary}")
    return 1 if any(counts["wrong"] for counts in totals.values()) else 0


if __name__ == "__main__":
    sys.exit(main())

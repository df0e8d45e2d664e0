"""Compares what an eager call does to memory with what PyTorch's does, for contiguous operands:
which results are contiguous, which share an operand's memory, and what is written to operands."""

import re
from typing import Any

import clbroadcast as clb
import torch
from opinfo_samples import Sample

# Arguments that only a text takes, constructors that would use another device, and no results.
NOT_EAGER = re.compile(r"memory_format|distance_function|torch\.\w+Tensor\(|unravel_index.*\(\)")
NAMES = {"torch": clb, "F": clb.nn.functional}


def _tensors(result: Any) -> list[Any]:
    items = result if isinstance(result, list | tuple) else [result]
    return [x for x in items if isinstance(x, torch.Tensor | clb.Tensor)]


def _shares(result: Any, operand: Any) -> bool:
    return bool(result.untyped_storage().data_ptr() == operand.untyped_storage().data_ptr())


def _follows(result: clb.Tensor, operand: clb.Tensor) -> bool:
    """Whether a write to the operand shows in the result."""
    operand.fill_(0)
    before = result.tolist()
    operand.fill_(1 + 1j if operand.is_complex() else 1)
    return repr(result.tolist()) != repr(before)


def check_memory(sample: Sample) -> None:
    """Raises AssertionError at a difference."""
    theirs = {
        name: t.detach().clone(memory_format=torch.contiguous_format)
        for name, t in sample.tensors.items()
    }
    if not theirs or NOT_EAGER.search(sample.text):
        return
    ours = {name: clb.tensor(t, device="ref") for name, t in theirs.items()}
    wanted = _tensors(eval(sample.text, {"torch": torch, "F": torch.nn.functional, **theirs}))
    got = _tensors(eval(sample.text, NAMES | ours))
    for name, operand in theirs.items():
        written = torch.from_dlpack(ours[name])
        torch.testing.assert_close(
            written, operand, rtol=1e-5, atol=1e-4, equal_nan=True, msg=f"{name} after the call"
        )
    for place, (x, y) in enumerate(zip(got, wanted, strict=True)):
        assert x.is_contiguous() or not y.is_contiguous(), f"result {place} is not contiguous"
        if sample.text.startswith("torch.masked.prod") and y is theirs["t0"]:
            continue  # PyTorch's loop over no dimensions hands back its operand; ours is a copy
        if y.is_conj():
            continue  # PyTorch's conjugate is a view with a flag; ours is computed
        for name, operand in theirs.items():
            if y.numel() and operand.numel():
                is_view = _shares(y, operand)
                assert _follows(x, ours[name]) == is_view, (
                    f"result {place} should {'' if is_view else 'not '}be a view of {name}"
                )

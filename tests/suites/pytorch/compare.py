"""How closely a result must match."""

from typing import Any

import oracle
import torch


class Mismatch(Exception):
    pass


def require(ours: Any, theirs: Any, what: str) -> None:
    if ours != theirs:
        raise Mismatch(f"{what}: {ours}, expected {theirs}")


def require_close(
    ours: Any, theirs: Any, relative: float = 0, absolute: float = 0, ignored: Any = False
) -> None:
    """The dtype, shape and names must be equal, and so must NaNs, infinities and integers."""
    require(ours.dtype, theirs.dtype, "dtype")
    require(tuple(ours.shape), tuple(theirs.shape), "shape")
    require(ours.names, theirs.names, "names")
    ours, theirs = ours.rename(None), theirs.detach().rename(None)
    if theirs.is_floating_point():
        close = torch.isclose(ours.double(), theirs.double(), relative, absolute, equal_nan=True)
    else:
        close = ours == theirs
    wrong = (~(close | ignored)).nonzero()
    if len(wrong):
        index = tuple(wrong[0].tolist())
        require(ours[index].item(), theirs[index].item(), f"{len(wrong)} wrong, first at {index}")


def require_same_op(call: str, ours: Any, theirs: Any, ignored: Any) -> None:
    """Exact ops match exactly. The others get the widest bound of docs/ops.md, or one half step."""
    op = call.partition("(")[0]
    if op in oracle.EXACT or not theirs.is_floating_point():
        require_close(ours, theirs, ignored=ignored)
        return
    info = torch.finfo(theirs.dtype)
    wide = torch.finfo(torch.promote_types(theirs.dtype, torch.float32))
    absolute = 16 * wide.eps if op in oracle.CANCELLING else 1024 * wide.tiny
    relative = max(16 * wide.eps, info.eps)
    require_close(ours, theirs, relative, absolute + info.tiny * info.eps, ignored)

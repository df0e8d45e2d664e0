"""The sweep against PyTorch has a right call for every function, and notices a wrong result."""

import importlib
import pathlib
import sys

import clbroadcast as clb
import pytest
import torch
from clbroadcast import _core, _devices

sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "tools/peers"))
calls = importlib.import_module("calls")
sys.path.pop(0)

TINY = calls.Size(4, 1)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def on_the_reference(monkeypatch):
    monkeypatch.setitem(_devices._opened, None, clb.device("ref"))


def test_no_function_is_left_out():
    """A function of `torch` may be called as a method, in place, or through another module."""
    called = {call.function for call in calls.read_calls()}
    untimed = {name for names in calls.UNTIMED.values() for name in names.split()}
    listed = [row[:2] for row in _core.functions() if row[0].startswith(("torch", "Tensor"))]
    missing = []
    for module, name in listed:
        prefix = module.removeprefix("torch").replace("nn.functional", "F")[1:]
        spellings = {f"{prefix}.{name}"}
        if module in ("torch", "Tensor"):
            spellings = {name, f"{name}_", f"F.{name}", f"special.{name}"}
        if name not in untimed and not spellings & called:
            missing.append(f"{module}.{name}")
    assert not missing
    assert untimed <= {name for _, name in listed} - called


def test_every_call_agrees_with_pytorch():
    failures = []
    for call in calls.read_calls():
        try:
            expected, is_random = calls.draws_numbers(call.bind(torch, TINY))
            calls.check(call, TINY, call.bind(clb, TINY)(), expected, is_random)
        except Exception as error:
            failures.append(f"{call.name}: {error!r}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(
    "text, wrong",
    [
        ("x.exp()", "x.exp() * 1.001"),
        ("x.exp()", "x.exp().double()"),
        ("x.log()", "x.log().nan_to_num()"),
        ("x.abs()", "x.abs().where(x < 2, torch.nan)"),
        ("x.argmax(1)", "x.argmin(1)"),
        ("x.max(1)", "x.amax(1)"),
        ("torch.rand(99999)", "torch.rand(99999) * 0.9"),
    ],
)
def test_a_wrong_result_is_noticed(text, wrong):
    call = calls.Call("", text, "float32", False)
    expected, is_random = calls.draws_numbers(call.bind(torch, TINY))
    calls.check(call, TINY, call.bind(clb, TINY)(), expected, is_random)
    result = calls.Call("", wrong, "float32", False).bind(clb, TINY)()
    with pytest.raises(calls.WrongResult):
        calls.check(call, TINY, result, expected, is_random)

"""Running the module beside its trace, to find what tracing assumed and did not record."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Interpreter, Node
from torch.utils._pytree import tree_leaves, tree_map_only

Run = Callable[[list[Any]], Any]  # from the flat arguments of a call to its result


@contextlib.contextmanager
def keeping_attributes(module: Any) -> Iterator[None]:
    """Undoes what `forward` assigns to the module, and adds to its lists and dicts."""
    holders = [x for m in module.modules() for x in (vars(m), *vars(m).values())]
    lists = [(x, list(x)) for x in holders if type(x) is list]
    dicts = [(x, dict(x)) for x in holders if type(x) is dict]
    try:
        yield
    finally:
        for changed, items in lists:
            changed[:] = items
        for changed_dict, entries in dicts:
            changed_dict.clear()
            changed_dict.update(entries)


def _copy(values: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda t: t.detach().clone(), values)


def _is_close(a: Any, b: Any) -> bool:
    if not (isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor)):
        return type(a) is type(b) and bool(a == b)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    a, b = a.cpu(), b.cpu()
    if not (a.is_floating_point() or a.is_complex()) or a.numel() == 0:
        return bool(a.equal(b))
    bound = torch.finfo(a.dtype).eps ** 0.5 * float(b.abs().nan_to_num(0, 0).max())
    return bool(a.allclose(b, rtol=0, atol=bound, equal_nan=True))


class _RankChanged(Exception):
    """As after `squeeze` of a size that is now 1. The later ops were spelled for the other rank."""


class _Interpreter(Interpreter):  # type: ignore[misc]
    def run_node(self, node: Node) -> Any:
        result, traced = super().run_node(node), node.meta.get("val")
        if isinstance(traced, torch.Tensor) and result.ndim != traced.ndim:
            raise _RankChanged
        return result


class Trial:
    """Each side starts from its own copy of the buffers, and from the same random state."""

    def __init__(self, module: Any, program: Any, call: Any, written: Collection[str]) -> None:
        self._module, self._program = module, program
        self._tensors = program.state_dict | program.constants
        self._state = dict(module.named_buffers())
        self._state |= {key: p for key, p in module.named_parameters() if key in written}
        self.example = tree_leaves(call)

    def _eager(self) -> Run:
        state = _copy(self._state)
        rebuild = self._program.call_spec.in_spec.unflatten
        return lambda inputs: torch.func.functional_call(self._module, state, *rebuild(inputs))

    def _traced(self) -> Run:
        signature = self._program.graph_signature
        copies = {id(t): _copy(t) for t in self._state.values()}
        tensors = {key: copies.get(id(t), t) for key, t in self._tensors.items()}

        def run(inputs: list[Any]) -> list[Any]:
            given = iter(inputs)
            operands = [
                next(given) if spec.kind is InputKind.USER_INPUT else tensors[spec.target]
                for spec in signature.input_specs
            ]
            results = _Interpreter(self._program.graph_module).run(*operands)
            pairs = zip(results, signature.output_specs, strict=True)
            return [result for result, spec in pairs if spec.kind is OutputKind.USER_OUTPUT]

        return run

    def _outcomes(self, run: Run, inputs: Sequence[Any], calls: int) -> list[list[Any]]:
        """For each call, its results and its arguments afterwards, or the type of its error."""
        tensors = [x for x in (*inputs, *self._tensors.values()) if isinstance(x, torch.Tensor)]
        outcomes: list[list[Any]] = []
        with contextlib.ExitStack() as stack:
            stack.enter_context(keeping_attributes(self._module))
            stack.enter_context(torch.random.fork_rng([]))
            for place in {t.device for t in tensors if not t.is_cpu}:
                stack.enter_context(torch.random.fork_rng([place.index], device_type=place.type))
            for arguments in (_copy(list(inputs)) for _ in range(calls)):
                try:
                    outcomes.append(_copy(tree_leaves((run(arguments), arguments))))
                except Exception as error:  # of the user's code, which need not take these inputs
                    outcomes.append([type(error)])
        return outcomes

    def agreement(self, inputs: Sequence[Any], calls: int = 1) -> list[bool]:
        """Whether the two do the same, in each of some calls in a row."""
        sides = (self._outcomes(run, inputs, calls) for run in (self._eager(), self._traced()))
        return [len(a) == len(b) and all(map(_is_close, a, b)) for a, b in zip(*sides, strict=True)]

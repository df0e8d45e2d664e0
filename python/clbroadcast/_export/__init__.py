"""`clb.export`: a PyTorch module as a model's file, whose format is in docs/model-format.md.

`torch.export` gives a graph of ATen ops. `_call` names its inputs and outputs, `_sizes` spells the
sizes that change and the checks on them, and `_program` spells the ops, through `_aten`.
`_trial` runs the module, to find what tracing has missed.
"""

import json
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.export.passes import move_to_device_pass
from torch.fx import Node
from torch.utils._pytree import tree_map_only

from .. import _aten, _core
from .._create import _exportable, from_dlpack
from .._devices import device
from .._dtypes import as_dtype
from ._call import name_inputs, name_outputs, user_inputs
from ._program import check_program, is_number, refusal, spell_ops, spell_program
from ._sizes import Point, Sizes, size_at
from ._trial import Trial, keeping_attributes

# PyTorch would take these apart. Whole, they become what one would write by hand.
_WHOLE = ("layer_norm", "linear", "matmul", "scaled_dot_product_attention")


def _with_shaped_state(lstm: Any) -> Any:
    """PyTorch's rule gives the last state one dimension too many."""

    def decompose(x: torch.Tensor, state: list[torch.Tensor], *args: Any) -> Any:
        y, *last = lstm(x, state, *args)
        return y, *(new.reshape(old.shape) for new, old in zip(last, state, strict=True))

    return decompose


def _decompositions() -> dict[Any, Any]:
    """`_aten`'s, and those that PyTorch's dispatcher applies by itself outside of export."""
    table = dict(torch.export.default_decompositions().items())
    table = {op: rule for op, rule in table.items() if op._can_decompose()}
    table |= _aten.decompositions()
    aten = torch.ops.aten
    table[aten.lstm.input] = _with_shaped_state(table[aten.lstm.input])
    table[aten._conj.default] = lambda z: torch.complex(z.real, -z.imag)
    table[aten._neg_view.default] = torch.neg
    whole = [getattr(aten, name).default for name in _WHOLE]
    return {op: rule for op, rule in table.items() if not (op in whole and _aten.covers(op))}


def _gather(
    program: Any, tensors: dict[str, torch.Tensor], written: set[Node]
) -> dict[Node, tuple[str, Node]]:
    """For each weight or buffer in use, its key, and the first node that holds the same tensor."""
    nodes = program.graph.find_nodes(op="placeholder", sort=False)
    found: dict[Node, tuple[str, Node]] = {}
    firsts: dict[object, tuple[str, Node]] = {}
    sharers: dict[object, list[Node]] = {}
    for node, spec in zip(nodes, program.graph_signature.input_specs, strict=True):
        if spec.kind is InputKind.USER_INPUT or not (node.users or node in written):
            continue
        if not isinstance(t := tensors.get(spec.target), torch.Tensor):
            raise refusal(f"it uses {spec.target or node.name}, which is no tensor")
        storage = t.untyped_storage()  # one object for all of its tensors
        view = storage, t.storage_offset(), t.shape, t.stride(), t.dtype, t.is_neg(), t.is_conj()
        found[node] = firsts.setdefault(view, (spec.target, node))
        sharers.setdefault(storage, []).append(node)
    for group in sharers.values():
        if len(group) > 1 and written.intersection(group):
            keys = " and ".join(dict.fromkeys(found[node][0] for node in group))
            raise refusal(f"it updates a buffer that shares memory with another ({keys})")
    return found


def _results(program: Any) -> tuple[list[Any], dict[Node, Node]]:
    """What the module returns, and the new value of each input or buffer that it writes."""
    nodes = program.graph.find_nodes(op="placeholder", sort=False)
    specs = program.graph_signature.input_specs
    targets = {
        (spec.target is None, spec.target or spec.arg.name): node
        for spec, node in zip(specs, nodes, strict=True)
    }
    returned, writes = [], {}
    results = program.graph.output_node().args[0]
    for result, spec in zip(results, program.graph_signature.output_specs, strict=True):
        if spec.kind is OutputKind.USER_OUTPUT:
            returned.append(result)
        elif spec.kind.name.endswith("_MUTATION"):
            writes[targets[spec.kind is OutputKind.USER_INPUT_MUTATION, spec.target]] = result
        else:
            raise refusal("it has an effect other than on tensors")
    return returned, writes


def _describe(name: str, node: Node, sizes: Sizes, **flags: bool) -> dict[str, Any]:
    value = node.meta["val"]
    if not isinstance(value, torch.Tensor):  # a number, which becomes a tensor if it is returned
        kinds = {torch.SymBool: torch.bool, torch.SymFloat: torch.float32}
        value = torch.empty((), dtype=kinds.get(type(value), torch.int64))
    shape = [sizes.label(size) for size in value.shape]
    described = {"name": name, "dtype": str(as_dtype(value.dtype)), "shape": shape}
    return described | {flag: True for flag, is_set in flags.items() if is_set}


def _trace(module: Any, call: Any, dynamic_shapes: Any) -> Any:
    """PyTorch would take a tensor that it meets twice for one input, so each gets a copy."""
    if hasattr(dynamic_shapes, "dynamic_shapes"):  # which knows the tensors by identity
        dynamic_shapes = dynamic_shapes.dynamic_shapes(module, *call)

    def copy(t: torch.Tensor) -> torch.Tensor:
        made = t.detach().clone()
        vars(made).update(vars(t))  # such as the marks of torch._dynamo.mark_dynamic
        return made

    args, kwargs = tree_map_only(torch.Tensor, copy, call)
    with keeping_attributes(module):
        return torch.export.export(module, args, kwargs, dynamic_shapes=dynamic_shapes)


def _try(trial: Trial, program: Any, sizes: Sizes) -> None:
    def shrink(given: Any, traced: Any, point: Point) -> Any:
        if isinstance(traced, torch.Tensor):
            return given[tuple(slice(size_at(size, point)) for size in traced.shape)]
        return size_at(traced, point) if isinstance(traced, torch.SymInt) else given

    def is_right_at(point: Point) -> bool:
        pairs = zip(trial.example, user_inputs(program), strict=True)
        return all(trial.agreement([shrink(x, node.meta.get("val"), point) for x, node in pairs]))

    first, second = trial.agreement(trial.example, calls=2)
    if first and not second:
        raise refusal(
            "a second call depends on the first in a way that tracing has missed; keep such state "
            "in a buffer (register_buffer), whose dtype and shape do not change"
        )
    if first:  # or else the module acts differently under export, and a trial can tell nothing
        sizes.try_small_sizes(is_right_at)


def export_module(
    module: Any, args: Any, kwargs: dict[str, Any], path: bytes, dynamic_shapes: Any
) -> None:
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"export takes a torch.nn.Module, not a {type(module).__name__}")
    call = (args,) if isinstance(args, torch.Tensor) else args, kwargs
    traced = program = _trace(module, call, dynamic_shapes)
    tensors = {**program.state_dict, **program.constants}
    # A trace is moved in place, so it is a second one. On the CPU no op is one device's own.
    values = [node.meta.get("val") for node in program.graph.nodes]
    if any(isinstance(value, torch.Tensor) and not value.is_cpu for value in values):
        program = move_to_device_pass(_trace(module, call, dynamic_shapes), "cpu")
    program = program.run_decompositions(_decompositions())

    returned, writes = _results(program)
    tensors = program.constants | tensors
    stored = _gather(program, tensors, set(writes))
    inputs, arguments = name_inputs(program, module.forward)
    outputs, returns = name_outputs(program, returned)
    sizes = Sizes(inputs, program.range_constraints)
    reference = device("ref")
    firsts = dict(stored.values())
    ops = spell_ops(program.graph, sizes, reference._context)
    written = [key for key, node in firsts.items() if node in writes]
    _try(Trial(module, traced, call, written), program, sizes)
    text = spell_program(ops, inputs, stored, outputs, writes, sizes)
    parameters = [*inputs.values(), *firsts.values()]
    check_program(text, parameters, writes, reference._context)

    signature = {
        "inputs": [
            _describe(name, node, sizes, written=node in writes, number=is_number(node))
            for name, node in inputs.items()
        ],
        "outputs": [_describe(name, node, sizes) for name, node in outputs.items()],
        "tensors": [
            _describe(k, node, sizes, written=node in writes) for k, node in firsts.items()
        ],
        **arguments,
        "returns": returns,
    }
    lent = [from_dlpack(_exportable(tensors[key]), device=reference) for key in firsts]
    _core.save_model(path, text, json.dumps(signature, separators=(",", ":")), tuple(lent))

"""`clb.export`: a PyTorch module as a model's file, whose format is in docs/model-format.md.

`torch.export` gives a graph of ATen ops. `_call` names its inputs and outputs, `_sizes` spells the
sizes that change and the checks on them, and `_program` spells the ops, through `_aten`.
"""

import json
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.export.passes import move_to_device_pass
from torch.fx import Node

from .. import _aten, _core
from .._create import _exportable, from_dlpack
from .._devices import device
from .._dtypes import as_dtype
from ._call import name_inputs, name_outputs
from ._program import check_program, is_number, refusal, spell_program
from ._sizes import Sizes

# PyTorch would take these apart. Whole, they become what one would write by hand.
_WHOLE = ("layer_norm", "linear", "matmul", "scaled_dot_product_attention")


def _decompositions() -> dict[Any, Any]:
    """`_aten`'s, and those that PyTorch's dispatcher applies by itself outside of export."""
    table = dict(torch.export.default_decompositions().items())
    table = {op: rule for op, rule in table.items() if op._can_decompose()}
    table |= _aten.decompositions()
    whole = [getattr(torch.ops.aten, name).default for name in _WHOLE]
    return {op: rule for op, rule in table.items() if not (op in whole and _aten.covers(op))}


def _storage(t: torch.Tensor) -> object:
    return t.untyped_storage().data_ptr() if t.is_cpu and t.numel() else ("tensor", id(t))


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
        view = _storage(t), t.storage_offset(), t.shape, t.stride(), t.dtype, t.is_neg()
        found[node] = firsts.setdefault(view, (spec.target, node))
        sharers.setdefault(_storage(t), []).append(node)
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


def export_module(
    module: Any, args: Any, kwargs: dict[str, Any], path: bytes, dynamic_shapes: Any
) -> None:
    args = (args,) if isinstance(args, torch.Tensor) else args
    program = torch.export.export(module, args, kwargs, dynamic_shapes=dynamic_shapes)
    tensors = {**program.state_dict, **program.constants}
    values = [node.meta.get("val") for node in program.graph.nodes]
    if any(isinstance(value, torch.Tensor) and not value.is_cpu for value in values):
        program = move_to_device_pass(program, "cpu")  # so that no op is one device's own
    program = program.run_decompositions(_decompositions())

    returned, writes = _results(program)
    tensors = program.constants | tensors
    stored = _gather(program, tensors, set(writes))
    inputs, arguments = name_inputs(program, module.forward)
    outputs, returns = name_outputs(program, returned)
    sizes = Sizes(inputs, program.range_constraints)
    reference = device("ref")
    firsts = dict(stored.values())
    text = spell_program(program.graph, inputs, stored, outputs, writes, sizes, reference._context)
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

"""Running a partitioned graph."""

import operator
from typing import Any

from torch.fx import GraphModule, Node, map_arg

from .._operation import anchor
from ._partition import Program, Step
from ._transfer import Carrier


class _Values:
    """Those of one run. Each is moved to the other side when it is first needed there."""

    def __init__(self, module: GraphModule, carrier: Carrier, inputs: dict[Node, Any]) -> None:
        self._module, self._carrier = module, carrier
        self.in_pytorch = inputs
        self.on_device: dict[Node, Any] = {}

    def compute(self, node: Node) -> Any:
        if node.op == "get_attr":
            return operator.attrgetter(node.target)(self._module)
        args, kwargs = map_arg((node.args, node.kwargs), self.for_pytorch)
        return node.target(*args, **kwargs)

    def for_pytorch(self, node: Node) -> Any:
        if node not in self.in_pytorch:
            if node in self.on_device:
                self.in_pytorch[node] = self._carrier.to_pytorch(
                    self.on_device[node], node.meta["val"]
                )
            else:
                self.in_pytorch[node] = self.compute(node)  # a view or a constant
        return self.in_pytorch[node]

    def for_device(self, node: Node) -> Any:
        if node not in self.on_device:
            self.on_device[node] = self._carrier.to_device(self.for_pytorch(node))
        return self.on_device[node]

    def operands(self, program: Program) -> list[Any]:
        return [
            self.for_pytorch(node).item() if node in program.scalars else self.for_device(node)
            for node in program.inputs
        ]


class Plan:
    """A graph's steps, as a function of its inputs."""

    def __init__(self, module: GraphModule, steps: list[Step], carrier: Carrier) -> None:
        self._module, self._steps, self._carrier = module, steps, carrier
        self._inputs = module.graph.find_nodes(op="placeholder")
        self._outputs = module.graph.output_node().args[0]
        self._expressions = [step.parse() if isinstance(step, Program) else None for step in steps]
        self._anchor = anchor(carrier.context)
        self._finished = _last_uses(steps, module.graph.output_node())

    def __call__(self, *args: Any) -> Any:
        values = _Values(self._module, self._carrier, dict(zip(self._inputs, args, strict=True)))
        for step, expression, finished in zip(
            self._steps, self._expressions, self._finished, strict=True
        ):
            if expression:
                results = expression.evaluate((*values.operands(step), self._anchor), step.written)
                values.on_device.update(zip(step.outputs, results, strict=True))
            else:
                values.in_pytorch[step] = values.compute(step)
            for node in finished:
                values.in_pytorch.pop(node, None)
                values.on_device.pop(node, None)
        return map_arg(self._outputs, values.for_pytorch)


def _last_uses(steps: list[Step], output: Node) -> list[list[Node]]:
    """For each step, the values that nothing needs after it."""
    made = {
        node for step in steps for node in (step.outputs if isinstance(step, Program) else [step])
    }
    seen: set[Node] = set()
    lists: list[list[Node]] = []
    for step in reversed([*steps, output]):
        pending = list(step.inputs if isinstance(step, Program) else step.all_input_nodes)
        lists.append(finished := [])
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                finished.append(node)
                pending += [] if node in made else node.all_input_nodes  # a view needs its source
    return lists[:0:-1]

"""evaluate.py CLB DEVICE CASES RESULTS: runs pickled cases on the package that Python finds.

Gradients of a text come from the command CLB of the same build, since the package differentiates
only functions. For each case, RESULTS gets a list of results, or the message of a refusal.
"""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import cases
import clbroadcast as clb
from results import Result


def upload(x: cases.Operand, device: str) -> Any:
    if not isinstance(x, cases.Array):
        return x
    flat = clb.tensor(x.values, device=device).to(getattr(clb, x.dtype))
    view = flat.as_strided(x.shape, x.strides, 0)
    return view.refine_names(*x.names) if x.names else view


def gradients(
    command: str, device: str, source: str, operands: dict[str, Any], wrt: list[str]
) -> Any:
    tensors = {name: x for name, x in operands.items() if isinstance(x, clb.Tensor)}
    clb.save(tensors, "in.safetensors")
    Path("out.safetensors").unlink(missing_ok=True)
    words = [f"{k}=in.safetensors:{k}" if k in tensors else f"{k}={x}" for k, x in operands.items()]
    words += [f"--output=out.safetensors:{name}" for name in wrt]
    options = [f"--device={device}", f"--wrt={','.join(wrt)}", "--file=-"]
    ended = subprocess.run(
        [command, "grad", *options, *words], input=source, text=True, capture_output=True
    )
    if ended.returncode != 0:
        raise ValueError(ended.stderr)
    found = clb.load("out.safetensors", device=device)
    return tuple(found[name] for name in wrt)


def main() -> None:
    command, device, given, saved = sys.argv[1:]
    uploaded = {name: upload(x, device) for name, x in cases.OPERANDS.items()}
    outcomes: list[list[Result] | str] = []
    for case in pickle.loads(Path(given).read_bytes()):
        operands = {
            name: uploaded[key] for name, key in zip(case.parameters, case.operands, strict=True)
        }
        try:
            if case.wrt:
                wrt = [case.parameters[at] for at in case.wrt]
                tensors = gradients(command, device, case.source, operands, wrt)
            else:
                tensors = clb.evaluate(case.source, **operands)
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            outcomes.append(str(error))
            continue
        outcomes.append([Result(x) for x in (tensors if isinstance(tensors, tuple) else [tensors])])
    Path(saved).write_bytes(pickle.dumps(outcomes))


if __name__ == "__main__":
    main()

"""layers.py OBJECT,OBJECT...: each folder of src/ uses only the folders that it may, and no files
call each other in a circle.

Both #include lines and the symbols of the compiled objects count, since a public header would let
a low folder call a high one without including any of its files.
"""

import graphlib
import os
import re
import subprocess
import sys
from pathlib import Path

SOURCES = Path(os.environ["PROJECT_ROOT"]) / "src"

FOUNDATION = {"base", "shape", "ops"}
INTERPRETER = FOUNDATION | {"graph", "lang/syntax", "lang/interpreter"}
LANG = INTERPRETER | {"lang/library", "lang/builtins", "lang"}
PLAN = FOUNDATION | {"schedule", "tune", "plan"}
BELOW_BACKEND = FOUNDATION | {"graph", "schedule"}
BELOW_RUNTIME = BELOW_BACKEND | LANG | {"backend", "backend/reference", "backend/opencl"}
MAY_USE = {
    "base": set(),
    "shape": {"base"},
    "ops": {"base"},
    "graph": FOUNDATION,
    "lang/syntax": FOUNDATION,
    "lang/library": {"base", "ops"},
    "lang/interpreter": INTERPRETER,
    "lang/builtins": LANG,
    "lang": LANG,
    "schedule": FOUNDATION | {"graph"},
    "tune": {"base"},
    "plan": PLAN,
    "codegen": PLAN | {"graph"},
    "loops/common": PLAN | {"loops"},
    "loops": PLAN | {"codegen", "loops/common"},
    "backend": BELOW_BACKEND,
    "backend/reference": BELOW_BACKEND | {"backend"},
    "backend/opencl": BELOW_BACKEND | PLAN | {"backend", "codegen", "loops"},
    "backend/preview": BELOW_BACKEND | PLAN | {"backend", "backend/reference", "loops"},
    "backend/stream": BELOW_BACKEND | LANG | {"backend", "backend/reference", "runtime"},
    "runtime": BELOW_RUNTIME | {"backend/preview"},
    "api": BELOW_RUNTIME | {"runtime"},
    "check": BELOW_BACKEND | LANG | {"backend", "backend/reference", "runtime"},
    "tuner": BELOW_RUNTIME | PLAN | {"loops", "runtime"},
    "io": {"base", "ops"},
}
USE_THE_PUBLIC_API = {"io", "backend/stream", "check", "tuner"}
SYSTEM_HEADER = re.compile(r"(sys/.*|windows|unistd|pthread|fcntl|dirent|dlfcn|io|direct)\.h")
OPENCL_CALL = re.compile(r"cl[A-Z]")


def may_use(folder, other):
    return other == folder or other in MAY_USE[folder]


def include_faults():
    for path in sorted(SOURCES.rglob("*.[ch]")):
        folder = path.parent.relative_to(SOURCES).as_posix()
        if folder not in MAY_USE:
            yield f"src/{folder} has no rule"
            continue
        for mark, name in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', path.read_text(), re.M):
            if mark == '"' and not may_use(folder, name.rpartition("/")[0]):
                yield f"{path} includes {name}"
            if mark == "<" and folder != "base" and SYSTEM_HEADER.fullmatch(name):
                yield f"{path} includes {name}, but only src/base may know the operating system"


def symbols(objects, kind):
    """Pairs of an object's path and a symbol's name."""
    listing = subprocess.check_output(["nm", "-A", "--extern-only", kind, *objects], text=True)
    return [(line.rpartition(":")[0], line.split()[-1]) for line in listing.splitlines()]


def folder_of(object_path):
    generated = {"embedded.c": "codegen", "library_files.c": "lang/library"}
    if Path(object_path).stem in generated:
        return generated[Path(object_path).stem]
    return object_path.rpartition("/src/")[2].rpartition("/")[0]


def symbol_faults(objects):
    home = {name: folder_of(path) for path, name in symbols(objects, "--defined-only")}
    for name in home:
        if not name.startswith(("clb_", "clbi_")):
            yield f"{name} could clash with a name in a program that links the static library"
    for path, name in symbols(objects, "--undefined-only"):
        folder = folder_of(path)
        other = "backend/opencl" if OPENCL_CALL.match(name) else home.get(name, folder)
        is_public = name.startswith("clb_") and folder in USE_THE_PUBLIC_API
        if not may_use(folder, other) and not is_public:
            yield f"src/{folder}/{Path(path).stem} uses {name}, of src/{other}"


def circle_faults(objects):
    home = {name: path for path, name in symbols(objects, "--defined-only")}
    calls = {path: set() for path in objects}
    for path, name in symbols(objects, "--undefined-only"):
        if name in home:
            calls[path].add(home[name])
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        names = (path.rpartition("/src/")[2].removesuffix(".o") for path in reversed(error.args[1]))
        yield "these files call each other in a circle: " + " -> ".join(names)


def macro_faults():
    """Any op may meet any loop in a kernel, where a macro would replace the op's own names."""
    for path in (SOURCES.parent / "kernels").rglob("*.cl"):
        for name in re.findall(r"^\s*#\s*define ([a-z]\w*)", path.read_text(), re.MULTILINE):
            yield f"{path.name} defines the macro {name}, which is not in capitals"


def main():
    objects = sys.argv[1].split(",")
    faults = [*include_faults(), *symbol_faults(objects), *circle_faults(objects), *macro_faults()]
    print("\n".join(faults) or f"{len(objects)} objects keep to their layers")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())

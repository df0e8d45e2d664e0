"""interface.py OLD NEW: the installation NEW keeps the C interface of the installation OLD.

abidiff runs twice. It compares the libraries' symbols, and then the types of their functions.
For the types it is given a model of each library, compiled from the public headers alone, in which
handles are opaque and no struct has grown. So it needs no suppressions, which would also hide
breaks in the types and functions that are near a suppressed one.
"""

import re
import subprocess
import sys
from pathlib import Path

COMPILER = ["cc", "-std=c11", "-DCL_TARGET_OPENCL_VERSION=120", "-x", "c", "-"]
# A struct may grow if it starts with its own size, or if only the library makes one.
MADE_BY_THE_LIBRARY = {"clb_npy_header"}


def libraries(prefix: Path) -> list[Path]:
    return [
        (prefix / f"lib/lib{name}.so").resolve() for name in ("clbroadcast", "clbroadcast-files")
    ]


def preprocess(prefix: Path, *options: str) -> str:
    headers = sorted(prefix.glob("include/clbroadcast/*.h"))
    source = "".join(f"#include <clbroadcast/{header.name}>\n" for header in headers)
    command = [*COMPILER, "-E", "-P", f"-I{prefix}/include", *options]
    return subprocess.check_output(command, input=source, text=True)


def growing_structs(headers: str) -> dict[str, str]:
    """The declarations of each one's members, by the struct's name."""
    structs = re.findall(r"struct (clb_\w+) \{([^{}]*)\}", headers)
    return {
        name: body for name, body in structs if "struct_size" in body or name in MADE_BY_THE_LIBRARY
    }


def members(body: str) -> list[str]:
    return [pointer or plain for pointer, plain in re.findall(r"\(\*(\w+)\)[^;]*;|(\w+)[,;]", body)]


def without_growth(headers: str, old_structs: dict[str, str]) -> str:
    """Cuts each growing struct back to as many declarations as it had."""
    for name, body in growing_structs(headers).items():
        if name in old_structs:
            kept = "".join(f"{line};" for line in body.split(";")[: old_structs[name].count(";")])
            headers = headers.replace(f"struct {name} {{{body}}}", f"struct {name} {{{kept}}}")
    return headers


def abidiff(*arguments: str | Path) -> bool:
    command = ["abidiff", "--no-default-suppression", "--no-added-syms", *arguments]
    ended = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if ended.returncode != 0:
        print(ended.stdout)
    return ended.returncode == 0


def symbols_remain(old: Path, new: Path) -> bool:
    return all(abidiff(*pair) for pair in zip(libraries(old), libraries(new), strict=True))


def types_remain(old: Path, new: Path) -> bool:
    """A model has a variable for each of the release's functions, which could point to it."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", *libraries(old)], text=True)
    functions = re.findall(r" T (clb_\w+)", listing)
    variables = "".join(f"__typeof__({name}) *to_{name};\n" for name in functions)
    old_structs = growing_structs(preprocess(old))
    for prefix, model in ((old, "old.so"), (new, "new.so")):
        source = without_growth(preprocess(prefix), old_structs) + variables
        command = [*COMPILER, "-g", "-shared", "-fPIC", "-o", model]
        if subprocess.run(command, input=source, text=True).returncode != 0:
            return False
    return bool(functions) and abidiff("--fail-no-debug-info", "old.so", "new.so")


def structs_grow_only_at_the_end(old: Path, new: Path) -> bool:
    """A member in the old struct's padding would be read from an old program's garbage."""
    source = preprocess(new)
    new_structs = growing_structs(source)
    for name, body in growing_structs(preprocess(old)).items():
        before, after = members(body), members(new_structs.get(name, ""))
        if after[: len(before)] != before:
            print(f"the members of {name} were {before}, and are {after}")
            return False
        for added in after[len(before) :]:
            beyond = f"__builtin_offsetof({name}, {added}) >= sizeof(struct {{{body}}})"
            source += f'_Static_assert({beyond}, "{name}.{added} lies in the old padding");\n'
    return subprocess.run([*COMPILER, "-fsyntax-only"], input=source, text=True).returncode == 0


def const_pointers(prefix: Path) -> set[str]:
    return {
        f"parameter {position} of {function}"
        for function, parameters in re.findall(r"(clb_\w+)\(([^()]*)\);", preprocess(prefix))
        for position, parameter in enumerate(parameters.split(","), 1)
        if re.search(r"const[^*]*\*[^*]*$", parameter)
    }


def consts_remain(old: Path, new: Path) -> bool:
    """Dropping a const is harmless to a binary, and so to abidiff, but not to a caller's source."""
    lost = const_pointers(old) - const_pointers(new)
    for parameter in sorted(lost):
        print(f"{parameter} no longer points to const")
    return not lost


def header_names(prefix: Path) -> set[str]:
    """Every public name, and the value of each macro that is a constant."""
    text = preprocess(prefix, "-dD")
    names = set(re.findall(r"\b(?:clb|CLB)_\w+", text))
    names |= set(re.findall(r"^#define (CLB_\w+ [\w-]+)$", text, re.M))
    return {name for name in names if not re.match("clb_detail|clb_version_", name, re.I)}


def names_remain(old: Path, new: Path) -> bool:
    """Macros and inline functions are not in the library, so abidiff cannot see them."""
    lost = header_names(old) - header_names(new)
    for name in sorted(lost):
        print(f"the headers no longer have {name}")
    return not lost


def main() -> int:
    old, new = map(Path, sys.argv[1:])
    checks = (
        symbols_remain,
        types_remain,
        structs_grow_only_at_the_end,
        consts_remain,
        names_remain,
    )
    failures = [check.__name__ for check in checks if not check(old, new)]
    success = f"abidiff finds no break, and all {len(header_names(old))} names remain"
    print(f"failed: {', '.join(failures)}" if failures else success)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())

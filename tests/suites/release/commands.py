"""commands.py OLD NEW CORPUS: the command `clb` of two installations behaves alike.

Each line of the corpus, and each command that the release's manual shows, runs in bash, in a fresh
folder of input files. It must succeed, and give the same standard output and the same files with
both. Messages may be reworded.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np


def make_inputs(folder: Path) -> None:
    folder.mkdir()
    x = np.arange(-5, 7, dtype=np.float32).reshape(3, 4) / 4
    np.save(folder / "x.npy", x)
    np.save(folder / "fortran.npy", np.asfortranarray(x))
    np.save(folder / "swapped.npy", x.astype(">f8"))
    np.save(folder / "long.npy", np.arange(6000, dtype=np.int32).reshape(200, 30))
    np.savez(folder / "data.npz", x=x, w=x[0])
    np.savez_compressed(folder / "packed.npz", x=x)
    shutil.copy(folder / "x.npy", folder / "3")


def run(prefix: Path, line: str) -> tuple[subprocess.CompletedProcess[bytes], dict[str, bytes]]:
    """How the line ended, and the files that it left."""
    for folder in ("folder", "home"):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree("inputs", "folder")
    home = Path("home").absolute()
    environment = os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CLB_DEVICE": "ref",
        "XDG_CONFIG_HOME": f"{home}/config",
        "XDG_CACHE_HOME": f"{home}/cache",
        "UCX_TLS": "self,sm",  # keeps MPI off the network
    }
    command = ["bash", "-o", "pipefail", "-c", line]
    ended = subprocess.run(command, cwd="folder", env=environment, capture_output=True, timeout=300)
    return ended, {path.name: path.read_bytes() for path in Path("folder").iterdir()}


def difference(old: Path, new: Path, line: str) -> str | None:
    (before, files_before), (after, files_after) = run(old, line), run(new, line)
    for build, ended in (("the release", before), ("the new build", after)):
        if ended.returncode != 0:
            return f"fails on {build}, with {ended.returncode}: {ended.stderr.decode()}"
    if after.stdout != before.stdout:
        return f"prints {after.stdout!r}\n    instead of {before.stdout!r}"
    changed = sorted({name for name, _ in files_before.items() ^ files_after.items()})
    return f"leaves different files: {changed}" if changed else None


def options(prefix: Path) -> set[str]:
    """Each subcommand with each option that its help lists."""

    def help_of(*words: str) -> str:
        return subprocess.check_output([prefix / "bin/clb", *words, "--help"], text=True)

    return {
        f"clb {command} {option}"
        for command in re.findall(r"^  ([a-z]+)  ", help_of(), re.M)
        for option in re.findall(r"(?<= )--?[a-z][a-z-]*", help_of(command))
    }


def functions(prefix: Path) -> set[str]:
    page = subprocess.check_output([prefix / "bin/clb", "functions", "--markdown"], text=True)
    return set(re.findall(r"^\| `([\w.]+)", page, re.M))


def shown_commands(source: Path) -> list[str]:
    """The manual shows some that fail, so each is followed by its status."""
    text = "".join(page.read_text() for page in [source / "README.md", *source.glob("docs/*.md")])
    return [f"clb {words}; echo $?" for words in re.findall(r"^\$ \S+ (.*)", text, re.M)]


def main() -> int:
    old, new, corpus = map(Path, sys.argv[1:])
    make_inputs(Path("inputs"))
    lines = [line for line in corpus.read_text().splitlines() if line and not line.startswith("#")]
    lines += shown_commands(old / "source")
    faults = [f"{line}\n    {fault}" for line in lines if (fault := difference(old, new, line))]
    old_options = options(old)
    faults += [f"the help no longer has: {lost}" for lost in sorted(old_options - options(new))]
    faults += [f"the language has lost {name}" for name in sorted(functions(old) - functions(new))]
    print(*faults, sep="\n", end="\n" if faults else "")
    print(f"{len(faults)} faults in {len(lines)} command lines and {len(old_options)} options")
    return bool(faults) or not lines or not old_options or not functions(old)


if __name__ == "__main__":
    sys.exit(main())

#!/bin/sh
# installs.sh PYTHON WHEEL: the package installs from the wheel and from an sdist,
# each time into a fresh environment outside the checkout. PYTHON must have the module `build`.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
. "$root/tools/setup.sh"
python=$1
wheel=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# installs PYTHON WHAT: and then the package and the command run, without PyTorch. The wheel has
# been optimised, so the other build saves that time.
installs() {
    say "installing $2"
    "$1" -m venv --clear --without-pip fresh
    quietly "$python" -m pip --python fresh install --no-compile \
        --config-settings cmake.build-type=None "$2"
    test "$(fresh/bin/python -c 'import clbroadcast as clb; print(clb.tensor([1]) + 1)')" = 'tensor([2])'
    test "$(fresh/bin/clb eval 'x + 1' x='[1]' --device ref)" = 'tensor([2])'
}

installs "$python" "$wheel"
quietly "$python" -m build --sdist --no-isolation --outdir . "$root"
installs /usr/bin/python3 ./*.tar.gz # on Debian 12, the oldest Python that is supported
fresh/bin/python "$root/tests/python/daemon_thread.py"

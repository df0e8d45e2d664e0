#!/bin/sh
# tools/run.sh ARGS...: installs what is missing, builds the command, and runs `clb ARGS...`.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

mkdir -p "$root/build"
(
    # Copies that start together, as under mpiexec, take turns.
    if command -v flock >/dev/null; then flock 9; fi
    need_build_packages
    build command
) 9>"$root/build/lock"
exec "$root/build/command/clb" "$@"

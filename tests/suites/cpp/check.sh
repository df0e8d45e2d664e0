#!/bin/sh
# check.sh LIBRARY COMPANION COMPILER...: builds the program of docs/cpp.md and those here with the
# first of these compilers that exists, with warnings as errors, and runs them on the reference.
# COMPANION is the library of files, or "none".
set -eu
here=$(dirname "$0")
library=$1
companion=$2
shift 2
for name; do
    if compiler=$(command -v "$name"); then break; fi
done
if [ -z "$compiler" ]; then
    echo "skipped: there is no $1"
    exit 77
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build() {
    "$compiler" -std=c++17 -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow \
        -Wold-style-cast -Wcast-qual -Werror -I"$PROJECT_ROOT/include" "$@" "$library" \
        -Wl,-rpath,"$(dirname "$library")" -o "$work/program"
}
export CLB_DEVICE=ref

"$here/../docs/blocks.sh" cpp "$PROJECT_ROOT/docs/cpp.md" >"$work/page.cpp"
build "$work/page.cpp"
"$here/../docs/check_program.sh" docs/cpp.md "$work/program"
build "$here/wrapper.cpp"
"$work/program"
if [ "$companion" = none ]; then
    echo "archives skipped: built without safetensors"
else
    build "$here/archives.cpp" "$companion"
    "$work/program" "$work/saved.safetensors"
fi

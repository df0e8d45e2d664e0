#!/bin/bash
# tests/suites/release/run.sh [PART...]: holds the working tree to each release in releases.txt.
# It builds the releases from git's history. The parts, all of them by default:
#
#     interface   no function, type, constant or macro of the headers has changed or gone
#     examples    the release's programs run on the new library, as they were built and rebuilt
#     formulas    formulas give the same dtypes, shapes, memory orders, names and values
#     commands    command lines give the same output, files and exit status
#     stored      the files that the release wrote still open
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
. "$root/tools/setup.sh"
work=$root/build/releases

fail() {
    echo "$*" >&2
    exit 1
}

# install_build SOURCE FOLDER: installs into FOLDER. The build is unoptimised, which is quicker, and
# has no debugging information, in which abidiff would find the private structs.
install_build() {
    quietly cmake -S "$1" -B "$2/build" -G Ninja -DCMAKE_BUILD_TYPE=None \
        -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$2" -DCMAKE_INSTALL_LIBDIR=lib
    quietly cmake --build "$2/build"
    rm -rf "${2:?}"/{bin,include,lib,share}
    quietly cmake --install "$2/build"
}

# install_release COMMIT FOLDER
install_release() {
    [ ! -e "$2/complete" ] || return 0
    git -C "$root" cat-file -e "$1^{commit}" ||
        fail "this clone lacks the release $1; run: git fetch --unshallow"
    rm -rf "$2"
    mkdir -p "$2/source"
    git -C "$root" archive "$1" | tar -x -C "$2/source"
    install_build "$2/source" "$2"
    touch "$2/complete"
}

# Runs a program in the sandbox of the other tests, where PoCL has compiled most kernels already.
sandboxed() {
    "$root/tests/support/sandbox.sh" "$root/build/release/sandbox" "$@"
}

python() {
    sandboxed "$root/tests/support/python.sh" numpy "$here/$1" "${@:2}"
}

part_interface() {
    python interface.py "$old" "$new"
}

# compile SOURCE PREFIX PROGRAM: builds against an installation, with no run-time path to it.
compile() {
    local compiler=(cc -std=c11) libraries=(-lclbroadcast -lm)
    [[ $1 != *.cpp ]] || compiler=(c++ -std=c++17)
    [[ ${1##*/} != clblast* ]] || libraries+=(-lclblast -lOpenCL)
    "${compiler[@]}" -Wall -Wextra -Werror -DCL_TARGET_OPENCL_VERSION=120 -I "$2/include" "$1" \
        -o "$3" -L "$2/lib" "${libraries[@]}"
}

part_examples() {
    local source program devices device count=0
    export LD_LIBRARY_PATH=$new/lib LD_BIND_NOW=1
    for source in "$old"/source/examples/*.c $(find "$old/source/tests" -path '*/consumer/*.cpp'); do
        compile "$source" "$old" released
        compile "$source" "$new" rebuilt
        devices="ref pocl"
        [[ ${source##*/} != clblast* ]] || devices=pocl
        for program in released rebuilt; do
            [[ $(ldd $program) = *"$new/lib/"* ]] || fail "$source does not load the new library"
            for device in $devices; do
                quietly sandboxed env CLB_DEVICE="$device" "./$program" ||
                    fail "${source##*/}, as $program, fails on $device"
            done
        done
        count=$((count + 1))
    done
    echo "$count programs run, as released and as rebuilt"
}

part_formulas() {
    python formulas.py "$old" "$new" "$here/$version/formulas.txt"
}

part_commands() {
    python commands.py "$old" "$new" "$here/$version/commands.txt"
}

part_stored() {
    sandboxed "$here/stored.sh" "$old/bin/clb" "$new/bin/clb"
}

# start_part PART: starts it in the background, in an empty folder, with its output in a log.
start_part() {
    mkdir -p "$work/parts/$1"
    (
        cd "$work/parts/$1"
        "part_$1"
    ) </dev/null >"$work/parts/$1.log" 2>&1 &
    running[$1]=$!
}

# The parts run side by side. One that fails does not hide what the others find.
check_release() {
    local part outcome
    local -A running
    rm -rf "$work/parts"
    for part in $parts; do
        start_part "$part"
    done
    for part in $parts; do
        outcome=passed
        wait "${running[$part]}" || outcome=FAILED failed="$failed $version:$part"
        echo "$outcome  $part of $version"
        sed 's/^/    /' "$work/parts/$part.log"
    done
}

parts=${*:-interface examples formulas commands stored}
for part in $parts; do
    declare -F "part_$part" >/dev/null || fail "there is no part '$part'; see the top of $0"
done
need_test_packages
need_packages abigail-tools
new=$work/new
install_build "$root" "$new"

failed=
while read -r version commit; do
    old=$work/$commit
    install_release "$commit" "$old"
    check_release
done < <(grep -v '^#' "$here/releases.txt")
[ -n "${old:-}" ] || fail "releases.txt lists no release"
[ -z "$failed" ] || fail "broken:$failed"

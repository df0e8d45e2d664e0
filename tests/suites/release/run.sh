#!/bin/bash
# tests/suites/release/run.sh [PART...]: holds the working tree to each release in releases.txt.
# It builds the releases from git's history. The parts, all of them by default:
#
#     interface   no function, type, constant or macro of the headers has changed or gone
#     examples    the release's programs run on the new library, as they were built and rebuilt
#     package     its page on Python prints the same, and the package has lost no name
#     formulas    formulas give the same dtypes, shapes, memory orders, names and values
#     commands    command lines give the same output, files and exit status
#     stored      the files that the release wrote still open, and those of 1.0
#
# $CLB_PYTHON may name a Python that has the working tree's package, PyTorch and nanobind.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
. "$root/tools/setup.sh"
work=$root/build/releases

fail() {
    echo "$*" >&2
    exit 1
}

# install_release COMMIT FOLDER: installs into FOLDER, with the Python package in FOLDER/python. The
# build is unoptimised, which is quicker, and has no debugging information, in which abidiff would
# find the private structs.
install_release() {
    [ ! -e "$2/complete" ] || return 0
    git -C "$root" cat-file -e "$1^{commit}" ||
        fail "this clone lacks the release $1; run: git fetch --unshallow"
    rm -rf "$2"
    mkdir -p "$2/source"
    git -C "$root" archive "$1" | tar -x -C "$2/source"
    quietly cmake -S "$2/source" -B "$2/build" -G Ninja -DCMAKE_BUILD_TYPE=None \
        -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$2" -DCMAKE_INSTALL_LIBDIR=lib \
        -DSKBUILD=2 -DSKBUILD_SCRIPTS_DIR=bin -DPython_EXECUTABLE="$python" \
        -Dnanobind_DIR="$("$python" -m nanobind --cmake_dir)"
    quietly cmake --build "$2/build"
    quietly cmake --install "$2/build"
    cp -r "$2/source/python" "$2"
    cp "$2"/build/python/_core*.so "$2/python/clbroadcast"
    touch "$2/complete"
}

# Runs a program in the sandbox of the other tests, where PoCL has compiled most kernels already.
sandboxed() {
    "$root/tests/support/sandbox.sh" "$root/build/release/sandbox" "$@"
}

script() {
    sandboxed "$python" -B "$here/$1" "${@:2}"
}

part_interface() {
    script interface.py "$old" "$new"
}

# compile SOURCE PREFIX PROGRAM: builds against an installation, with no run-time path to it.
compile() {
    local compiler=(cc -std=c11) libraries=(-lclbroadcast-files -lclbroadcast -lm)
    [[ $1 != *.cpp ]] || compiler=(c++ -std=c++17)
    [[ ${1##*/} != clblast* ]] || libraries+=(-lclblast -lOpenCL)
    "${compiler[@]}" -Wall -Wextra -Werror -DCL_TARGET_OPENCL_VERSION=120 -I "$2/include" "$1" \
        -o "$3" -Wl,-z,now -L "$2/lib" "${libraries[@]}"
}

# blocks LANGUAGE PAGE: those of a page of the release.
blocks() {
    "$old/source/tests/suites/docs/blocks.sh" "$1" "$old/source/$2"
}

# run_example SOURCE PROGRAM: an example checks itself, and a page's program must print what the page
# shows. The two models are slow to compile, so they run small, and only on the reference.
run_example() {
    local name=${1##*/} device
    case $name in
    sentence_embeddings.c)
        quietly sandboxed env CLB_DEVICE=ref PYTHONPATH="$old/source/tests/support" \
            "$python" -B "$old/source/tests/suites/models/tiny_bert.py" "$PWD/$2"
        ;;
    train_classifier.c) quietly sandboxed env CLB_DEVICE=ref "./$2" small ;;
    clblast.c) quietly sandboxed env CLB_DEVICE=pocl "./$2" ;;
    *)
        for device in ref pocl; do
            sandboxed env CLB_DEVICE=$device "./$2" >printed || return
            [ ! -e "$name.shown" ] || diff -u "$name.shown" printed || return
        done
        ;;
    esac
}

part_examples() {
    local page source program count=0
    export LD_LIBRARY_PATH=$new/lib
    for page in README.md:c docs/tutorial.md:c docs/cpp.md:cpp; do
        source=page$((++count)).${page#*:}
        blocks "${page#*:}" "${page%:*}" >"$source"
        blocks text "${page%:*}" >"$source.shown"
    done
    count=0
    for source in page*.c page*.cpp "$old"/source/examples/*.c \
        "$old"/source/tests/suites/{cpp/wrapper.cpp,packaging/consumer/{job.cpp,model.c}}; do
        compile "$source" "$old" released
        compile "$source" "$new" rebuilt
        for program in released rebuilt; do
            [[ $(ldd $program) = *"$new/lib/"* ]] || fail "$source does not load the new library"
            run_example "$source" $program || fail "${source##*/} fails, as $program"
        done
        count=$((count + 1))
    done
    echo "$count programs run, as released and as rebuilt"
}

part_package() {
    local lost
    # Which ops PyTorch is left to run is no promise.
    grep -v '^print(list(fallbacks()))' "$old/source/docs/python.md" >python.md
    export CLB_DEVICE=ref PYTHONDONTWRITEBYTECODE=1
    sandboxed "$old/source/tests/python/check_page.sh" "$python" python.md
    PYTHONPATH=$old/python script package_names.py | sort >released
    script package_names.py | sort >current
    # These two only ever raised an error. Neither the manual nor PyTorch has them.
    lost=$(comm -23 released current | sed -E '/\.(bincount|unique)_$/d')
    [ -z "$lost" ] || fail "the package no longer has:" "$lost"
    echo "the page prints what it shows, and all $(wc -l <released) names remain"
}

part_formulas() {
    script formulas.py "$old" "$new" "$here/$version/formulas.txt"
}

part_commands() {
    script commands.py "$old" "$new" "$here/$version/commands.txt"
}

part_stored() {
    sandboxed "$here/stored.sh" "$old/bin/clb" "$new/bin/clb" "$here/1.0"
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

parts=${*:-interface examples package formulas commands stored}
for part in $parts; do
    declare -F "part_$part" >/dev/null || fail "there is no part '$part'; see the top of $0"
done
need_test_packages
need_packages abigail-tools
python=${CLB_PYTHON:-}
if [ -z "$python" ]; then
    need_conda pytorch pytorch-cpu=2.10 numpy
    python=$root/build/venv/bin/python
    [ -e "$python" ] || quietly "$environment/bin/python" -m venv --system-site-packages "$root/build/venv"
    install_wheel "$python"
fi
build release
new=$work/new
rm -rf "$new"
quietly cmake --install "$root/build/release" --prefix "$new"

failed=
while read -r version commit; do
    old=$work/$commit
    install_release "$commit" "$old"
    check_release
done < <(grep -v '^#' "$here/releases.txt")
[ -n "${old:-}" ] || fail "releases.txt lists no release"
[ -z "$failed" ] || fail "broken:$failed"

#!/bin/sh
# Builds the packages, then builds and runs a C and a C++ program outside the checkout in every way
# that a user can get the library.
#
# With --install, and as root, the .deb is really installed and then removed. Otherwise, or if the
# system already has one, it is only unpacked.
set -eu
root=$(cd "$(dirname "$0")/../../.." && pwd)
. "$root/tools/setup.sh"

work=$(mktemp -d)
installed=
uninstall() {
    [ -z "$installed" ] || quietly dpkg --purge clbroadcast
    installed=
}
trap 'uninstall; rm -rf "$work"' EXIT
cp -R "$root/tests/suites/packaging/consumer" "$work"
cd "$work"

fail() {
    say "$*"
    exit 1
}

run() {
    "$root/tests/support/sandbox.sh" "$work/sandbox" "$@"
}

check_command() {
    run "$1" eval 'a + b' a='[[1,2,3]]' b='[[4],[5]]' | tr -d ' \n' | grep -qF '[[5,6,7],[6,7,8]]' ||
        fail "$1 does not work"
}

# with_pkg_config PREFIX
with_pkg_config() {
    PKG_CONFIG_PATH=$(dirname "$(find "$1/lib" -name clbroadcast.pc)")
    export PKG_CONFIG_PATH
    common="-Wall -Wextra -Wpedantic -Werror"
    [ "$1" = /usr ] || common="$common -Wl,-rpath,$(pkg-config --variable=libdir clbroadcast)"
    flags="$common $(pkg-config --cflags --libs clbroadcast) -lm"
    # shellcheck disable=SC2086
    cc -std=c11 consumer/job.c -o job_c $flags
    # shellcheck disable=SC2086
    c++ -std=c++11 consumer/job.cpp -o job_cxx $flags
    run ./job_c
    run ./job_cxx
    # shellcheck disable=SC2046,SC2086
    cc -std=c11 consumer/model.c -o model $common $(pkg-config --cflags --libs clbroadcast-files)
    run ./model
}

# with_cmake FOLDER OPTION...
with_cmake() {
    quietly cmake -S consumer -G Ninja -B "$@"
    quietly cmake --build "$1"
    run "$1/job_c"
    run "$1/job_cxx"
    run "$1/model"
}

# The library's tests, tools and install rules must stay out of a project that includes it.
check_nothing_else_was_added() {
    extra=$(ninja -C "$1" -t targets all | grep -E '^(clb|clb_parts|test_support|example_.*|package):' || true)
    [ -z "$extra" ] || fail "the including project got these targets: $extra"
    quietly cmake --install "$1" --prefix "$work/nothing"
    [ ! -e "$work/nothing" ] || fail "the including project installs the library's files"
}

build package
quietly cpack --config "$root/build/package/CPackConfig.cmake" -B "$work/packages"

echo "The .deb, through pkg-config and find_package"
if [ "${1:-}" = --install ] && [ "$(id -u)" = 0 ] && ! dpkg -s clbroadcast >/dev/null 2>&1; then
    installed=yes prefix=/usr
    quietly dpkg --install packages/*.deb
else
    say "unpacking the .deb instead of installing it"
    prefix=$work/deb/usr
    dpkg --extract packages/*.deb deb
fi
check_command "$prefix/bin/clb"
with_pkg_config "$prefix"
with_cmake from-deb -DCMAKE_PREFIX_PATH="$prefix"
uninstall # or the later checks could pass by finding this copy

echo "The .tar.gz, unpacked in any folder"
mkdir moved
tar -xzf packages/*.tar.gz -C moved --strip-components=1
! grep -rlF "$root" moved || fail "those installed files name the checkout"
check_command moved/bin/clb
with_pkg_config "$work/moved"
with_cmake from-archive -DCMAKE_PREFIX_PATH="$work/moved"

echo "The static library, installed"
build static -DCMAKE_BUILD_TYPE=None # the package was optimised, so this saves that time
quietly cmake --install "$root/build/static" --prefix "$work/static"
check_command static/bin/clb
with_pkg_config "$work/static"
with_cmake from-static -DCMAKE_PREFIX_PATH="$work/static"

# A repository of the files as they are now, since a clone would miss what is not yet committed.
mkdir source
(cd "$root" && tar -c CMakeLists.txt cmake examples files include kernels src tests tools) | tar -x -C source
quietly git -C source init
git -C source add .
quietly git -C source -c user.name=test -c user.email=test@invalid commit -m Snapshot

echo "FetchContent, from a git URL, as shared libraries"
with_cmake fetched -DFROM_GIT="file://$work/source" -DGIT_TAG="$(git -C source rev-parse HEAD)" \
    -DBUILD_SHARED_LIBS=ON -DCLB_BUILD_FILES=ON
check_nothing_else_was_added fetched

# FetchContent has just built through add_subdirectory, so this only has to configure.
echo "add_subdirectory, with the default options"
quietly cmake -S consumer -G Ninja -B included -DFROM_FOLDER="$work/source"
check_nothing_else_was_added included
! ninja -C included -t targets all | grep -q '^model:' ||
    fail "the including project got clbroadcast::files unasked"

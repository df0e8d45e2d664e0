#!/bin/bash
# tools/kernel-libraries.sh [NAME...]: runs the self-test on each of PoCL's kernel libraries that
# this CPU can run, or on the named ones, and says which it could not run.
#
# PoCL has one library of built-in functions for each generation of CPU, and each has faults of its
# own. POCL_KERNELLIB_NAME picks one. PoCL ignores a name that it cannot use, and a cache could hold
# a kernel that another library built, so the script first proves that the name takes effect.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

# The flags of /proc/cpuinfo that each library needs. Linux calls lzcnt abm.
declare -A needs=(
    [sse2]="sse2"
    [ssse3]="ssse3 cx16"
    [sse41]="sse4_1 cx16"
    [avx]="avx popcnt"
    [avx_f16c]="avx popcnt f16c"
    [avx_fma4]="avx xop fma4"
    [avx2]="avx2 abm f16c fma bmi1 bmi2"
    [avx512]="avx512f avx512bw avx512cd avx512dq avx512vl"
)

installed_libraries() {
    find /usr/share/pocl -name "kernel-$(uname -m)-*.bc" | sed 's/.*-\(.*\)\.bc/\1/' | sort
}

missing_flags() {
    for flag in ${needs[$1]:-}; do
        grep -qw "$flag" /proc/cpuinfo || echo "$flag"
    done | xargs
}

# on_library NAME COMMAND...
on_library() {
    POCL_KERNELLIB_NAME=$1 "$root/tests/support/sandbox.sh" "$folder/sandbox" "${@:2}"
}

# built_with NAME POCL_CACHE OUR_CACHE: runs a formula with these two cache folders, and prints the
# library that PoCL loaded and the number of programs that it compiled rather than took from a cache.
built_with() {
    on_library "$1" env POCL_DEBUG=llvm POCL_CACHE_DIR="$probes/$2" XDG_CACHE_HOME="$probes/$3" \
        CLB_CACHE= "$folder/clb" eval 'exp(x)' x='[1.]' --device pocl 2>&1 |
        awk -F '[-.]' '/bc as the built-in lib/ { library = $(NF - 3) }
            /Writing program.bc/ { compiled++ }
            END { print library, compiled + 0 }'
}

# A cache that other libraries have filled must spare this library none of its work. The last probe
# shows that a kernel from a cache would have been noticed.
check_caches() {
    local name=$1 cold=$2
    if [ "$(built_with "$name" shared-pocl "$name-2")" != "$cold" ]; then
        say "PoCL's cache gave $name a kernel that another library built"
    elif [ "$(built_with "$name" "$name-3" shared-ours)" != "$cold" ]; then
        say "clbroadcast's disk cache gave $name a kernel that another library built"
    elif [ "$(built_with "$name" shared-pocl shared-ours)" = "$cold" ]; then
        say "PoCL's log does not tell a cached kernel from a new one, so the caches are unchecked"
    else
        return 0
    fi
    return 1
}

# Adds the library to $runnable, or says why it cannot run.
consider() {
    local name=$1 missing cold
    missing=$(missing_flags "$name")
    if [ -n "$missing" ]; then
        echo "skipped $name: this CPU lacks $missing"
        return
    fi
    cold=$(built_with "$name" "$name-1" "$name-1") || {
        say "clb cannot run a formula with POCL_KERNELLIB_NAME=$name"
        return 1
    }
    if [ "${cold%% *}" = "$name" ]; then
        check_caches "$name" "$cold"
        runnable+=("$name")
    elif [ -z "${needs[$name]:-}" ]; then
        echo "skipped $name: when asked for it, PoCL uses ${cold%% *} on this CPU"
    else
        say "this CPU can run $name, but when asked for it PoCL used '${cold%% *}'"
        return 1
    fi
}

# The disk cache is off because PoCL compiles a kernel again to hand over its binary.
selftest() {
    local log=$work/$1.log start=$SECONDS
    if on_library "$1" env CLB_CACHE=off timeout 900 "$folder/clb" selftest --device pocl \
        >"$log" 2>&1; then
        echo "passed  $1, in $((SECONDS - start)) s"
    else
        tail -n 60 "$log"
        echo "FAILED  $1; see $log"
        return 1
    fi
}

need_test_packages
build release
work=$folder/kernel-libraries
probes=$work/probes
rm -rf "$work"
mkdir -p "$probes"

runnable=()
names=${*:-$(installed_libraries)}
for name in $names; do
    consider "$name"
done
if [ ${#runnable[@]} = 0 ]; then
    say "none of PoCL's kernel libraries in /usr/share/pocl can run"
    exit 1
fi

# Nearly all of the time goes to compiling, which uses one core for each library.
export root folder work
export -f on_library selftest
# shellcheck disable=SC2016
printf '%s\n' "${runnable[@]}" | xargs -P "$(getconf _NPROCESSORS_ONLN)" -n 1 bash -c 'selftest "$1"' -

#!/bin/sh
# sandbox.sh FOLDER PROGRAM ARGS...: runs a test away from the user's caches and saved device.
#
# Tests use PoCL if it is installed, unless CLB_DEVICE or OCL_ICD_VENDORS names something else:
# installing any other driver would otherwise change what they run on.
set -eu
sandbox=$1
shift
mkdir -p "$sandbox/cache" "$sandbox/config" "$sandbox/vendors"
export XDG_CACHE_HOME="$sandbox/cache" XDG_CONFIG_HOME="$sandbox/config"

# Spelled out, so that a test that moves XDG_CACHE_HOME does not make PoCL compile again.
export POCL_CACHE_DIR="${POCL_CACHE_DIR:-$sandbox/cache/pocl}"

# PoCL compiles a kernel again to hand over its binary, so only the tests of our own cache use that.
export CLB_CACHE="${CLB_CACHE-off}"

# Tests run side by side, and PoCL compiles on its worker threads, so those must be free to move.
export POCL_AFFINITY="${POCL_AFFINITY:-0}"

pocl=/etc/OpenCL/vendors/pocl.icd
if [ -n "${TEST_ON_GPU:-}" ] && [ -n "${TEST_NEEDS_POCL:-}" ]; then
    echo "Skipped on the GPU: this test needs PoCL, and runs there if that is installed."
    [ -e $pocl ] || exit 77
    unset TEST_ON_GPU CLB_DEVICE OCL_ICD_VENDORS
fi
if [ -z "${CLB_DEVICE:-}${OCL_ICD_VENDORS:-}" ] && [ -e $pocl ]; then
    ln -s $pocl "$sandbox/vendors/" 2>/dev/null || [ -e "$sandbox/vendors/pocl.icd" ]
    export OCL_ICD_VENDORS="$sandbox/vendors/"
fi

here=$(dirname "$0")
export LSAN_OPTIONS="suppressions=$here/leaks.supp:print_suppressions=0:${LSAN_OPTIONS:-}"
export UBSAN_OPTIONS="print_stacktrace=1:${UBSAN_OPTIONS:-}"
# LLVM, inside PoCL, replaces the signal stack of a thread that compiles, which ASan then unmaps.
# And GCC 12's leak check now and then misplaces a loaded driver's thread-local storage, and crashes.
export ASAN_OPTIONS="use_sigaltstack=0:intercept_tls_get_addr=0:${ASAN_OPTIONS:-}"
exec "$@"

#!/bin/sh
# tools/gpu-traffic.sh [WORD]: counts what the GPU-shaped loops would ask of a GPU's memory, with no
# GPU, and fails if that is too much. WORD picks the workloads. See docs/gpu-traffic.md.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_test_packages
need_packages oclgrind liboclgrind-dev llvm-14-dev
build release
work=$folder/traffic
mkdir -p "$work/vendors"
echo /usr/lib/oclgrind/liboclgrind-rt-icd.so >"$work/vendors/oclgrind.icd"
quietly g++ -std=c++17 -O2 -Wall -Werror -fPIC -shared -fno-rtti -isystem /usr/lib/llvm-14/include \
    "$root/tests/suites/traffic/counter.cpp" -loclgrind -o "$work/counter.so"

OCL_ICD_VENDORS=$work/vendors/ CLB_DEVICE=oclgrind OCLGRIND_PLUGINS=$work/counter.so \
    "$root/tests/support/sandbox.sh" "$work" "$folder/tests/traffic_workloads" "$@"

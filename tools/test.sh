#!/bin/sh
# tools/test.sh [CTEST OPTIONS...]: installs what is missing, builds everything, and runs the tests.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_test_packages
build release
cd "$root"

# See "Testing your own device" in docs/testing.md.
if tests/support/sandbox.sh build/release/sandbox build/release/clb select 2>/dev/null |
    grep -q 'type: *gpu'; then
    say "the device is a GPU, so the tests skip the CPU-shaped loops"
    export TEST_ON_GPU=1
fi
exec ctest --preset release --parallel "$(getconf _NPROCESSORS_ONLN)" "$@"

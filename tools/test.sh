#!/bin/sh
# tools/test.sh [CTEST OPTIONS...]: installs what is missing, builds everything, and runs the tests.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_test_packages
build release
cd "$root"
exec ctest --preset release --parallel "$(getconf _NPROCESSORS_ONLN)" "$@"

#!/bin/sh
# tools/report.sh [SELECTOR]: tests and benchmarks one device (by default, the one that clb picks),
# and writes build/report.md, fit to paste into a bug report. Exits with 1 if anything failed.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

case ${1:-} in
-*)
    sed -n '2,3s/^# //p' "$0"
    exit 0
    ;;
esac

need_test_packages
build release
clb=$root/build/release/clb
report=$root/build/report.md
failures=

# The tests see neither the saved choice nor, unless told, any driver but PoCL.
CLB_DEVICE=$("$clb" bench ${1:+--device "$1"} --json --rounds 1 --check none queued_4x16 |
    sed -n 's/.*"selector": "\([^"]*\)".*/\1/p')
[ -n "$CLB_DEVICE" ] || exit 1
export CLB_DEVICE

# section TITLE COMMAND...: shows the command's output, and adds it to the report.
section() {
    title=$1
    shift
    say "$title"
    printf '\n## %s\n\n```\n' "$title" >>"$report"
    { "$@" </dev/null 2>&1 || echo "FAILED with exit status $?"; } | tee -a "$report"
    if tail -n 1 "$report" | grep -q 'FAILED with exit status'; then
        failures="$failures, $title"
    fi
    echo '```' >>"$report"
}

describe_system() {
    git -C "$root" describe --always --dirty 2>/dev/null || true
    uname -srm
    "$clb" select "$CLB_DEVICE"
    "$clb" devices
}

run_tests() (
    cd "$root"
    ctest --preset release --test-output-size-failed 4096
)

echo "# clbroadcast device report" >"$report"
section System describe_system
section "Self-test" "$clb" selftest
section Tests run_tests
section Benchmark "$clb" bench

say "wrote $report"
[ -z "$failures" ] || {
    say "failed:${failures#,}"
    exit 1
}

#!/usr/bin/env bash
# Streams a large file through clb eval, and compares that with copying the file.
#
# Usage: tools/bench/large-file.sh [CLB [FOLDER [GB]]]
#
# It needs Linux, GNU time, and twice GB (4) of room in FOLDER ($TMPDIR or /var/tmp). It fails on a
# wrong result or on 1 GB of memory; the times are for the reader to judge.
set -euo pipefail
export LC_ALL=C
clb=$(realpath "$(command -v "${1:-clb}")")
folder=$(mktemp -d -p "${2:-${TMPDIR:-/var/tmp}}")
gigabytes=${3:-4}
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# The literal [0,1,...,N-1].
count_to() {
    echo "[$(seq -s, 0 $(($1 - 1)))]"
}

# measure LABEL COMMAND...: the best of three runs that each write a new y.npy. Peak resident memory
# counts shared libraries too, so it bounds private memory from above.
measure() {
    local label=$1 seconds kilobytes peak
    shift
    rm -f runs
    for _ in 1 2 3; do
        rm -f y.npy
        sync x.npy
        env time -f '%e %M' -a -o runs "$@"
    done
    seconds=$(sort -n runs | head -1 | cut -d' ' -f1)
    kilobytes=$(sort -n -k2 runs | tail -1 | cut -d' ' -f2)
    copy_seconds=${copy_seconds:-$seconds}
    peak=$((kilobytes * 1024 / 1000000))
    awk -v label="$label" -v s="$seconds" -v copy="$copy_seconds" -v peak=$peak \
        'BEGIN { printf "| %-28s | %7.2f | %7.2f | %7d |\n", label, s, s / copy, peak }'
    [ $peak -lt 1000 ] || { echo "too much memory" >&2; exit 1; }
}

# job EXPR CHECK: times EXPR, and then requires CHECK of its result y.
job() {
    measure "\`$1\`" "$clb" eval "$1" x=x.npy w=w.npy -o y.npy --max-memory 256M
    "$clb" eval "$2" x=x.npy w=w.npy y=y.npy --max-memory 256M | grep True >/dev/null ||
        { echo "wrong result: not $2" >&2; exit 1; }
}

# Element (i, j, k) of x is (i + 3j + 7k) % 16, so that results can be checked without x.
pattern='(i[:, None, None] + 3*j[:, None] + 7*j) % 16'
"$clb" eval "float32($pattern)" i="$(count_to $((gigabytes * 240)))" j="$(count_to 1024)" -o x.npy
"$clb" eval 'w / 1024' w="$(count_to 1024)" -o w.npy
exact() {
    local i j
    i=$(count_to $((gigabytes * 240)))
    j=$(count_to 1024)
    "$clb" eval "all(y == ($pattern)*(j/1024) + 1)" y=y.npy i="$i" j="$j" --max-memory 256M
}

echo "x.npy has $(stat -c %s x.npy) bytes; the device is $("$clb" select "${CLB_DEVICE:-auto}" | head -1)"
printf '| %-28s | Seconds | Copies  | Peak MB |\n|---|---|---|---|\n' Job
measure "\`cp\`" cp --reflink=never x.npy y.npy
job 'x*w + 1' 'all(y == x*w + 1)'
exact | grep True >/dev/null || { echo "the result differs from the pattern" >&2; exit 1; }
job 'sigmoid(x*w + 0.5)' 'all(y == sigmoid(x*w + 0.5))'
job 'sum(x, 0)' "all(y == $((gigabytes * 240 * 15 / 2)))"
job 'x - mean(x, 0)' 'all(abs(y - (x - 7.5)) < 1e-5)'
job 'softmax(x, -1)' 'all(abs(sum(y, -1) - 1) < 1e-5)'
job 'x.T' 'all(y == x.T)'

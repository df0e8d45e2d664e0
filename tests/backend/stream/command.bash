# shellcheck shell=bash
# What the tests of clb eval's large jobs share. They source it, and then run in an empty folder.
set -euo pipefail
set -m # or a job in the background would ignore SIGINT

[ -n "${CLB:-}" ] || { echo "skipped: clb is not built"; exit 77; }
# MPI may load UCX, whose hook on madvise crashes ThreadSanitizer whenever a thread ends.
export UCX_MEM_EVENTS=n
folder=$(mktemp -d)
trap 'jobs -p | xargs -r kill -KILL; rm -rf "$folder"' EXIT
cd "$folder"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# The literal [0,1,...,N-1].
count_to() {
    echo "[$(seq -s, 0 $(($1 - 1)))]"
}

# make_input FILE ROWS COLUMNS [fortran]: irregular values from -1 to 1.
make_input() {
    local formula='sin(i[:, None]*12.9898 + j*78.233)'
    [ $# = 3 ] || formula="$formula.T"
    "$CLB" eval "$formula" i="$(count_to "$2")" j="$(count_to "$3")" -o "$1" --device ref
    [ $# = 3 ] || LC_ALL=C sed -i "1s/False, 'shape': ($3, $2)/True , 'shape': ($2, $3)/" "$1"
    [ $# = 3 ] || grep -aq "True , 'shape'" "$1" || fail "$1 is not in Fortran order"
}

# The first three results must have the same bits however the work is split.
formula='sigmoid(x*2 + 1), amax(x, 0), argmax(x, 0), x - mean(x, 0), var(x), softmax(x, 0)'

# expect_single_device_result COMMAND...: runs COMMAND with the formula, for each kind of input.
# It uses the reference: the cut is the same on any device, and a driver would build 50 kernels.
expect_single_device_result() {
    local -x CLB_DEVICE=ref
    local shape i
    for shape in '301 37' '2 37' '1 3001' '301 37 fortran'; do
        # shellcheck disable=SC2086
        make_input x.npy $shape
        "$CLB" eval "$formula" x=x.npy --output=whole{0..5}.npy
        "$@" "$formula" x=x.npy --output=split{0..5}.npy
        for i in 0 1 2; do
            cmp whole$i.npy split$i.npy || fail "result $i differs for shape $shape"
        done
        for i in 3 4 5; do
            "$CLB" eval 'all(abs(a - b) <= 1e-6)' a=whole$i.npy b=split$i.npy | grep -q True ||
                fail "result $i is out of bounds for shape $shape"
        done
        rm whole?.npy split?.npy
    done
}

# expect_driver_result ORDER COMMAND...: runs COMMAND on the driver, in blocks, with an input in c or
# fortran order. The formula is exact and needs few kernels, yet has a reduction across blocks.
expect_driver_result() {
    local arguments=('x - amax(x, 0)' x=x.npy)
    # shellcheck disable=SC2086
    make_input x.npy 301 37 ${1#c}
    "$CLB" eval "${arguments[@]}" -o whole.npy --device ref
    "${@:2}" "${arguments[@]}" -o split.npy --max-memory 32K --stats stats.json
    cmp whole.npy split.npy || fail "the driver's result differs in $1 order"
    rm whole.npy split.npy
}

# The values of one key in stats.json, on one line.
stats() {
    sed -n "s/.*\"$1\": \"\{0,1\}\([^,\"}]*\).*/\1/p" stats.json | xargs
}

# expect_stats RANKS MAX_BYTES: every device must have worked, and within its budget.
expect_stats() {
    local value
    [ "$(stats rank)" = "$1" ] || fail "the ranks are not $1: $(cat stats.json)"
    for value in $(stats blocks); do
        [ "$value" -gt 0 ] || fail "a device was idle: $(cat stats.json)"
    done
    for value in $(stats peak_device_bytes); do
        ((value > 0 && value <= $2)) || fail "over budget: $(cat stats.json)"
    done
    ! command -v python3 >/dev/null || python3 -m json.tool stats.json >/dev/null
}

# start_long_job COMMAND...: hours of work for y.npy, in the background, as $job. It returns once
# the work has begun, which is when the draft has its full size.
start_long_job() {
    make_input y.npy 3 3
    cp y.npy old.npy
    "$@" 'sum(sin(a[:, None, None]*a[:, None] + a), 2)' a="$(count_to 4000)" -o y.npy \
        --device ref --max-memory 16K >log 2>&1 &
    job=$!
    until [ -n "$(find . -name '.clb-*' -size +1000)" ]; do
        kill -0 $job || fail "the job ended early: $(cat log)"
        sleep 0.05
    done
}

# expect_failure WORDS COMMAND...: it must fail, say WORDS once, and leave only the old y.npy.
expect_failure() {
    local words=$1
    shift
    make_input y.npy 3 3
    cp y.npy old.npy
    ! "$@" >log 2>&1 || fail "no failure from: $*"
    expect_clean_end "$words"
}

expect_clean_end() {
    [ "$(grep -c -- "$1" log)" = 1 ] || fail "expected '$1' once, in: $(cat log)"
    cmp y.npy old.npy || fail "the old output has changed"
    [ -z "$(find . -name '.clb-*')" ] || fail "a draft is left"
}

#!/usr/bin/env bash
# clb eval in blocks, and on two devices.
# shellcheck source=tests/backend/stream/command.bash
. "$(dirname "$0")/command.bash"

echo "streaming gives the result of the whole, within the budget"
expect_single_device_result "$CLB" eval --max-memory 32K --stats stats.json
expect_stats 0 32768
expect_driver_result fortran "$CLB" eval
expect_stats 0 32768

echo "two devices share the blocks"
expect_single_device_result "$CLB" eval --device ref --device ref --stats stats.json
expect_stats '0 0' 1000000
export POCL_DEVICES='pthread pthread'
second=0
if "$CLB" select 0:1 >/dev/null 2>&1; then second=1; else echo "using one device twice"; fi
expect_driver_result c "$CLB" eval --device 0 --device $second
expect_stats '0 0' 32768
[ "$(stats device)" = "0:0 0:$second" ] || fail "the devices are $(stats device)"
unset POCL_DEVICES

echo "what exceeds the largest buffer streams by itself, be it a result or an intermediate"
export POCL_MEMORY_LIMIT=1 # GiB, of which a buffer may take a quarter
big=('a[:, None, None]*b[:, None] + b' "a=int32:$(count_to 65)" "b=int32:$(count_to 1024)")
total=$(((1024 * 1023 * (1024 * 65 * 32 + 65 * 1024)) / 2))
"$CLB" eval "${big[@]}" -o big.npy
"$CLB" eval 'sum(x)' x=big.npy | grep "($total)" || fail "the sum of the result is not $total"
rm big.npy
"$CLB" eval "sum(reshape((${big[0]}).T, (-1,)))" "${big[@]:1}" | grep "($total)" ||
    fail "the sum of the intermediate is not $total"
unset POCL_MEMORY_LIMIT

export CLB_DEVICE=ref
make_input x.npy 301 37
"$CLB" eval 'x - amax(x, 0)' x=x.npy -o whole.npy

echo "pipes, printing and --check work too"
"$CLB" eval 'x - amax(x, 0)' x=<(cat x.npy) -o - --max-memory 1K --check | cmp - whole.npy
diff <("$CLB" eval 'x.T*2' x=x.npy --max-memory 1.5KiB) <("$CLB" eval 'x.T*2' x=x.npy)

echo "a failure says why, and leaves the old output"
for size in 0 -1 12Q 1e3 M 1KK nan 99999999T; do
    expect_failure 'takes a size' "$CLB" eval x x=x.npy -o y.npy --max-memory=$size
done
expect_failure 'use -o' "$CLB" eval 'x[:, :, None, None]*x*x[:, :, None, None, None, None]' \
    x=x.npy --max-memory 1M
expect_failure 'cannot split' "$CLB" eval x+1 x=x.npy -o y.npy --max-memory 16
expect_failure 'absent/stats' "$CLB" eval x+1 x=x.npy -o y.npy --stats absent/stats.json
expect_failure 'no-such' "$CLB" eval x+1 x=x.npy -o y.npy --device ref --device no-such
expect_failure 'cannot write y.npy' bash -c 'ulimit -f 8; exec "$@"' - \
    "$CLB" eval x+1 x=x.npy -o y.npy --max-memory 4K

echo "so does Ctrl-C"
start_long_job "$CLB" eval
kill -INT $job
status=0
wait $job || status=$?
[ $status = 130 ] || fail "the status is $status, not that of SIGINT"
expect_clean_end 'interrupted; no output file was changed'

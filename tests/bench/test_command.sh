#!/bin/sh
# clb bench prints figures that agree with each other, and refuses what it does not know.
set -eu

"$CLB" bench bias outer queued_4x16 --rounds 1 --json | python3 -c '
import json, math, sys
results = json.load(sys.stdin)
bias, outer, queued = results["rows"]
rows = 4096 * results["device"]["scale"]
assert bias["bytes"] == 4 * (2 * rows * 4096 + 4096)
assert outer["bytes"] == 4 * (rows * 4096 + rows + 4096)
assert (bias["baseline"]["kind"], outer["baseline"]["kind"]) == ("copy", "fill")
assert (bias["rival"]["name"], queued["rival"]["name"]) == ("dividing", "bare_launch")
for row in bias, outer, queued:
    assert row["checked"] > 0 and row["mismatches"] == 0
    assert math.isclose(row["gb_per_second"] * 1e9 * row["seconds"], row["bytes"], rel_tol=0.01)
assert math.isclose(bias["share"] * bias["baseline"]["gb_per_second"], bias["gb_per_second"], rel_tol=0.01)
'
"$CLB" bench small_64x256 --device ref --rounds 1 | grep 'small_64x256 .* GB/s  right$'
"$CLB" bench small_64x256 --device ref --rounds 1 --check none | grep 'GB/s  unchecked$'
[ "$("$CLB" bench --list main | grep -c '^  ')" = 16 ]
[ "$("$CLB" bench --list layouts --seed 2)" != "$("$CLB" bench --list layouts)" ]

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
mkdir kept
"$CLB" bench small_64x256 --device ref --rounds 1 --keep kept
"$CLB" eval '(a + b == r).all()' a=kept/a.npy b=kept/b.npy r=kept/result-0.npy --device ref | grep True

for mistake in nothing_known --seed=x --check=some --rounds=0 --rounds=2x; do
    status=0
    message=$("$CLB" bench $mistake 2>&1) || status=$?
    [ $status = 2 ]
    echo "$message" | grep -F "'${mistake#*=}'"
done

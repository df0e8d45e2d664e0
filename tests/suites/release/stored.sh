#!/bin/bash
# stored.sh OLD_CLB NEW_CLB KEPT: the new build opens the files that the old one wrote, and those that
# an earlier release left in the folder KEPT.
set -euo pipefail
old=$1
new=$2
kept=$3
export XDG_CONFIG_HOME=$PWD/config XDG_CACHE_HOME=$PWD/cache CLB_CACHE=64M
unset CLB_DEVICE

# expect WHAT ACTUAL EXPECTED
expect() {
    [ "$2" = "$3" ] && return
    printf '%s:\n%s\ninstead of\n%s\n' "$1" "$2" "$3" >&2
    exit 1
}

for dtype in bool {u,}int{8,16,32,64} float{16,32,64}; do
    for view in x x.T 'x[1, 2]' 'x[:0]' 'x[None, :, None]'; do
        "$old" eval "$dtype($view)" x='float64:[[0,1.5,100],[3,0.1,7]]' -o old.npy --device ref
        printed=$("$old" eval x x=old.npy --device ref)
        for streaming in '' --max-memory=1K; do
            expect "the saved $dtype($view) reads as" \
                "$("$new" eval x x=old.npy --device ref $streaming)" "$printed"
        done
        "$new" eval x x=old.npy -o new.npy --device ref
        cmp old.npy new.npy
    done
done
echo ".npy files of every dtype open, and are saved again with the same bytes"

# Each holds [[0,1,100],[3,0,7]] in the dtype that it is named after.
for file in "$kept"/*.npy; do
    dtype=$(basename "$file" .npy)
    expect "$file reads as" "$("$new" eval x x="$file" --device ref)" \
        "$("$new" eval "x.to(torch.$dtype)" x='[[0,1,100],[3,0,7]]' --device ref)"
done

results=
outputs=()
for dtype in bool {u,}int{8,16,32,64} {b,}float16 float{32,64}; do
    results+="$dtype(x.T), "
    outputs+=(-o "old.safetensors:$dtype")
done
"$old" eval "$results" x='float64:[[0,1.5,100],[3,0.1,7]]' "${outputs[@]}" --device ref
cp old.safetensors updated.safetensors
"$new" eval x x=1 -o updated.safetensors:more --device ref
for dtype in ${results//(x.T),/}; do
    printed=$("$old" eval x x="old.safetensors:$dtype" --device ref)
    expect "the saved $dtype reads as" \
        "$("$new" eval x x="old.safetensors:$dtype" --device ref)" "$printed"
    expect "after an update, the release reads $dtype as" \
        "$("$old" eval x x="updated.safetensors:$dtype" --device ref)" "$printed"
done
echo "safetensors files of every dtype open, and the release opens them after an update"

# With no saved choice the default is PoCL, so `ref` shows that the file was read.
expect "the kept choice picks" "$(XDG_CONFIG_HOME=$kept "$new" select)" "$("$new" select ref)"
for selector in ref REF no-such-device,ref; do
    "$old" select "$selector" --save >/dev/null
    expect "the saved choice '$selector' picks" "$("$new" select)" "$("$new" select ref)"
done
for selector in 0 0:0 pocl; do
    "$old" select "$selector" --save >/dev/null
    expect "the saved choice '$selector' picks" "$("$new" select)" "$("$new" select pocl)"
done
echo "saved choices of device pick the same device"

# The cache is disposable, so the new build may ignore the old entries, but must not trip on them.
printed=$("$old" eval 'x*2 + 1' x='[1.5,2]')
[ -n "$(ls cache/clbroadcast)" ]
expect "with the old kernel cache, the result is" "$("$new" eval 'x*2 + 1' x='[1.5,2]')" "$printed"
echo "the old kernel cache does no harm"

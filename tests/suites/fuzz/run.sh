#!/bin/sh
# run.sh [SECONDS [TARGET...]]: builds the fuzzers with ASan and UBSan, and runs each for SECONDS
# (10). The targets are expr, index, literal, model, npy, safetensors and selector. A corpus grows
# from run to run under build/fuzz/corpus, and an input that fails is saved in build/fuzz.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
# shellcheck source=tools/setup.sh
. "$root/tools/setup.sh"

seconds=${1:-10}
[ $# = 0 ] || shift
[ $# != 0 ] || set -- expr index literal model npy safetensors selector
folder=$root/build/fuzz

need_build_packages libcmocka-dev clang libclang-rt-dev
[ -e "$folder/build.ninja" ] ||
    quietly cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_C_COMPILER=clang \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DBUILD_SHARED_LIBS=OFF -DCLB_WITH_MPI=OFF \
        -DCLB_SANITIZE=address,undefined,fuzzer-no-link

# The language's words, which mutation alone would take long to spell.
grep -oh '"[a-z][a-z_0-9]*"' "$root"/src/ops/table.c "$root"/src/lang/syntax/*.c >"$folder/words"
sed -n 's/^def \([a-z][a-z_0-9]*\).*/"\1"/p' "$root"/src/lang/library/*/*.clb >>"$folder/words"

for target; do
    quietly cmake --build "$folder" --target "fuzz_$target"
    corpus=$folder/corpus/$target
    mkdir -p "$corpus"
    if [ "$target" = npy ]; then
        cp "$root"/tests/data/npy/*.npy "$corpus"
    else
        split -l 1 "$here/seeds/$target.txt" "$corpus/seed-"
    fi
    # A seed is one line, in which \n stands for a program's line breaks.
    if [ "$target" = expr ]; then
        sed -i 's/\\n/\n/g' "$corpus"/seed-*
    fi
    log=$folder/$target.log
    if ! "$folder/tests/fuzz_$target" "$corpus" -max_total_time="$seconds" -timeout=60 \
        -max_len=2048 -dict="$folder/words" -artifact_prefix="$folder/$target-" \
        >"$log" 2>&1; then
        tail -n 80 "$log" >&2
        exit 1
    fi
    echo "$target: $(tail -n 1 "$log")"
done

#!/bin/sh
# compile.sh intel|xe2|amd|rdna3|rdna4|nvidia KERNEL.cl: compiles one kernel offline, and reads its assembly.
# write_kernels.c says what the kernel's name promises. The outputs go into a folder beside it.
# shellcheck disable=SC2086
set -eu
vendor=$1
kernel=$2
name=$(basename "$kernel" .cl)
out=${kernel%.cl}.$vendor
options=$(cat "$(dirname "$kernel")/options")
rm -rf "$out"
mkdir "$out"

fail() {
    echo "FAILED  $vendor $name: $*; see $out"
    exit 1
}

compile() {
    "$@" >>"$out/log" 2>&1 || fail "$(grep -m 3 -i error "$out/log" || true)"
}

# Each sets what a 128-bit load, a 128-bit store, a shuffle, the matrix unit's instruction and a
# spill look like in $out/asm.
intel() {
    device=$1
    compile env IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir="$out/dump" \
        ocloc compile -file "$kernel" -device $device -options "$options" -out_dir "$out"
    cat "$out"/dump/*.asm >"$out/asm"
    rm -r "$out/dump"
    load='read with xyzw|load\.ugm\.d(32x4|64x2)\.a'
    store='write with xyzw|store\.ugm\.d(32x4|64x2)\.a'
    shuffle='r\[a0\.'
    matrix='dpas\.8x8 '
    spill='^//\.(spill|private memory) size [1-9]'
}

amd() {
    compile "$1" -x cl $options -O3 -S -target amdgcn-amd-amdhsa -mcpu="$2" \
        --rocm-device-lib-path="$3" "$kernel" -o "$out/asm"
    load='global_load_(dwordx4|b128)'
    store='global_store_(dwordx4|b128)'
    matrix='v_(mfma|wmma)_f32_16x16x16'
    shuffle=ds_bpermute_b32
    spill='ScratchSize: [1-9]'
}

nvidia() {
    compile clang-15 -x cl $options -O3 -S -target nvptx64--nvidiacl -march=sm_80 \
        -Xclang -target-feature -Xclang +ptx70 \
        -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/nvptx64--nvidiacl.bc \
        "$kernel" -o "$out/kernel.ptx"
    compile ptxas -v -arch=sm_90 "$out/kernel.ptx" -o "$out/kernel.cubin"
    cat "$out/kernel.ptx" "$out/log" >"$out/asm"
    load='ld\.global(\.nc)?\.(v4\..32|v2\..64)'
    store='st\.global\.(v4\..32|v2\..64)'
    shuffle='shfl\.sync'
    matrix='mma\.sync\.aligned\.m16n8k16'
    spill=' [1-9][0-9]* bytes (stack frame|spill)'
    # LLVM 15 makes no PTX access of more than four elements, however the source spells it.
    if grep -Eq '^#define WIDTH (8|16)' "$kernel"; then
        load='ld\.global(\.nc)?\.v4\.'
        store='st\.global\.v4\.'
    fi
}

case $vendor in
intel) intel dg2 ;;
xe2) intel pvc ;; # which stands for it in this compiler
amd) amd clang-15 gfx90a "$(dirname "$(dpkg -L rocm-device-libs | grep '/ocml\.bc$')")" ;;
rdna3) amd clang-19 gfx1100 "$RDNA_DEVICE_LIBS" ;;
rdna4) amd clang-19 gfx1201 "$RDNA_DEVICE_LIBS" ;;
nvidia) nvidia ;;
*) fail "there is no such vendor" ;;
esac

case $name in
wide-*)
    grep -Eq "$load" "$out/asm" || fail "no 128-bit load"
    # A sum along rows writes one element for each work-group.
    grep -q '^#define VECTOR_DIM [1-9]' "$kernel" || grep -Eq "$store" "$out/asm" ||
        fail "no 128-bit store"
    # A default must have four loads in flight, unless a work-item has fewer vectors than that.
    if ! echo "$name" | grep -Eq -e '-([2-9]|long-indices)-[0-9]+$' &&
        ! grep -Eq '^#define (TILE_LINES|HELD [1-3]$)' "$kernel"; then
        count=$(python3 "$(dirname "$0")/in_flight.py" "$load" "$out/asm")
        [ "$count" -ge 4 ] || fail "only $count wide loads are in flight"
    fi
    ;;
esac
if grep -q '^#define SHUFFLES [2-9]' "$kernel"; then
    grep -Eq "$shuffle" "$out/asm" || fail "no shuffle"
fi
if grep -q '^#define MATRIX_UNIT [1-9]' "$kernel"; then
    grep -Eq "$matrix" "$out/asm" || fail "no instruction of the matrix unit"
fi
case $name in
wide-* | lean-*) ! grep -E -m 1 "$spill" "$out/asm" || fail "it spills registers" ;;
esac

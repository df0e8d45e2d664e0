#!/bin/sh
# tools/gpu-compilers.sh [--loops] [intel] [xe2] [amd] [rdna3] [rdna4] [nvidia]: compiles the GPU-shaped
# loops and every op for real GPUs, with no GPU, and checks the main loops' assembly. --loops leaves
# out the ops, which take most of the time. RDNA gets only the kernels that use its matrix unit, since
# `amd` stands for it otherwise. The assembly stays in build/release/gpu.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

kinds="wide lean ops"
if [ "${1:-}" = --loops ]; then
    kinds="wide lean"
    shift
fi

# It also sets the target that the kernels are planned for.
install_compiler() {
    case $1 in
    intel | xe2)
        target=intel-arc
        [ "$1" = intel ] || target=intel-xe2
        need_packages intel-opencl-icd
        ;;
    amd)
        target=amd-cdna
        need_packages clang-15 rocm-device-libs
        ;;
    rdna3 | rdna4)
        target=amd-$1
        need_packages clang-19
        need_conda rocm rocm-device-libs=6.4
        export RDNA_DEVICE_LIBS="$environment/lib/amdgcn/bitcode"
        ;;
    nvidia)
        target=nvidia
        need_packages clang-15 libclc-15
        PATH=$PATH:/usr/local/cuda/bin
        if ! command -v ptxas >/dev/null; then
            need_conda ptxas cuda-nvcc-tools
            PATH=$PATH:$environment/bin
        fi
        ;;
    *)
        say "there is no vendor '$1'; choose from intel xe2 amd rdna3 rdna4 nvidia"
        exit 2
        ;;
    esac
}

need_test_packages
build release
status=0
[ $# -gt 0 ] || set -- intel xe2 amd rdna3 rdna4 nvidia
for vendor; do
    install_compiler "$vendor"
    rm -rf "$folder/gpu/$vendor"
    mkdir -p "$folder/gpu/$vendor"
    cd "$folder/gpu/$vendor"
    quietly "$folder/tests/gpu_write_kernels" "$target" .
    kernels=$(for kind in $kinds; do ls "$kind"-*.cl; done)
    on_matrix_unit=$(grep -l '^#define MATRIX_UNIT [1-9]' wide-*.cl lean-*.cl || true)
    [ "${vendor#rdna}" = "$vendor" ] || kernels=$on_matrix_unit
    if ! grep -q '^#define SHUFFLES [2-9]' wide-*.cl || [ -z "$on_matrix_unit" ]; then
        echo "FAILED  $vendor: no kernel is planned with shuffles, or none with the matrix unit"
        status=1
    elif echo "$kernels" |
        xargs -n 1 -P "$(getconf _NPROCESSORS_ONLN)" "$root/tests/suites/gpu/compile.sh" "$vendor"; then
        echo "passed  $vendor: $(echo "$kernels" | wc -l) kernels"
    else
        status=1
    fi
done
exit $status

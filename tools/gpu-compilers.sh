#!/bin/sh
# tools/gpu-compilers.sh [--loops] [intel] [amd] [nvidia]: compiles the GPU-shaped loops and every
# op for real GPUs, with no GPU, and checks the main loops' assembly. --loops leaves out the ops,
# which take most of the time. The assembly stays in build/release/gpu.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

kinds="wide lean ops"
if [ "${1:-}" = --loops ]; then
    kinds="wide lean"
    shift
fi

install_compiler() {
    case $1 in
    intel) need_packages intel-opencl-icd ;;
    amd) need_packages clang-15 rocm-device-libs ;;
    nvidia)
        need_packages clang-15 libclc-15
        PATH=$PATH:/usr/local/cuda/bin
        if ! command -v ptxas >/dev/null; then
            need_conda ptxas cuda-nvcc-tools
            PATH=$PATH:$environment/bin
        fi
        ;;
    *)
        say "there is no vendor '$1'; choose from intel amd nvidia"
        exit 2
        ;;
    esac
}

need_test_packages
build release
rm -rf "$folder/gpu"
mkdir "$folder/gpu"
cd "$folder/gpu"
quietly "$root/tests/support/sandbox.sh" "$folder/sandbox" "$folder/tests/gpu_write_kernels" .
kernels=$(for kind in $kinds; do ls "$kind"-*.cl; done)

status=0
[ $# -gt 0 ] || set -- intel amd nvidia
for vendor; do
    install_compiler "$vendor"
    if echo "$kernels" |
        xargs -n 1 -P "$(getconf _NPROCESSORS_ONLN)" "$root/tests/suites/gpu/compile.sh" "$vendor"; then
        echo "passed  $vendor: $(echo "$kernels" | wc -l) kernels"
    else
        status=1
    fi
done
exit $status

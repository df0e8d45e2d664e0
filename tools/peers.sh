#!/bin/sh
# tools/peers.sh [OPTIONS] [WORKLOAD | SET]...: installs the newest NumPy, PyTorch, JAX, ONNX Runtime,
# tinygrad and numexpr from PyPI into the user's cache, and times them beside clb. See --help.
# tools/peers.sh functions [OPTIONS] [PATTERN]...: times every function against PyTorch on the CPU.
# tools/peers.sh interfaces [WORKLOAD]...: times a few through Python, C and the command.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_build_packages g++ # torch.compile compiles C++
build command

what=workloads
case ${1:-} in functions | interfaces) what=$1 && shift ;; esac

jax=jax
bare_python=
if [ "$what" = workloads ] && nvidia-smi -L >/dev/null 2>&1; then
    jax='jax[cuda13]'
    set -- --cuda "$@"

    # A container gets NVIDIA's OpenCL library, but not the file that names it.
    if [ -z "${OCL_ICD_VENDORS:-}" ] && ! grep -qs nvidia /etc/OpenCL/vendors/*.icd; then
        export OCL_ICD_VENDORS="$root/build/command/vendors/"
        mkdir -p "$OCL_ICD_VENDORS"
        cp /etc/OpenCL/vendors/*.icd "$OCL_ICD_VENDORS" 2>/dev/null || true
        echo libnvidia-opencl.so.1 >"$OCL_ICD_VENDORS/nvidia.icd"
    fi
    # Images for PyTorch set these. They would be taken for settings that hold a peer back.
    unset PYTORCH_VERSION PYTORCH_BUILD_VERSION PYTORCH_BUILD_NUMBER PYTORCH_HOME TORCH_CUDA_ARCH_LIST
    if ! find_conda; then
        need_packages python3-venv python3-dev # Triton compiles against Python's headers
        bare_python=python3
    fi
fi
need_newest torch "$jax" numpy scipy numexpr tinygrad matplotlib onnxruntime onnx onnxscript
install_wheel "$environment/bin/python"

export TORCHINDUCTOR_CACHE_DIR="$environment/inductor-cache"
python=$environment/bin/python clb=$root/build/command/clb output=$root/build/peers
case $what in
functions) exec "$python" "$root/tools/peers/sweep.py" --output "$output" "$@" ;;
interfaces) exec "$python" "$root/tools/peers/interfaces.py" --clb "$clb" "$@" ;;
*) exec "$python" "$root/tools/peers/compare.py" --clb "$clb" --output "$output" "$@" ;;
esac

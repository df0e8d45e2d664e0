#!/bin/sh
# tools/peers.sh [OPTIONS] [WORKLOAD | SET]...: installs the newest NumPy, PyTorch, JAX, ONNX Runtime,
# tinygrad and numexpr from PyPI into the user's cache, and times them beside clb. See --help.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_build_packages g++ # torch.compile compiles C++
build command

jax=jax
bare_python=
if nvidia-smi -L >/dev/null 2>&1; then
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
exec "$environment/bin/python" "$root/tools/peers/compare.py" \
    --clb "$root/build/command/clb" --output "$root/build/peers" "$@"

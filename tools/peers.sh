#!/bin/sh
# tools/peers.sh [OPTIONS] [WORKLOAD | SET]...: installs NumPy, PyTorch, JAX, tinygrad and numexpr
# into the user's cache, and times them side by side with clb. See --help.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_build_packages g++ # torch.compile compiles C++
build command

if nvidia-smi -L >/dev/null 2>&1; then
    need_conda peers-cuda pytorch-gpu=2.10 jax 'jaxlib=*=*cuda*' numexpr numpy scipy matplotlib-base pip
    set -- --cuda "$@"
else
    need_conda peers pytorch-cpu=2.10 jax numexpr numpy scipy matplotlib-base pip
fi
quietly "$environment/bin/python" -m pip install tinygrad==0.14.0
install_wheel "$environment/bin/python"

export TORCHINDUCTOR_CACHE_DIR="$environment/inductor-cache"
exec "$environment/bin/python" "$root/tools/peers/compare.py" \
    --clb "$root/build/command/clb" --output "$root/build/peers" "$@"

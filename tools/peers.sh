#!/bin/sh
# tools/peers.sh [OPTIONS] [WORKLOAD | SET]...: installs the newest NumPy, PyTorch, JAX, tinygrad and
# numexpr from PyPI into the user's cache, and times them side by side with clb. See --help.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/tools/setup.sh"

need_build_packages g++ # torch.compile compiles C++
build command

jax=jax
if nvidia-smi -L >/dev/null 2>&1; then
    jax='jax[cuda13]'
    set -- --cuda "$@"
fi
need_newest torch "$jax" numpy scipy numexpr tinygrad matplotlib
install_wheel "$environment/bin/python"

export TORCHINDUCTOR_CACHE_DIR="$environment/inductor-cache"
exec "$environment/bin/python" "$root/tools/peers/compare.py" \
    --clb "$root/build/command/clb" --output "$root/build/peers" "$@"

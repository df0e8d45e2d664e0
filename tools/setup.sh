# What the scripts share: installing what is missing, and building quietly. Source it, with $root
# set to the checkout. It writes only to standard error, and never reads standard input.
# shellcheck shell=sh disable=SC2154

say() {
    echo "clbroadcast: $*" >&2
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    output=$("$@" </dev/null 2>&1) && return
    echo "$output" >&2
    say "failed: $*"
    return 1
}

# need_packages NAME...: installs those of these Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        wanted="${wanted:-} $*"
        return 0
    fi
    missing=
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    sudo=
    if [ "$(id -u)" != 0 ]; then
        sudo=sudo
        if ! command -v sudo >/dev/null; then
            say "there is no sudo; as root, run: apt-get install$missing"
            return 0
        fi
    fi
    say "installing$missing"
    # The lock is for the two lanes of .ci/run.
    apt="$sudo flock /etc/apt env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300"
    # shellcheck disable=SC2086
    {
        # One broken source fails the update, though the others may hold all that is needed.
        quietly $apt update || true
        quietly $apt install --no-install-recommends $missing
    }
}

need_build_packages() {
    need_packages gcc libc6-dev cmake ninja-build pkg-config ocl-icd-opencl-dev pocl-opencl-icd \
        libjansson-dev libzip-dev "$@"
}

need_test_packages() {
    need_build_packages g++ git libcmocka-dev libclblast-dev libmpich-dev mpich python3 \
        python3-numpy libdlpack-dev locales
}

# build PRESET [OPTION...]: brings build/PRESET up to date. The options are CMake's.
build() {
    folder=$root/build/$1
    # CMake notices neither a moved checkout nor an optional library that was installed since.
    settings="$root $* $(command -v mpicc || true)"
    for module in jansson libzip; do
        settings="$settings $(pkg-config --modversion $module 2>&1 || true)"
    done
    if [ "$(cat "$folder/settings" 2>/dev/null)" != "$settings" ]; then
        say "building in $folder"
        rm -f "$folder/CMakeCache.txt"
        if ! quietly cmake -S "$root" --preset "$@"; then
            [ -z "${wanted:-}" ] || say "install your system's packages for these (Debian's names):$wanted"
            return 1
        fi
        echo "$settings" >"$folder/settings"
    fi
    quietly cmake --build "$folder"
}

# find_conda: sets $conda, if there is such a command.
find_conda() {
    conda=$(command -v micromamba || command -v mamba || command -v conda)
}

# need_conda NAME PACKAGE...: makes a conda-forge environment in the cache, and sets $environment.
need_conda() {
    environment=${XDG_CACHE_HOME:-$HOME/.cache}/clbroadcast-dev/$1
    shift
    [ "$(cat "$environment/.wanted" 2>/dev/null)" != "$*" ] || return 0
    find_conda || {
        say "install micromamba, mamba or conda, to get from conda-forge: $*"
        return 1
    }
    say "installing $* in $environment"
    action=create
    [ ! -d "$environment/conda-meta" ] || action=install
    quietly "$conda" $action -y -p "$environment" --override-channels -c conda-forge "$@"
    echo "$*" >"$environment/.wanted"
}

# need_newest PACKAGE...: installs or upgrades these from PyPI, as a user would, in a virtual
# environment in the cache, and sets $environment. Its Python is recent, or pip would pick older
# releases. That Python has no packages of its own, since torch.compile links with its libraries.
# $bare_python may name another.
need_newest() {
    if [ -z "${bare_python:-}" ]; then
        need_conda python python=3.14
        bare_python=$environment/bin/python
    fi
    environment=${XDG_CACHE_HOME:-$HOME/.cache}/clbroadcast-dev/pypi
    [ -e "$environment/bin/pip" ] || quietly "$bare_python" -m venv "$environment"
    say "bringing $* up to date in $environment"
    quietly "$environment/bin/python" -m pip install --upgrade --no-compile "$@"
}

# install_wheel PYTHON: brings the package's wheel in build/wheel/dist up to date, and installs it.
install_wheel() {
    say "building the Python package in $root/build/wheel"
    rm -rf "$root/build/wheel/dist"
    quietly "$1" -m pip install nanobind scikit-build-core 'cmake>=3.26'
    # Without isolation the tools stay where they were, so only what has changed is compiled.
    quietly "$1" -m pip wheel --no-build-isolation --no-deps --wheel-dir "$root/build/wheel/dist" \
        --config-settings "build-dir=$root/build/wheel/{wheel_tag}" "$root"
    quietly "$1" -m pip install --force-reinstall --no-deps "$root"/build/wheel/dist/*.whl
}

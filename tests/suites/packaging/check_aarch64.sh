#!/bin/sh
# Cross-compiles the library and the command for 64-bit Arm, the host of Mali and Adreno GPUs, and
# runs tests that need no driver under QEMU. There `char` is unsigned, a float that is out of range
# converts to another integer, and the maths library is another build.
set -eu
root=$(cd "$(dirname "$0")/../../.." && pwd)
. "$root/tools/setup.sh"

# The slowest under QEMU, such as those of the parser's limits, are left out.
tests="api_tensor api_view api_wrap_host base_file base_hash base_size clb_literal codegen_sections
    io_format io_npy_load io_npy_save lang_calls lang_views ops_numbers ops_promotion
    reference_accepts reference_values semantics_cases semantics_departures semantics_plain_numbers
    shape_layout shape_overlap shape_shape shape_view stream_grid"

folder=$root/build/aarch64
sdk=$folder/sdk

# apt, for Arm and with lists of its own, so that this machine's packages stay as they are.
arm_apt() {
    quietly apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o Dir::State::Lists="$sdk/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$sdk" "$@"
}

# The headers are portable, so only the two libraries are fetched.
fetch_libraries() (
    mkdir -p "$sdk/lists/partial" "$sdk/include" "$sdk/lib"
    cd "$sdk"
    arm_apt update || true # as in need_packages
    arm_apt download libcmocka0 ocl-icd-libopencl1
    for package in *.deb; do dpkg-deb -x "$package" .; done
    ln -sf /usr/include/CL /usr/include/cmocka.h include/
    cp -P usr/lib/aarch64-linux-gnu/lib*.so.* lib/
    ln -sf libcmocka.so.0 lib/libcmocka.so
    ln -sf libOpenCL.so.1 lib/libOpenCL.so
)

[ -e "$sdk/lib/libOpenCL.so" ] || fetch_libraries
quietly cmake -S "$root" --preset aarch64 -DCMAKE_FIND_ROOT_PATH="$sdk"
# shellcheck disable=SC2086
quietly cmake --build "$folder" --target clb $tests

# The loader finds no driver in an empty folder.
mkdir -p "$sdk/vendors"
export OCL_ICD_VENDORS="$sdk/vendors" TEST_REFERENCE_ONLY=1
# shellcheck disable=SC2086
ctest --test-dir "$folder" --output-on-failure --no-tests=error \
    --parallel "$(getconf _NPROCESSORS_ONLN)" --tests-regex "^($(echo $tests | tr ' ' '|'))\$"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$folder/clb" eval 'a + b' a='[1,2]' b=3 --device ref |
    grep -Fx 'tensor([4, 5])'

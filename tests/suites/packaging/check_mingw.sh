#!/bin/sh
# Cross-compiles and links the library for Windows, and compares the DLL's exports with the list.
set -eu
root=$(cd "$(dirname "$0")/../../.." && pwd)
. "$root/tools/setup.sh"

# No package holds OpenCL for MinGW. The headers are portable, and an import library is only a list
# of names, which this machine's loader has.
sdk=$root/build/mingw/opencl
mkdir -p "$sdk"
ln -sfn /usr/include/CL "$sdk/CL"
{
    echo "LIBRARY OpenCL.dll"
    echo EXPORTS
    nm -D --defined-only "$(cc -print-file-name=libOpenCL.so)" | sed -n 's/.* \(cl[A-Za-z0-9]*\).*/\1/p'
} >"$sdk/OpenCL.def"
x86_64-w64-mingw32-dlltool -d "$sdk/OpenCL.def" -l "$sdk/libOpenCL.a"

build mingw -DCMAKE_BUILD_TYPE=None -DOpenCL_INCLUDE_DIR="$sdk" -DOpenCL_LIBRARY="$sdk/libOpenCL.a"
x86_64-w64-mingw32-objdump -p "$root/build/mingw/libclbroadcast.dll" |
    sed -n '/Ordinal\/Name Pointer\] Table/,/^$/s/^[[:space:]]*\[[ 0-9]*\] //p' | LC_ALL=C sort |
    diff -u "$root/tests/suites/packaging/exported_symbols.txt" -
echo "libclbroadcast.dll links, and exports the listed symbols"

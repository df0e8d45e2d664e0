#!/bin/sh
# Each public header compiles by itself, twice over, as strict C11 and as C++11, and the main one
# brings in nothing of OpenCL.
set -eu
cd "$PROJECT_ROOT/include"
flags="-I. -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -fsyntax-only"

for header in clbroadcast/*.h; do
    program=$(printf '#include <%s>\n#include <%s>\ntypedef int not_empty;\n' "$header" "$header")
    # shellcheck disable=SC2086
    echo "$program" | "${CC:-cc}" -x c -std=c11 $flags -
    # shellcheck disable=SC2086
    echo "$program" | "${CXX:-c++}" -x c++ -std=c++11 $flags -
done

used=$("${CC:-cc}" -I. -M clbroadcast/clbroadcast.h)
! echo "$used" | grep -E 'CL/cl|dlpack'

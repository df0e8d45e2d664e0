#!/bin/sh
# The macros that spell lists take what callers have at hand, and views take a const tensor.
set -eu
cd "$PROJECT_ROOT/include"

# compile LANGUAGE STATEMENTS
compile() {
    compiler="${CC:-cc} -x c -std=c11"
    [ "$1" = c ] || compiler="${CXX:-c++} -x c++ -std=c++11 -Wsign-conversion"
    # shellcheck disable=SC2086
    $compiler -I. -Wall -Wpedantic -Wcast-qual -Werror -fsyntax-only - <<END
#include <clbroadcast/clbroadcast.h>
void f(clb_tensor **y, const clb_tensor *x, size_t count) { $2; }
END
}

for language in c c++; do
    compile $language "clb_eval(y, \"\", CLB_ARGS(x, $(seq -s, 63)));
        clb_expand(y, x, CLB_DIMS(count, -1)); clb_contiguous(y, x); clb_select(y, x, 0, 1);
        clb_status (*view)(clb_tensor **, clb_tensor *, int64_t) = clb_unsqueeze; (void)view"
    for count in 65 200; do
        compile $language "clb_eval(y, \"\", CLB_ARGS($(seq -s, $count)))" 2>&1 |
            grep -q 'error.*at_most_64_operands'
    done
done
if compile c++ 'clb_expand(y, x, CLB_DIMS(2.5))' 2>/dev/null; then
    echo "a float compiles as a size"
    exit 1
fi

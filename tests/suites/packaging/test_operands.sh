#!/bin/sh
# An op's macro compiles with tensors and numbers, and not with a pointer to anything else, which
# C++ would otherwise take for True.
set -eu
cd "$PROJECT_ROOT/include"

# compiles LANGUAGE OPERAND...: whether a function that passes each operand to an op compiles.
# Warnings are off, so that only an error counts.
compiles() {
    if [ "$1" = c ]; then
        compiler="${CC:-cc} -x c -std=c11"
    else
        compiler="${CXX:-c++} -x c++ -std=c++11"
    fi
    shift
    # shellcheck disable=SC2086
    {
        cat <<'END'
#include <clbroadcast/clbroadcast.h>
#ifdef __cplusplus
template <class T> struct converts { operator T() const; int member; };
#endif
void f(clb_tensor *x, const clb_tensor *constant, float *data, void *raw, clb_context *ctx)
{
    clb_tensor *y;
    float array[2];
END
        printf '    clb_add(&y, x, %s);\n' "$@"
        echo '}'
    } | $compiler -I. -w -fsyntax-only -
}

refuses() {
    language=$1
    shift
    for operand; do
        if compiles "$language" "$operand" 2>/dev/null; then
            echo "clb_add(&y, x, $operand) compiles as $language"
            exit 1
        fi
    done
}

for language in c c++; do
    compiles $language x constant 0 1U 2LL 0.5 0.5F "'a'" '(short)1' '(bool)data' 'data[0]' 'array[0]' \
        '(bool)raw' '(bool)ctx' '(bool)f' CLB_FLOAT32 'clb_operand_none()'
    refuses $language data array raw ctx '&x' '"text"' '(const double *)raw' f
done
compiles c++ nullptr 'converts<clb_tensor *>()' 'converts<const clb_tensor *>()' \
    'converts<bool>()' 'converts<double>()' 'converts<clb_operand>()' '(bool)&converts<int>::member'
refuses c++ 'converts<float *>()' '&converts<int>::member'

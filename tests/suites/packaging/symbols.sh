#!/bin/sh
# symbols.sh LIBRARY [FILES_LIBRARY]: the shared library exports what the headers declare and
# exported_symbols.txt lists, no more and no less, and needs nothing that it should not. The
# companion exports what files.h declares.
#
# A new function gets a line in the list. A line is never removed within a major version.
set -eu
export LC_ALL=C
library=$1
list=$(dirname "$0")/exported_symbols.txt
status=0

# refuse WHAT LINES: fails the test if there are any lines.
refuse() {
    [ -n "$2" ] || return 0
    printf '%s:\n%s\n' "$1" "$2"
    status=1
}

exports_of() {
    nm -D --defined-only "$1" | awk '{print $3}' | sort
}

declared_with() {
    cat "$PROJECT_ROOT"/include/clbroadcast/*.h "$PROJECT_ROOT"/include/clbroadcast/detail/bindings.h |
        grep -v '^#' | tr '\n' ' ' |
        grep -o "$1 [^;(]*(" | sed 's/.*[ *]\([a-z0-9_]*\)($/\1/' | sort
}

exported=$(exports_of "$library")
declared=$(declared_with CLB_API)
if [ $# -gt 1 ]; then
    refuse "Only in files.h, or only in the companion's exports" \
        "$({ exports_of "$2" && declared_with CLB_FILES_API; } | sort | uniq -u)"
fi

refuse "The list (<) differs from the exports (>)" "$(echo "$exported" | diff "$list" - || true)"
refuse "The list (<) differs from the headers (>)" "$(echo "$declared" | diff "$list" - || true)"
refuse "Exported without the prefix" "$(echo "$exported" | sed '/^clb_/d')"

dynamic=$(objdump -p "$library")
refuse "Wrong soname" "$(echo "$dynamic" | awk '$1 == "SONAME" { name = $2 }
    END { if (name != "libclbroadcast.so.1") print "[" name "]" }')"
refuse "Links more than OpenCL and the C library" "$(echo "$dynamic" |
    awk '$1 == "NEEDED" && $2 !~ /^(libOpenCL|libm|libc|libpthread)\.so|^ld-linux/')"
refuse "The library must never print, exit or abort" "$(nm -D --undefined-only "$@" |
    sed 's/.* //; s/@.*//' |
    grep -Ex 'stdout|stderr|puts|(__)?v?printf(_chk)?|perror|_?exit|abort|__assert_fail' || true)"
exit $status

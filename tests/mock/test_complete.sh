#!/bin/sh
# A call that the mock does not wrap would escape the injected faults and the count of objects.
set -eu
cd "$PROJECT_ROOT"
status=0
calls=$(grep -rhoE '\<cl[A-Z][A-Za-z]+\(' src | tr -d '(' | sort -u)
[ -n "$calls" ]
for call in $calls; do
    if ! grep -qE "^(WRAP|PASS|COUNT)\($call," tests/mock/*.c; then
        echo "the mock does not wrap $call"
        status=1
    fi
done
exit $status

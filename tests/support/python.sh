#!/bin/sh
# python.sh MODULE SCRIPT ARGS...: runs a script with the first Python that has MODULE, or skips.
# $CLB_PYTHON, if set, is tried first. The script can import the modules of this folder.
set -eu
module=$1
shift
PYTHONPATH=$(dirname "$0")${PYTHONPATH:+:$PYTHONPATH}
export PYTHONPATH
for python in "${CLB_PYTHON:-}" /usr/bin/python3 python3 \
    "${HOME:-}/.cache/clbroadcast-dev/pypi/bin/python3"; do
    if "$python" -c "import importlib.util as u; assert u.find_spec('$module')" 2>/dev/null; then
        exec "$python" -B "$@"
    fi
done
echo "skipped: no Python has $module"
exit 77

#!/bin/sh
# tools/report.sh [SELECTOR] [OPTION...]: builds clb, and runs `clb report` on one device (by default,
# the one that clb picks). It writes build/report.md, unless -o names another file.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

case ${1:--} in
-*) ;;
*) set -- --device "$@" ;;
esac
case " $* " in
*" -o "* | *" --output"*) ;;
*) set -- "$@" --output "$root/build/report.md" ;;
esac
exec "$root/tools/run.sh" report "$@"

#!/bin/sh
# check_program.sh PAGE PROGRAM: the program must print exactly the page's `text` blocks.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$(dirname "$0")/blocks.sh" text "$PROJECT_ROOT/$1" >"$work/shown"
"$2" >"$work/printed"
diff -u "$work/shown" "$work/printed"

#!/bin/sh
# check_page.sh PYTHON PAGE: runs the page's `python` blocks as one program. Each line that it
# prints must be the comment after a call of print.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$(dirname "$0")/../suites/docs/blocks.sh" python "$2" >"$work/page.py"
sed -n 's/^ *print(.*)  *# //p' "$work/page.py" >"$work/shown"
(cd "$work" && "$1" page.py) >"$work/printed"
test -s "$work/shown"
diff -u "$work/shown" "$work/printed"

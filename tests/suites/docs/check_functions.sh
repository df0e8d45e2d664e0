#!/bin/sh
# The page of functions is what the command writes, and every function on it has a summary.
set -eu
page=$PROJECT_ROOT/docs/functions.md
if ! "$CLB" functions --markdown | diff -u "$page" -; then
    echo "The page is out of date. Run: clb functions --markdown > docs/functions.md"
    exit 1
fi
if grep '` |  |$' "$page"; then
    echo "These functions need a docstring."
    exit 1
fi

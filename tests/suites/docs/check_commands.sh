#!/bin/sh
# check_commands.sh PAGE...: replays each page's `console` blocks, and compares the transcripts.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for page; do
    "$(dirname "$0")/blocks.sh" console "$PROJECT_ROOT/$page" >"$work/shown"
    sed -n 's/^\$ //p' "$work/shown" | while IFS= read -r command; do
        printf '$ %s\n' "$command"
        # Some commands show an error, which the transcript then pins.
        (cd "$work" && eval "\"\$CLB\" ${command#* }") 2>&1 </dev/null || true
    done >"$work/printed"
    diff -u "$work/shown" "$work/printed"
done

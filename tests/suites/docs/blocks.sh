#!/bin/sh
# blocks.sh LANGUAGE PAGE: prints the page's fenced blocks in that language. Fails if it has none.
awk -v fence="\`\`\`$1" '
    /^```/ { inside = ($0 == fence); next }
    inside { print; found = 1 }
    END { exit !found }
' "$2"

#!/bin/sh
# The manual's links lead to files and headings that exist, and the README lists every page.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"

prose() { awk '/^ *```/ { inside = !inside } !inside' "$1"; }

# The anchors that GitHub gives a page's headings.
anchors() {
    prose "$1" | sed -n 's/^##* //p' | tr '[:upper:]' '[:lower:]' | sed 's/[^a-z0-9 _-]//g; s/ /-/g'
}

for page in README.md docs/*.md; do
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    prose "$page" | sed 's/`[^`]*`//g' | grep -o ']([^)]*)' | sed 's/^](//; s/)$//' |
        while read -r link; do
            case $link in
            https://*) continue ;;
            \#*) target=$page ;;
            *) target=$(dirname "$page")/${link%%#*} ;;
            esac
            if [ ! -e "$target" ]; then
                fault "$page: $link leads to no file"
            elif [ "${link#*#}" != "$link" ] && ! anchors "$target" | grep -qxF "${link#*#}"; then
                fault "$page: $link leads to no heading"
            fi
        done
done

for page in docs/*.md; do
    sed -n '/^## The manual/,$p' README.md | grep -qF "]($page)" ||
        fault "the README's index lacks $page"
done
verdict

#!/bin/sh
# No two libraries define one name. Shared ones hide such a clash, and it stops a static link.
set -eu
# Only those that the Makefile still names, since a source that is removed leaves its object.
objects=$(grep -o -E '[a-z_/]+/(libcore|libdavit[a-z_]*)_la-[a-z0-9_]+\.lo' Makefile | sort -u |
    sed -E 's|(.*)/(.*)lo$|\1/\2o \1/.libs/\2o|' | xargs ls 2>/dev/null || :)
# A build with both kinds of library has each object twice.
# shellcheck disable=SC2086 # a list
nm -A -g --defined-only $objects | sed 's|/\.libs/|/|; s|:[0-9a-f]* | |' | sort -u | awk '
    $2 ~ /[BDRT]/ && $3 ~ /^(dvt|davit)_/ {
        names++
        if ($3 in home && home[$3] != $1) { print $3 " is in " home[$3] " and " $1; clash = 1 }
        home[$3] = $1
    }
    END { if (!names) print "found no names"; exit clash || !names }'

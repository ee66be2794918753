#!/bin/sh
# No two libraries define one name. Shared ones hide such a clash, and it stops a static link.
set -eu
objects=$(find src fortran -name 'libcore_la-*.o' -o -name 'libdavit*_la-*.o')
# A build with both kinds of library has each object twice.
# shellcheck disable=SC2086 # a list
nm -A -g --defined-only $objects | sed 's|/\.libs/|/|; s|:[0-9a-f]* | |' | sort -u | awk '
    $2 ~ /[BDRT]/ && $3 ~ /^(dvt|davit)_/ {
        names++
        if ($3 in home && home[$3] != $1) { print $3 " is in " home[$3] " and " $1; clash = 1 }
        home[$3] = $1
    }
    END { if (!names) print "found no names"; exit clash || !names }'

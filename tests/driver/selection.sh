#!/bin/sh
# A name that selects no test is an error, even among names that do.
set -euf
cd "${top_builddir:?}"
select_programs() { sh "${top_srcdir:?}/tests/run" --programs "$@" 2>&1; }

# refused NAME ARGUMENT...
refused() {
    name=$1 && shift
    if said=$(select_programs "$@"); then echo "'$*' selected $said" && exit 1; fi
    [ "$said" = "tests/run: no test matches '$name'" ] || { echo "'$*' gave: $said" && exit 1; }
}

select_programs tests/driver 'tests/*/verdicts.sh'
refused tests/drivers tests/driver tests/drivers
refused 'none*' 'none*' tests/driver
refused tests/driver --mpi tests/driver

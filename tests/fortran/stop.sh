#!/bin/sh
# Without stat=, a failure prints its line and stops the program.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"

stops '^davit_copy: ' "${top_builddir:?}/tests/fortran/stop" array
stops '^davit_device_set: ' "$top_builddir/tests/fortran/stop" plain

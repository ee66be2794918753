#!/bin/sh
# Without stat=, a failure on one rank stops them all.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
need_ranks

stops '^davit_device_set: ' on_ranks 3 "${top_builddir:?}/tests/fortran/stop_mpi"

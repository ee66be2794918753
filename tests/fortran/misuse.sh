#!/bin/sh
# Calls that would misread their arguments, or write to a temporary, do not compile.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
cd "$work"

# shellcheck disable=SC2086 # a compiler may be several words
compiles() {
    printf '%s\n' "$uses" 'use iso_fortran_env' "$declarations" 'real :: a(4)' 'integer :: s' \
        'integer(int64) :: wide' "call $1" 'end' >call.f90
    $compiler -I"${top_builddir:?}/fortran" -c call.f90 >log 2>&1
}

# only GOOD BAD
only() {
    compiles "$1" || fail "call $1: $(cat log)"
    if compiles "$2"; then fail "this compiles: call $2"; fi
}

compiler=$FC uses='use davit' declarations='type(davit_kernel) :: k; type(davit_event) :: e'
eight=a,a,a,a,a,a,a,a
only 'davit_copy(a, a, stat=s)' 'davit_copy(a, a, stat=wide)'
# ifx converts an integer that is passed by value, with a warning.
case $FC_NAME in ifx*) ;; *) only 'davit_device_set(s)' 'davit_device_set(wide)' ;; esac
only 'davit_copy(a(1:2), a(3:4))' 'davit_copy(a([1, 2]), a(3:4))'
only 'davit_event_sync(e)' 'davit_stream_sync(e)'
only "davit_launch(k, [1], $eight,$eight,$eight,$eight)" \
    "davit_launch(k, [1], $eight,$eight,$eight,$eight, [1])"

[ -z "$MPI_FORTRAN_MISSING" ] || exit 0
compiler=$MPIFC uses='use davit_mpi'
declarations='type(davit_comm) :: c; type(davit_request) :: r; type(davit_halo) :: h'
only 'davit_irecv(a, 0, 0, c, r)' 'davit_irecv(-a, 0, 0, c, r)'
only 'davit_halo_start(h, a)' 'davit_halo_start(h, -a)'
only 'davit_send(a, s, s, c)' 'davit_send(a, wide, s, c)'
only 'davit_send(a, s, s, c)' 'davit_send(a, s, wide, c)'
only 'davit_comm_create(c, s)' 'davit_comm_create(c, wide)'
only 'davit_halo_finish(h, stat=s)' 'davit_halo_finish(h, stat=wide)'

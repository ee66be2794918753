#!/bin/sh
# The installed libraries export only their own names and need only what they promise to.
set -eu
libdir=$($PKG_CONFIG --variable=libdir davit)
[ -f "$libdir/libdavit.so" ] || { echo "the shared libraries were not built" && exit 77; }

fail() { echo "$*" && exit 1; }
exports() { nm -D --defined-only --with-symbol-versions "$1" | awk '{ print $3 }'; }
dynamic() { readelf -d "$2" | sed -n "s/.*($1).*\\[\\(.*\\)\\]/\\1/p"; }

check_soname() {
    dynamic SONAME "$libdir/$1" | grep -q "^$1\\.[0-9]" || fail "$1 has no versioned soname"
}

# gfortran names what a module holds __MODULE_MOD_NAME. The version nodes are symbols too.
check_library() {
    check_soname "$1"
    public='(davit_[a-z]|__davit_).*@@DAVIT_[0-9]+' private='davit__.*@@DAVIT_PRIVATE_[0-9.]+'
    exports "$libdir/$1" | grep -q -x -E "$public" || fail "$1 exports no davit_ symbol"
    if exports "$libdir/$1" | grep -v -x -E "$public|$private|DAVIT_[0-9A-Z_.]+"; then
        fail "$1 exports the symbols above"
    fi
}

check_fortran_library() {
    case $FC_NAME in gfortran*) check_library "$1" ;; *) check_soname "$1" ;; esac
}

check_plugin() {
    plugin=$libdir/davit/$1
    [ "$(exports "$plugin")" = davit_plugin_v1 ] || fail "$1 exports: $(exports "$plugin")"
    if nm -D --undefined-only "$plugin" | grep -E ' (davit|dvt)_'; then
        fail "$1 needs the symbols above from the core"
    fi
    if dynamic 'RU*N*PATH' "$plugin" | grep stubs; then fail "$1 would load the driver's stub"; fi
}

check_library libdavit.so
[ -n "$MPI_MISSING" ] || check_library libdavit-mpi.so
[ -n "$FORTRAN_MISSING" ] || check_fortran_library libdavit-fortran.so
[ -n "$MPI_FORTRAN_MISSING" ] || check_fortran_library libdavit-mpi-fortran.so
[ -n "$CUDA_MISSING" ] || check_plugin davit-cuda.so
[ -n "$HIP_MISSING" ] || check_plugin davit-hip.so

# A compiler that is itself an MPI wrapper may link MPI into everything.
banned='cuda|nvrtc|hip|stdc\+\+|gfortran'
[ "$MPICC" = "$CC" ] || banned="$banned|mpi"
if dynamic NEEDED "$libdir/libdavit.so" | grep -E "$banned"; then
    fail "libdavit needs the libraries above"
fi

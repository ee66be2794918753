#!/bin/sh
# find_package(Davit) serves projects of one language, and says why when it cannot.
set -eu
command -v cmake >/dev/null || { echo "there is no cmake" && exit 77; }
libdir=$($PKG_CONFIG --variable=libdir davit)
prefix=$($PKG_CONFIG --variable=prefix davit)
version=$($PKG_CONFIG --modversion davit)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# configure LANGUAGE LINE...: a language keeps its build directory, so its compiler is probed once.
configure() {
    mkdir -p "$1"
    language=$1 && shift
    printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' "project(user $language)" "$@" \
        >"$language/CMakeLists.txt"
    cmake -S "$language" -B "$language/build" -DDavit_DIR="$libdir/cmake/Davit" >log 2>&1
}
fail() { cat log && echo "$*" && exit 1; }
accepts() { configure "$@" || fail "this was refused: $*"; }
builds() { accepts "$@" && { cmake --build "$1/build" >log 2>&1 || fail "this did not build: $*"; }; }

# refuses MESSAGE LANGUAGE LINE...
refuses() {
    message=$1 && shift
    if configure "$@"; then fail "this was accepted: $*"; fi
    tr -s ' \n' '  ' <log | grep -q -F -e "$message" || fail "the message lacks: $message"
}

# Only this copy is looked at, whatever else is installed.
wants() { echo "find_package(Davit $* REQUIRED NO_DEFAULT_PATH)"; }

accepts NONE "$(wants "$version" EXACT)" "$(wants 0.1)" "$(wants OPTIONAL_COMPONENTS fortran)"
refuses "version: $version" NONE "$(wants 0.999)"
refuses "version: $version" NONE "$(wants 999)"
refuses 'no such component' NONE "$(wants COMPONENTS fortan)"
refuses 'davit-loops is not available' NONE "$(wants)" 'davit_enable_loops(a)'

if [ -n "$MPI_MISSING" ]; then
    refuses 'built without it' NONE "$(wants COMPONENTS mpi)"
else
    mkdir C
    printf '#include <davit_mpi.h>\nint main(void) { %s }\n' \
        'MPI_Init(0, 0); return !davit_transport_name(DAVIT_TRANSPORT_IPC);' >C/a.c
    builds C "$(wants COMPONENTS mpi)" 'add_executable(a a.c)' 'target_link_libraries(a Davit::mpi)'
fi

[ -z "$FORTRAN_MISSING" ] || { refuses 'built without it' NONE "$(wants COMPONENTS fortran)" && exit; }
refuses 'has not enabled Fortran' NONE "$(wants COMPONENTS fortran)"
[ -n "$MPI_FORTRAN_MISSING" ] || builds Fortran "$(wants COMPONENTS mpi_fortran)" \
    "add_executable(a \"${top_srcdir:?}/tests/install/tour.f90\")" \
    'target_link_libraries(a Davit::mpi_fortran)'

# A copy that has only the package and its libraries, with modules as foreign as another compiler's.
moduledir=$($PKG_CONFIG --variable=moduledir davit-fortran)
copy=$work/copy/${libdir#"$prefix"}
mkdir -p "$copy/${moduledir#"$libdir"}" "$copy/cmake"
cp -R "$libdir/cmake/Davit" "$copy/cmake"
ln -s "$libdir"/libdavit.* "$copy"
installed=$libdir libdir=$copy
refuses 'libdavit-fortran' NONE "$(wants COMPONENTS fortran)"
ln -s "$installed"/libdavit-fortran.* "$copy"
echo '!mod' >"$copy/${moduledir#"$installed"}/davit.mod"
refuses "its modules were built by $FC_NAME" Fortran "$(wants COMPONENTS fortran)"

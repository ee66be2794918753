#!/bin/sh
# Each installed header compiles by itself, as C11 and as C++.
# shellcheck disable=SC2086 # compilers and flags hold several words
set -eu
includedir=$($PKG_CONFIG --variable=includedir davit)
flags="-Wall -Wextra -Wpedantic -Wshadow -Werror -fsyntax-only $($PKG_CONFIG --cflags davit)"

# MPI's own header is not under test, nor are the C++ bindings that it may bring.
mpi="$(echo "$MPI_CPPFLAGS" | sed 's/-I/-isystem /g') -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"

cd "$includedir"
for header in davit.h davit_mpi.h davit/*.h; do
    [ "$header" != davit_mpi.h ] || [ -z "$MPI_MISSING" ] || continue
    echo "$header"
    echo "#include <$header>" | $CC -x c -std=c11 $flags $mpi -
    [ -z "$CXX" ] || echo "#include <$header>" | $CXX -x c++ -std=c++11 $flags $mpi -
done

# The dialect is C++ only to a GPU's compiler, which tests/module gives it to.
echo davit_kernel.h
echo '#include <davit_kernel.h>' | $CC -x c -std=c11 $flags -

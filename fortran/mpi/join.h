/* What the C behind module davit_mpi shares. */
#ifndef DVT_FORTRAN_MPI_JOIN_H
#define DVT_FORTRAN_MPI_JOIN_H

#include "fortran/c/binding.h"
#include "mpi/private.h"

/* A rank whose Fortran arguments are bad still makes its call, with no view, so that the
 * others fail too and do not hang. Without stat= it stops the job instead. */
#define DVT_JOIN_TO_FAIL(call)    \
    do {                          \
        if (stat) {               \
            davit__quiet_begin(); \
            (void)(call);         \
            davit__quiet_end();   \
        }                         \
    } while (0)

#endif

/* The few calls of NCCL and RCCL that the ccl transport makes. They are found at run time, so no
 * build needs either library. */
#ifndef DVT_MPI_CCL_LIBRARY_H
#define DVT_MPI_CCL_LIBRARY_H

#include "mpi/comm.h"

typedef struct dvt_ccl_id {
    char bytes[128];
} dvt_ccl_id;

enum { DVT_CCL_BYTE = 0 }; /* ncclChar */

/* All give 0 on success. */
typedef struct dvt_ccl_library {
    int (*make_id)(dvt_ccl_id *id);
    int (*join)(void **comm, int size, dvt_ccl_id id, int rank);
    int (*abort)(void *comm);
    int (*group_start)(void);
    int (*group_end)(void);
    int (*send)(const void *data, size_t count, int type, int peer, void *comm, void *stream);
    int (*receive)(void *data, size_t count, int type, int peer, void *comm, void *stream);
    const char *(*describe)(int error);
} dvt_ccl_library;

/* Whether the back end has such a library, or DAVIT_CCL_LIBRARY names one. */
bool dvt_ccl_applies(void);

/* The library stays loaded, since it has threads and exit handlers of its own. */
davit_status dvt_ccl_load(dvt_ccl_library *library);

davit_status dvt_ccl_status(const dvt_ccl_library *library, int error, const char *call);

#endif

/* Requests for other parts of the MPI layer, which end in davit_wait() and its kin. */
#ifndef DVT_MESSAGE_REQUEST_H
#define DVT_MESSAGE_REQUEST_H

#include "mpi/comm.h"

typedef struct dvt_task_kind {
    const char *what; /* for dvt_waiter */
    /* Never waits. True once `finish` needs no other rank, and is then not called again. */
    bool (*poll)(void *task);
    /* Tells the waiter what the task needs, where the wait cannot end without it. */
    void (*name_needs)(void *task, dvt_waiter *waiter);
    /* Delivers and frees the task, also on failure. */
    davit_status (*finish)(void *task);
    /* From davit_finalize(). */
    void (*abandon)(void *task);
} dvt_task_kind;

/* Counts in comm->users. On failure the task stays the caller's. Its info is that of a receive from
 * MPI_PROC_NULL. */
davit_status dvt_request_create(davit_request *request, dvt_comm *comm, const dvt_task_kind *kind,
                                void *task);

#endif

/* What the plans share. */
#ifndef DVT_MPI_PLAN_H
#define DVT_MPI_PLAN_H

#include "mpi/engine/engine.h"
#include <string.h>

/* records.c */

/* An array that grows. Running out of memory is remembered, so that it is checked once. */
typedef struct dvt_records {
    size_t size; /* of a record; the rest starts zeroed */
    void *at;
    size_t count, room;
    davit_status status;
} dvt_records;

#define DVT_RECORDS(type) ((dvt_records){.size = sizeof(type)})

/* Makes room for `more`, and says whether all is well. */
bool dvt_records_reserve(dvt_records *records, size_t more);

/* Appends a record of `size` bytes, which is a constant in DVT_RECORDS_ADD(). */
static inline void dvt_records_add(dvt_records *records, const void *record, size_t size)
{
    if (records->count < records->room || dvt_records_reserve(records, 1))
        memcpy((char *)records->at + records->count++ * size, record, size);
}
#define DVT_RECORDS_ADD(records, type, ...) \
    dvt_records_add(records, &(type){__VA_ARGS__}, sizeof(type))

/* Orders records that consist of 8-byte words by the int64_t at `offset`. Equal ones keep their
 * order. It gives the records' status. */
davit_status dvt_records_sort(dvt_records *records, size_t offset);
void dvt_records_free(dvt_records *records);

/* Collective, as dvt_post(). A record begins with an int64_t rank: it goes there, and arrives with
 * its sender's rank instead. `out` is freed; `in` is the caller's to free, whatever the status. */
davit_status dvt_records_post(dvt_records *in, const dvt_comm *comm, davit_status status,
                              dvt_records *out);

/* plan.c */

/* The first member of a plan. */
typedef struct dvt_plan_base {
    dvt_comm *comm;
    dvt_engine *engine;
    const dvt_class *class;
    void *handle;
    int *ranks; /* the neighbours, ascending; this rank may be one */
    size_t count, room;
} dvt_plan_base;

davit_status dvt_plan_add(dvt_plan_base *front, int rank);

/* The position of a rank among the neighbours, or of the first that is higher. */
size_t dvt_plan_place(const dvt_plan_base *front, int rank);
bool dvt_plan_has(const dvt_plan_base *front, int rank);

/* Collective. Makes the engine, and moves the plan that begins with `draft` to the heap, behind a
 * handle. After a failure the draft is still the caller's. */
davit_status dvt_plan_open(void **handle, const dvt_class *class, dvt_plan_base *draft, size_t size,
                           const char *what);

/* Releases what a draft or a plan has in its front. */
davit_status dvt_plan_close(dvt_plan_base *front);

/* Frees a plan once `empty` has released its parts. NULL is a handle that was not found. */
davit_status dvt_plan_destroy(void *plan, davit_status (*empty)(void *plan));

/* Refuses the fields of an exchange if any two have a byte in common. */
davit_status dvt_fields_check_apart(const davit_view *fields, int count);

/* dvt_engine_begin() for the stream argument of a public call. */
davit_status dvt_plan_begin(const dvt_plan_base *front, davit_stream given);

/* These take NULL for a handle that was not found. */
davit_status dvt_plan_finish(const dvt_plan_base *front, davit_stream handle);
davit_status dvt_plan_query(davit_transport_info *info, const dvt_plan_base *front, int rank);

#endif

/* Gather-scatter on unstructured meshes. Part of davit_mpi.h.
 *
 * A plan says which entries of a rank's arrays are copies of which others. Values are combined in
 * an order that the plan fixes, so results have the same bits in every run and on every back end.
 */
#ifndef DAVIT_GS_H
#define DAVIT_GS_H

#include "comm.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_gs_handle *davit_gs;

typedef struct davit_gs_options {
    size_t size;
    /* The components of a field are its leading axes, as in u(3, n). By default they are its
     * trailing ones, as in u(n, 3). */
    bool components_first;
    /* For lists: the index of the first entry, 0 as in C or 1 as in Fortran. */
    int64_t base;
    /* For ids: a flag on the host for each entry, which marks exactly one copy of each id as its
     * owner. By default that is the first copy on the lowest rank. */
    const bool *owned;
} davit_gs_options;

/* Collective. Makes a plan on the current device from the global id of each entry: integers of any
 * type, in a view of any rank in any memory, which is read during the call. Entries with one id are
 * copies of each other, within a rank too. A negative id leaves its entry out. Release the plan
 * with davit_gs_destroy().
 * Errors: DAVIT_ERROR_TYPE; DAVIT_ERROR_MISMATCH for an id with no owner or with several. */
davit_status davit_gs_create(davit_gs *gs, davit_comm comm, const davit_view *ids,
                             const davit_gs_options *options);

/* One list of indices for each neighbour. */
typedef struct davit_gs_lists {
    const int64_t *counts; /* the length of each list */
    davit_view indices;    /* the lists, one after the other: integers of any type, anywhere */
} davit_gs_lists;

/* Collective. As davit_gs_create(), for arrays of `entries` entries and `neighbour_count`
 * distinct ranks, of which this rank may be one. The nth entry that a rank sends to another is
 * the owner of the nth that the other receives from it. Indices may repeat. `recv` is NULL
 * where the lists are mutual: each then names the entries that both ranks hold, and all three
 * flows do the same. Other lists do not take DAVIT_FLOW_BOTH.
 * Errors: DAVIT_ERROR_BOUNDS for an index out of range; DAVIT_ERROR_SHAPE if the counts do not
 * add up to the indices; DAVIT_ERROR_MISMATCH if two ranks' counts differ. */
davit_status davit_gs_create_lists(davit_gs *gs, davit_comm comm, int64_t entries,
                                   int neighbour_count, const int *ranks,
                                   const davit_gs_lists *send, const davit_gs_lists *recv,
                                   const davit_gs_options *options);

/* Collective over neighbours. Combines the entries of `count` fields, in one message a
 * neighbour, by DAVIT_OP_REPLACE, _SUM, _PRODUCT, _MIN or _MAX. Every value that is sent is one
 * from before the call. Of several values for one entry, DAVIT_OP_REPLACE keeps the last from the
 * highest rank.
 *
 * A field's leading axes hold the entries, in element order, and any others are components; see
 * components_first. The fields may differ from call to call.
 *
 * Only DAVIT_OP_REPLACE takes opaque elements. Integers wrap, and a NaN wins a minimum or a
 * maximum. Fields in device or managed memory are combined on the device, and others on the CPU.
 * A flow's tables go to the device when it is first used. After that, nothing is allocated or
 * planned for fields that are used in place, even if they are other arrays. Misaligned numbers
 * go through a copy.
 * Errors: DAVIT_ERROR_ARGUMENT for fields that overlap; DAVIT_ERROR_SHAPE for a field that does not
 * fit the plan; DAVIT_ERROR_TYPE for one that the op cannot combine; DAVIT_ERROR_MISMATCH if a
 * neighbour's flow, op, types or components differ; DAVIT_ERROR_DEVICE; DAVIT_ERROR_STATE while a
 * started exchange is unfinished. After an error the entries that it would write are undefined. */
davit_status davit_gs_exchange(davit_gs gs, const davit_view *fields, int count, davit_flow flow,
                               davit_op op, davit_stream stream);

/* Collective over neighbours. The first half of davit_gs_exchange(). It waits for the stream but
 * for no other rank. Until davit_gs_finish(), keep the fields allocated, and do not change the
 * entries that are sent: those of a send list, or whose value goes to another rank. Finish reads
 * all others as they are then. A start that failed needs no finish.
 * Errors: as davit_gs_exchange(), but it is the finish that tells of a neighbour's failure or
 * mismatch. */
davit_status davit_gs_start(davit_gs gs, const davit_view *fields, int count, davit_flow flow,
                            davit_op op, davit_stream stream);

/* The second half, which waits for the neighbours' start but not for their finish.
 * Errors: as davit_gs_exchange(), and DAVIT_ERROR_STATE if nothing was started. */
davit_status davit_gs_finish(davit_gs gs, davit_stream stream);

/* The transport to a rank, or DAVIT_TRANSPORT_NONE for MPI_PROC_NULL and any other that is no
 * neighbour. The reason holds until the plan's next call. Set `info->size` first. Not
 * collective. */
davit_status davit_gs_query(davit_transport_info *info, davit_gs gs, int rank);

/* Collective over neighbours, and not over the whole communicator as the making is. Releases the
 * plan, its buffers and its mappings, even if it fails. A started exchange is dropped, and
 * leaves the entries that it would write undefined. */
davit_status davit_gs_destroy(davit_gs gs);

#ifdef __cplusplus
}
#endif

#endif

/* Collective operations. Part of davit_mpi.h.
 *
 * All calls here are collective: every rank makes the same ones in the same order, one at a time. A
 * call runs after the earlier work of its stream, and is complete on return.
 *
 * Views may have any shape and live anywhere, differently on each rank. Their elements count in
 * element order, and all views of a call have one type. `dst` and `src` may overlap. An argument
 * that a rank does not need is ignored there, and may be NULL.
 *
 * In the v forms, `counts` and `offsets` are on the host, and have one entry for each rank: that
 * rank's block is counts[rank] elements from element offsets[rank] on, counted from 0. NULL
 * `offsets` put the blocks one after another. Elements outside the blocks are not touched, and the
 * blocks of `dst` must not overlap each other.
 *
 * A bad argument other than `comm` gives every rank the error, and leaves every `dst` as it was:
 * DAVIT_ERROR_MISMATCH if calls, counts, types, roots or operations differ; DAVIT_ERROR_TYPE or
 * DAVIT_ERROR_SHAPE if `dst` does not fit `src`; DAVIT_ERROR_BOUNDS for a block outside its view;
 * others as davit_copy(). If memory or a device fails later, that rank gets the error, and so does
 * every rank whose result depends on it, perhaps as DAVIT_ERROR_REMOTE.
 *
 * The counts of a v form are compared by a 64-bit checksum, which always finds one wrong count.
 * A rank that gets DAVIT_SUCCESS has the right result.
 *
 * The first call that uses the ranks' transports sets them up on the current device, and their
 * buffers stay until the communicator is destroyed. A view on another device goes through a
 * copy, and so does one in which a rank's block is not a section of its own. */
#ifndef DAVIT_COLLECTIVE_H
#define DAVIT_COLLECTIVE_H

#include "message.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Copies `data` of the root into `data` of every other rank. */
davit_status davit_broadcast(const davit_view *data, int root, davit_comm comm,
                             davit_stream stream);

/* Combines `src` of all ranks, element by element, into `dst` on every rank, by any op but
 * DAVIT_OP_REPLACE. A NULL `src` means `dst`, in place. Every rank gets the same bits, and so does
 * every run with the same ranks on each node and the same kinds of memory. Integers wrap, and a NaN
 * gives NaN. On a queued communicator, the bits are the same with and without a stream. Complex
 * numbers have no minimum or maximum: DAVIT_ERROR_TYPE.
 *
 * DAVIT_OP_AND and _OR give the value of one of the ranks. DAVIT_OP_MINLOC and _MAXLOC take
 * elements that are a davit_location, and DAVIT_OP_EXACT_SUM ones that are a davit_exact_sum. */
davit_status davit_allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                             davit_comm comm, davit_stream stream);

/* davit_allreduce() that waits for no other rank, and is matched only by itself. `src` is consumed
 * on return. End the request with davit_wait() or its like, which write `dst` and report the
 * errors; the memory of `dst` and the stream must last until then. It moves on in any MPI
 * call, as MPI_Iallreduce does.
 *
 * It is two of MPI's non-blocking collectives, and the data sets out before the check of the
 * arguments is complete. If the counts differ or a rank has failed, all get the error and no
 * `dst` changes. Above 1 KiB, MPI then meets messages of the wrong length, and may print a
 * warning and keep the call's copy until the program ends. That copy has a datatype with a gap,
 * which keeps Open MPI from writing beyond it. The communicator keeps one copy of up to 64 MiB
 * for the next call. Open MPI visits every open collective whenever it advances one, so
 * thousands in flight cost more each if one rank starts them early.
 * Errors: if there can be no request, the call waits to tell the other ranks, and then fails. */
davit_status davit_iallreduce(const davit_view *dst, const davit_view *src, davit_op op,
                              davit_comm comm, davit_request *request, davit_stream stream);

/* davit_allreduce() whose result goes to `dst` of the root alone. */
davit_status davit_reduce_to(const davit_view *dst, const davit_view *src, davit_op op, int root,
                             davit_comm comm, davit_stream stream);

/* davit_allreduce() in which each rank gets the result of the ranks up to and including itself.
 * It is queued only if all ranks are on one node. Otherwise it waits for its stream, and in a
 * graph it is a step of the host's. */
davit_status davit_scan(const davit_view *dst, const davit_view *src, davit_op op, davit_comm comm,
                        davit_stream stream);

/* davit_scan() of the ranks before each. Rank 0 gets the op's neutral value, so that a sum of
 * counts gives every rank its offset. */
davit_status davit_exscan(const davit_view *dst, const davit_view *src, davit_op op,
                          davit_comm comm, davit_stream stream);

/* Copies `src` of each rank into its block of the root's `dst`. The blocks are equal, and fill
 * `dst` in rank order. A NULL `src` on the root means that its block is already in place. */
davit_status davit_gather_to(const davit_view *dst, const davit_view *src, int root,
                             davit_comm comm, davit_stream stream);

/* davit_gather_to() with blocks of any length, which only the root describes. */
davit_status davit_gatherv_to(const davit_view *dst, const int64_t *counts, const int64_t *offsets,
                              const davit_view *src, int root, davit_comm comm,
                              davit_stream stream);

/* Copies each block of the root's `src` into `dst` of its rank. A NULL `dst` on the root means that
 * its block stays where it is. */
davit_status davit_scatter_from(const davit_view *dst, const davit_view *src, int root,
                                davit_comm comm, davit_stream stream);

/* davit_scatter_from() with blocks of any length, which only the root describes. */
davit_status davit_scatterv_from(const davit_view *dst, const davit_view *src,
                                 const int64_t *counts, const int64_t *offsets, int root,
                                 davit_comm comm, davit_stream stream);

/* Copies `src` of each rank into its block of every rank's `dst`. A NULL `src` means that this
 * rank's block is already in place. */
davit_status davit_allgather(const davit_view *dst, const davit_view *src, davit_comm comm,
                             davit_stream stream);

/* davit_allgather() with blocks of any length. */
davit_status davit_allgatherv(const davit_view *dst, const int64_t *counts, const int64_t *offsets,
                              const davit_view *src, davit_comm comm, davit_stream stream);

/* Copies block j of rank i's `src` into block i of rank j's `dst`. A NULL `src` means `dst` with
 * its counts and offsets, in place. */
davit_status davit_alltoall(const davit_view *dst, const davit_view *src, davit_comm comm,
                            davit_stream stream);

/* davit_alltoall() with blocks of any length. */
davit_status davit_alltoallv(const davit_view *dst, const int64_t *dst_counts,
                             const int64_t *dst_offsets, const davit_view *src,
                             const int64_t *src_counts, const int64_t *src_offsets, davit_comm comm,
                             davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif

/* Davit under MPI: messages, collectives and exchange plans, on views in any kind of memory.
 *
 * The rules of davit.h hold here too, and these:
 *
 * - MPI_Init is enough: only under MPI_THREAD_MULTIPLE does a thread of Davit's call MPI. Calls
 *   are thread-safe as far as MPI's thread level goes; one thread at a time uses a given plan or
 *   request, or makes a collective call on a given communicator.
 * - Any call may return DAVIT_ERROR_MPI, and the errors of davit_copy() for a view.
 * - Messages keep MPI's order of arguments, with `info` and `request` after the communicator. A
 *   plan comes first in its exchanges.
 * - With a stream, a call reads and writes its views after that stream's earlier work, for which it
 *   may wait. Whatever a call has received when it returns is complete, for the host and for every
 *   stream. A call that gives a request, or starts an exchange, is not complete until the wait or
 *   the finish, even with a NULL stream.
 * - On a queued communicator, the exchanges of plans, davit_allreduce() and davit_broadcast() are
 *   instead queued on their stream, unless a view is pageable. Where their comments speak of
 *   waiting, the stream then waits, and its next wait reports their errors. A call with more data
 *   than any before may still wait for the neighbours.
 * - A call is collective only if its comment, or that of its header, says so. It is then made by
 *   every rank of the communicator, in the same order. One that is collective over neighbours is
 *   made by the ranks that the plan connects. Both may wait for them.
 * - A failure on one rank leaves none hanging. In making a communicator or a plan, a rank that
 *   failed keeps its own status, and the others get the status, number and cause of the lowest such
 *   rank. In an exchange, the ranks that wait for it get DAVIT_ERROR_REMOTE. A rank cannot tell the
 *   others of a null or stale handle, of a plan's call out of turn, or of a failure of MPI itself.
 * - A plan still works after an error, unless that was DAVIT_ERROR_MPI: its exchanges may then be
 *   DAVIT_ERROR_STATE until it is destroyed.
 * - End the requests, and destroy the plans and then the communicators, before MPI_Finalize.
 *   davit_finalize() may come before or after it.
 * - Ranks may destroy their plans in any order. A plan's buffers go once its neighbours have
 *   destroyed it too, for which the call waits up to a second.
 * - DAVIT_STAGING_LIMIT counts pinned bytes in use, and the pool's slabs come in larger steps.
 *   Buffers leave room under it for the chunks of a copy: 1.25 times DAVIT_COPY_CHUNK times
 *   DAVIT_COPY_CHUNKS, or half of the limit if that is less.
 * - If a rank's Fortran arguments cannot be read, the others are told the cause, but with
 *   DAVIT_ERROR_ARGUMENT as that rank's status.
 */
#ifndef DAVIT_MPI_H
#define DAVIT_MPI_H

#include "davit.h"
#include "davit/collective.h"
#include "davit/comm.h"
#include "davit/gs.h"
#include "davit/halo.h"
#include "davit/message.h"
#include "davit/migration.h"
#include "davit/transpose.h"

#endif

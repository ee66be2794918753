/* Davit under MPI: messages, collectives and exchange plans, on views in any kind of memory.
 *
 * The rules of davit.h hold here too, and these:
 *
 * - MPI is called only inside Davit's calls, on the caller's thread, so MPI_Init is enough. Calls
 *   are thread-safe as far as MPI's thread level goes; one thread at a time uses a given plan or
 *   request, or makes a collective call on a given communicator.
 * - Any call may return DAVIT_ERROR_MPI, and the errors of davit_copy() for a view.
 * - With a stream, a call reads and writes its views after that stream's earlier work, for which
 *   it may wait. Whatever a call has received when it returns is complete, for the host and for
 *   every stream.
 * - A failure on one rank leaves none hanging. In making a communicator or a plan, every rank gets
 *   that rank's status, number and cause. In an exchange, the ranks that wait for it get
 *   DAVIT_ERROR_REMOTE. A null or stale handle is the exception: such a rank cannot tell the
 * others.
 */
#ifndef DAVIT_MPI_H
#define DAVIT_MPI_H

#include "davit.h"
#include "davit/collective.h"
#include "davit/comm.h"
#include "davit/gs.h"
#include "davit/halo.h"
#include "davit/message.h"
#include "davit/transpose.h"

#endif

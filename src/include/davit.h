/* Davit: GPU memory, copies and kernels for C and Fortran solvers, on CUDA, HIP and the CPU.
 *
 * Rules that hold for every call, and that the comments on single calls do not repeat:
 *
 * - A call that can fail returns a davit_status and writes its outputs only on success.
 *   davit_last_error() then says why. The library never aborts, and prints only when asked to,
 *   or to say that the cache of kernels cannot be written.
 * - Any call may return DAVIT_ERROR_ARGUMENT (a null pointer, a value out of range),
 *   DAVIT_ERROR_HANDLE (a null or destroyed handle), DAVIT_ERROR_OUT_OF_MEMORY,
 *   DAVIT_ERROR_RUNTIME (the vendor's runtime failed), and the errors of davit_init(), because
 *   the first call starts the library.
 * - Arguments stay the caller's, and views, options, lists and texts are read during the call. A
 *   call waits for no device unless its comment or the next rule says so, though the vendor's
 *   runtime may when it allocates, pins or loads. None is collective.
 * - A NULL stream is the thread's current one, if davit_stream_set() has given it one.
 * - Without a stream, a call runs after earlier work on the vendor's default stream, and after
 *   what Davit has queued on its arrays on any stream, whose errors it reports. It is complete on
 *   return. With a stream it is queued, and its buffers must outlive the wait.
 *   Pageable memory is the exception: it is never touched after the call returns.
 * - Options and infos begin with their size, so that they can grow. Zero the struct and set `size`
 *   to its sizeof. A zero option, or NULL for all, means the default. Options that set a field
 *   newer than the library are DAVIT_ERROR_UNSUPPORTED, and such a field of an info comes back as
 *   zero. A new field goes after `reserved`, which stays zero. Structs without a size never change.
 * - An enum's numbers never change, but a later release may add some.
 * - What is made or written comes first among the arguments.
 * - Work of size zero succeeds.
 * - Every call is thread-safe. Do not destroy an object while another thread uses it.
 */
#ifndef DAVIT_H
#define DAVIT_H

#include "davit/copy.h"
#include "davit/device.h"
#include "davit/graph.h"
#include "davit/interop.h"
#include "davit/memory.h"
#include "davit/mirror.h"
#include "davit/module.h"
#include "davit/runtime.h"
#include "davit/status.h"
#include "davit/stream.h"
#include "davit/texture.h"
#include "davit/total.h"
#include "davit/trace.h"
#include "davit/view.h"

#endif

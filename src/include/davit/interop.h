/* Programs that have OpenACC or OpenMP directives. Part of davit.h. */
#ifndef DAVIT_INTEROP_H
#define DAVIT_INTEROP_H

#include "stream.h"
#include "view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Puts the program's OpenACC and OpenMP runtimes on the current device, and checks that their
 * memory is there. On the host back end it puts them on the CPU. Call it outside parallel regions.
 * A later choice of a device moves the calling thread's directives too.
 *
 * From then until davit_finalize(), a variable that the directives have mapped stands for its
 * device copy wherever a call takes a view, and in davit_memcpy() and davit_memset(). The mirrors'
 * calls, and other arguments that are plain pointers, still mean the host's memory. A view that
 * does not lie within one mapping, but has an end or one of 31 evenly spaced elements in one, is
 * DAVIT_ERROR_BOUNDS. Keep a variable mapped for as long as work, a plan or a texture uses it. The
 * launch of a graph whose mapping has gone or moved is DAVIT_ERROR_POINTER.
 *
 * Compilers leave small mappings behind on the stack. So one element of a variable there of up to
 * 400 bytes means the host's copy, and an array there whose mapping has the size of a pointer or of
 * a Fortran descriptor is DAVIT_ERROR_POINTER. davit_interop_find() takes both. Such a mapping
 * of up to 208 bytes does not make a larger array partly mapped.
 * Errors: DAVIT_ERROR_UNSUPPORTED if no runtime offloads, or none tells its mappings;
 * DAVIT_ERROR_DEVICE if one cannot use the device. */
davit_status davit_interop_init(void);

/* Until davit_interop_resume(), mapped variables stand for their host copies in the calls of this
 * thread. Pauses nest, and need no davit_interop_init(). */
davit_status davit_interop_pause(void);

/* Ends the thread's latest pause. Errors: DAVIT_ERROR_STATE if it has none. */
davit_status davit_interop_resume(void);

/* The same elements in the device copy, also during a pause. On the host back end that is the array
 * itself. `device` may be `host`. Errors: DAVIT_ERROR_NOT_FOUND if it is not mapped;
 * DAVIT_ERROR_BOUNDS if it partly is; DAVIT_ERROR_STATE before davit_interop_init(). */
davit_status davit_interop_find(davit_view *device, const davit_view *host);

/* Makes a stream of the OpenACC queue `async(queue)`, so that Davit's work and the directives' run
 * in the order of their calls. On the host back end it is an ordinary stream. Release it with
 * davit_stream_destroy(), which leaves the queue.
 * Errors: DAVIT_ERROR_STATE before davit_interop_init(); DAVIT_ERROR_UNSUPPORTED if the runtime
 * does not give out its streams. */
davit_status davit_interop_stream(davit_stream *stream, int queue);

#ifdef __cplusplus
}
#endif

#endif

/* Mirrors: device twins of host arrays. Part of davit.h. */
#ifndef DAVIT_MIRROR_H
#define DAVIT_MIRROR_H

#include "memory.h"
#include "view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A twin belongs to the device that was current when it was made, and is found from there.
 * Nothing keeps it in step with its array but the uploads and downloads that the caller asks for.
 *
 * In the calls after the first, `host` is the array or any section of it. One without a twin is
 * DAVIT_ERROR_NOT_FOUND, and one that reaches beyond its twin is DAVIT_ERROR_BOUNDS. */

/* Gives the bytes that `host` spans a twin, which starts as a copy of the view's elements, or as
 * zeros if the options say so. Release it with davit_mirror_destroy() before the host array goes.
 * Errors: DAVIT_ERROR_POINTER if the array is not on the host, or overlaps one that has a twin;
 * as davit_copy(). */
davit_status davit_mirror_create(const davit_view *host, const davit_alloc_options *options,
                                 davit_stream stream);

/* The same elements in the twin, which stays the mirror's: davit_free() and davit_resize()
 * refuse it. `twin` may be `host`. */
davit_status davit_mirror_find(davit_view *twin, const davit_view *host);

/* davit_copy() of the elements of `host` to the twin, with its errors. */
davit_status davit_mirror_upload(const davit_view *host, davit_stream stream);

/* davit_copy() of the elements of `host` back from the twin, with its errors. */
davit_status davit_mirror_download(const davit_view *host, davit_stream stream);

/* Frees the whole twin, as davit_free() does. Nothing is copied back. */
davit_status davit_mirror_destroy(const davit_view *host, davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif

/* Mirrors: host arrays with a copy on the device, which is called the twin. Part of davit.h. */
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
 * Where `host` is a view, it is the array or any section of it. One without a twin is
 * DAVIT_ERROR_NOT_FOUND, and one of which only some elements have a twin is DAVIT_ERROR_BOUNDS. */

/* Allocates `count` elements in that kind of memory on the host, usually DAVIT_MEMORY_HOST, and
 * their twin. The options hold for both, and neither is cleared unless they say so. The host array
 * is ready on return, and the twin as after davit_alloc(). Release them with davit_mirror_free().
 * Errors: DAVIT_ERROR_ARGUMENT for DAVIT_MEMORY_DEVICE; DAVIT_ERROR_OVERFLOW. */
davit_status davit_mirror_alloc(void **host, size_t count, size_t element_size, davit_memory memory,
                                const davit_alloc_options *options, davit_stream stream);

/* Frees an allocation and all its twins, as davit_free() does; NULL is ignored. davit_free() and
 * davit_resize() refuse an allocation that has a twin. Errors: as davit_free(). */
davit_status davit_mirror_free(void *host, davit_stream stream);

/* Gives the elements of an array of the caller's a twin, which starts as their copy, or as zeros if
 * the options say so. Release it with davit_mirror_destroy() before the host array goes: Davit
 * cannot see that happen, and the next array at that address would find the twin.
 * Errors: DAVIT_ERROR_POINTER if the array is not on the host, or spans bytes that one with a twin
 * spans; as davit_copy(). */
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

/* Textures: tables that kernels read by index or by coordinate. Part of davit.h.
 *
 * Kernels read a texture through a GPU's texture units, and one of rank 2 or 3 then keeps its
 * elements twice. They compute the values in software instead if:
 * - there are no units: on the CPU, and on devices without image support, such as MI300;
 * - DAVIT_TEXTURES=software is set when the texture is made;
 * - it holds doubles and has rank 2 or 3;
 * - it wraps or mirrors without normalized coordinates;
 * - it is filtered linearly on an AMD device;
 * - it is larger than the units allow, or is adopted memory that is not the device's own or is
 *   not aligned as they need. 512 bytes is enough. */
#ifndef DAVIT_TEXTURE_H
#define DAVIT_TEXTURE_H

#include "kernel/texture_data.h"
#include "stream.h"
#include "view.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_texture_handle *davit_texture;

/* For ranks 2 and 3. A texture of rank 1 is read by index, and takes none of these. */
typedef struct davit_texture_options {
    size_t size;
    davit_address address[3]; /* for each axis */
    davit_filter filter;      /* linear needs floats or doubles */
    bool normalized;          /* coordinates run from 0 to 1, and not from 0 to the extent */
    char reserved[7];
} davit_texture_options;

typedef struct davit_texture_info {
    size_t size;
    davit_type type;
    int rank;
    int64_t extent[3]; /* 1 beyond the rank */
    int device;
    bool hardware; /* texture units read it; if not, kernels compute the same values */
    char reserved[3];
} davit_texture_info;

/* Makes a texture on the current device with a copy of `src`, which may be anywhere. It has the
 * view's rank, 1 to 3, and its type: 32-bit integers, floats or doubles. Complete on return.
 * Release it with davit_texture_destroy().
 * Errors: DAVIT_ERROR_SHAPE for another rank or no elements, DAVIT_ERROR_TYPE; as davit_copy(). */
davit_status davit_texture_create(davit_texture *texture, const davit_view *src,
                                  const davit_texture_options *options);

/* Makes a texture of rank 1 that reads contiguous memory in place. The memory stays the
 * caller's, must be in reach of the current device, and must outlive the texture. A launch
 * refuses to write what it reads through a texture. Release it with davit_texture_destroy().
 * Errors: DAVIT_ERROR_SHAPE, DAVIT_ERROR_TYPE, DAVIT_ERROR_POINTER, DAVIT_ERROR_BOUNDS,
 * DAVIT_ERROR_OVERFLOW. */
davit_status davit_texture_adopt(davit_texture *texture, const davit_view *data);

/* Replaces all the elements, as davit_copy() would. Kernels that are queued later on the stream see
 * the new ones. Errors: as davit_copy(); DAVIT_ERROR_DEVICE for a stream of another device. */
davit_status davit_texture_update(davit_texture texture, const davit_view *src,
                                  davit_stream stream);

/* Waits for the texture's device, and releases the texture even if that wait fails. */
davit_status davit_texture_destroy(davit_texture texture);

/* Describes a texture. Set `info->size` first. */
davit_status davit_texture_query(davit_texture_info *info, davit_texture texture);

/* Fills in the `data` of a davit_texture_int, _float or _double, for a kernel that the caller
 * launches natively. It holds as long as the texture. `type` and `rank` say how the kernel reads
 * it. Errors: DAVIT_ERROR_TYPE, DAVIT_ERROR_SHAPE. */
davit_status davit_texture_bind(davit_texture_data *data, davit_texture texture, davit_type type,
                                int rank);

#ifdef __cplusplus
}
#endif

#endif

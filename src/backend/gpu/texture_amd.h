/* Textures on AMD's platform; texture_nvidia.h is its counterpart, and has the comments. */
#ifndef DVT_GPU_TEXTURE_AMD_H
#define DVT_GPU_TEXTURE_AMD_H

#include "backend/gpu/vendor.h"
#include "backend/texture.h"

/* gfx90a is reported to refuse linear filtering of floats. */
#define GPU_TEXTURE_FILTERS false

static inline gpu_error gpu_texture_limits(int most[3], int *alignment, int rank, int device)
{
    static const hipDeviceAttribute_t limits[3][3] = {
        {hipDeviceAttributeMaxTexture1DLinear},
        {hipDeviceAttributeMaxTexture2DWidth, hipDeviceAttributeMaxTexture2DHeight},
        {hipDeviceAttributeMaxTexture3DWidth, hipDeviceAttributeMaxTexture3DHeight,
         hipDeviceAttributeMaxTexture3DDepth}};
    int images = 0;
    gpu_error error = hipDeviceGetAttribute(&images, hipDeviceAttributeImageSupport, device);

    if (error == hipSuccess && images)
        error = hipDeviceGetAttribute(alignment, hipDeviceAttributeTextureAlignment, device);
    for (int axis = 0; images && axis < rank && error == hipSuccess; axis++)
        error = hipDeviceGetAttribute(&most[axis], limits[rank - 1][axis], device);
    if (rank == 1)
        most[0] /= 16; /* the figure may count the bytes of the widest elements */
    if (error != hipErrorInvalidValue)
        return error;
    gpu_error_forget(error); /* this runtime does not know one of the attributes */
    most[0] = 0;
    return hipSuccess;
}

static inline gpu_error gpu_texture_create(dvt_texture_units *units, const davit_texture_data *data,
                                           davit_type type, int rank)
{
    static const enum hipTextureAddressMode modes[] = {hipAddressModeClamp, hipAddressModeWrap,
                                                       hipAddressModeMirror, hipAddressModeBorder};
    const size_t words = type == DAVIT_TYPE_DOUBLE ? 2 : 1;
    const hipChannelFormatDesc format = {
        .x = 32,
        .y = words == 2 ? 32 : 0,
        .f = type == DAVIT_TYPE_FLOAT ? hipChannelFormatKindFloat : hipChannelFormatKindSigned};
    const hipTextureDesc reading = {
        .addressMode = {modes[data->address[0]], modes[data->address[1]], modes[data->address[2]]},
        .filterMode = hipFilterModePoint,
        .readMode = hipReadModeElementType,
        .normalizedCoords = data->normalized};
    hipResourceDesc resource = {.resType =
                                    rank == 1 ? hipResourceTypeLinear : hipResourceTypeArray};
    hipTextureObject_t object = NULL;
    gpu_error error = hipSuccess;

    if (rank == 1) {
        resource.res.linear.devPtr = (void *)data->elements;
        resource.res.linear.desc = format;
        resource.res.linear.sizeInBytes = (size_t)data->extent[0] * words * DVT_TEXEL_BYTES;
    } else {
        const hipExtent shape = {(size_t)data->extent[0], (size_t)data->extent[1],
                                 rank == 3 ? (size_t)data->extent[2] : 0};

        error = hipMalloc3DArray(&resource.res.array.array, &format, shape, 0);
        units->array = error == hipSuccess ? resource.res.array.array : NULL;
    }
    if (error == hipSuccess)
        error = hipCreateTextureObject(&object, &resource, &reading, NULL);
    units->object = (uintptr_t)object;
    return error;
}

static inline gpu_error gpu_array_upload(void *array, const davit_texture_data *data, void *stream)
{
    const size_t width = (size_t)data->extent[0], height = (size_t)data->extent[1];
    const hipMemcpy3DParms copy = {
        .srcPtr = {(void *)data->elements, width * DVT_TEXEL_BYTES, width, height},
        .dstArray = array,
        .extent = {width, height, (size_t)data->extent[2]},
        .kind = hipMemcpyDeviceToDevice};

    return hipMemcpy3DAsync(&copy, stream);
}

/* NOLINTNEXTLINE(performance-no-int-to-ptr): it was one */
#define gpu_texture_destroy(object) hipDestroyTextureObject((hipTextureObject_t)(uintptr_t)(object))
#define gpu_array_destroy hipFreeArray

#endif

/* Textures on NVIDIA's platform, under either name map; texture_amd.h is its counterpart. */
#ifndef DVT_GPU_TEXTURE_NVIDIA_H
#define DVT_GPU_TEXTURE_NVIDIA_H

#include "backend/gpu/vendor.h"
#include "backend/texture.h"
#include <string.h>

#define GPU_TEXTURE_FILTERS true

/* The largest extents for a rank, which stay 0 without texture units, and the alignment of linear
 * memory. */
static inline gpu_error gpu_texture_limits(int most[3], int *alignment, int rank, int device)
{
    static const CUdevice_attribute limits[2][3] = {
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
         CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH}};
    CUresult error = cuDeviceGetAttribute(alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, device);

    most[0] = INT32_MAX;
    for (int axis = 0; rank > 1 && axis < rank && error == CUDA_SUCCESS; axis++)
        error = cuDeviceGetAttribute(&most[axis], limits[rank - 2][axis], device);
    return GPU_FROM_DRIVER(error);
}

/* The array may be left in `units` after a failure. */
static inline gpu_error gpu_texture_create(dvt_texture_units *units, const davit_texture_data *data,
                                           davit_type type, int rank)
{
    static const CUaddress_mode modes[] = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_WRAP,
                                           CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_BORDER};
    const CUarray_format format =
        type == DAVIT_TYPE_FLOAT ? CU_AD_FORMAT_FLOAT : CU_AD_FORMAT_SIGNED_INT32;
    const unsigned words = type == DAVIT_TYPE_DOUBLE ? 2 : 1;
    const CUDA_TEXTURE_DESC reading = {
        .addressMode = {modes[data->address[0]], modes[data->address[1]], modes[data->address[2]]},
        .filterMode = data->filter == DAVIT_FILTER_LINEAR ? CU_TR_FILTER_MODE_LINEAR
                                                          : CU_TR_FILTER_MODE_POINT,
        .flags = (type == DAVIT_TYPE_FLOAT ? 0 : CU_TRSF_READ_AS_INTEGER) |
                 (data->normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0)};
    CUDA_RESOURCE_DESC resource;
    CUresult error = CUDA_SUCCESS;

    memset(&resource, 0, sizeof resource); /* all of the union, whose reserved words must be zero */
    if (rank == 1) {
        resource.resType = CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.devPtr = (uintptr_t)data->elements;
        resource.res.linear.format = format;
        resource.res.linear.numChannels = words;
        resource.res.linear.sizeInBytes = (size_t)data->extent[0] * words * DVT_TEXEL_BYTES;
    } else {
        const CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = (size_t)data->extent[0],
                                               .Height = (size_t)data->extent[1],
                                               .Depth = rank == 3 ? (size_t)data->extent[2] : 0,
                                               .Format = format,
                                               .NumChannels = 1};

        resource.resType = CU_RESOURCE_TYPE_ARRAY;
        error = cuArray3DCreate(&resource.res.array.hArray, &shape);
        units->array = error == CUDA_SUCCESS ? resource.res.array.hArray : NULL;
    }
    if (error == CUDA_SUCCESS)
        error = cuTexObjectCreate(&units->object, &resource, &reading, NULL);
    return GPU_FROM_DRIVER(error);
}

static inline gpu_error gpu_array_upload(void *array, const davit_texture_data *data, void *stream)
{
    const size_t row_bytes = (size_t)data->extent[0] * DVT_TEXEL_BYTES;
    const CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = (uintptr_t)data->elements,
                                .srcPitch = row_bytes,
                                .srcHeight = (size_t)data->extent[1],
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = array,
                                .WidthInBytes = row_bytes,
                                .Height = (size_t)data->extent[1],
                                .Depth = (size_t)data->extent[2]};

    return GPU_FROM_DRIVER(cuMemcpy3DAsync(&copy, stream));
}

#define gpu_texture_destroy(object) GPU_FROM_DRIVER(cuTexObjectDestroy(object))
#define gpu_array_destroy(array) GPU_FROM_DRIVER(cuArrayDestroy(array))

#endif

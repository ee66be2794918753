/* Texture objects: over the elements themselves for rank 1, and over an array for ranks 2 and 3. */
#include "backend/texture.h"
#include "backend/gpu/vendor.h"
#include GPU_TEXTURE_HEADER

/* Every device that has texture units fetches from this many elements of linear memory. */
enum { MOST_LINEAR = 1 << 27 };

static bool modes_suit(const davit_texture_data *data, davit_type type, int rank)
{
    if (rank > 1 && type == DAVIT_TYPE_DOUBLE)
        return false;
    /* The units repeat a texture for normalised coordinates only, and otherwise clamp. */
    for (int axis = 0; axis < rank; axis++)
        if (!data->normalized && (data->address[axis] == DAVIT_ADDRESS_WRAP ||
                                  data->address[axis] == DAVIT_ADDRESS_MIRROR))
            return false;
    return data->filter == DAVIT_FILTER_NEAREST || GPU_TEXTURE_FILTERS;
}

static bool size_suits(const davit_texture_data *data, int rank, const int most[3], int alignment)
{
    for (int axis = 0; axis < rank; axis++)
        if (data->extent[axis] > most[axis])
            return false;
    return rank > 1 || (data->extent[0] <= MOST_LINEAR && alignment > 0 &&
                        (uintptr_t)data->elements % (unsigned)alignment == 0);
}

static davit_status create(dvt_texture_units *units, const davit_texture_data *data,
                           davit_type type, int rank, int device)
{
    dvt_texture_units made = {0};
    int most[3] = {0}, alignment = 0;

    *units = made;
    if (!modes_suit(data, type, rank))
        return DAVIT_SUCCESS;
    GPU_TRY(device, gpu_texture_limits(most, &alignment, rank, device));
    if (!size_suits(data, rank, most, alignment))
        return DAVIT_SUCCESS;
    GPU_CALL(call, device, gpu_texture_create(&made, data, type, rank));
    if (call.error == GPU_SUCCESS) {
        *units = made;
        return DAVIT_SUCCESS;
    }
    if (made.array)
        GPU_RELEASE(device, gpu_array_destroy(made.array));
    return call.error == GPU_ERROR_NOT_SUPPORTED
               ? DAVIT_SUCCESS
               : dvt_gpu_call_fail(&call, DAVIT_ERROR_RUNTIME, NULL);
}

static davit_status upload(void *array, const davit_texture_data *data, dvt_queue queue)
{
    GPU_TRY(queue.device, gpu_array_upload(array, data, queue.native));
    return DAVIT_SUCCESS;
}

static void destroy(const dvt_texture_units *units, int device)
{
    GPU_RELEASE(device, gpu_texture_destroy(units->object));
    if (units->array)
        GPU_RELEASE(device, gpu_array_destroy(units->array));
}

const dvt_texture_ops dvt_gpu_texture_ops = {
    .create = create, .upload = upload, .destroy = destroy};

/* Textures. The elements are always in plain memory, which the software path reads; texture units
 * come on top of that where they can. */
#include "backend/texture.h"
#include "core/interop.h"
#include "core/module/launch.h"

typedef struct dvt_texture {
    davit_view elements;
    void *buffer; /* that holds the elements, unless they are the caller's */
    int device;
    davit_texture_data data;
    dvt_texture_units units;
} dvt_texture;

static void release(void *object)
{
    dvt_texture *texture = object;

    if (texture->units.object)
        dvt_table->texture->destroy(&texture->units, texture->device);
    davit__buffer_free(texture->buffer, NULL);
    davit__heap_free(texture);
}

static const dvt_class texture_class = {"texture", release};

static davit_status check_view(size_t *bytes, const davit_view *view, const char *what,
                               int most_rank)
{
    int64_t count, low, high;

    DVT_TRY(davit__view_check(&count, &low, &high, view, what));
    if (view->rank < 1 || view->rank > most_rank || count == 0)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "%s has rank %d and %lld elements, but must have some, and rank %s",
                           what, view->rank, (long long)count, most_rank == 1 ? "1" : "1, 2 or 3");
    if (view->type != DAVIT_TYPE_INT32 && view->type != DAVIT_TYPE_FLOAT &&
        view->type != DAVIT_TYPE_DOUBLE)
        return davit__fail(DAVIT_ERROR_TYPE, "%s is %s, but a texture is int32, float or double",
                           what, davit__type_name(view->type));
    if (__builtin_mul_overflow(count, view->element_size, bytes) || *bytes > INT64_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%s has too many elements", what);
    return DAVIT_SUCCESS;
}

static davit_status read_options(davit_texture_data *data, const davit_view *view,
                                 const davit_texture_options *given)
{
    davit_texture_options options;

    DVT_TRY(davit__options_read(&options, sizeof options, given));
    bool sampled = options.filter != DAVIT_FILTER_NEAREST || options.normalized;

    if ((unsigned)options.filter > DAVIT_FILTER_LINEAR)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is not a filter", (int)options.filter);
    *data = (davit_texture_data){.filter = (unsigned char)options.filter,
                                 .normalized = options.normalized};
    for (int axis = 0; axis < 3; axis++) {
        if ((unsigned)options.address[axis] > DAVIT_ADDRESS_BORDER)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is not an address mode",
                               (int)options.address[axis]);
        data->extent[axis] = axis < view->rank ? view->extent[axis] : 1;
        data->address[axis] = axis < view->rank ? (unsigned char)options.address[axis] : 0;
        sampled |= data->address[axis] != DAVIT_ADDRESS_CLAMP;
    }
    if (view->rank == 1 && sampled)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "a texture of rank 1 is read by index, and takes no options; to "
                           "interpolate, give it a second axis of extent 1");
    if (view->type == DAVIT_TYPE_INT32 && options.filter == DAVIT_FILTER_LINEAR)
        return davit__fail(DAVIT_ERROR_TYPE, "integers cannot be filtered linearly");
    return DAVIT_SUCCESS;
}

static davit_status begin(dvt_texture **made, const davit_view *view,
                          const davit_texture_options *options)
{
    davit_texture_data data;

    DVT_TRY(read_options(&data, view, options));
    *made = davit__heap_alloc(1, sizeof **made);
    if (!*made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    (*made)->data = data;
    (*made)->device = davit__device_current();
    return DAVIT_SUCCESS;
}

static davit_status attach(dvt_texture *texture, const void *elements, const davit_view *like)
{
    dvt_place place;

    texture->data.elements = elements;
    DVT_TRY(davit_view_init(&texture->elements, elements, like->type, like->rank, like->extent));
    dvt_device_use(texture->device);
    if (!dvt_table->texture || davit__setting(DVT_SETTING_TEXTURES) != 0)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__locate(&place, elements, texture->elements.element_size));
    if (place.memory != DAVIT_MEMORY_DEVICE || place.device != texture->device)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_table->texture->create(&texture->units, &texture->data, like->type, like->rank,
                                       texture->device));
    texture->data.object = texture->units.object;
    return DAVIT_SUCCESS;
}

static davit_status fill(const dvt_texture *texture, const davit_view *src, davit_stream handle)
{
    dvt_stream *stream;

    DVT_TRY(
        davit__stream_find(&stream, handle, handle ? davit__device_current() : texture->device));
    if (stream->queue.device != texture->device)
        return davit__fail(DAVIT_ERROR_DEVICE, "the texture is on device %d, and the stream on %d",
                           texture->device, stream->queue.device);
    DVT_TRY(davit_copy(&texture->elements, src, handle));
    if (!texture->units.array)
        return DAVIT_SUCCESS;
    davit_status status = dvt_submit_texture(texture->units.array, &texture->data, stream);

    if (handle && status == DAVIT_SUCCESS)
        status = davit__view_use(&texture->elements, stream);
    return dvt_stream_finish(status, stream, handle);
}

static davit_status finish(davit_texture *texture, dvt_texture *made, davit_status status)
{
    void *handle;

    DVT_TRY(davit__handle_finish(&handle, &texture_class, made, status));
    *texture = handle;
    return DAVIT_SUCCESS;
}

static davit_status copy_in(dvt_texture *texture, const davit_view *src, size_t bytes)
{
    DVT_TRY(davit__buffer_alloc(&texture->buffer, bytes + DVT_TEXTURE_ALIGNMENT,
                                DAVIT_MEMORY_DEVICE, texture->device, "texture", NULL));
    const size_t padding = -(uintptr_t)texture->buffer % DVT_TEXTURE_ALIGNMENT;

    DVT_TRY(attach(texture, (char *)texture->buffer + padding, src));
    return fill(texture, src, NULL);
}

static davit_status create(davit_texture *texture, const davit_view *src,
                           const davit_texture_options *options)
{
    dvt_texture *made;
    size_t bytes = 0;

    DVT_NEED(texture);
    DVT_TRY(davit__views_translate(&src, 1, "src"));
    DVT_TRY(check_view(&bytes, src, "src", 3));
    DVT_TRY(begin(&made, src, options));
    return finish(texture, made, copy_in(made, src, bytes));
}

davit_status davit_texture_create(davit_texture *texture, const davit_view *src,
                                  const davit_texture_options *options)
{
    return DVT_CALL(create(texture, src, options), "src=%p, options=%p", (const void *)src,
                    (const void *)options);
}

static davit_status adopt(davit_texture *texture, const davit_view *data)
{
    dvt_texture *made;
    size_t bytes = 0;

    DVT_NEED(texture);
    DVT_TRY(davit__views_translate(&data, 1, "data"));
    DVT_TRY(check_view(&bytes, data, "data", 1));
    if (data->extent[0] > 1 && data->stride[0] != (int64_t)data->element_size)
        return davit__fail(DAVIT_ERROR_SHAPE, "data is not contiguous");
    if ((uintptr_t)data->data % data->element_size)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is not aligned to %zu bytes", data->data,
                           data->element_size);
    DVT_TRY(dvt_reach_check(data->data, bytes, davit__device_current()));
    DVT_TRY(begin(&made, data, NULL));
    return finish(texture, made, attach(made, data->data, data));
}

davit_status davit_texture_adopt(davit_texture *texture, const davit_view *data)
{
    return DVT_CALL(adopt(texture, data), "data=%p", (const void *)data);
}

static davit_status update(davit_texture handle, const davit_view *src, davit_stream stream)
{
    const dvt_texture *texture = davit__handle_get(&texture_class, handle);

    if (!texture)
        return DAVIT_ERROR_HANDLE;
    DVT_TRY(davit__graph_need(&texture_class, handle));
    DVT_TRY(davit__views_translate(&src, 1, "src"));
    return fill(texture, src, stream);
}

davit_status davit_texture_update(davit_texture texture, const davit_view *src, davit_stream stream)
{
    return DVT_CALL(update(texture, src, davit__stream_given(stream)),
                    "texture=%p, src=%p, stream=%p", (void *)texture, (const void *)src,
                    (void *)stream);
}

static davit_status destroy(davit_texture handle)
{
    DVT_TRY(dvt_device_may_wait(-1));

    dvt_texture *texture = davit__handle_take(&texture_class, handle);

    if (!texture)
        return DAVIT_ERROR_HANDLE;
    const davit_status status = dvt_device_sync(texture->device);

    release(texture);
    return status;
}

davit_status davit_texture_destroy(davit_texture texture)
{
    return DVT_CALL(destroy(texture), "texture=%p", (void *)texture);
}

static davit_status query(davit_texture_info *info, davit_texture handle)
{
    DVT_TRY(davit__result_check(info));
    const dvt_texture *texture = davit__handle_get(&texture_class, handle);

    if (!texture)
        return DAVIT_ERROR_HANDLE;
    const davit_view *own = &texture->elements;
    davit_texture_info found = {.type = own->type,
                                .rank = own->rank,
                                .device = texture->device,
                                .hardware = texture->units.object != 0};

    for (int axis = 0; axis < 3; axis++)
        found.extent[axis] = axis < own->rank ? own->extent[axis] : 1;
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

davit_status davit_texture_query(davit_texture_info *info, davit_texture texture)
{
    return DVT_CALL(query(info, texture), "texture=%p", (void *)texture);
}

davit_status dvt_texture_bind(davit_texture_data *data, davit_texture handle, davit_type type,
                              int rank, int device)
{
    DVT_NEED(data);
    const dvt_texture *texture = davit__handle_get(&texture_class, handle);

    if (!texture)
        return DAVIT_ERROR_HANDLE;
    const davit_view *own = &texture->elements;

    if (own->type != type)
        return davit__fail(DAVIT_ERROR_TYPE, "the texture is %s, but the kernel takes %s",
                           davit__type_name(own->type), davit__type_name(type));
    if (own->rank != rank)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "the texture has rank %d, but the kernel takes rank %d", own->rank,
                           rank);
    if (device >= 0 && device != texture->device)
        return davit__fail(DAVIT_ERROR_DEVICE, "the texture is on device %d, and the launch on %d",
                           texture->device, device);
    if (!texture->buffer) /* the memory may have been freed */
        DVT_TRY(dvt_reach_check(own->data, (size_t)own->extent[0] * own->element_size,
                                texture->device));
    DVT_TRY(davit__graph_need(&texture_class, handle));
    *data = texture->data;
    return DAVIT_SUCCESS;
}

davit_status davit_texture_bind(davit_texture_data *data, davit_texture texture, davit_type type,
                                int rank)
{
    return DVT_CALL(dvt_texture_bind(data, texture, type, rank, -1), "texture=%p, type=%d, rank=%d",
                    (void *)texture, (int)type, rank);
}

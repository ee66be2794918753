/* Users' own arrays: mirrors, pinning, and prefetching. */
#include "pointer.h"

static davit_status record_bounds(const dvt_array *host)
{
    davit_view twin;

    DVT_TRY(davit_mirror_find(&twin, &host->view));
    /* An array without elements has no twin. */
    return twin.data == host->view.data ? DAVIT_SUCCESS
                                        : dvt_bounds_keep(dvt_bounds_of(host), &twin);
}

static davit_status allocate(CFI_cdesc_t *pointer, const dvt_bounds *bounds, const int *memory,
                             const davit_alloc_options *options, davit_stream stream)
{
    void *address = NULL;
    int64_t count;

    DVT_TRY(dvt_count_elements(&count, bounds, 0));
    DVT_TRY(davit_mirror_alloc(&address, count, pointer->elem_len,
                               memory ? (davit_memory)*memory : DAVIT_MEMORY_HOST, options,
                               stream));

    const dvt_array host = dvt_lay_out(address, pointer->elem_len, bounds);
    davit_status status = dvt_bounds_keep(*bounds, &host.view);
    if (status == DAVIT_SUCCESS)
        status = record_bounds(&host);
    if (status == DAVIT_SUCCESS) {
        dvt_point(pointer, &host);
    } else {
        davit__quiet_begin();
        davit_mirror_free(address, stream);
        davit__quiet_end();
    }
    return status;
}

DVT_ENTRY(mirror_alloc, CFI_cdesc_t *host, dvt_actual ubounds, dvt_actual lbounds,
          const int *memory, dvt_actual label, dvt_actual zero, const davit_stream *stream)
{
    dvt_alloc_keywords read;
    dvt_bounds bounds = {0};
    davit_status status = dvt_alloc_keywords_read(&read, label, zero);

    if (status == DAVIT_SUCCESS)
        status = dvt_bounds_read(&bounds, host->rank, ubounds, lbounds);
    if (status == DAVIT_SUCCESS)
        status = allocate(host, &bounds, memory, &read.options, DVT_STREAM(stream));
    DVT_FINISH(mirror_alloc, status);
}
DVT_FOR_EVERY_TYPE(mirror_alloc);

DVT_ENTRY(mirror_free, CFI_cdesc_t *host, const davit_stream *stream)
{
    const davit_status status = davit_mirror_free(host->base_addr, DVT_STREAM(stream));

    if (status == DAVIT_SUCCESS)
        host->base_addr = NULL;
    DVT_FINISH(mirror_free, status);
}
DVT_FOR_EVERY_TYPE(mirror_free);

static davit_status create(dvt_actual actual, dvt_actual lbounds, dvt_actual label, dvt_actual zero,
                           davit_stream stream)
{
    dvt_array host = {0};
    dvt_alloc_keywords read;
    dvt_bounds own;

    DVT_TRY(davit__fortran_bounded(&host, actual, "host"));
    DVT_TRY(dvt_bounds_state(&host, lbounds));
    DVT_TRY(dvt_alloc_keywords_read(&read, label, zero));
    DVT_TRY(davit_mirror_create(&host.view, &read.options, stream));

    /* An array from davit_alloc brings its bounds along. */
    const bool known = host.given || (!host.unknown && davit__bounds_get(&own, host.view.data));
    const davit_status status = known ? record_bounds(&host) : DAVIT_SUCCESS;
    if (status != DAVIT_SUCCESS) {
        davit__quiet_begin();
        davit_mirror_destroy(&host.view, stream);
        davit__quiet_end();
    }
    return status;
}

DVT_ENTRY(mirror_create, dvt_actual host, dvt_actual lbounds, dvt_actual label, dvt_actual zero,
          const davit_stream *stream)
{
    DVT_FINISH(mirror_create, create(host, lbounds, label, zero, DVT_STREAM(stream)));
}

static davit_status find(dvt_array *twin, dvt_actual host, dvt_actual lbounds)
{
    DVT_TRY(davit__fortran_array(twin, host, "host"));
    DVT_TRY(davit_mirror_find(&twin->view, &twin->view));
    dvt_bounds_recover(twin);
    return dvt_bounds_state(twin, lbounds);
}

dvt_fortran_view davit_fortran_mirror(dvt_actual host, dvt_actual lbounds);
dvt_fortran_view davit_fortran_mirror(dvt_actual host, dvt_actual lbounds)
{
    dvt_array twin = {0};

    return dvt_view_wrap(&twin, find(&twin, host, lbounds));
}

static davit_status point_at_twin(CFI_cdesc_t *pointer, dvt_actual host, dvt_actual lbounds)
{
    dvt_array twin = {0};

    DVT_TRY(find(&twin, host, lbounds));
    DVT_TRY(dvt_pointer_fits(pointer, &twin, "host"));
    for (int k = 0; k < twin.view.rank; k++)
        if (twin.view.stride[k] % (int64_t)twin.view.element_size != 0)
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "a pointer cannot have the strides of host; use davit_mirror()");
    DVT_TRY(dvt_bounds_need(&twin, "host", "give this call lbounds="));
    dvt_point(pointer, &twin);
    return DAVIT_SUCCESS;
}

DVT_ENTRY(mirror_find, CFI_cdesc_t *twin, dvt_actual host, dvt_actual lbounds)
{
    DVT_FINISH(mirror_find, point_at_twin(twin, host, lbounds));
}
DVT_FOR_EVERY_TYPE(mirror_find);

static davit_status on_mirror(__typeof__(davit_mirror_upload) *call, dvt_actual host,
                              davit_stream stream)
{
    davit_view view;

    DVT_TRY(davit__fortran_view(&view, host, "host"));
    return call(&view, stream);
}

DVT_ENTRY(mirror_upload, dvt_actual host, const davit_stream *stream)
{
    DVT_FINISH(mirror_upload, on_mirror(davit_mirror_upload, host, DVT_STREAM(stream)));
}

DVT_ENTRY(mirror_download, dvt_actual host, const davit_stream *stream)
{
    DVT_FINISH(mirror_download, on_mirror(davit_mirror_download, host, DVT_STREAM(stream)));
}

DVT_ENTRY(mirror_destroy, dvt_actual host, const davit_stream *stream)
{
    DVT_FINISH(mirror_destroy, on_mirror(davit_mirror_destroy, host, DVT_STREAM(stream)));
}

DVT_ENTRY(pin, dvt_actual array)
{
    void *address = NULL;
    size_t bytes = 0;
    const davit_status status = dvt_bytes_read(&address, &bytes, array, "array");

    DVT_FINISH(pin, status || bytes == 0 ? status : davit_pin(address, bytes));
}

DVT_ENTRY(unpin, dvt_actual array)
{
    void *address = NULL;
    size_t bytes = 0;
    const davit_status status = dvt_bytes_read(&address, &bytes, array, "array");

    DVT_FINISH(unpin, status || bytes == 0 ? status : davit_unpin(address));
}

static davit_status prefetch(dvt_actual array, davit_memory to, davit_stream stream)
{
    davit_view view;
    int64_t count = 0, low = 0, high = 0;

    DVT_TRY(davit__fortran_view(&view, array, "array"));
    DVT_TRY(davit__view_check(&count, &low, &high, &view, "array"));
    return count == 0 ? DAVIT_SUCCESS
                      : davit_prefetch((char *)view.data + low, high - low, to, stream);
}

DVT_ENTRY(prefetch, dvt_actual array, const int *to, const davit_stream *stream)
{
    DVT_FINISH(prefetch,
               prefetch(array, to ? (davit_memory)*to : DAVIT_MEMORY_DEVICE, DVT_STREAM(stream)));
}

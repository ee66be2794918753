/* Work on the CPU, or on a device other than that of the caller's stream. A device's default stream
 * stands in there: it first follows the caller's stream, which in the end follows it. */
#include "core/copy/copying.h"

int dvt_site_of(const dvt_place *place, const dvt_stream *stream)
{
    /* A recorded call cannot wait for the stream, and its kernels reach pinned memory. */
    if (dvt_table->synchronous || (dvt_place_on_host(place) && !dvt_records(stream)))
        return DVT_CPU;
    return place->memory == DAVIT_MEMORY_DEVICE ? place->device : stream->queue.device;
}

davit_status dvt_site_open(dvt_site *site, int device, dvt_stream *origin)
{
    *site = (dvt_site){device, origin, origin,
                       device == DVT_CPU ? &dvt_host_move_ops : dvt_table->move};
    if (device == DVT_CPU || device == origin->queue.device)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_record_forbid("work on another device", "record a graph for each device"));
    site->stream = dvt_stream_default(device);
    return davit__stream_follow(site->stream, origin);
}

davit_status dvt_site_close(davit_status status, const dvt_site *site)
{
    if (site->stream == site->origin)
        return status;
    if (status == DAVIT_SUCCESS)
        status = davit__stream_follow(site->origin, site->stream);
    if (status != DAVIT_SUCCESS)
        davit__stream_drain(site->stream);
    return status;
}

davit_status dvt_site_ready(const dvt_site *site)
{
    if (site->device != DVT_CPU || dvt_table->synchronous)
        return DAVIT_SUCCESS;
    return davit__stream_sync(site->stream);
}

bool dvt_site_reaches(const dvt_site *site, const dvt_place *place)
{
    const dvt_situation situation = dvt_situation_of(site->stream, false);

    if (site->device == DVT_CPU)
        return dvt_site_of(place, site->stream) == DVT_CPU;
    return dvt_place_reached(place, site->device, &situation);
}

davit_status dvt_site_alloc(void **buffer, int64_t bytes, const dvt_site *site)
{
    const bool cpu = dvt_site_is_pageable(site);

    return davit__buffer_alloc(buffer, (size_t)bytes, cpu ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE,
                               site->stream->queue.device, "temporary of a copy",
                               cpu ? NULL : site->stream);
}

void dvt_site_free(void *buffer, const dvt_site *site)
{
    davit__buffer_free(buffer, dvt_site_is_pageable(site) ? NULL : site->stream);
}

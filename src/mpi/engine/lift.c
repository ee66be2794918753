/* Lifting: the slices of a staged message go on to the device while MPI brings the next ones. A
 * message that is not lifted, for whatever reason, is unpacked straight from its inbox. */
#include "core/copy/private.h"
#include "mpi/engine/link.h"

/* The most device memory that a plan spends on it. */
#define MOST_LIFTED_BYTES ((size_t)64 << 20)

static bool is_worthwhile(const dvt_engine *engine, const dvt_link *link)
{
    return link->offered.slices > 1 && link->inboxes[link->turn].memory != DAVIT_MEMORY_DEVICE &&
           !davit__backend()->synchronous && !engine->leaving && engine->failure == DAVIT_SUCCESS &&
           engine->current->on_device;
}

static bool has_room(dvt_engine *engine, dvt_link *link)
{
    size_t held = link->offered.bytes;

    if (link->lifted.bytes >= link->offered.bytes)
        return true;
    dvt_buffer_free(&link->lifted);
    EACH_LINK (other, engine) {
        held += other->lifted.bytes;
    }
    return held <= MOST_LIFTED_BYTES &&
           (engine->lift || davit__stream_create(&engine->lift, engine->device) == DAVIT_SUCCESS) &&
           dvt_buffer_alloc(&link->lifted, link->offered.bytes, DAVIT_MEMORY_DEVICE,
                            engine->device) == DAVIT_SUCCESS;
}

void dvt_link_lift(dvt_engine *engine, dvt_link *link, size_t first, size_t bytes)
{
    if (bytes == 0 || first != link->bytes_lifted || !is_worthwhile(engine, link))
        return;
    davit__quiet_begin();
    if (has_room(engine, link)) {
        engine->lifting = true;
        if (davit__bytes_queue(link->lifted.data + first, link->inboxes[link->turn].data + first,
                               bytes, engine->lift) == DAVIT_SUCCESS)
            link->bytes_lifted += bytes;
    }
    davit__quiet_end();
}

davit_status dvt_engine_end_lifts(dvt_engine *engine)
{
    const bool lifting = engine->lifting;

    engine->lifting = false;
    return lifting ? davit__stream_sync(engine->lift) : DAVIT_SUCCESS;
}

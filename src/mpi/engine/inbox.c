/* The buffers of a link: which inbox is on offer, and which route the sends take. */
#include "mpi/engine/link.h"

/* Of a POSTED message. MPI's counts are int, so one that its slices cannot hold goes LATE. */
#define MOST_SLICE_BYTES ((size_t)1 << 30)
#define LEAST_SLICE_BYTES ((size_t)256 << 10)

static bool suits(const dvt_buffer *buffer, size_t bytes, bool on_device)
{
    return buffer->bytes >= bytes && (buffer->memory == DAVIT_MEMORY_DEVICE) == on_device;
}

static davit_status provide(dvt_buffer *buffer, size_t bytes, bool on_device, int device)
{
    if (suits(buffer, bytes, on_device))
        return DAVIT_SUCCESS;
    dvt_buffer_free(buffer);
    return dvt_buffer_alloc(buffer, bytes, on_device ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_PINNED,
                            device);
}

static bool gives_mpi_device_memory(const dvt_link *link)
{
    return link->transport == DAVIT_TRANSPORT_AWARE && link->on_device;
}

static dvt_offer offer_mapped(const dvt_engine *engine, dvt_link *link)
{
    dvt_buffer *inbox = &link->inboxes[link->next_turn];
    dvt_offer offer = {.route = DVT_ROUTE_MAPPED};

    if (provide(inbox, link->need, true, engine->device) != DAVIT_SUCCESS)
        return (dvt_offer){0};
    offer.slot = dvt_export_find(&offer.offset, engine, link, inbox->data);
    offer.bytes = inbox->bytes;
    return offer.slot < 0 ? (dvt_offer){0} : offer;
}

static int count_slices(const dvt_link *link)
{
    const size_t fewest = (link->need - 1) / MOST_SLICE_BYTES + 1;
    /* More only help a rank that has a GPU to wait for. */
    const bool waits =
        link->on_device && !gives_mpi_device_memory(link) && !davit__backend()->synchronous;
    const size_t wanted = waits ? link->need / LEAST_SLICE_BYTES : 0;

    return (int)(wanted < fewest ? fewest : wanted < DVT_SLICES ? wanted : DVT_SLICES);
}

static dvt_offer offer_posted(const dvt_engine *engine, dvt_link *link)
{
    const size_t need = link->need;
    const bool on_device = gives_mpi_device_memory(link);

    if (need > DVT_SLICES * MOST_SLICE_BYTES)
        return (dvt_offer){0};
    /* One inbox is enough here: MPI writes to it only once this end has posted it again. */
    if (suits(&link->inboxes[link->turn], need, on_device))
        link->next_turn = link->turn;
    if (provide(&link->inboxes[link->next_turn], need, on_device, engine->device) != DAVIT_SUCCESS)
        return (dvt_offer){0};
    return (dvt_offer){.route = DVT_ROUTE_POSTED, .slices = count_slices(link), .bytes = need};
}

dvt_offer dvt_inbox_offer(dvt_engine *engine, dvt_link *link)
{
    link->next_turn = !link->turn;
    if (link->need == 0)
        return (dvt_offer){0};
    if (link->transport == DAVIT_TRANSPORT_IPC && link->on_device)
        return offer_mapped(engine, link);
    return offer_posted(engine, link);
}

void dvt_inbox_turn(dvt_link *link)
{
    link->offered = link->out->offer;
    link->peer_offer = link->closed ? (dvt_offer){0} : link->in->offer;
    link->turn = link->next_turn;
    if (link->offered.route == DVT_ROUTE_POSTED)
        dvt_buffer_free(&link->inboxes[!link->turn]);
    dvt_buffer_free(&link->landing);
}

/* Large ones are pageable: pinned, they would fill the cap just as the lasting buffers are made. */
davit_status dvt_late_alloc(dvt_buffer *buffer, size_t bytes, int device)
{
    return dvt_buffer_alloc(
        buffer, bytes, bytes > DVT_CHUNK_BYTES ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_PINNED, device);
}

void dvt_late_free(dvt_late *late)
{
    dvt_buffer_free(&late->buffer);
    davit__heap_free(late->requests);
    *late = (dvt_late){0};
}

static dvt_spot spot_in(const dvt_buffer *buffer, dvt_route route)
{
    return (dvt_spot){buffer->data, buffer->serial, route, 0};
}

static davit_status go_late(dvt_spot *spot, const dvt_engine *engine, dvt_link *link, size_t bytes)
{
    dvt_late *late = &link->late[engine->exchange % 2];

    late->requests = davit__heap_alloc(bytes / DVT_CHUNK_BYTES + 1, sizeof(MPI_Request));
    if (!late->requests)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(dvt_late_alloc(&late->buffer, bytes, engine->device));
    *spot = spot_in(&late->buffer, DVT_ROUTE_LATE);
    return DAVIT_SUCCESS;
}

davit_status dvt_route_choose(dvt_spot *spot, dvt_engine *engine, dvt_link *link,
                              const dvt_items *sends)
{
    const dvt_offer *offer = &link->peer_offer;
    const size_t bytes = sends->total.bytes;
    const bool heard = link->got_ready || link->got_sent;

    *spot = (dvt_spot){0};
    if (link->got_ready && dvt_ready_hands_over(link->ready, link->in)) {
        spot->route = DVT_ROUTE_PULLED;
        return DAVIT_SUCCESS;
    }
    if (bytes == 0 || link->closed ||
        (heard && !dvt_totals_agree(sends->total, link->in->receives)))
        return DAVIT_SUCCESS;
    if (dvt_targets_reachable(link, sends)) {
        *spot = (dvt_spot){NULL, link->in->targets, DVT_ROUTE_DIRECT, 0};
        return DAVIT_SUCCESS;
    }
    if (offer->route == DVT_ROUTE_MAPPED && bytes <= offer->bytes &&
        link->mappings->imports[offer->slot]) {
        *spot = (dvt_spot){link->mappings->imports[offer->slot] + offer->offset,
                           link->mappings->import_epoch, DVT_ROUTE_MAPPED, 0};
        return DAVIT_SUCCESS;
    }
    if (offer->route != DVT_ROUTE_POSTED || bytes > offer->bytes)
        return go_late(spot, engine, link, bytes);
    DVT_TRY(provide(&link->outbox, bytes, gives_mpi_device_memory(link), engine->device));
    *spot = spot_in(&link->outbox, DVT_ROUTE_POSTED);
    return DAVIT_SUCCESS;
}

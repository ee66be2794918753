/* From a schedule's pieces and the addresses of its messages to the work that a stream runs. */
#include "core/copy/private.h"
#include "mpi/engine/link.h"
#include <string.h>

enum { SCRATCH_ALIGNMENT = 256 };

typedef struct pairs {
    davit_view *dst;
    davit_view *src;
    dvt_effect *effects;
    size_t count;
} pairs;

static davit_status pairs_open(pairs *list, const dvt_engine *engine)
{
    size_t most = engine->current->fills.count;

    for (const dvt_part *part = engine->current->parts; part <= dvt_part_of(engine, NULL); part++)
        most += part->sends.count > part->receives.count ? part->sends.count : part->receives.count;
    davit_view *views = davit__heap_resize(NULL, most + 1, 2 * sizeof *views + sizeof(dvt_effect));
    if (!views)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *list = (pairs){views, views + most, (dvt_effect *)(views + 2 * most), 0};
    return DAVIT_SUCCESS;
}

static void add(pairs *list, davit_view dst, davit_view src)
{
    list->effects[list->count] = (dvt_effect){0};
    list->dst[list->count] = dst;
    list->src[list->count++] = src;
}

/* The copy that ends in a received piece. */
static void add_arrival(pairs *list, const dvt_item *item, davit_view src)
{
    add(list, item->piece.view, src);
    list->effects[list->count - 1] = item->effect;
}

static davit_status pairs_close(dvt_batch **batch, const pairs *list, const dvt_engine *engine)
{
    const davit_status status =
        list->count ? davit__batch_create_with(batch, list->dst, list->src, list->effects,
                                               list->count, engine->stream)
                    : DAVIT_SUCCESS;

    davit__heap_free(list->dst);
    return status;
}

static davit_view packed(const dvt_item *item, char *message)
{
    davit_view view = item->piece.view;
    int64_t stride = (int64_t)item->wire_size;

    view.data = message + item->offset;
    view.type = item->piece.wire;
    view.element_size = item->wire_size;
    for (int axis = 0; axis < view.rank; axis++) {
        view.stride[axis] = stride;
        stride *= view.extent[axis];
    }
    return view;
}

/* What a rank sends itself is one copy, unless it must take the wire's type or shape on the way, or
 * be added in its turn. */
static bool goes_straight(const dvt_part *own, size_t k)
{
    const dvt_piece *sent = &own->sends.at[k].piece;
    const davit_view *from = &sent->view;
    const davit_view *to = &own->receives.at[k].piece.view;

    if (sent->wire != from->type || sent->wire != to->type || own->receives.at[k].effect.adds)
        return false;
    /* Flat pieces agree only on their counts, and a copy cannot join any two shapes. */
    return !sent->flat || from->rank == 1 || to->rank == 1 ||
           (from->rank == to->rank &&
            memcmp(from->extent, to->extent, (size_t)from->rank * sizeof(int64_t)) == 0);
}

static davit_status provide_scratch(const dvt_engine *engine, size_t bytes)
{
    if (engine->current->scratch)
        return DAVIT_SUCCESS;
    return davit__buffer_alloc((void **)&engine->current->scratch, bytes,
                               engine->on_device || !engine->pageable || engine->current->combines
                                   ? DAVIT_MEMORY_DEVICE
                                   : DAVIT_MEMORY_HOST,
                               engine->device, "MPI buffer", engine->stream);
}

static davit_status provide_own_scratch(const dvt_engine *engine)
{
    const dvt_part *own = dvt_part_of(engine, NULL);

    for (size_t k = 0; k < own->sends.count && !engine->current->combines; k++)
        if (!goes_straight(own, k))
            return provide_scratch(engine, own->sends.bytes);
    return DAVIT_SUCCESS;
}

/* Packing. */

static void list_sends(pairs *list, const dvt_engine *engine, const dvt_link *link, char *message)
{
    const dvt_part *part = dvt_part_of(engine, link);

    for (size_t k = 0; k < part->sends.count && (link || !engine->current->combines); k++) {
        const dvt_item *item = &part->sends.at[k];

        if (link)
            add(list, packed(item, message), item->piece.view);
        else if (goes_straight(part, k))
            add_arrival(list, &part->receives.at[k], item->piece.view);
        else
            add(list, packed(item, engine->current->scratch), item->piece.view);
    }
    for (size_t k = 0; k < engine->current->fills.count && !link; k++)
        add_arrival(list, &engine->current->fills.at[k], engine->current->fills.at[k].piece.view);
}

davit_status dvt_link_pack(dvt_engine *engine, const dvt_link *link, char *message)
{
    dvt_batch *batch = NULL;
    pairs list;

    DVT_TRY(provide_own_scratch(engine));
    DVT_TRY(pairs_open(&list, engine));
    list_sends(&list, engine, link, message);

    davit_status status = pairs_close(&batch, &list, engine);
    if (batch)
        status = davit__batch_run(batch, engine->stream);
    davit__batch_destroy(batch, engine->stream);

    /* Also after a failure, since buffers are given up on the strength of it. */
    const davit_status waited = davit__stream_sync(engine->stream);
    return waited != DAVIT_SUCCESS ? waited : status;
}

/* Unpacking. */

static char *message_of(const dvt_link *link)
{
    return link->landing.data ? link->landing.data : link->channel->receive[link->number % 2];
}

static void list_receives(pairs *list, const dvt_engine *engine)
{
    const dvt_part *own = dvt_part_of(engine, NULL);

    EACH_LINK (link, engine) {
        const dvt_items *receives = &dvt_part_of(engine, link)->receives;
        for (const dvt_item *item = receives->at; item < receives->at + receives->count; item++)
            add_arrival(list, item, packed(item, message_of(link)));
    }
    for (size_t k = 0; k < own->receives.count; k++)
        if (!goes_straight(own, k))
            add_arrival(list, &own->receives.at[k],
                        packed(&own->receives.at[k], engine->current->scratch));
}

static void add_part(dvt_folding *fold, const char **parts, const dvt_item *item, const char *data)
{
    const davit_view *dst = &item->piece.view;

    fold->dst = dst->data;
    fold->count = dst->extent[0];
    fold->type = dst->type;
    fold->wide = fold->wide && ((uintptr_t)dst->data | (uintptr_t)data) % 16 == 0;
    parts[fold->part_count++] = data;
}

/* A message that kernels do not reach is first copied to where they do. */
static davit_status add_message(dvt_folding *fold, const char **parts, pairs *list,
                                const dvt_engine *engine, const dvt_link *link)
{
    const dvt_items *receives = &dvt_part_of(engine, link)->receives;
    const size_t stride = (receives->bytes / SCRATCH_ALIGNMENT + 1) * SCRATCH_ALIGNMENT;
    char *data = message_of(link);

    if (receives->count == 0)
        return DAVIT_SUCCESS;
    if ((link->landing.data || !link->channel->reachable) && !davit__backend()->synchronous) {
        DVT_TRY(provide_scratch(engine, stride * engine->link_count));
        data = engine->current->scratch + stride * (size_t)(link - engine->links);
        add(list, packed(receives->at, data), packed(receives->at, message_of(link)));
    }
    add_part(fold, parts, receives->at, data);
    return DAVIT_SUCCESS;
}

static davit_status list_parts(dvt_folding *fold, const char **parts, pairs *list,
                               const dvt_engine *engine)
{
    const dvt_part *own = dvt_part_of(engine, NULL);
    const dvt_link *end = engine->links + engine->link_count;
    const dvt_link *link = engine->links;

    *fold = (dvt_folding){.op = engine->current->op, .wide = true};
    for (; link < end && link->rank < engine->comm->rank; link++)
        DVT_TRY(add_message(fold, parts, list, engine, link));
    if (own->receives.count > 0)
        add_part(fold, parts, own->receives.at, own->sends.at->piece.view.data);
    for (; link < end; link++)
        DVT_TRY(add_message(fold, parts, list, engine, link));
    if (fold->part_count == 0)
        return DAVIT_SUCCESS;
    return davit__table_create((void **)&fold->parts, (const void *)parts,
                               (size_t)fold->part_count * sizeof *parts, engine->stream);
}

davit_status dvt_delivery_make(dvt_delivery *delivery, dvt_engine *engine)
{
    davit_status status = DAVIT_SUCCESS;
    pairs list;

    DVT_TRY(pairs_open(&list, engine));
    if (engine->current->combines) {
        const char **parts =
            (const char **)davit__heap_alloc(engine->link_count + 1, sizeof *parts);

        status =
            parts ? list_parts(&delivery->fold, parts, &list, engine) : DAVIT_ERROR_OUT_OF_MEMORY;
        davit__heap_free((void *)parts);
    } else {
        list_receives(&list, engine);
    }
    if (status != DAVIT_SUCCESS)
        list.count = 0;

    const davit_status closed = pairs_close(&delivery->batch, &list, engine);
    return status != DAVIT_SUCCESS ? status : closed;
}

davit_status dvt_delivery_run(const dvt_delivery *delivery, dvt_stream *stream)
{
    if (delivery->batch)
        DVT_TRY(davit__batch_run(delivery->batch, stream));
    return davit__fold(&delivery->fold, stream);
}

void dvt_delivery_clear(dvt_delivery *delivery, dvt_stream *stream)
{
    davit__batch_destroy(delivery->batch, stream);
    davit__buffer_free((void *)delivery->fold.parts, stream);
    *delivery = (dvt_delivery){0};
}

/* Bindings. */

dvt_port dvt_link_port(const dvt_engine *engine, const dvt_link *link)
{
    const dvt_channel *channel = link->channel;
    const dvt_part *part = dvt_part_of(engine, link);
    const uint64_t k = link->number % 2;

    return (dvt_port){channel->out[k], channel->in[k],   channel->near_out[k], channel->near_in[k],
                      part->signature, part->expected,   part->sends.bytes,    part->receives.bytes,
                      link->rank,      channel->send[k], channel->receipt};
}

void dvt_binding_clear(dvt_binding *binding, dvt_stream *stream)
{
    davit__batch_destroy(binding->pack, stream);
    dvt_delivery_clear(&binding->delivery, stream);
    davit__buffer_free((void *)binding->uploaded, stream);
    davit__heap_free(binding->ports);
    *binding = (dvt_binding){0};
}

/* Whether a part sends the line and nothing else, and receives as much. */
static bool trades(const dvt_part *part, const dvt_items *line)
{
    return part->sends.count == 1 && part->sends.at->piece.view.data == line->at->piece.view.data &&
           part->sends.bytes == line->bytes && part->receives.bytes == line->bytes;
}

static dvt_contribution contribution_of(const dvt_engine *engine)
{
    const dvt_items *line = &dvt_part_of(engine, engine->links)->sends;
    const dvt_part *own = dvt_part_of(engine, NULL);
    const bool counts = own->receives.count > 0; /* not where the rank is looped back */
    int32_t before = 0;

    if (!engine->current->combines || line->count != 1 || (counts && !trades(own, line)))
        return (dvt_contribution){0};
    EACH_LINK (link, engine) {
        if (!trades(dvt_part_of(engine, link), line))
            return (dvt_contribution){0};
        before += !counts || link->rank < engine->comm->rank;
    }
    return (dvt_contribution){line->at->piece.view.data, before};
}

static davit_status bind(dvt_binding *binding, dvt_engine *engine)
{
    pairs list;

    DVT_TRY(provide_own_scratch(engine));
    DVT_TRY(pairs_open(&list, engine));
    EACH_LINK (link, engine) {
        list_sends(&list, engine, link, link->channel->send[link->number % 2]);
    }
    list_sends(&list, engine, NULL, NULL);
    DVT_TRY(pairs_close(&binding->pack, &list, engine));
    DVT_TRY(dvt_delivery_make(&binding->delivery, engine));
    if (engine->link_count == 0 || davit__backend()->synchronous)
        return DAVIT_SUCCESS;
    binding->own = contribution_of(engine);
    binding->ports = davit__heap_alloc(engine->link_count, sizeof *binding->ports);
    if (!binding->ports)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    EACH_LINK (link, engine) {
        binding->ports[link - engine->links] = dvt_link_port(engine, link);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_binding_find(dvt_binding **found, dvt_engine *engine)
{
    dvt_binding *binding = &engine->current->bindings[engine->link_count ? engine->number % 2 : 0];

    *found = binding;
    if (binding->epoch == engine->epoch)
        return DAVIT_SUCCESS;
    dvt_binding_clear(binding, engine->stream);
    DVT_TRY(bind(binding, engine));
    binding->epoch = engine->epoch;
    return DAVIT_SUCCESS;
}

/* An engine with no link has no header to tell it that its chain is spoilt. */
davit_status dvt_binding_pack(const dvt_binding *binding, const dvt_engine *engine,
                              dvt_stream *stream)
{
    const dvt_tally *tally = engine->chained ? engine->head->tally : NULL;

    if (!binding->pack)
        return DAVIT_SUCCESS;
    return davit__batch_run_unless(
        binding->pack, tally && engine->link_count == 0 ? &tally->failed : NULL, stream);
}

davit_status dvt_binding_upload(dvt_binding *binding, const dvt_engine *engine)
{
    if (binding->uploaded)
        return DAVIT_SUCCESS;
    return davit__table_create((void **)&binding->uploaded, binding->ports,
                               engine->link_count * sizeof *binding->ports, engine->stream);
}

/* Packing and unpacking: one prepared batch each, for a schedule and the spots of its links. */
#include "mpi/engine/link.h"
#include <string.h>

typedef struct pairs {
    davit_view *dst;
    davit_view *src;
    size_t count;
} pairs;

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

static void add(pairs *list, davit_view dst, davit_view src)
{
    list->dst[list->count] = dst;
    list->src[list->count++] = src;
}

/* What a rank sends itself is one copy, unless it must take the wire's type or shape on the way. */
static bool goes_straight(const dvt_part *own, size_t k)
{
    return dvt_item_joins(&own->sends.at[k], &own->receives.at[k].piece.view);
}

static void list_sends(pairs *list, const dvt_link *link, const dvt_items *sends,
                       const dvt_spot *spot)
{
    const int64_t *words = spot->route == DVT_ROUTE_DIRECT ? dvt_note_text(link->in) : NULL;

    for (const dvt_item *item = sends->at; item < sends->at + sends->count; item++) {
        davit_view target = {0};
        if (words)
            words = dvt_target_read(&target, words, link, item->piece.wire);
        else
            target = packed(item, spot->address);
        add(list, target, item->piece.view);
    }
}

/* The copies that the peer handed over: from its views into this rank's, and among its own. */
static void list_taken(pairs *list, const dvt_link *link, const dvt_part *part)
{
    const int64_t *words = dvt_note_text(link->in);
    const size_t own_pairs = link->in->own_pairs;
    davit_view view = {0};

    for (size_t k = 0; k < part->sends.count; k++)
        words = dvt_target_read(&view, words, link, DAVIT_TYPE_OPAQUE);
    for (size_t k = 0; k < part->receives.count; k++) {
        words = dvt_target_read(&view, words, link, part->receives.at[k].piece.wire);
        add(list, part->receives.at[k].piece.view, view);
    }
    for (size_t k = 0; k < own_pairs; k++)
        words = dvt_target_read(&list->dst[list->count + k], words, link, DAVIT_TYPE_OPAQUE);
    for (size_t k = 0; k < own_pairs; k++)
        words = dvt_target_read(&list->src[list->count + k], words, link, DAVIT_TYPE_OPAQUE);
    list->count += own_pairs;
}

static void list_packs(pairs *list, const dvt_engine *engine)
{
    const dvt_schedule *schedule = engine->current;
    const dvt_part *own = &schedule->parts[engine->link_count];

    for (size_t at = 0; at < engine->link_count; at++) {
        if (engine->spots[at].route >= DVT_ROUTE_DIRECT)
            list_sends(list, &engine->links[at], &schedule->parts[at].sends, &engine->spots[at]);
        if (engine->spots[at].taken)
            list_taken(list, &engine->links[at], &schedule->parts[at]);
    }
    if (engine->link_count > 0 && engine->spots[0].route == DVT_ROUTE_PULLED)
        return;
    for (size_t k = 0; k < own->sends.count; k++)
        add(list,
            goes_straight(own, k) ? own->receives.at[k].piece.view
                                  : packed(&own->sends.at[k], schedule->own.data),
            own->sends.at[k].piece.view);
}

static void list_unpacks(pairs *list, const dvt_engine *engine)
{
    const dvt_schedule *schedule = engine->current;
    const dvt_part *own = &schedule->parts[engine->link_count];

    for (size_t at = 0; at < engine->link_count; at++) {
        const dvt_items *receives = &schedule->parts[at].receives;
        char *message = engine->spots[at].address;
        for (size_t k = 0; k < receives->count && message; k++)
            add(list, receives->at[k].piece.view, packed(&receives->at[k], message));
    }
    for (size_t k = 0; k < own->receives.count; k++)
        if (!goes_straight(own, k))
            add(list, own->receives.at[k].piece.view,
                packed(&own->receives.at[k], schedule->own.data));
}

static davit_status build(dvt_batch **batch, const dvt_engine *engine, bool packing)
{
    size_t most = 0;

    for (size_t k = 0; k <= engine->link_count; k++) {
        const dvt_part *part = &engine->current->parts[k];
        most += packing ? part->sends.count : part->receives.count;
        if (k < engine->link_count && engine->spots[k].taken)
            most += part->receives.count + engine->links[k].in->own_pairs;
    }
    davit_view *views = davit__heap_alloc(2 * most, sizeof *views);
    if (!views)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    pairs list = {views, views + most, 0};
    if (packing)
        list_packs(&list, engine);
    else
        list_unpacks(&list, engine);
    const davit_status status =
        list.count ? davit__batch_create(batch, list.dst, list.src, list.count, engine->device)
                   : DAVIT_SUCCESS;
    davit__heap_free(views);
    return status;
}

static davit_status find_batch(dvt_batch **batch, dvt_engine *engine, bool packing)
{
    dvt_prepared *all = packing ? engine->current->packs : engine->current->unpacks;
    const size_t bytes = engine->link_count * sizeof(dvt_spot);
    dvt_prepared *oldest = all;

    for (dvt_prepared *known = all; known < all + DVT_BATCHES; known++) {
        if (known->spots && memcmp(known->spots, engine->spots, bytes) == 0) {
            known->used = engine->exchange;
            *batch = known->batch;
            return DAVIT_SUCCESS;
        }
        if (known->used < oldest->used)
            oldest = known;
    }

    dvt_prepared made = {davit__heap_alloc(1, bytes), NULL, engine->exchange};
    const davit_status status =
        made.spots ? build(&made.batch, engine, packing) : DAVIT_ERROR_OUT_OF_MEMORY;
    if (status != DAVIT_SUCCESS) {
        davit__heap_free(made.spots);
        return status;
    }
    memcpy(made.spots, engine->spots, bytes);
    davit__batch_destroy(oldest->batch);
    davit__heap_free(oldest->spots);
    *oldest = made;
    *batch = made.batch;
    return DAVIT_SUCCESS;
}

/* Waits even after a failure, since buffers and mappings are given up on the strength of it. */
static davit_status wait_after(davit_status status, dvt_stream *stream)
{
    const davit_status waited = davit__stream_sync(stream);

    return waited != DAVIT_SUCCESS ? waited : status;
}

/* Many MPI libraries move data only during a call, at both ends. So a rank goes on calling for as
 * long as its stream is busy and `step` has more to do. */
static davit_status meanwhile(dvt_engine *engine, dvt_stream *stream,
                              davit_status (*step)(bool *more, const dvt_engine *, dvt_link *))
{
    for (bool idle = false; !idle;) {
        bool any = false;
        EACH_LINK (link, engine) {
            bool more = false;
            const davit_status status = step(&more, engine, link);
            engine->broken = status != DAVIT_SUCCESS;
            DVT_TRY(status);
            any = any || more;
        }
        if (!any)
            break;
        DVT_TRY(davit__stream_query(&idle, stream));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_pack(dvt_engine *engine, dvt_stream *stream)
{
    const dvt_stages *stages = &engine->stages;
    dvt_batch *batch = NULL;

    DVT_TRY(find_batch(&batch, engine, true));
    if (batch && engine->link_count == 0 && !stages->before)
        return davit__batch_complete(batch, stream);
    davit_status status = stages->before ? stages->before(stages->context, stream) : DAVIT_SUCCESS;
    if (status == DAVIT_SUCCESS && batch)
        status = davit__batch_run(batch, stream);
    if (status == DAVIT_SUCCESS)
        status = meanwhile(engine, stream, dvt_link_take_early);
    return wait_after(status, stream);
}

davit_status dvt_engine_unpack(dvt_engine *engine, dvt_stream *stream)
{
    const dvt_stages *stages = &engine->stages;
    dvt_batch *batch = NULL;

    DVT_TRY(find_batch(&batch, engine, false));
    if (!batch && !stages->after && engine->blocking)
        return DAVIT_SUCCESS;
    davit_status status = batch ? davit__batch_run(batch, stream) : DAVIT_SUCCESS;
    if (status == DAVIT_SUCCESS && stages->after)
        status = stages->after(stages->context, stream);
    if (status == DAVIT_SUCCESS)
        status = meanwhile(engine, stream, dvt_link_keep_sending);
    return wait_after(status, stream);
}

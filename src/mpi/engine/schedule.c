/* Schedules: the pieces of an exchange, listed once and found again by their key. */
#include "mpi/engine/link.h"
#include <string.h>

/* Pieces start where a kernel's widest accesses, and writes over PCIe, like them to. */
enum { PIECE_ALIGNMENT = 128 };

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return (hash ^ hash >> 29) + 1;
}

void dvt_key_clear(dvt_engine *engine)
{
    engine->key_bytes = 0;
    engine->key_on_device = false;
    if (!engine->holding)
        engine->array_count = 0;
}

davit_status dvt_key_add(dvt_engine *engine, const void *data, size_t bytes)
{
    if (bytes == 0)
        return DAVIT_SUCCESS;
    if (engine->key_bytes + bytes > engine->key_room) {
        const size_t room = 2 * (engine->key_bytes + bytes) + 256;
        char *grown = davit__heap_resize(engine->key, room, 1);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        engine->key = grown;
        engine->key_room = room;
    }
    memcpy(engine->key + engine->key_bytes, data, bytes);
    engine->key_bytes += bytes;
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_use(dvt_place *place, dvt_engine *engine, const davit_view *view,
                            const char *what)
{
    int64_t count = 0;
    int64_t low = 0;
    int64_t high = 0;

    /* Asked every time: the memory may have been freed, or become another kind, since the last. */
    *place = (dvt_place){DAVIT_MEMORY_HOST, -1, NULL, 0};
    DVT_TRY(davit__view_check(&count, &low, &high, view, what));
    if (count > 0)
        DVT_TRY(davit__locate(place, (const char *)view->data + low, (size_t)(high - low)));
    if (place->memory == DAVIT_MEMORY_DEVICE && place->device != engine->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "%s is on device %d, but the plan was made on device %d", what,
                           place->device, engine->device);
    if (engine->holding) /* the call is out of turn */
        return DAVIT_SUCCESS;
    if (engine->array_count == engine->array_room) {
        void *grown =
            davit__heap_resize(engine->arrays, 2 * engine->array_room + 8, sizeof *engine->arrays);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        engine->arrays = grown;
        engine->array_room = 2 * engine->array_room + 8;
    }
    engine->arrays[engine->array_count++].view = *view;
    return DAVIT_SUCCESS;
}

void dvt_engine_hold(dvt_engine *engine, bool holding)
{
    for (size_t k = 0; holding != engine->holding && k < engine->array_count; k++) {
        if (holding)
            engine->arrays[k].hold = davit__view_hold(&engine->arrays[k].view);
        else
            davit__hold_release(engine->arrays[k].hold);
    }
    engine->holding = holding;
}

davit_status dvt_key_add_view(dvt_engine *engine, const davit_view *view, const char *what)
{
    dvt_place place;

    DVT_TRY(dvt_engine_use(&place, engine, view, what));
    if (dvt_is_on_device(place.memory))
        engine->key_on_device = true;

    const int64_t head[] = {(intptr_t)view->data, view->type, (int64_t)view->element_size,
                            view->rank, place.memory};
    DVT_TRY(dvt_key_add(engine, head, sizeof head));
    DVT_TRY(dvt_key_add(engine, view->extent, (size_t)view->rank * sizeof(int64_t)));
    return dvt_key_add(engine, view->stride, (size_t)view->rank * sizeof(int64_t));
}

static uint64_t hash_key(const dvt_engine *engine)
{
    uint64_t hash = engine->key_bytes;

    for (size_t at = 0; at + sizeof hash <= engine->key_bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, engine->key + at, sizeof word);
        hash = mix(hash, word);
    }
    return hash;
}

static davit_status wire_size_of(size_t *size, const dvt_piece *piece)
{
    davit_view one = piece->view;

    if (piece->wire != piece->view.type)
        DVT_TRY(davit_view_init(&one, piece->view.data, piece->wire, 0, NULL));
    *size = one.element_size;
    return DAVIT_SUCCESS;
}

static uint64_t sign(uint64_t signature, const dvt_item *item, int64_t count)
{
    const davit_view *view = &item->piece.view;

    signature = mix(mix(mix(signature, item->piece.wire), item->wire_size), (uint64_t)count);
    for (int axis = 0; axis < view->rank && !item->piece.flat; axis++)
        if (view->extent[axis] > 1)
            signature = mix(signature, (uint64_t)view->extent[axis]);
    return signature;
}

static davit_status add_item(dvt_items *items, const dvt_piece *piece)
{
    dvt_item item = {.piece = *piece};
    int64_t count = 0;
    int64_t low = 0;
    int64_t high = 0;
    int64_t bytes = 0;

    DVT_TRY(davit__view_check(&count, &low, &high, &piece->view, "a piece"));
    if (count == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(wire_size_of(&item.wire_size, piece));
    item.offset = (items->total.bytes + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
    if (__builtin_mul_overflow(count, item.wire_size, &bytes) ||
        __builtin_add_overflow(bytes, item.offset, &bytes))
        return davit__fail(DAVIT_ERROR_OVERFLOW, "the message to rank %d does not fit in 63 bits",
                           piece->rank);
    if (items->count == items->room) {
        dvt_item *grown = davit__heap_resize(items->at, 2 * items->room + 1, sizeof item);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        items->at = grown;
        items->room = 2 * items->room + 1;
    }
    items->at[items->count++] = item;
    items->total = (dvt_total){(size_t)bytes, sign(items->total.signature, &item, count)};
    items->converts = items->converts || piece->wire != piece->view.type;
    return DAVIT_SUCCESS;
}

static davit_status add_piece(dvt_engine *engine, const dvt_piece *piece, bool leaves)
{
    const dvt_link *link = dvt_link_find(engine, piece->rank);

    if (!link && piece->rank != engine->comm->rank)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "rank %d is no neighbour", piece->rank);
    dvt_part *part =
        &engine->current->parts[link ? (size_t)(link - engine->links) : engine->link_count];
    return add_item(leaves ? &part->sends : &part->receives, piece);
}

davit_status dvt_engine_send(dvt_engine *engine, const dvt_piece *piece)
{
    return add_piece(engine, piece, true);
}

davit_status dvt_engine_receive(dvt_engine *engine, const dvt_piece *piece)
{
    return add_piece(engine, piece, false);
}

bool dvt_item_joins(const dvt_item *item, const davit_view *other)
{
    const davit_view *view = &item->piece.view;

    if (item->piece.wire != view->type || item->piece.wire != other->type)
        return false;
    /* Flat pieces agree only on their counts, and a copy cannot join any two shapes. */
    return !item->piece.flat || view->rank == 1 || other->rank == 1 ||
           (view->rank == other->rank &&
            memcmp(view->extent, other->extent, (size_t)view->rank * sizeof(int64_t)) == 0);
}

void dvt_schedule_destroy(dvt_schedule *schedule, const dvt_engine *engine)
{
    if (!schedule)
        return;
    for (int k = 0; k < DVT_BATCHES; k++) {
        davit__batch_destroy(schedule->packs[k].batch);
        davit__batch_destroy(schedule->unpacks[k].batch);
        davit__heap_free(schedule->packs[k].spots);
        davit__heap_free(schedule->unpacks[k].spots);
    }
    for (size_t k = 0; k <= engine->link_count; k++) {
        davit__heap_free(schedule->parts[k].sends.at);
        davit__heap_free(schedule->parts[k].receives.at);
        davit__heap_free(schedule->parts[k].targets);
    }
    dvt_buffer_free(&schedule->own);
    davit__heap_free(schedule->key);
    davit__heap_free(schedule);
}

static davit_status complete(dvt_schedule *schedule, const dvt_engine *engine)
{
    const dvt_part *own = &schedule->parts[engine->link_count];

    if (own->sends.count != own->receives.count ||
        !dvt_totals_agree(own->sends.total, own->receives.total))
        return davit__fail(
            DAVIT_ERROR_MISMATCH,
            "rank %d sends itself %zu bytes and expects %zu, or they differ in shape "
            "or type",
            engine->comm->rank, own->sends.total.bytes, own->receives.total.bytes);
    for (size_t k = 0; k < engine->link_count; k++) {
        schedule->parts[k].sends.total.signature += engine->stages.mark;
        schedule->parts[k].receives.total.signature += engine->stages.mark;
    }
    schedule->on_device = engine->key_on_device;
    size_t joined = 0;
    while (joined < own->sends.count &&
           dvt_item_joins(&own->sends.at[joined], &own->receives.at[joined].piece.view))
        joined++;
    if (joined < own->sends.count)
        DVT_TRY(dvt_buffer_alloc(&schedule->own, own->sends.total.bytes,
                                 schedule->on_device ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_HOST,
                                 engine->device));
    schedule->key = davit__heap_alloc(engine->key_bytes, 1);
    if (!schedule->key)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (engine->key_bytes > 0)
        memcpy(schedule->key, engine->key, engine->key_bytes);
    schedule->key_bytes = engine->key_bytes;
    return DAVIT_SUCCESS;
}

static bool has_key(const dvt_schedule *schedule, const dvt_engine *engine, uint64_t hash)
{
    return schedule->key_hash == hash && schedule->key_bytes == engine->key_bytes &&
           (engine->key_bytes == 0 || memcmp(schedule->key, engine->key, engine->key_bytes) == 0);
}

davit_status dvt_engine_prepare(dvt_engine *engine,
                                davit_status (*list)(dvt_engine *engine, const void *context),
                                const void *context)
{
    const uint64_t hash = hash_key(engine);
    dvt_schedule **oldest = engine->schedules;

    if (engine->started && engine->failure == DAVIT_SUCCESS)
        return davit__fail(DAVIT_ERROR_STATE, "the plan's last exchange has not been finished");
    for (dvt_schedule **at = oldest; at < engine->schedules + DVT_SCHEDULES && *oldest; at++) {
        if (*at && has_key(*at, engine, hash)) {
            engine->current = *at;
            (*at)->used = ++engine->serial;
            return DAVIT_SUCCESS;
        }
        if (!*at || (*at)->used < (*oldest)->used)
            oldest = at;
    }

    dvt_schedule *made = engine->current =
        davit__heap_alloc(1, sizeof *made + (engine->link_count + 1) * sizeof(dvt_part));
    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    davit_status status = list(engine, context);
    if (status == DAVIT_SUCCESS)
        status = complete(made, engine);
    if (status != DAVIT_SUCCESS) {
        dvt_schedule_destroy(made, engine);
        engine->current = NULL;
        return status;
    }
    made->key_hash = hash;
    made->used = ++engine->serial;
    dvt_schedule_destroy(*oldest, engine);
    *oldest = made;
    return DAVIT_SUCCESS;
}

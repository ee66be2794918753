/* Schedules: the pieces of an exchange, listed once and found again by their key. */
#include "mpi/engine/link.h"
#include <string.h>

/* Pieces start where a kernel's widest accesses, and writes over PCIe, like them to. */
enum { PIECE_ALIGNMENT = 128 };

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

static davit_status add_array(dvt_engine *engine, const char *start, const char *end)
{
    if (engine->array_count == engine->array_room) {
        const size_t room = 2 * engine->array_room + 2;
        dvt_range *spans = davit__heap_resize(engine->spans, room, sizeof *spans);
        if (!spans)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        engine->spans = spans;
        void *holds = davit__heap_resize((void *)engine->holds, room, sizeof(dvt_hold *));
        if (!holds)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        engine->holds = (dvt_hold **)holds;
        engine->array_room = room;
    }
    engine->holds[engine->array_count] = NULL;
    engine->spans[engine->array_count++] = (dvt_range){(uintptr_t)start, (uintptr_t)end};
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
    if (count == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__locate(place, (const char *)view->data + low, (size_t)(high - low)));
    if (place->memory == DAVIT_MEMORY_DEVICE && place->device != engine->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "%s is on device %d, but the plan was made on device %d", what,
                           place->device, engine->device);
    engine->on_device = engine->on_device || dvt_is_on_device(place->memory);
    engine->managed = engine->managed || place->memory == DAVIT_MEMORY_MANAGED;
    engine->pageable = engine->pageable || place->memory == DAVIT_MEMORY_HOST;
    if (davit__call_is_recorded())
        return davit__graph_use(view);
    if (low < high)
        DVT_TRY(add_array(engine, (const char *)view->data + low, (const char *)view->data + high));
    return engine->handle ? DAVIT_SUCCESS : davit__view_follow(view, NULL);
}

void dvt_engine_release_arrays(dvt_engine *engine)
{
    for (size_t k = 0; k < engine->array_count; k++)
        davit__hold_release(engine->holds[k]);
    engine->array_count = 0;
}

davit_status dvt_key_add_view(dvt_engine *engine, const davit_view *view, const char *what)
{
    dvt_place place;

    DVT_TRY(dvt_engine_use(&place, engine, view, what));

    enum { HEAD = 5 };
    int64_t words[HEAD + 2 * DAVIT_MAX_RANK];
    const int64_t head[HEAD] = {(intptr_t)view->data, view->type, (int64_t)view->element_size,
                                view->rank, place.memory};

    memcpy(words, head, sizeof head);
    for (int axis = 0; axis < view->rank; axis++) {
        words[HEAD + 2 * axis] = view->extent[axis];
        words[HEAD + 2 * axis + 1] = view->stride[axis];
    }
    return dvt_key_add(engine, words, (HEAD + 2 * (size_t)view->rank) * sizeof *words);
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

    signature =
        dvt_mix(dvt_mix(dvt_mix(signature, item->piece.wire), item->wire_size), (uint64_t)count);
    for (int axis = 0; axis < view->rank && !item->piece.flat; axis++)
        if (view->extent[axis] > 1)
            signature = dvt_mix(signature, (uint64_t)view->extent[axis]);
    return signature;
}

static davit_status add_item(dvt_items *items, const dvt_piece *piece, const dvt_effect *effect)
{
    dvt_item item = {.piece = *piece, .effect = *effect};
    int64_t count = 0;
    int64_t low = 0;
    int64_t high = 0;
    int64_t bytes = 0;

    DVT_TRY(davit__view_check(&count, &low, &high, &piece->view, "a piece"));
    if (count == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(wire_size_of(&item.wire_size, piece));
    item.offset = (items->bytes + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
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
    items->bytes = (size_t)bytes;
    items->signature = sign(items->signature, &item, count);
    return DAVIT_SUCCESS;
}

static davit_status add_piece(dvt_engine *engine, const dvt_piece *piece, const dvt_effect *effect,
                              bool leaves)
{
    const dvt_link *link = dvt_link_find(engine, piece->rank);

    if (!link && piece->rank != engine->comm->rank)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "rank %d is no neighbour", piece->rank);
    dvt_part *part = dvt_part_of(engine, link);
    return add_item(leaves ? &part->sends : &part->receives, piece, effect);
}

davit_status dvt_engine_send(dvt_engine *engine, const dvt_piece *piece)
{
    return add_piece(engine, piece, &(dvt_effect){0}, true);
}

davit_status dvt_engine_receive(dvt_engine *engine, const dvt_piece *piece)
{
    return add_piece(engine, piece, &(dvt_effect){0}, false);
}

davit_status dvt_engine_receive_with(dvt_engine *engine, const dvt_piece *piece,
                                     const dvt_effect *effect)
{
    return add_piece(engine, piece, effect, false);
}

/* An element that is not aligned to its size is filled in parts that are. */
davit_status dvt_engine_fill(dvt_engine *engine, const davit_view *view, const void *element)
{
    dvt_piece part = {engine->comm->rank, *view, DAVIT_TYPE_OPAQUE, false};
    size_t bits = sizeof(dvt_bits) | (uintptr_t)view->data | view->element_size;

    for (int axis = 0; axis < view->rank; axis++)
        bits |= (size_t)view->stride[axis];
    part.view.type = DAVIT_TYPE_OPAQUE;
    part.view.element_size = bits & (0 - bits);
    for (size_t at = 0; at < view->element_size; at += part.view.element_size) {
        dvt_effect effect = {.fills = true};

        part.view.data = (char *)view->data + at;
        memcpy(&effect.value, (const char *)element + at, part.view.element_size);
        DVT_TRY(add_item(&engine->current->fills, &part, &effect));
    }
    return DAVIT_SUCCESS;
}

void dvt_engine_combine(dvt_engine *engine, davit_op op)
{
    engine->current->combines = true;
    engine->current->op = op;
}

void dvt_schedule_destroy(dvt_schedule *schedule, dvt_stream *stream)
{
    if (!schedule)
        return;
    dvt_binding_clear(&schedule->bindings[0], stream);
    dvt_binding_clear(&schedule->bindings[1], stream);
    for (size_t k = 0; k <= schedule->link_count; k++) {
        davit__heap_free(schedule->parts[k].sends.at);
        davit__heap_free(schedule->parts[k].receives.at);
    }
    davit__heap_free(schedule->fills.at);
    davit__buffer_free(schedule->scratch, stream);
    davit__heap_free(schedule->key);
    davit__heap_free(schedule);
}

/* Never 0, which stands for a rank that has failed. */
static uint64_t sign_link(const dvt_items *out, const dvt_items *in, uint64_t mark)
{
    return dvt_mix(dvt_mix(dvt_mix(1, mark), out->signature), in->signature) | 1;
}

static davit_status complete(dvt_schedule *schedule, const dvt_engine *engine)
{
    const dvt_part *own = &schedule->parts[engine->link_count];
    const uint64_t mark = dvt_mix(engine->stages.mark, (uint64_t)engine->tag);

    if (own->sends.count != own->receives.count || own->sends.signature != own->receives.signature)
        return davit__fail(
            DAVIT_ERROR_MISMATCH,
            "rank %d sends itself %zu bytes and expects %zu, or they differ in shape or type",
            engine->comm->rank, own->sends.bytes, own->receives.bytes);
    for (dvt_part *part = schedule->parts; part < own; part++) {
        part->signature = sign_link(&part->sends, &part->receives, mark);
        part->expected = sign_link(&part->receives, &part->sends, mark);
    }
    schedule->key = davit__heap_alloc(engine->key_bytes, 1);
    if (!schedule->key)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (engine->key_bytes > 0)
        memcpy(schedule->key, engine->key, engine->key_bytes);
    schedule->key_bytes = engine->key_bytes;
    return DAVIT_SUCCESS;
}

static bool has_key(const dvt_schedule *schedule, const dvt_engine *engine)
{
    return schedule->key_bytes == engine->key_bytes &&
           (engine->key_bytes == 0 || memcmp(schedule->key, engine->key, engine->key_bytes) == 0);
}

/* Lists a new schedule, in the place of another. */
static davit_status make(dvt_schedule **place, dvt_stream *stream, dvt_engine *engine,
                         davit_status (*list)(dvt_engine *engine, const void *context),
                         const void *context)
{
    dvt_schedule *made = engine->current =
        davit__heap_alloc(1, sizeof *made + (engine->link_count + 1) * sizeof(dvt_part));

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    made->link_count = engine->link_count;

    davit_status status = list(engine, context);
    if (status == DAVIT_SUCCESS)
        status = complete(made, engine);
    if (status == DAVIT_ERROR_MISMATCH)
        engine->mismatched = true;
    if (status != DAVIT_SUCCESS) {
        dvt_schedule_destroy(made, NULL);
        engine->current = NULL;
        return status;
    }
    made->used = ++engine->serial;
    dvt_schedule_destroy(*place, stream);
    *place = made;
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_prepare(dvt_engine *engine,
                                davit_status (*list)(dvt_engine *engine, const void *context),
                                const void *context)
{
    dvt_schedule **oldest = engine->schedules;

    if (davit__call_is_recorded())
        return make(&engine->fresh, NULL, engine, list, context);
    for (dvt_schedule **at = oldest; at < engine->schedules + DVT_SCHEDULES && *oldest; at++) {
        if (*at && has_key(*at, engine)) {
            engine->current = *at;
            (*at)->used = ++engine->serial;
            return DAVIT_SUCCESS;
        }
        if (!*at || (*at)->used < (*oldest)->used)
            oldest = at;
    }
    return make(oldest, engine->stream, engine, list, context);
}

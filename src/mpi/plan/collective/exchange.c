/* Two payloads as one exchange of the engine. */
#include "mpi/plan/collective/collective.h"

davit_stream dvt_engine_handle(const dvt_engine *engine, const dvt_ordering *order)
{
    const bool suits =
        order->handle && davit__stream_device(order->stream) == dvt_engine_device(engine);

    return suits ? order->handle : DAVIT_STREAM_DEFAULT;
}

/* The two ends of a link must list the same pieces, so each block has to be one. */
static bool suits_engine(const dvt_payload *payload, const dvt_engine *engine, int ranks)
{
    if (payload->place.memory == DAVIT_MEMORY_DEVICE &&
        payload->place.device != dvt_engine_device(engine))
        return false;
    for (int peer = 0; peer < ranks; peer++) {
        const dvt_rank_block *block = dvt_payload_block(payload, peer);
        davit_view box;

        if (block && block->count > 0 &&
            dvt_payload_box(&box, payload, block->first, block->count) < block->count)
            return false;
    }
    return true;
}

/* Makes a payload ready for the engine, and adds it to the key. */
static davit_status add_payload(const dvt_call *call, dvt_payload *payload, bool overlaps)
{
    dvt_engine *engine = dvt_collectives_of(call->comm)->engine;
    const int64_t head[] = {payload->block_count, payload->peer, payload->only.first,
                            payload->total};

    DVT_TRY(dvt_key_add(engine, head, sizeof head));
    if (dvt_payload_bytes(payload) == 0)
        return DAVIT_SUCCESS;
    if (overlaps || !suits_engine(payload, engine, call->comm->size))
        DVT_TRY(dvt_payload_stage(
            payload, dvt_payload_on_device(payload) ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_HOST,
            dvt_engine_device(engine), &call->order));

    const davit_view line = dvt_payload_line(payload, payload->buffer.data, payload->total);
    const int64_t staged = line.data != NULL;
    DVT_TRY(dvt_key_add(engine, &staged, sizeof staged));
    DVT_TRY(dvt_key_add_view(engine, staged ? &line : &payload->view,
                             payload->written ? "dst" : "src"));
    return dvt_key_add(engine, payload->blocks,
                       payload->blocks ? (size_t)payload->block_count * sizeof *payload->blocks
                                       : 0);
}

static davit_status list_block(dvt_engine *engine, const dvt_payload *payload, int peer)
{
    const dvt_rank_block *block = dvt_payload_block(payload, peer);
    dvt_piece piece = {.rank = peer, .wire = payload->view.type, .flat = true};

    if (!block || block->count == 0)
        return DAVIT_SUCCESS;
    if (payload->buffer.data)
        piece.view = dvt_payload_line(
            payload, payload->buffer.data + (size_t)block->at * payload->view.element_size,
            block->count);
    else
        dvt_payload_box(&piece.view, payload, block->first, block->count);
    return payload->written ? dvt_engine_receive(engine, &piece) : dvt_engine_send(engine, &piece);
}

static davit_status list(dvt_engine *engine, const void *context)
{
    const dvt_call *call = context;

    for (int peer = 0; peer < call->comm->size; peer++) {
        if (peer == call->comm->rank && !call->dst.block_count)
            continue; /* this rank's own block stays where it is */
        DVT_TRY(list_block(engine, &call->src, peer));
        DVT_TRY(list_block(engine, &call->dst, peer));
    }
    return DAVIT_SUCCESS;
}

static davit_status prepare(dvt_engine *engine, dvt_call *call)
{
    DVT_TRY(dvt_engine_begin(engine, dvt_engine_handle(engine, &call->order)));
    DVT_TRY(add_payload(call, &call->src, dvt_payloads_overlap(&call->dst, &call->src)));
    DVT_TRY(add_payload(call, &call->dst, false));
    return dvt_engine_prepare(engine, list, call);
}

static davit_status make_engine(dvt_engine **engine, dvt_comm *comm)
{
    int *ranks = davit__heap_alloc((size_t)comm->size, sizeof *ranks);
    const dvt_engine_options options = {
        .what = "a collective call", .ranks = ranks, .count = (size_t)comm->size, .blocking = true};

    for (int rank = 0; ranks && rank < comm->size; rank++)
        ranks[rank] = rank;
    const davit_status status = dvt_engine_create(
        engine, comm, ranks ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, &options);
    davit__heap_free(ranks);
    return status;
}

davit_status dvt_call_by_engine(dvt_call *call)
{
    dvt_engine **engine = &dvt_collectives_of(call->comm)->engine;

    if (!*engine)
        DVT_TRY(make_engine(engine, call->comm));
    DVT_TRY(dvt_engine_run(*engine, prepare(*engine, call)));
    return dvt_payload_deliver(&call->dst, &call->order);
}

/* Two cargoes as one exchange of the engine. */
#include "mpi/collective/collective.h"

typedef struct job {
    const dvt_group *group;
    const dvt_cargo *dst, *src;
} job;

davit_stream dvt_engine_handle(const dvt_engine *engine, const dvt_ordering *order)
{
    const bool suits =
        order->handle && davit__stream_device(order->stream) == dvt_engine_device(engine);

    return suits ? order->handle : DAVIT_STREAM_DEFAULT;
}

/* The two ends of a link must list the same pieces, so each block has to be one. */
static bool suits_engine(const dvt_cargo *cargo, const dvt_group *group)
{
    if (cargo->place.memory == DAVIT_MEMORY_DEVICE &&
        cargo->place.device != dvt_engine_device(group->engine))
        return false;
    for (int peer = 0; peer < group->size; peer++) {
        const dvt_rank_block *block = dvt_cargo_block(cargo, peer);
        davit_view box;

        if (block && block->count > 0 &&
            dvt_cargo_box(&box, cargo, block->first, block->count) < block->count)
            return false;
    }
    return true;
}

/* Makes a cargo ready for the engine, and adds it to the key. */
static davit_status add_cargo(const dvt_group *group, dvt_cargo *cargo, bool overlaps,
                              const dvt_ordering *order)
{
    dvt_engine *engine = group->engine;
    const int64_t head[] = {cargo->block_count, cargo->peer, cargo->only.first, cargo->total};

    DVT_TRY(dvt_key_add(engine, head, sizeof head));
    if (dvt_cargo_bytes(cargo) == 0)
        return DAVIT_SUCCESS;
    if (overlaps || !suits_engine(cargo, group))
        DVT_TRY(dvt_cargo_stage(
            cargo, dvt_cargo_on_device(cargo) ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_HOST,
            dvt_engine_device(engine), order));

    const davit_view line = dvt_cargo_line(cargo, cargo->buffer.data, cargo->total);
    const int64_t staged = line.data != NULL;
    DVT_TRY(dvt_key_add(engine, &staged, sizeof staged));
    DVT_TRY(
        dvt_key_add_view(engine, staged ? &line : &cargo->view, cargo->written ? "dst" : "src"));
    return dvt_key_add(engine, cargo->blocks,
                       cargo->blocks ? (size_t)cargo->block_count * sizeof *cargo->blocks : 0);
}

static davit_status list_block(const dvt_group *group, const dvt_cargo *cargo, int peer)
{
    const dvt_rank_block *block = dvt_cargo_block(cargo, peer);
    dvt_piece piece = {.rank = peer, .wire = cargo->view.type, .flat = true};

    if (!block || block->count == 0)
        return DAVIT_SUCCESS;
    if (cargo->buffer.data)
        piece.view = dvt_cargo_line(
            cargo, cargo->buffer.data + (size_t)block->at * cargo->view.element_size, block->count);
    else
        dvt_cargo_box(&piece.view, cargo, block->first, block->count);
    return cargo->written ? dvt_engine_receive(group->engine, &piece)
                          : dvt_engine_send(group->engine, &piece);
}

static davit_status list(dvt_engine *engine, const void *context)
{
    const job *work = context;
    const dvt_group *group = work->group;

    (void)engine;
    for (int peer = 0; peer < group->size; peer++) {
        if (peer == group->own && !work->dst->block_count)
            continue; /* this rank's own block stays where it is */
        DVT_TRY(list_block(group, work->src, peer));
        DVT_TRY(list_block(group, work->dst, peer));
    }
    return DAVIT_SUCCESS;
}

static davit_status prepare(const dvt_group *group, dvt_cargo *dst, dvt_cargo *src,
                            const dvt_ordering *order)
{
    const job work = {group, dst, src};

    DVT_TRY(dvt_engine_begin(group->engine, dvt_engine_handle(group->engine, order)));
    DVT_TRY(add_cargo(group, src, dvt_cargoes_overlap(dst, src), order));
    DVT_TRY(add_cargo(group, dst, false, order));
    return dvt_engine_prepare(group->engine, list, &work);
}

davit_status dvt_group_exchange(const dvt_group *group, dvt_cargo *dst, dvt_cargo *src,
                                const dvt_ordering *order)
{
    DVT_TRY(dvt_engine_run(group->engine, prepare(group, dst, src, order)));
    return dvt_cargo_deliver(dst, order);
}

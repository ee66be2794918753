/* The staged route: a move goes in pieces through a ring of pinned chunks.
 *
 * Each piece has two legs, into its chunk and out of it. A leg on pageable memory is the CPU's, and
 * any other is a stream's, which also converts. So an upload, a download and a copy between devices
 * that cannot reach each other are one pipeline.
 */
#include "core/copy/copying.h"
#include "core/copy/workers.h"

enum { IN, OUT };
enum { MOST_SLOTS = 32, LEAST_PIECE = 256 << 10, THREAD_PIECE = 1 << 20 };

/* Contiguous uploads between these sizes write their chunks past the caches. The vendor's CPU reads
 * a shorter one, and a longer one needs all of the memory's bandwidth for its source. */
enum { LEAST_SPILLED = (32 << 10) + 1, MOST_SPILLED = 32 << 20 };

typedef struct slot {
    void *chunk;
    void *event[2]; /* the end of each leg that is a stream's */
    bool posted;
    dvt_task task;
} slot;

typedef struct pipeline {
    dvt_move move;
    dvt_stream *stream[2]; /* NULL for the CPU */
    bool convert_first;
    bool spills;
    int threads;
    dvt_cut cut;
    int64_t chunk_bytes;
    int slots;
    slot slot[MOST_SLOTS];
} pipeline;

/* Pinned bytes that copies have left behind in streams since one of them last waited. */
static atomic_int_fast64_t left_queued;

static bool is_spilled(int64_t bytes)
{
    return bytes >= LEAST_SPILLED && bytes <= MOST_SPILLED;
}

static void leg_of(dvt_move *leg, const pipeline *p, int way, const dvt_move *piece, char *chunk)
{
    if (way == IN)
        dvt_move_to_buffer(leg, piece, chunk, p->convert_first);
    else
        dvt_move_from_buffer(leg, piece, chunk, p->convert_first);
}

static void lay_out(pipeline *p)
{
    const int cpu_way = p->stream[IN] ? OUT : IN;
    int64_t most = davit__setting(DVT_SETTING_COPY_CHUNK);
    int64_t slots = davit__setting(DVT_SETTING_COPY_CHUNKS);

    /* The CPU walks its side in order, and leaves any transposing to the device. */
    dvt_move_order(&p->move, cpu_way == IN);
    p->convert_first = !p->stream[OUT] || (p->stream[IN] && p->move.dst_size < p->move.src_size);
    if (!p->stream[cpu_way]) {
        dvt_move leg;

        leg_of(&leg, p, cpu_way, &p->move, (char *)p->slot); /* only to be measured */
        p->threads = dvt_workers_hire(&leg);
        most = dvt_least(most, (int64_t)p->threads * THREAD_PIECE);
        slots = dvt_least(slots, p->threads == 1 ? 3 : slots); /* these stay in one core's cache */
    }

    /* A copy of middling size also gets several pieces, so that its legs overlap. */
    const int64_t size = p->convert_first ? p->move.dst_size : p->move.src_size;
    const int64_t bytes = dvt_move_count(&p->move) * size;
    const int64_t share = bytes / 8;

    p->spills = !p->stream[IN] && dvt_move_is_contiguous(&p->move) && is_spilled(bytes);
    p->cut =
        dvt_move_cut(&p->move, dvt_least(most, share > LEAST_PIECE ? share : LEAST_PIECE) / size);
    p->chunk_bytes = p->cut.most * size;
    p->slots = (int)dvt_least(slots, p->cut.pieces);
}

/* With one piece, the CPU simply waits for the stream. */
static bool needs_event(const pipeline *p, int way)
{
    return p->stream[way] && (p->cut.pieces > 1 || p->stream[!way]);
}

static davit_status start_leg(pipeline *p, int way, int64_t number)
{
    slot *s = &p->slot[number % p->slots];
    dvt_stream *stream = p->stream[way];
    dvt_move piece;

    dvt_move_piece(&piece, &p->move, &p->cut, number);
    leg_of(&s->task.move, p, way, &piece, s->chunk);
    if (!stream) {
        s->task.spills = p->spills;
        dvt_workers_post(&s->task, p->threads);
        s->posted = true;
        return DAVIT_SUCCESS;
    }
    DVT_TRY(dvt_move_queue(&s->task.move, stream));
    if (!needs_event(p, way) || (way == OUT && number + p->slots >= p->cut.pieces))
        return DAVIT_SUCCESS; /* no later piece waits for the last use of a chunk */
    if (!s->event[way])
        DVT_TRY(dvt_event_acquire(&s->event[way], false, stream->queue.device));
    return dvt_table->event->record(s->event[way], stream->queue);
}

static void finish_task(slot *s)
{
    if (s->posted)
        dvt_workers_finish(&s->task);
    s->posted = false;
}

/* Holds the other leg back until this one is done with a piece's chunk. */
static davit_status await_leg(pipeline *p, int way, int64_t number)
{
    slot *s = &p->slot[number % p->slots];

    if (!p->stream[way]) {
        finish_task(s);
        return DAVIT_SUCCESS;
    }
    if (p->stream[!way])
        return dvt_table->stream->wait(p->stream[!way]->queue, s->event[way]);
    if (!needs_event(p, way))
        return davit__stream_sync(p->stream[way]);
    return dvt_table->event->sync(s->event[way], p->stream[way]->queue.device);
}

/* The first leg runs `lead` pieces ahead, so that each leg has about half of the ring. */
static davit_status pump(pipeline *p)
{
    const int lead = p->stream[IN] ? p->slots / 2 : (p->slots - 1) / 2;

    for (int64_t k = 0; k < p->cut.pieces + lead; k++) {
        if (k < p->cut.pieces) {
            if (k >= p->slots)
                DVT_TRY(await_leg(p, OUT, k - p->slots));
            DVT_TRY(start_leg(p, IN, k));
        }
        if (k >= lead) {
            DVT_TRY(await_leg(p, IN, k - lead));
            DVT_TRY(start_leg(p, OUT, k - lead));
        }
    }
    return DAVIT_SUCCESS;
}

/* Queued copies keep their chunks. Beyond a quarter of a ring they wait, which bounds those. */
static bool may_stay_queued(int64_t bytes)
{
    const int64_t ring =
        davit__setting(DVT_SETTING_COPY_CHUNK) * davit__setting(DVT_SETTING_COPY_CHUNKS);

    if (atomic_fetch_add(&left_queued, bytes) + bytes <= ring / 4)
        return true;
    atomic_store(&left_queued, 0);
    return false;
}

static davit_status wind_up(pipeline *p, davit_status status)
{
    dvt_stream *last_user = p->stream[OUT];

    for (int k = 0; k < p->slots; k++)
        finish_task(&p->slot[k]);
    if (status == DAVIT_SUCCESS && last_user && !may_stay_queued(p->slots * p->chunk_bytes)) {
        status = davit__stream_sync(last_user);
        last_user = NULL;
    }
    for (int way = IN; way <= OUT; way++) {
        if (!p->stream[way])
            continue;
        if (status != DAVIT_SUCCESS)
            davit__stream_drain(p->stream[way]);
        for (int k = 0; k < p->slots; k++)
            if (p->slot[k].event[way])
                dvt_event_release(p->slot[k].event[way], false, p->stream[way]->queue.device);
    }
    for (int k = 0; k < p->slots; k++)
        davit__buffer_free(p->slot[k].chunk, status == DAVIT_SUCCESS ? last_user : NULL);
    return status;
}

static davit_status stage(const dvt_move *move, dvt_stream *in, dvt_stream *out, int device)
{
    pipeline p; /* too large to clear for every small copy */
    davit_status status = DAVIT_SUCCESS;

    p.move = *move;
    p.stream[IN] = in;
    p.stream[OUT] = out;
    lay_out(&p);
    memset(p.slot, 0, (size_t)p.slots * sizeof *p.slot);
    for (int k = 0; k < p.slots && status == DAVIT_SUCCESS; k++)
        status = davit__buffer_alloc(&p.slot[k].chunk, (size_t)p.chunk_bytes, DAVIT_MEMORY_PINNED,
                                     device, "staging", NULL);
    return wind_up(&p, status == DAVIT_SUCCESS ? pump(&p) : status);
}

/* One contiguous piece, which setting a pipeline up would take longer than. */
static davit_status upload_piece(const dvt_move *move, int64_t bytes, dvt_stream *stream)
{
    dvt_move leg;
    void *chunk = NULL;

    DVT_TRY(davit__buffer_alloc(&chunk, (size_t)bytes, DAVIT_MEMORY_PINNED, stream->queue.device,
                                "staging", NULL));
    dvt_move_of_bytes(&leg, chunk, move->src, bytes);
    (is_spilled(bytes) ? dvt_move_spill : dvt_host_move)(&leg);

    davit_status status = dvt_table->memory->copy(move->dst, chunk, (size_t)bytes, stream->queue);
    const bool stays = status == DAVIT_SUCCESS && may_stay_queued(bytes);

    if (!stays)
        status = dvt_stream_await(status, stream);
    davit__buffer_free(chunk, stays ? stream : NULL);
    return status;
}

/* Where the vendor's CPU would only copy the chunk again, the vendor may do without one. */
static bool vendor_uploads(const dvt_plan *plan, int64_t bytes, const dvt_stream *stream)
{
    return bytes < LEAST_SPILLED && plan->dst.memory == DAVIT_MEMORY_DEVICE &&
           dvt_table->memory->try_upload &&
           dvt_table->memory->try_upload(plan->move.dst, plan->move.src, (size_t)bytes,
                                         stream->queue);
}

static davit_status stage_between_devices(const dvt_plan *plan, dvt_stream *stream)
{
    const bool from_here = plan->src.device == plan->device;
    dvt_site there;

    DVT_TRY(dvt_site_open(&there, from_here ? plan->dst.device : plan->src.device, stream));
    return dvt_site_close(stage(&plan->move, from_here ? stream : there.stream,
                                from_here ? there.stream : stream, plan->device),
                          &there);
}

davit_status dvt_stage(const dvt_plan *plan, dvt_stream *stream)
{
    const bool upload = plan->src.memory == DAVIT_MEMORY_HOST;
    const int64_t bytes = plan->move.axis[0].extent * plan->move.dst_size;
    bool done;

    if (!upload && plan->dst.memory != DAVIT_MEMORY_HOST)
        return stage_between_devices(plan, stream);
    DVT_TRY(dvt_pin_copy(&done, plan, stream));
    if (done)
        return DAVIT_SUCCESS;
    if (upload && dvt_move_is_contiguous(&plan->move) &&
        bytes <= dvt_least(LEAST_PIECE, davit__setting(DVT_SETTING_COPY_CHUNK)))
        return vendor_uploads(plan, bytes, stream) ? DAVIT_SUCCESS
                                                   : upload_piece(&plan->move, bytes, stream);
    return stage(&plan->move, upload ? NULL : stream, upload ? stream : NULL, plan->device);
}

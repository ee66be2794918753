/* Batches: all the copies that one device can do become one kernel, or one job for the threads of a
 * back end on the CPU. The rest run one by one. */
#include "core/copy/copying.h"
#include "core/interop.h"
#include "core/trace.h"
#include <stdio.h>
#include <string.h>

struct dvt_batch {
    dvt_plan *plans;
    size_t count;
    dvt_move *moves; /* of the plans that are fused */
    size_t fused;
    int device;  /* of their kernel */
    void *table; /* on that device, in a batch that is kept */
    dvt_program program;
    bool local;           /* both sides of each pair are on that device */
    bool adds;            /* so it must not run twice */
    size_t counted_bytes; /* of a kept batch that is all fused and within a device; else 0 */
    dvt_batch *next;      /* the next pass */
};

static bool is_fused(const dvt_batch *batch, const dvt_plan *plan)
{
    return plan->route == (dvt_table->synchronous ? DVT_ROUTE_CPU : DVT_ROUTE_KERNEL) &&
           plan->device == batch->device;
}

typedef struct pairs {
    const davit_view *dst, *src;
    const dvt_effect *effects; /* or NULL */
    size_t count;
} pairs;

static int pass_of(const pairs *list, size_t k)
{
    return list->effects ? list->effects[k].pass : 0;
}

static davit_status plan_pair(dvt_batch *batch, const pairs *list, size_t k,
                              const dvt_situation *situation)
{
    static const dvt_effect none;
    const dvt_effect *effect = list->effects ? &list->effects[k] : &none;
    dvt_plan *plan = &batch->plans[batch->count++];
    const davit_status status = dvt_effect_check(plan, &list->dst[k], &list->src[k], effect);

    if (status != DAVIT_SUCCESS) {
        char pair[32];

        snprintf(pair, sizeof pair, "pair %zu", k);
        return dvt_failed_in(status, pair);
    }
    dvt_plan_route(plan, situation);
    batch->adds = batch->adds || effect->adds;
    if (batch->fused == 0)
        batch->device = plan->device;
    if (is_fused(batch, plan))
        batch->moves[batch->fused++] = plan->move;
    return DAVIT_SUCCESS;
}

/* `batch` arrives zeroed, and needs release() whatever happens. */
static davit_status plan_pass(dvt_batch *batch, const pairs *list, int pass,
                              dvt_situation situation)
{
    const davit_view *dst = list->dst;
    const davit_view *src = list->src;
    size_t count = 0;

    for (size_t k = 0; k < list->count; k++)
        count += pass_of(list, k) == pass;
    if (count == 0)
        return DAVIT_SUCCESS;
    DVT_NEED(dst);
    DVT_NEED(src);
    batch->plans = davit__heap_alloc(count, sizeof *batch->plans);
    batch->moves = batch->plans ? davit__heap_alloc(count, sizeof *batch->moves) : NULL;
    if (!batch->moves)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    situation.fused = situation.fused || count > 1;
    for (size_t k = 0; k < list->count; k++)
        if (pass_of(list, k) == pass)
            DVT_TRY(plan_pair(batch, list, k, &situation));
    return DAVIT_SUCCESS;
}

static void release(dvt_batch *batch, dvt_stream *stream)
{
    davit__buffer_free(batch->table, stream);
    davit__heap_free(batch->moves);
    davit__heap_free(batch->plans);
}

static davit_status run_fused(const dvt_batch *batch, dvt_stream *stream)
{
    dvt_site site;

    DVT_TRY(dvt_site_open(&site, batch->device, stream));
    return dvt_site_close(batch->table ? dvt_submit_program(&batch->program, site.stream)
                                       : dvt_moves_queue(batch->moves, batch->fused, site.stream),
                          &site);
}

static void report(const dvt_batch *batch)
{
    if (batch->counted_bytes && !DVT_LOGS(COPY))
        dvt_count_copies(DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_DEVICE, false, batch->count,
                         batch->counted_bytes);
    else
        for (size_t k = 0; k < batch->count; k++)
            dvt_plan_report(&batch->plans[k]);
}

static davit_status run_pass(const dvt_batch *batch, dvt_stream *stream)
{
    if (batch->fused > 0)
        DVT_TRY(run_fused(batch, stream));
    report(batch);
    for (size_t k = 0; k < batch->count && !batch->counted_bytes; k++)
        if (!is_fused(batch, &batch->plans[k]))
            DVT_TRY(dvt_plan_run(&batch->plans[k], stream));
    return DAVIT_SUCCESS;
}

davit_status davit__batch_run(const dvt_batch *batch, dvt_stream *stream)
{
    for (; batch; batch = batch->next)
        DVT_TRY(run_pass(batch, stream));
    return DAVIT_SUCCESS;
}

davit_status davit__batch_complete(const dvt_batch *batch, dvt_stream *stream)
{
    if (batch->next || !batch->local || !batch->table || stream->queue.device != batch->device)
        return dvt_stream_await(davit__batch_run(batch, stream), stream);
    report(batch);
    return dvt_table->move->complete_encoded(&batch->program, stream->queue);
}

static bool is_local(const dvt_batch *batch)
{
    for (const dvt_plan *plan = batch->plans; plan < batch->plans + batch->count; plan++)
        if (!dvt_plan_stays_on_device(plan, batch->device) || plan->src.device != batch->device)
            return false;
    return true;
}

/* To count a halo's pieces one by one would be a third of the host's work. */
static size_t counted_bytes(const dvt_batch *batch)
{
    int64_t bytes = 0;

    for (const dvt_plan *plan = batch->plans; plan < batch->plans + batch->count; plan++) {
        if (!is_fused(batch, plan) || !plan->move.src || plan->src.memory != DAVIT_MEMORY_DEVICE ||
            plan->dst.memory != DAVIT_MEMORY_DEVICE || plan->src.device != plan->dst.device)
            return 0;
        bytes += dvt_move_count(&plan->move) * plan->move.dst_size;
    }
    return (size_t)bytes;
}

/* The axis before which `b` fits as a second row of `a`, or -1: the two have the same shape, and
 * their short rows lie between each other on both sides, as a halo's two x faces do. */
static int pairing_axis(const dvt_move *a, const dvt_move *b)
{
    enum { SHORT_ROW_BYTES = 64 };
    const int rows = a->axis[0].dst == a->dst_size;
    const int64_t row_bytes = a->dst_size * (rows ? a->axis[0].extent : 1);
    const int64_t apart = (intptr_t)b->dst - (intptr_t)a->dst;

    if (!a->src || !b->src || !dvt_move_is_raw(a) || !dvt_move_is_raw(b) || a->rank != b->rank ||
        a->dst_size != b->dst_size || a->rank <= rows || a->rank == DVT_MOVE_RANK ||
        memcmp(a->axis, b->axis, (size_t)a->rank * sizeof *a->axis) != 0)
        return -1;
    const bool between =
        row_bytes <= apart && apart + row_bytes <= a->axis[rows].dst &&
        dvt_magnitude((intptr_t)b->src - (intptr_t)a->src) < dvt_magnitude(a->axis[rows].src);
    return between && row_bytes <= SHORT_ROW_BYTES ? rows : -1;
}

/* The end of one row and the start of the next share a cache line, which one move then asks for
 * once and two would ask for twice. */
static void pair_short_rows(dvt_batch *batch)
{
    enum { NEARBY = 32 };
    dvt_move *moves = batch->moves;
    size_t kept = 0;

    for (size_t k = 0; k < batch->fused; k++) {
        size_t other = kept > NEARBY ? kept - NEARBY : 0;
        for (; other < kept; other++) {
            const bool first = (uintptr_t)moves[k].dst < (uintptr_t)moves[other].dst;
            dvt_move pair = moves[first ? k : other];
            const dvt_move *second = &moves[first ? other : k];
            const int axis = pairing_axis(&pair, second);
            if (axis >= 0) {
                pair.axis[pair.rank] =
                    (dvt_axis){2, second->dst - pair.dst, second->src - pair.src};
                dvt_move_promote(&pair, pair.rank++, axis);
                moves[other] = pair;
                break;
            }
        }
        if (other == kept)
            moves[kept++] = moves[k];
    }
    batch->fused = kept;
}

static davit_status upload_table(dvt_batch *batch, dvt_stream *stream)
{
    const size_t bytes = dvt_table->move->measure(batch->moves, batch->fused);
    void *encoded = davit__heap_alloc(1, bytes);

    if (!encoded)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    dvt_table->move->encode(&batch->program, encoded, batch->moves, batch->fused);

    const davit_status status = davit__table_create(&batch->table, encoded, bytes, stream);

    batch->program.table = batch->table;
    davit__heap_free(encoded);
    return status;
}

static davit_status keep_pass(dvt_batch **made, const pairs *list, int pass, dvt_stream *stream)
{
    dvt_situation situation = dvt_situation_of(stream, false);
    dvt_batch *batch = *made = davit__heap_alloc(1, sizeof *batch);

    if (!batch)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    situation.apart = situation.fused = true;
    DVT_TRY(plan_pass(batch, list, pass, situation));
    if (batch->fused == 0)
        return DAVIT_SUCCESS;
    batch->local = is_local(batch);
    batch->counted_bytes = counted_bytes(batch);
    pair_short_rows(batch);
    return !dvt_table->synchronous && batch->device == stream->queue.device
               ? upload_table(batch, stream)
               : DAVIT_SUCCESS;
}

davit_status davit__batch_create_with(dvt_batch **batch, const davit_view *dst,
                                      const davit_view *src, const dvt_effect *effects,
                                      size_t count, dvt_stream *stream)
{
    const pairs list = {dst, src, effects, count};
    dvt_batch *first = NULL;
    dvt_batch **place = &first;
    int last = 0;

    for (size_t k = 0; k < count; k++)
        last = pass_of(&list, k) > last ? pass_of(&list, k) : last;
    for (int pass = 0; pass <= last; pass++, place = &(*place)->next) {
        const davit_status status = keep_pass(place, &list, pass, stream);

        if (status != DAVIT_SUCCESS) {
            davit__batch_destroy(first, stream);
            return status;
        }
    }
    *batch = first;
    return DAVIT_SUCCESS;
}

davit_status davit__batch_create(dvt_batch **batch, const davit_view *dst, const davit_view *src,
                                 size_t count, dvt_stream *stream)
{
    return davit__batch_create_with(batch, dst, src, NULL, count, stream);
}

void davit__batch_destroy(dvt_batch *batch, dvt_stream *stream)
{
    for (dvt_batch *next; batch; batch = next) {
        next = batch->next;
        release(batch, stream);
        davit__heap_free(batch);
    }
}

/* Whether a pass's table is all of it. */
static bool is_one_kernel(const dvt_batch *batch)
{
    if (batch->counted_bytes)
        return batch->table != NULL;
    for (size_t k = 0; k < batch->count; k++)
        if (batch->plans[k].route != DVT_ROUTE_NONE &&
            !(batch->table && is_fused(batch, &batch->plans[k])))
            return false;
    return true;
}

static dvt_program program_of(const dvt_batch *batch)
{
    report(batch);
    return batch->program;
}

static davit_status unreachable(void)
{
    return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                       "a kernel does not reach all that the queued call writes");
}

davit_status davit__batch_run_unless(const dvt_batch *batch, const uint32_t *skip,
                                     dvt_stream *stream)
{
    if (!skip || batch->fused == 0)
        return davit__batch_run(batch, stream);
    if (!is_one_kernel(batch))
        return unreachable();

    dvt_program program = program_of(batch);

    program.skip = skip;
    return dvt_submit_program(&program, stream);
}

static bool is_fusable(dvt_exchange exchange, const dvt_batch *pack, const dvt_batch *unpack)
{
    if (!pack || !unpack || unpack->adds || unpack->next || !is_one_kernel(pack) ||
        !is_one_kernel(unpack))
        return false;
    exchange.pack = pack->program;
    exchange.unpack = unpack->program;
    return dvt_table->exchange->fuses(&exchange);
}

davit_status davit__exchange_queue(dvt_exchange *exchange, const dvt_batch *pack,
                                   const dvt_batch *unpack, dvt_stream *stream)
{
    if (exchange->signals.hopeful && !is_fusable(*exchange, pack, unpack))
        exchange->signals.hopeful = exchange->receives = false;
    for (const dvt_batch *pass = unpack; exchange->receives && pass; pass = pass->next)
        if (!is_one_kernel(pass))
            return unreachable();
    if (exchange->sends && pack && is_one_kernel(pack))
        exchange->pack = program_of(pack);
    else if (exchange->sends && pack)
        DVT_TRY(davit__batch_run(pack, stream));
    if (exchange->receives && unpack)
        exchange->unpack = program_of(unpack);
    DVT_TRY(dvt_table->exchange->queue(exchange, stream->queue));
    for (const dvt_batch *pass = exchange->receives && unpack ? unpack->next : NULL; pass;
         pass = pass->next) {
        dvt_program program = program_of(pass);

        program.skip = exchange->signals.failed;
        if (program.entries > 0)
            DVT_TRY(dvt_table->move->run_encoded(&program, stream->queue));
    }
    return DAVIT_SUCCESS;
}

static davit_status perform(const dvt_batch *batch, dvt_stream *stream, davit_stream handle)
{
    DVT_TRY(dvt_plans_check_apart(batch->plans, batch->count));
    for (size_t k = 0; k < batch->count; k++)
        DVT_TRY(handle ? dvt_plan_admit(&batch->plans[k])
                       : dvt_plan_await(&batch->plans[k], stream));

    davit_status status = davit__batch_run(batch, stream);

    for (size_t k = 0; handle && k < batch->count; k++)
        status = dvt_plan_note(status, &batch->plans[k], stream);
    return dvt_stream_finish(status, stream, handle);
}

static davit_status copy_batch(const davit_view *dst, const davit_view *src, int count,
                               davit_stream handle)
{
    dvt_batch batch = {0};
    dvt_stream *stream;

    if (count < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "count is %d, which is negative", count);
    DVT_TRY(davit__views_translate(&dst, count, "a dst"));
    DVT_TRY(davit__views_translate(&src, count, "a src"));
    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));

    davit_status status = plan_pass(&batch, &(pairs){dst, src, NULL, (size_t)count}, 0,
                                    dvt_situation_of(stream, !handle));

    if (status == DAVIT_SUCCESS)
        status = perform(&batch, stream, handle);
    release(&batch, NULL);
    return status;
}

davit_status davit_copy_batch(const davit_view *dst, const davit_view *src, int count,
                              davit_stream stream)
{
    return DVT_CALL(copy_batch(dst, src, count, davit__stream_given(stream)), "count=%d, stream=%p",
                    count, (void *)stream);
}

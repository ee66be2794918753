/* Moves on the check back end: queued like kernels, and done by the host's loops on whatever
 * addresses a kernel on that device could reach when its turn comes. */
#include "backend/move.h"
#include "backend/check/check.h"
#include "backend/check/footprint.h"
#include <stdlib.h>

/* Few enough that batches also take the way through a table in device memory. */
enum { DIRECT_MOVES = 8 };

typedef struct direct {
    size_t count;
    dvt_move moves[DIRECT_MOVES];
} direct;

static char *reach_side(const dvt_move *move, bool dst, int device)
{
    const char *address = dst ? move->dst : move->src;
    int64_t low = 0;
    int64_t high = dst ? move->dst_size : move->src_size;

    for (int k = 0; k < move->rank; k++) {
        const dvt_axis *axis = &move->axis[k];
        const int64_t span = (axis->extent - 1) * (dst ? axis->dst : axis->src);

        *(span < 0 ? &low : &high) += span;
    }
    return address ? dvt_check_reach(address, low, high, device) : NULL;
}

static dvt_move reach_move(const dvt_move *move, int device)
{
    dvt_move reached = *move;

    reached.dst = reach_side(move, true, device);
    reached.src = reach_side(move, false, device);
    return reached;
}

/* Last first: a kernel promises no order, so nobody may count on the obvious one. */
static void do_moves(const dvt_move *moves, size_t count, int device)
{
    while (count-- > 0) {
        const dvt_move reached = reach_move(&moves[count], device);
        dvt_footprint_move(&reached);
        dvt_host_move(&reached);
    }
}

static void do_direct(void *payload, int device)
{
    const direct *work = payload;
    do_moves(work->moves, work->count, device);
}

static bool is_skipped(const uint32_t *skip, int device)
{
    return skip && *(const uint32_t *)dvt_check_reach(skip, 0, sizeof *skip, device);
}

void dvt_check_run_program(const dvt_program *program, int device)
{
    const int64_t bytes = (int64_t)(program->entries * sizeof(dvt_move));

    if (!is_skipped(program->skip, device))
        do_moves(dvt_check_reach(program->table, 0, bytes, device), program->entries, device);
}

static void do_program(void *payload, int device)
{
    dvt_check_run_program(payload, device);
}

static void *reach_line(const void *address, int64_t count, int64_t stride, int64_t size,
                        int device)
{
    if (!address || count == 0)
        return NULL;

    const int64_t span = (count - 1) * stride;
    return dvt_check_reach(address, span < 0 ? span : 0, (span < 0 ? 0 : span) + size, device);
}

static void do_index(void *payload, int device)
{
    dvt_indexing job = *(const dvt_indexing *)payload;

    job.array = reach_line(job.array, job.extent, job.array_stride, job.size, device);
    job.list = reach_line(job.list, job.count, job.list_stride, job.size, device);
    job.index = reach_line(job.index, job.count, job.index_stride, dvt_integer_size(job.index_type),
                           device);
    job.claims = reach_line(job.claims, job.extent, 8, 8, device);
    job.stray = reach_line(job.stray, DVT_STRAY_WORDS, 8, 8, device);
    dvt_footprint_index(&job);
    dvt_host_index(&job);
}

static void do_reduce(void *payload, int device)
{
    dvt_reduction job = *(const dvt_reduction *)payload;

    job.terms = reach_move(&job.terms, device);
    if (!job.along)
        job.scratch = dvt_check_reach(job.scratch, 0, DVT_REDUCE_BYTES, device);
    dvt_footprint_reduce(&job);
    dvt_host_reduce(&job);
}

void dvt_check_run_fold(const dvt_folding *folding, int device)
{
    const int64_t size = dvt_fold_size(folding);
    const char *const *parts = reach_line(folding->parts, folding->part_count, 8, 8, device);
    const char **reached = malloc((size_t)folding->part_count * sizeof *reached);
    dvt_folding job = *folding;

    if (!reached)
        dvt_check_stop("there is no memory to run a reduction over ranks");
    for (int k = 0; k < job.part_count; k++)
        reached[k] = reach_line(parts[k], job.count, size, size, device);
    job.parts = reached;
    job.dst = reach_line(job.dst, job.count, size, size, device);
    if (!is_skipped(job.skip, device)) {
        dvt_footprint_fold(&job);
        dvt_host_fold(&job);
    }
    free((void *)reached);
}

static void do_fold(void *payload, int device)
{
    dvt_check_run_fold(payload, device);
}

static void do_merge(void *payload, int device)
{
    dvt_merging job = *(const dvt_merging *)payload;
    const dvt_move field = {
        .dst = job.field,
        .dst_size = job.size,
        .rank = 2,
        .axis = {{job.entries, job.entry_stride, 0}, {job.components, job.component_stride, 0}}};

    job.field = reach_side(&field, true, device);
    job.buffer = reach_line(job.buffer, job.slots * job.components, job.size, job.size, device);
    job.firsts = reach_line(job.firsts, job.groups + 1, 8, 8, device);
    job.members = reach_line(job.members, job.member_count, 8, 8, device);
    if (is_skipped(job.skip, device))
        return;
    dvt_footprint_merge(&job);
    dvt_host_merge(&job);
}

/* A pass is given addresses that it does not use, and that may be stale. */
static void do_migrate(void *payload, int device)
{
    dvt_migrating job = *(const dvt_migrating *)payload;

    job.ledger = reach_line(job.ledger, dvt_row_at(&job, DVT_LEDGER_ROWS), 8, 8, device);
    job.faults = reach_line(job.faults, DVT_MIGRATION_FAULTS, 8, 8, device);
    job.ranks = reach_line(job.ranks, job.neighbours, 4, 4, device);
    if (job.pass <= DVT_PASS_LIST) {
        job.sums = reach_line(job.sums, dvt_sum_words(&job), 8, 8, device);
        job.destinations = reach_line(job.destinations, job.length, job.destination_stride,
                                      job.destination_size, device);
    }
    if (job.pass >= DVT_PASS_LIST) {
        job.holes = reach_line(job.holes, job.most_holes, 8, 8, device);
        job.leavers = reach_line(job.leavers, job.out_slots, 8, 8, device);
        job.outbox = reach_line(job.outbox, job.out_slots, job.slot_bytes, job.slot_bytes, device);
        job.inbox = reach_line(job.inbox, job.in_slots, job.slot_bytes, job.slot_bytes, device);
    }
    for (int k = 0; k < job.field_count; k++) {
        const dvt_move field = dvt_particle_field_move(&job, k);

        job.fields[k].data = dvt_move_count(&field) > 0 ? reach_side(&field, true, device) : NULL;
    }
    dvt_footprint_migrate(&job);
    dvt_host_migrate(&job);
}

static davit_status enqueue(const char *what, void (*work)(void *, int), const void *payload,
                            size_t bytes, dvt_queue queue)
{
    const davit_status status = dvt_check_enter("move");
    return status ? status : dvt_check_enqueue(queue, what, work, payload, bytes);
}

static size_t measure(const dvt_move *moves, size_t count)
{
    return count * sizeof *moves;
}

static davit_status run(const dvt_move *moves, size_t count, dvt_queue queue)
{
    direct work;

    work.count = count;
    memcpy(work.moves, moves, measure(moves, count));
    return enqueue("a strided copy", do_direct, &work,
                   offsetof(direct, moves) + measure(moves, count), queue);
}

static void encode(dvt_program *program, void *table, const dvt_move *moves, size_t count)
{
    *program = (dvt_program){.entries = count};
    memcpy(table, moves, measure(moves, count));
}

static davit_status run_encoded(const dvt_program *program, dvt_queue queue)
{
    return enqueue("a batch of copies", do_program, program, sizeof *program, queue);
}

static davit_status run_index(const dvt_indexing *indexing, dvt_queue queue)
{
    return enqueue(indexing->scatter ? "a scatter" : "a gather", do_index, indexing,
                   sizeof *indexing, queue);
}

static davit_status run_reduce(const dvt_reduction *reduction, dvt_queue queue)
{
    return enqueue("a reduction", do_reduce, reduction, sizeof *reduction, queue);
}

static davit_status run_fold(const dvt_folding *folding, dvt_queue queue)
{
    return enqueue("a reduction over ranks", do_fold, folding, sizeof *folding, queue);
}

static davit_status run_merge(const dvt_merging *merging, dvt_queue queue)
{
    return enqueue("a gather-scatter", do_merge, merging, sizeof *merging, queue);
}

static davit_status run_migrate(const dvt_migrating *migrating, dvt_queue queue)
{
    return enqueue("a migration", do_migrate, migrating, sizeof *migrating, queue);
}

const dvt_move_ops dvt_check_move_ops = {
    .measure = measure,
    .run = run,
    .direct_bytes = DIRECT_MOVES * sizeof(dvt_move),
    .encode = encode,
    .run_encoded = run_encoded,
    .index = run_index,
    .reduce = run_reduce,
    .fold = run_fold,
    .merge = run_merge,
    .migrate = run_migrate,
};

/* Moves on a GPU: lowering them to the tables of kernels/move_table.h, and launching those. */
#include "backend/move.h"
#include "backend/gpu/gpu.h"

/* The most items of a job, whose indices have 32 bits, and the most blocks of a launch, whose
 * threads AMD counts in 32 bits. The tests lower both. */
#ifndef DVT_JOB_ITEMS
#define DVT_JOB_ITEMS (INT64_C(1) << 30)
#define DVT_LAUNCH_BLOCKS (INT64_C(1) << 23)
#endif

enum {
    BRIEF_BLOCKS = 2048, /* up to here, finding a job is a large part of a block's time */
    SECTOR_BYTES = 32,   /* elements further apart share no transaction */
    THIN = 16            /* a shorter axis would leave most of a tile empty */
};

static int64_t steps_in(int64_t total, int64_t step)
{
    return (total + step - 1) / step;
}

/* The largest power of two, up to the element's size, that divides each of a side's addresses. */
static int grain(const dvt_move *move, bool dst)
{
    uint64_t bits = dst ? (uintptr_t)move->dst | (uint64_t)move->dst_size
                        : (uintptr_t)move->src | (uint64_t)move->src_size;

    for (int k = 0; k < move->rank; k++)
        bits |= (uint64_t)(dst ? move->axis[k].dst : move->axis[k].src);
    return (int)(bits & (0 - bits));
}

static bool is_aligned(const dvt_move *move)
{
    return grain(move, true) == move->dst_size && grain(move, false) == move->src_size;
}

/* Where the two sides are dense along different axes, those become the first two. True if that is
 * worth tiles. Otherwise the thin one comes first, and a few neighbouring threads cover both. */
static bool arrange_transpose(dvt_move *move)
{
    const int b = dvt_move_source_axis(move);

    if (b == 0 || move->axis[0].dst > SECTOR_BYTES ||
        dvt_magnitude(move->axis[b].src) > SECTOR_BYTES)
        return false;

    const int64_t along_dst = move->axis[0].extent;
    const int64_t along_src = move->axis[b].extent;

    dvt_move_promote(move, b, along_src < THIN && along_src < along_dst ? 0 : 1);
    return along_dst >= THIN && along_src >= THIN && grain(move, false) == move->src_size;
}

/* Makes one item of two neighbouring reals, where both sides allow it. */
static void pair_up(dvt_move *move)
{
    dvt_move pairs = *move;
    dvt_axis *row = &pairs.axis[0];

    if (dvt_is_complex(move->dst_type) || row->extent % 2 != 0 || row->dst != move->dst_size ||
        row->src != move->src_size)
        return;
    *row = (dvt_axis){row->extent / 2, pairs.dst_size *= 2, pairs.src_size *= 2};
    if (is_aligned(&pairs))
        *move = pairs;
}

static dvt_job_kind arrange(dvt_move *move)
{
    const davit_type to = move->dst_type;
    const davit_type from = move->src_type;

    if (!move->src)
        return DVT_JOB_FILL;
    if (move->adds)
        return DVT_JOB_ADD;
    if (arrange_transpose(move))
        return DVT_JOB_TILE;
    if (dvt_move_is_raw(move))
        return DVT_JOB_COPY;
    if (move->factor == -1 && to == from && (to == DAVIT_TYPE_DOUBLE || to == DAVIT_TYPE_FLOAT) &&
        is_aligned(move))
        return DVT_JOB_NEGATE;
    if (move->factor != 1 || dvt_is_integer(to) || dvt_is_integer(from) ||
        dvt_is_complex(to) != dvt_is_complex(from) || !is_aligned(move))
        return DVT_JOB_CONVERT;
    pair_up(move);
    return dvt_is_single(to) ? DVT_JOB_NARROW : DVT_JOB_WIDEN;
}

static dvt_job_axis job_axis(const dvt_axis *axis, int64_t side)
{
    const uint64_t extent = (uint64_t)steps_in(axis->extent, side);
    const uint32_t shift = extent > 1 ? 64 - (uint32_t)__builtin_clzll(extent - 1) : 0;
    const uint64_t magic = ((UINT64_C(1) << (31 + shift)) - 1) / (extent > 1 ? extent : 1) + 1;

    return (dvt_job_axis){(uint32_t)extent,       (uint32_t)magic, shift,
                          (uint32_t)axis->extent, axis->dst,       axis->src};
}

/* Returns the job's number of blocks. */
static int64_t describe(dvt_job *job, dvt_job_axis *axes, const dvt_move *move, dvt_job_kind kind)
{
    const bool tiled = kind == DVT_JOB_TILE;
    int64_t count = 1;

    for (int k = 0; k < move->rank; k++) {
        axes[k] = job_axis(&move->axis[k], tiled && k < 2 ? DVT_TILE_SIDE(move->src_size) : 1);
        count *= axes[k].extent;
    }
    *job =
        (dvt_job){.dst = move->dst,
                  .src = move->src,
                  .value = move->src ? dvt_bits_of(dvt_double_bits(move->factor), 0) : move->value,
                  .count = (uint32_t)count,
                  .kind = (uint8_t)kind,
                  .rank = (uint8_t)move->rank,
                  .dst_type = (uint8_t)move->dst_type,
                  .src_type = (uint8_t)move->src_type,
                  .dst_size = (uint8_t)move->dst_size,
                  .src_size = (uint8_t)move->src_size,
                  .dst_grain = (uint8_t)grain(move, true),
                  .src_grain = (uint8_t)grain(move, false)};
    return tiled ? count : steps_in(count, DVT_BLOCK_ITEMS);
}

static size_t job_bytes(int rank)
{
    return sizeof(dvt_job) + (size_t)rank * sizeof(dvt_job_axis);
}

static size_t measure(const dvt_move *moves, size_t count)
{
    size_t bytes = 0;

    for (size_t k = 0; k < count; k++) {
        const dvt_cut cut = dvt_move_cut(&moves[k], DVT_JOB_ITEMS);
        bytes += (size_t)cut.pieces * (sizeof(dvt_entry) + job_bytes(cut.axis + 1));
    }
    return bytes;
}

/* Writes a piece's entry, and its job at `offset`. Returns the offset after that. */
static size_t append(dvt_program *program, char *table, size_t offset, dvt_move *piece)
{
    const dvt_job_kind kind = arrange(piece);
    const size_t side = DVT_TILE_SIDE(piece->src_size);
    const size_t shared_bytes =
        kind == DVT_JOB_TILE ? side * (side + 1) * (size_t)piece->src_size : 0;
    struct {
        dvt_job job;
        dvt_job_axis axes[DVT_MOVE_RANK];
    } record;

    program->blocks += (uint64_t)describe(&record.job, record.axes, piece, kind);
    program->plain &= kind <= DVT_JOB_WIDEN;
    if (program->shared_bytes < shared_bytes)
        program->shared_bytes = shared_bytes;

    const dvt_entry entry = {(uint32_t)program->blocks, (uint32_t)(offset / sizeof(uint64_t))};

    memcpy(table + program->entries++ * sizeof entry, &entry, sizeof entry);
    memcpy(table + offset, &record, job_bytes(piece->rank));
    return offset + job_bytes(piece->rank);
}

static void encode(dvt_program *program, void *table, const dvt_move *moves, size_t count)
{
    size_t offset = 0;

    *program = (dvt_program){.plain = true};
    for (size_t k = 0; k < count; k++)
        offset += (size_t)dvt_move_cut(&moves[k], DVT_JOB_ITEMS).pieces * sizeof(dvt_entry);
    for (size_t k = 0; k < count; k++) {
        const dvt_cut cut = dvt_move_cut(&moves[k], DVT_JOB_ITEMS);

        for (int64_t number = 0; number < cut.pieces; number++) {
            dvt_move piece;

            dvt_move_piece(&piece, &moves[k], &cut, number);
            offset = append(program, table, offset, &piece);
        }
    }
    program->bytes = offset;
    program->brief = program->plain && offset <= DVT_BRIEF_WORDS * sizeof(uint64_t) &&
                     program->blocks <= (uint64_t)dvt_least(BRIEF_BLOCKS, DVT_LAUNCH_BLOCKS);
}

davit_status dvt_gpu_launch(const char *name, int64_t blocks, size_t shared_bytes,
                            const void *parameters, size_t bytes, dvt_queue queue)
{
    const dvt_launch shape = {.grid = {(unsigned)blocks, 1, 1},
                              .block = {DVT_THREADS, 1, 1},
                              .shared_bytes = shared_bytes,
                              .parameters = parameters,
                              .parameter_bytes = bytes,
                              .early = true};
    void *kernel;
    const davit_status status = dvt_gpu_kernel(&kernel, name, queue.device);

    return status ? status : dvt_gpu_module_ops.launch(kernel, &shape, queue);
}

/* `head` is the start of `bytes` of parameters. */
static davit_status launch_table(const char *name, const dvt_program *program, dvt_table_head *head,
                                 size_t bytes, dvt_queue queue)
{
    const int64_t blocks = (int64_t)program->blocks;
    davit_status status = DAVIT_SUCCESS;

    if (blocks > UINT32_MAX)
        return dvt_gpu_core->fail(DAVIT_ERROR_OVERFLOW, "the batch needs more than 2^32 blocks");
    for (int64_t first = 0; first < blocks && !status; first += DVT_LAUNCH_BLOCKS) {
        *head = (dvt_table_head){(uint32_t)first, (uint32_t)program->entries};
        status = dvt_gpu_launch(name, dvt_least(blocks - first, DVT_LAUNCH_BLOCKS),
                                program->shared_bytes, head, bytes, queue);
    }
    return status;
}

static bool is_small(const dvt_program *program)
{
    return program->plain && program->bytes <= DVT_SMALL_WORDS * sizeof(uint64_t);
}

static davit_status run(const dvt_move *moves, size_t count, dvt_queue queue)
{
    dvt_large_table table; /* to clear it all takes as long as to encode a move */
    dvt_program program;

    encode(&program, table.words, moves, count);

    const size_t bytes = is_small(&program) ? sizeof(dvt_small_table) : sizeof table;

    memset((char *)table.words + program.bytes, 0, bytes - sizeof table.head - program.bytes);
    return launch_table(is_small(&program) ? "dvt_move_plain_small"
                        : program.plain    ? "dvt_move_plain_large"
                                           : "dvt_move_any_large",
                        &program, &table.head, bytes, queue);
}

static davit_status complete(const dvt_move *move, dvt_queue queue)
{
    dvt_flagged_table flagged = {0};
    dvt_program program = {0};

    if (measure(move, 1) <= sizeof flagged.table.words)
        encode(&program, flagged.table.words, move, 1);
    if (!program.brief)
        return dvt_gpu_completion_await(run(move, 1, queue), flagged.flag, queue);
    flagged.flag = dvt_gpu_completion_take(queue.device);
    return dvt_gpu_completion_await(launch_table("dvt_move_plain_small_flagged", &program,
                                                 &flagged.table.head, sizeof flagged, queue),
                                    flagged.flag, queue);
}

static davit_status launch_kept(const dvt_program *program, dvt_completion flag, dvt_queue queue)
{
    dvt_kept_table table = {.words = program->table,
                            .count = program->bytes / sizeof(uint64_t),
                            .skip = program->skip,
                            .flag = flag};

    /* A table that takes one load a thread is read at once, however many blocks do so. */
    const bool at_once = program->brief || table.count <= DVT_THREADS;

    return launch_table(!program->plain ? "dvt_move_any_kept"
                        : at_once       ? "dvt_move_plain_kept_brief"
                                        : "dvt_move_plain_kept",
                        program, &table.head, sizeof table, queue);
}

static davit_status run_encoded(const dvt_program *program, dvt_queue queue)
{
    return launch_kept(program, (dvt_completion){0}, queue);
}

static davit_status complete_encoded(const dvt_program *program, dvt_queue queue)
{
    const dvt_completion flag =
        program->brief ? dvt_gpu_completion_take(queue.device) : (dvt_completion){0};

    return dvt_gpu_completion_await(launch_kept(program, flag, queue), flag, queue);
}

static davit_status run_index(const dvt_indexing *indexing, dvt_queue queue)
{
    const int64_t blocks = dvt_least(steps_in(indexing->count, DVT_THREADS), DVT_LAUNCH_BLOCKS);
    dvt_index_launch pass = {*indexing, indexing->claims != NULL};
    davit_status status = DAVIT_SUCCESS;

    for (; pass.claiming >= 0 && !status; pass.claiming--)
        status = dvt_gpu_launch("dvt_index", blocks, 0, &pass, sizeof pass, queue);
    return status;
}

/* Combines `terms` into `blocks` totals. */
static davit_status reduce_pass(const char *name, dvt_reduce_launch pass, const dvt_move *terms,
                                int64_t blocks, dvt_queue queue)
{
    const dvt_cut cut = dvt_move_cut(terms, DVT_JOB_ITEMS);
    davit_status status = DAVIT_SUCCESS;

    for (int64_t number = 0; number < cut.pieces && !status; number++) {
        dvt_move piece;

        dvt_move_piece(&piece, terms, &cut, number);
        describe(&pass.job, pass.axes, &piece, DVT_JOB_CONVERT);
        pass.resume = number > 0;
        status = dvt_gpu_launch(name, blocks, 0, &pass, sizeof pass, queue);
    }
    return status;
}

static davit_status merge_records(const dvt_records_launch *job, dvt_queue queue)
{
    return dvt_gpu_launch("dvt_records", dvt_least(job->count, DVT_LAUNCH_BLOCKS), 0, job,
                          sizeof *job, queue);
}

/* The blocks add to one sum, which is then settled where it is. */
static davit_status sum_exactly(const dvt_reduction *reduction, int64_t blocks, dvt_queue queue)
{
    char *sum = (char *)reduction->scratch;
    const dvt_move clear = {.dst = sum,
                            .dst_size = 8,
                            .src_size = 8,
                            .factor = 1,
                            .rank = 1,
                            .axis = {{sizeof(davit_exact_sum) / 8, 8, 0}}};
    const dvt_records_launch settle = {
        .dst = sum, .line = sum, .part_count = 1, .count = 1, .op = DAVIT_OP_EXACT_SUM};
    davit_status status = run(&clear, 1, queue);

    if (!status)
        status = reduce_pass("dvt_exact", (dvt_reduce_launch){.totals = reduction->scratch},
                             &reduction->terms, blocks, queue);
    return status ? status : merge_records(&settle, queue);
}

static davit_status locate(const dvt_reduction *reduction, int64_t blocks, dvt_queue queue)
{
    const dvt_cut cut = dvt_move_cut(&reduction->terms, DVT_JOB_ITEMS);
    dvt_locate_launch launch = {
        .pass = {.totals = reduction->scratch + sizeof(davit_location) / sizeof(dvt_bits),
                 .op = (int32_t)reduction->op},
        .candidates = (uint64_t)blocks,
        .frame = reduction->frame};
    davit_status status = DAVIT_SUCCESS;

    for (int64_t number = 0; number < cut.pieces && !status; number++) {
        dvt_move piece;

        dvt_move_piece(&piece, &reduction->terms, &cut, number);
        describe(&launch.pass.job, launch.pass.axes, &piece, DVT_JOB_CONVERT);
        status = dvt_gpu_launch("dvt_locate", blocks, 0, &launch, sizeof launch, queue);
        launch.before += launch.pass.job.count;
    }
    launch.result = (davit_location *)reduction->scratch;
    return status ? status : dvt_gpu_launch("dvt_locate", 1, 0, &launch, sizeof launch, queue);
}

static davit_status reduce_along(const dvt_reduction *reduction, dvt_queue queue)
{
    dvt_move starts = reduction->terms;
    const dvt_axis line = starts.axis[--starts.rank];
    const dvt_cut cut = dvt_move_cut(&starts, DVT_JOB_ITEMS);
    dvt_along_launch launch = {
        .pass.op = (int32_t)reduction->op, .length = line.extent, .step = line.src};
    davit_status status = DAVIT_SUCCESS;

    for (int64_t number = 0; number < cut.pieces && !status; number++) {
        dvt_move piece;

        dvt_move_piece(&piece, &starts, &cut, number);
        describe(&launch.pass.job, launch.pass.axes, &piece, DVT_JOB_CONVERT);
        launch.pass.job.src_grain = (uint8_t)grain(&reduction->terms, false);
        status = dvt_gpu_launch("dvt_along", steps_in(launch.pass.job.count, DVT_THREADS), 0,
                                &launch, sizeof launch, queue);
    }
    return status;
}

static davit_status reduce_to_record(const dvt_reduction *reduction, int64_t blocks,
                                     dvt_queue queue)
{
    const dvt_move *terms = &reduction->terms;

    if (terms->src_type == DAVIT_TYPE_OPAQUE)
        return merge_records(&(dvt_records_launch){.dst = (char *)reduction->scratch,
                                                   .line = terms->src,
                                                   .stride = terms->axis[0].src,
                                                   .part_count = terms->axis[0].extent,
                                                   .count = 1,
                                                   .op = (int32_t)reduction->op},
                             queue);
    return (reduction->op == DAVIT_OP_EXACT_SUM ? sum_exactly : locate)(reduction, blocks, queue);
}

/* The number of blocks depends on the count alone, and not on the device, and so does the sum. */
static davit_status run_reduce(const dvt_reduction *reduction, dvt_queue queue)
{
    const dvt_move *terms = &reduction->terms;
    const int64_t blocks =
        dvt_least(steps_in(dvt_move_count(terms), DVT_BLOCK_ITEMS), DVT_REDUCE_PARTS);

    if (reduction->along)
        return reduce_along(reduction, queue);
    if (dvt_record_size(reduction->op))
        return reduce_to_record(reduction, blocks, queue);

    dvt_reduce_launch pass = {.totals = reduction->scratch + (blocks > 1),
                              .neutral = dvt_neutral(terms->src_type, reduction->op),
                              .op = (int32_t)reduction->op};
    const davit_status status = reduce_pass("dvt_reduce", pass, terms, blocks, queue);

    if (status || blocks == 1)
        return status;

    const davit_type type = (davit_type)dvt_total_type(terms->src_type, reduction->op);
    const dvt_move parts = {.src = (const char *)pass.totals,
                            .src_type = type,
                            .dst_size = dvt_number_size(type),
                            .src_size = dvt_number_size(type),
                            .rank = 1,
                            .axis = {{blocks, 0, sizeof *pass.totals}}};

    pass.totals = reduction->scratch;
    return reduce_pass("dvt_reduce", pass, &parts, 1, queue);
}

static davit_status run_fold(const dvt_folding *folding, dvt_queue queue)
{
    if (dvt_record_size(folding->op))
        return merge_records(&(dvt_records_launch){.dst = folding->dst,
                                                   .parts = folding->parts,
                                                   .part_count = folding->part_count,
                                                   .count = folding->count,
                                                   .skip = folding->skip,
                                                   .op = folding->op},
                             queue);

    const int64_t quads = steps_in(folding->count * dvt_number_size(folding->type), 16);

    return dvt_gpu_launch("dvt_fold", dvt_least(steps_in(quads, DVT_THREADS), DVT_LAUNCH_BLOCKS), 0,
                          folding, sizeof *folding, queue);
}

static davit_status run_merge(const dvt_merging *merging, dvt_queue queue)
{
    const int64_t blocks = dvt_least(steps_in(merging->groups, DVT_THREADS), DVT_LAUNCH_BLOCKS);

    return dvt_gpu_launch("dvt_merge", blocks, 0, merging, sizeof *merging, queue);
}

/* A pass may have far fewer items than it can have, so its threads take several. */
static davit_status run_migrate(const dvt_migrating *migrating, dvt_queue queue)
{
    const int64_t blocks = steps_in(dvt_pass_most_items(migrating), DVT_THREADS);

    return dvt_gpu_launch("dvt_migrate", dvt_least(blocks, dvt_least(1024, DVT_LAUNCH_BLOCKS)), 0,
                          migrating, sizeof *migrating, queue);
}

const dvt_move_ops dvt_gpu_move_ops = {
    .measure = measure,
    .run = run,
    .direct_bytes = DVT_LARGE_WORDS * sizeof(uint64_t),
    .encode = encode,
    .run_encoded = run_encoded,
    .complete = complete,
    .complete_encoded = complete_encoded,
    .index = run_index,
    .reduce = run_reduce,
    .fold = run_fold,
    .merge = run_merge,
    .migrate = run_migrate,
};

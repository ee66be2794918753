/* Exchanges on a GPU, in as few launches as their size allows. */
#include "backend/exchange.h"
#include "backend/gpu/vendor.h"

/* Blocks that wait hold their multiprocessors, which the work that they wait for may need. */
enum { WAITING_BLOCKS = 32 };

_Static_assert((int)WAITING_BLOCKS <= DVT_MARKS, "each block has a mark");

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static dvt_brief_table brief(const dvt_program *program)
{
    return (dvt_brief_table){program->table, (uint32_t)(program->bytes / sizeof(uint64_t)),
                             (uint32_t)program->entries, (uint32_t)program->blocks};
}

static uint64_t fold_blocks(const dvt_folding *fold)
{
    const uint64_t block_bytes = (uint64_t)16 * DVT_THREADS;

    return ((uint64_t)fold->count * (uint64_t)dvt_number_size(fold->type) + block_bytes - 1) /
           block_bytes;
}

static bool is_short(const dvt_program *program)
{
    return program->entries == 0 || (program->brief && program->blocks <= WAITING_BLOCKS);
}

/* Whether the kernel that waits can also take the data. */
static bool receives_in_one(const dvt_exchange *exchange)
{
    if (!GPU_SEES_PEERS)
        return false;
    if (exchange->fold.count == 0)
        return is_short(&exchange->unpack);
    return exchange->unpack.entries == 0 && exchange->fold.part_count <= DVT_THREADS &&
           !dvt_record_size(exchange->fold.op) && fold_blocks(&exchange->fold) <= WAITING_BLOCKS;
}

static bool has_near_mailboxes(const dvt_exchange *exchange)
{
    for (int k = 0; k < exchange->signals.port_count; k++)
        if (!exchange->ports[k].near_out.flag)
            return false;
    return true;
}

static int64_t blocks_of(const dvt_exchange_launch *job)
{
    return (int64_t)larger(larger(job->pack.blocks, job->unpack.blocks),
                           larger(fold_blocks(&job->fold), 1));
}

static davit_status launch(const dvt_exchange_launch *job, dvt_queue queue)
{
    return dvt_gpu_launch(job->receives ? "dvt_exchange" : "dvt_send", blocks_of(job), 0, job,
                          sizeof *job, queue);
}

static davit_status run_unless(const uint32_t *skip, dvt_program program, dvt_queue queue)
{
    program.skip = skip;
    return program.entries ? dvt_gpu_move_ops.run_encoded(&program, queue) : DAVIT_SUCCESS;
}

static davit_status send(const dvt_exchange *exchange, dvt_queue queue)
{
    const dvt_signals *signals = &exchange->signals;
    dvt_exchange_launch job = {.signals = *signals, .sends = true};
    davit_status status = DAVIT_SUCCESS;

    if (exchange->pack.brief)
        job.pack = brief(&exchange->pack);
    else
        status = run_unless(signals->sticky ? signals->failed : NULL, exchange->pack, queue);
    return status ? status : launch(&job, queue);
}

/* A stream that waits gives its device to other processes. The kernel after it waits all the same,
 * so a driver that cannot do this is only slower. */
static void wait_in_stream(const dvt_exchange *exchange, dvt_queue queue)
{
    for (int k = 0; k < exchange->signals.port_count; k++) {
        GPU_CALL(
            asked, queue.device,
            gpuStreamAwaitFlag(queue.native, exchange->ports[k].in.flag, exchange->signals.number));
    }
}

static davit_status receive(const dvt_exchange *exchange, dvt_exchange_launch job, dvt_queue queue)
{
    const uint32_t *failed = exchange->signals.failed;
    dvt_folding fold = exchange->fold;

    if (exchange->shares_device)
        wait_in_stream(exchange, queue);
    if (receives_in_one(exchange)) {
        job.unpack = brief(&exchange->unpack);
        job.fold = fold;
        if (job.sends && fold.count == 0 && !job.signals.sticky &&
            job.signals.port_count <= DVT_MARKED_PORTS && has_near_mailboxes(exchange))
            return dvt_gpu_launch("dvt_exchange_marked", blocks_of(&job) + 1, 0, &job, sizeof job,
                                  queue);
        return launch(&job, queue);
    }

    davit_status status = launch(&job, queue);
    fold.skip = failed;
    if (!status)
        status = run_unless(failed, exchange->unpack, queue);
    return status || fold.count == 0 ? status : dvt_gpu_move_ops.fold(&fold, queue);
}

static bool fuses(const dvt_exchange *exchange)
{
    return is_short(&exchange->pack) && receives_in_one(exchange);
}

/* The words of a message, if the exchange is an allreduce that has a kernel of its own; else 0. */
static uint32_t allreduce_words(const dvt_exchange *exchange)
{
    const uint64_t bytes = exchange->ports->sends;
    const uint64_t words = bytes / sizeof(uint32_t);

    if (!exchange->own.data || !exchange->sends || !exchange->receives || exchange->shares_device ||
        !receives_in_one(exchange) || ((uintptr_t)exchange->own.data | bytes) % sizeof(uint32_t) ||
        words > DVT_TAGGED_WORDS ||
        words * (uint64_t)exchange->signals.port_count > DVT_ALLREDUCE_WORDS)
        return 0;
    return has_near_mailboxes(exchange) ? (uint32_t)words : 0;
}

static davit_status queue_exchange(const dvt_exchange *exchange, dvt_queue queue)
{
    dvt_exchange_launch job = {.signals = exchange->signals, .receives = true};
    const dvt_allreduce_launch few = {exchange->signals, exchange->fold, exchange->own,
                                      allreduce_words(exchange)};
    davit_status status = DAVIT_SUCCESS;

    if (few.words > 0)
        return dvt_gpu_launch("dvt_allreduce", 1, 0, &few, sizeof few, queue);
    job.sends = exchange->sends && exchange->receives && !exchange->shares_device &&
                is_short(&exchange->pack);
    if (job.sends)
        job.pack = brief(&exchange->pack);
    else if (exchange->sends)
        status = send(exchange, queue);
    return status || !exchange->receives ? status : receive(exchange, job, queue);
}

const dvt_exchange_ops dvt_gpu_exchange_ops = {
    .sees_peers = GPU_SEES_PEERS, .fuses = fuses, .queue = queue_exchange};

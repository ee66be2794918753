/* Queued exchanges in the search for deadlocks (mpi/deadlock.c): what a stream waits for, what is
 * stuck behind it, and the host's waits for it. Apart from the note of each exchange, all this runs
 * only in a thread that is alone, so engines hold still and only their flags move. */
#include "mpi/detector.h"
#include "mpi/engine/link.h"
#include <sched.h>
#include <string.h>

enum { EAGER_POLLS = 256 };

#define EACH_ENGINE(engine, comm)                                                               \
    for (dvt_engine *engine = dvt_engines_of(comm) ? dvt_engines_of(comm)->open : NULL; engine; \
         engine = engine->next)

static dvt_engine *find_engine(const dvt_comm *comm, int tag)
{
    EACH_ENGINE (engine, comm) {
        if (engine->tag == tag)
            return engine;
    }
    return NULL;
}

/* Streams. */

/* The wait of a stream that has sent a message, and will stop until the answer has come; or NULL.
 */
static dvt_waiter *stall_of(dvt_engine *engine)
{
    dvt_backlog *backlog = &engine->backlog;

    EACH_LINK (link, engine) {
        const uint64_t sent = dvt_flag_get(link->channel->out->flag);

        if (!engine->awaited || sent > backlog->expected ||
            dvt_flag_get(link->channel->in->flag) >= sent)
            continue;
        if (backlog->stalled != sent)
            backlog->stall = (dvt_waiter){
                .comm = engine->comm, .what = engine->what, .queued = true, .asking = true};
        backlog->stalled = sent;
        return &backlog->stall;
    }
    return NULL;
}

dvt_waiter *dvt_stall_find(const dvt_comm *comm, int tag)
{
    dvt_engine *engine = find_engine(comm, tag);

    return engine ? stall_of(engine) : NULL;
}

/* A failure reaches the caller through the stream. */
static void name_needs(dvt_waiter *waiter, const dvt_engine *engine, uint64_t number)
{
    davit__quiet_begin();
    EACH_LINK (link, engine) {
        if (dvt_flag_get(link->channel->in->flag) < number) {
            waiter->comm = engine->comm;
            waiter->what = engine->what;
            dvt_waiter_need_link(waiter, link->rank, engine->tag, number);
        }
    }
    davit__quiet_end();
}

void dvt_stalls_name_needs(void)
{
    for (const dvt_comm *comm = dvt_comms(); comm; comm = comm->next)
        EACH_ENGINE (engine, comm) {
            if (stall_of(engine))
                name_needs(&engine->backlog.stall, engine, engine->backlog.stalled);
        }
}

/* Whether a send that has not been made can only be behind the receive at which `other` stalls. */
static bool is_behind(const dvt_backlog *own, uint64_t number, const dvt_backlog *other)
{
    return own == other ||
           (own->stream == other->stream && number > own->moved && other->stalled > other->moved &&
            (other->stalled > other->split || number > own->overlapped));
}

static dvt_waiter *stall_ahead(const dvt_engine *engine, uint64_t number)
{
    for (const dvt_comm *comm = dvt_comms(); comm; comm = comm->next)
        EACH_ENGINE (other, comm) {
            if (stall_of(other) && is_behind(&engine->backlog, number, &other->backlog))
                return &other->backlog.stall;
        }
    return NULL;
}

dvt_waiter *dvt_stall_before(dvt_waiter *host, const dvt_comm *comm, int rank, int tag,
                             uint64_t number)
{
    const dvt_engine *engine = find_engine(comm, tag);
    const dvt_link *link = engine ? dvt_link_find(engine, rank) : NULL;

    /* The rest of an exchange follows its first message without a further call. */
    number -= number % DVT_ROUNDS;
    if (!link || link->posted >= number)
        return NULL;
    if (link->queued < number)
        return host;

    /* In this order, or the stream could have gone past the send in between. */
    dvt_waiter *stall = stall_ahead(engine, number);
    return dvt_flag_get(link->channel->out->flag) < number ? stall : NULL;
}

/* Neighbours that are let go no longer wait for this end, and may overwrite an inbox while it is
 * unpacked. So the wait for an exchange that is still queued fails, even if its headers are good.
 */
static void fail_backlog(const dvt_engine *engine)
{
    const dvt_stream *stream = engine->backlog.stream;
    dvt_fault *fault = engine->head->fault;

    if (fault && engine->link_count > 0 &&
        davit__wait_covers(&(dvt_host_wait){.stream = stream, .time = UINT64_MAX}, stream,
                           engine->head))
        dvt_flag_set(&fault->raised, 1);
}

/* Only this end's flags are raised. Were its own waits ended, its stream would run ahead, and write
 * into inboxes that a slow neighbour has yet to read. */
void dvt_stalls_release(const dvt_comm *comm)
{
    EACH_ENGINE (engine, comm) {
        if (engine->breakage == DAVIT_SUCCESS)
            fail_backlog(engine);
        dvt_engines_lock(dvt_engines_of(comm));
        if (engine->breakage == DAVIT_SUCCESS) {
            memcpy(engine->breakage_cause, comm->detector->verdict, sizeof engine->breakage_cause);
            engine->breakage = DAVIT_ERROR_MISMATCH;
        }
        davit__quiet_begin();
        EACH_LINK (link, engine) {
            uint64_t *flag = link->channel->out->flag;
            bool busy = false;

            if (!comm->queued || engine->blocking || link->confirming)
                continue;
            if (dvt_flag_get(flag) < DVT_FLAG_SPOILT)
                dvt_flag_set(flag, DVT_FLAG_SPOILT);
            if (link->channel->transport->driver != DVT_DRIVER_CALLER)
                dvt_channel_progress(&busy, link->channel);
        }
        davit__quiet_end();
        pthread_mutex_unlock(&dvt_engines_of(comm)->lock);
    }
}

/* The host. */

static bool may_search(void)
{
    int ended = 0;

    MPI_Finalized(&ended);
    return !ended && dvt_thread_is_alone();
}

bool dvt_stall_turn(dvt_waiter *waiter, const dvt_host_wait *wait)
{
    if (!dvt_search_is_due(waiter))
        return true;
    if (!waiter->alone && !(waiter->alone = may_search()))
        return false;
    if (!dvt_search_turn(waiter))
        return true;
    for (const dvt_comm *comm = dvt_comms(); comm; comm = comm->next)
        EACH_ENGINE (engine, comm) {
            if (engine->awaited && davit__wait_covers(wait, engine->backlog.stream, engine->head))
                name_needs(waiter, engine, engine->backlog.expected);
        }
    return true;
}

/* The vendor's wait would leave nobody to ask or to answer. */
static davit_status attend(const dvt_host_wait *wait)
{
    dvt_waiter waiter = {.what = "a wait for work", .queued = true};
    bool done = false;

    for (unsigned polls = 1; !done; polls++) {
        DVT_TRY(wait->query(&done, wait->object));
        if (polls < EAGER_POLLS)
            continue;
        /* Also once it is done, since its kernels may have lowered the flags that were raised. */
        if (!dvt_stall_turn(&waiter, wait))
            break;
        sched_yield();
    }
    return DAVIT_SUCCESS;
}

void dvt_backlog_note(dvt_engine *engine, bool sends, bool receives)
{
    static atomic_int unfinished; /* exchanges of the process */
    dvt_backlog *backlog = &engine->backlog;
    const bool open = !receives && engine->mode == DVT_STREAM_WAITS;

    if (backlog->stream != engine->stream)
        backlog->moved = sends ? engine->number - DVT_ROUNDS : engine->number;
    backlog->stream = engine->stream;
    if (sends && unfinished > 0)
        backlog->overlapped = engine->number;
    if (open != backlog->open)
        unfinished += open ? 1 : -1;
    backlog->open = open;
    if (receives && backlog->expected == 0)
        davit__attendant_set(attend);
    *(receives ? &backlog->expected : &backlog->split) = engine->number;
}

/* Through NCCL or RCCL: the messages of an exchange are one group of sends and receives on a
 * stream.
 *
 * Those have no tags, and both ends must know their length. So a message is always the whole
 * buffer, with its header and flag. An end closes through MPI, and says how many messages it has
 * carried. If the peer is already waiting for a later one, only aborting the library's communicator
 * frees its stream, and that ends all its channels.
 *
 * An abort lets sends and receives end as if they were complete, with any part left out. So after
 * this rank's abort, neither a kernel nor the host reads a header that the library has delivered.
 * The peer's abort is not known at once, which is why the header travels behind the data. */
#include "core/copy/private.h"
#include "mpi/transport/ccl_library.h"
#include "mpi/transport/transport.h"
#include <string.h>

typedef struct ccl_comm {
    dvt_ccl_library library;
    pthread_mutex_t lock; /* of `native`, `channels` and their counts */
    void *native;         /* NULL after an abort */
    struct ccl_channel *channels;
    int device;
    davit_stream aside; /* carries what the caller's stream does not wait for at once */
} ccl_comm;

/* The end of a message. */
typedef struct tail {
    _Alignas(64) uint64_t slot[DVT_SLOT_BYTES / sizeof(uint64_t)];
    _Alignas(64) uint64_t flag;
} tail;

typedef struct host_part {
    tail mailboxes[DVT_WAYS];
    tail collected; /* for the mailbox, if it has come before any abort */
    /* The flag of the near mailbox that receives. Its kernels come after the library's on their
     * stream and need not wait, so it is up from the start, until an abort. */
    uint64_t trusted;
} host_part;

typedef struct farewell {
    uint64_t flag, carried;
} farewell;

typedef struct ccl_channel {
    dvt_channel base;
    struct ccl_channel *older; /* of the communicator's that are open */
    char *device[DVT_WAYS];    /* the data, and then a tail */
    host_part *host;
    uint64_t carried;
    farewell said, heard;
    MPI_Request request;
    bool cut;        /* the present message will not come */
    bool collecting; /* the host waits for it */
} ccl_channel;

enum { TAG_FAREWELL = 1 };

static ccl_comm *state_of(const dvt_channel *channel)
{
    return channel->comm->attached[DVT_ATTACH_TRANSPORT].state;
}

#define CCL(state, call, name, ...) \
    dvt_ccl_status(&(state)->library, (state)->library.call(__VA_ARGS__), name)

/* The communicator. */

static void cut(ccl_channel *channel)
{
    channel->cut = true;
    dvt_flag_set(channel->base.in->flag,
                 channel->heard.flag ? channel->heard.flag : DVT_FLAG_CLOSED);
}

/* Unlike destroying, aborting waits for no other rank. It does wait for the device, so the kernels
 * that wait behind its messages are released first. */
static void abort_native(ccl_comm *state)
{
    if (!state->native)
        return;
    for (ccl_channel *channel = state->channels; channel; channel = channel->older) {
        dvt_flag_set(&channel->host->trusted, 0);
        cut(channel);
    }
    state->library.abort(state->native);
    state->native = NULL;
}

static davit_status detach(void *attached, bool together)
{
    ccl_comm *state = attached;

    (void)together;
    abort_native(state);
    davit__quiet_begin();
    davit_stream_destroy(state->aside);
    davit__quiet_end();
    pthread_mutex_destroy(&state->lock);
    davit__heap_free(state);
    return DAVIT_SUCCESS;
}

static davit_status prepare(dvt_ccl_id *id, dvt_comm *comm)
{
    ccl_comm *state = davit__heap_alloc(1, sizeof *state);

    if (!state)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    pthread_mutex_init(&state->lock, NULL);
    state->device = davit__device_current();
    comm->attached[DVT_ATTACH_TRANSPORT] = (dvt_attachment){.state = state, .release = detach};
    DVT_TRY(dvt_ccl_load(&state->library));
    DVT_TRY(davit_stream_create(&state->aside, NULL));
    DVT_TRY(davit__backend()->device->select(state->device)); /* the library takes the vendor's */
    return comm->rank == 0 ? CCL(state, make_id, "ncclGetUniqueId", id) : DAVIT_SUCCESS;
}

static davit_status attach(dvt_comm *comm)
{
    dvt_ccl_id id = {{0}};

    DVT_TRY(dvt_agree(comm, prepare(&id, comm), NULL, 0));
    DVT_TRY(DVT_MPI(MPI_Bcast, &id, sizeof id, MPI_BYTE, 0, comm->mpi));

    ccl_comm *state = comm->attached[DVT_ATTACH_TRANSPORT].state;
    return CCL(state, join, "ncclCommInitRank", &state->native, comm->size, id, comm->rank);
}

/* Channels. */

static size_t message_bytes(const dvt_channel *channel, int way)
{
    const size_t unit = _Alignof(tail);

    return (channel->room[way] + unit - 1) / unit * unit + sizeof(tail);
}

static tail *near_tail(const ccl_channel *channel, int way)
{
    return (tail *)(channel->device[way] + message_bytes(&channel->base, way)) - 1;
}

static davit_status open_end(dvt_channel *base, dvt_endpoint *endpoint, dvt_stream *stream)
{
    ccl_channel *channel = (ccl_channel *)base;

    (void)endpoint;
    channel->request = MPI_REQUEST_NULL;
    if (base->device != state_of(base)->device)
        return davit__fail(DAVIT_ERROR_DEVICE, "the communicator was made on device %d",
                           state_of(base)->device);
    DVT_TRY(davit__buffer_alloc((void **)&channel->host, sizeof(host_part), DAVIT_MEMORY_PINNED,
                                base->device, "MPI buffer", NULL));
    *channel->host = (host_part){.trusted = DVT_FLAG_CLOSED};
    for (int way = 0; way < DVT_WAYS; way++) {
        const bool sending = way == DVT_SEND;
        tail *far = &channel->host->mailboxes[way];

        DVT_TRY(davit__buffer_alloc((void **)&channel->device[way], message_bytes(base, way),
                                    DAVIT_MEMORY_DEVICE, base->device, "MPI buffer", NULL));

        tail *near = near_tail(channel, way);
        const davit_status cleared = davit__upload(near, far, sizeof *far, stream);
        DVT_TRY(davit__stream_sync(stream));
        DVT_TRY(cleared);
        for (int k = 0; k < 2; k++) {
            (sending ? base->send : base->receive)[k] = channel->device[way];
            (sending ? base->out : base->in)[k] =
                (dvt_mailbox){&far->flag, (dvt_envelope *)far->slot};
            (sending ? base->near_out : base->near_in)[k] = (dvt_mailbox){
                sending ? &near->flag : &channel->host->trusted, (dvt_envelope *)near->slot};
        }
    }
    base->reachable = true;

    ccl_comm *state = state_of(base);
    pthread_mutex_lock(&state->lock);
    channel->older = state->channels;
    state->channels = channel;
    pthread_mutex_unlock(&state->lock);
    return DAVIT_SUCCESS;
}

static davit_status find_aside(dvt_stream **aside, const dvt_channel *channel)
{
    return davit__stream_find(aside, state_of(channel)->aside, channel->device);
}

static davit_status add_to_group(ccl_channel *channel, void *stream)
{
    const dvt_channel *base = &channel->base;
    ccl_comm *state = state_of(base);

    channel->collecting = false;
    if (channel->heard.flag && channel->carried >= channel->heard.carried) {
        cut(channel);
        return DAVIT_SUCCESS;
    }
    channel->carried++;
    DVT_TRY(CCL(state, send, "ncclSend", channel->device[DVT_SEND], message_bytes(base, DVT_SEND),
                DVT_CCL_BYTE, base->rank, state->native, stream));
    return CCL(state, receive, "ncclRecv", channel->device[DVT_RECEIVE],
               message_bytes(base, DVT_RECEIVE), DVT_CCL_BYTE, base->rank, state->native, stream);
}

static davit_status queue_group(dvt_channel *first, dvt_stream *stream)
{
    const dvt_ccl_library *library = &state_of(first)->library;
    davit_status status = DAVIT_SUCCESS;

    if (!state_of(first)->native)
        return davit__fail(DAVIT_ERROR_REMOTE, "a neighbour has ended in the middle of an exchange "
                                               "over ccl, which ends the whole communicator");
    DVT_TRY(dvt_ccl_status(library, library->group_start(), "ncclGroupStart"));
    for (dvt_channel *base = first; base && status == DAVIT_SUCCESS; base = base->next)
        status = add_to_group((ccl_channel *)base, davit__stream_native(stream));

    const int error = library->group_end();
    return status != DAVIT_SUCCESS ? status : dvt_ccl_status(library, error, "ncclGroupEnd");
}

static davit_status carry(dvt_channel *first, dvt_carriage how, dvt_stream *stream)
{
    ccl_comm *state = state_of(first);
    dvt_stream *carrier = stream;

    if (how != DVT_CARRY_IN_LINE)
        DVT_TRY(find_aside(&carrier, first));
    if (how == DVT_CARRY_ASIDE)
        DVT_TRY(davit__stream_follow(carrier, stream));
    for (dvt_channel *base = first; base && how == DVT_CARRY_FROM_HOST; base = base->next) {
        const ccl_channel *channel = (ccl_channel *)base;

        DVT_TRY(davit__upload(near_tail(channel, DVT_SEND), &channel->host->mailboxes[DVT_SEND],
                              sizeof(tail), carrier));
    }
    pthread_mutex_lock(&state->lock);
    const davit_status status = queue_group(first, carrier);
    pthread_mutex_unlock(&state->lock);
    return status;
}

/* A host that waits comes with no stream. It gets the header, and then the flag. */
static davit_status collect(dvt_channel *first, dvt_stream *stream)
{
    dvt_stream *aside = NULL;

    DVT_TRY(find_aside(&aside, first));
    if (stream)
        return davit__stream_follow(stream, aside);
    for (dvt_channel *base = first; base; base = base->next) {
        ccl_channel *channel = (ccl_channel *)base;
        const tail *near = near_tail(channel, DVT_RECEIVE);
        tail *far = &channel->host->collected;

        if (channel->cut)
            continue;
        channel->collecting = true;
        DVT_TRY(davit__memcpy_queue(far->slot, near->slot, sizeof far->slot, aside));
        DVT_TRY(davit__memcpy_queue(&far->flag, &near->flag, sizeof far->flag, aside));
    }
    return DAVIT_SUCCESS;
}

/* Under the lock, which an abort holds too. */
static void pass_on_collected(const ccl_channel *channel)
{
    const tail *collected = &channel->host->collected;
    tail *mailbox = &channel->host->mailboxes[DVT_RECEIVE];
    const uint64_t flag = dvt_flag_get(&collected->flag);

    if (channel->cut || flag <= dvt_flag_get(&mailbox->flag))
        return;
    memcpy(mailbox->slot, collected->slot, sizeof mailbox->slot);
    dvt_flag_set(&mailbox->flag, flag);
}

static davit_status trade_farewells(bool *busy, ccl_channel *channel, bool aborted)
{
    const dvt_channel *base = &channel->base;
    const uint64_t raised = dvt_flag_get(base->out->flag);
    const int tag = base->tag + TAG_FAREWELL;
    MPI_Message message = MPI_MESSAGE_NULL;
    bool left = false;
    int found = 0;

    if (raised >= DVT_FLAG_CLOSED && !channel->said.flag) {
        channel->said = (farewell){raised, aborted ? 0 : channel->carried};
        DVT_TRY(DVT_MPI(MPI_Isend, &channel->said, sizeof(farewell), MPI_BYTE, base->rank, tag,
                        base->comm->mpi, &channel->request));
    }
    if (!channel->heard.flag)
        DVT_TRY(DVT_MPI(MPI_Improbe, base->rank, tag, base->comm->mpi, &found, &message,
                        MPI_STATUS_IGNORE));
    if (found)
        DVT_TRY(DVT_MPI(MPI_Mrecv, &channel->heard, sizeof(farewell), MPI_BYTE, &message,
                        MPI_STATUS_IGNORE));
    DVT_TRY(dvt_test_all(&left, &channel->request, 1));
    *busy = !left || !channel->heard.flag;
    return DAVIT_SUCCESS;
}

/* A flag never comes from a stream that has failed. */
static davit_status look_at_stream(const dvt_channel *channel)
{
    dvt_stream *aside = NULL;
    bool idle = false;

    DVT_TRY(find_aside(&aside, channel));
    return davit__stream_query(&idle, aside);
}

static davit_status progress(bool *busy, dvt_channel *base)
{
    ccl_channel *channel = (ccl_channel *)base;
    ccl_comm *state = state_of(base);

    *busy = true;
    if (pthread_mutex_trylock(&state->lock) != 0)
        return DAVIT_SUCCESS;
    pass_on_collected(channel);

    const davit_status status = trade_farewells(busy, channel, !state->native);
    if ((channel->heard.flag && channel->carried > channel->heard.carried) ||
        dvt_comm_is_revoked(base->comm))
        abort_native(state);
    if (!state->native || (channel->heard.flag && channel->said.flag))
        cut(channel);

    const bool collecting = channel->collecting && state->native;
    pthread_mutex_unlock(&state->lock);
    return status == DAVIT_SUCCESS && collecting && !channel->said.flag ? look_at_stream(base)
                                                                        : status;
}

/* A start that had no finish may still be on its way. */
static void release(dvt_channel *base)
{
    const ccl_channel *channel = (ccl_channel *)base;
    ccl_comm *state = state_of(base);
    dvt_stream *aside = NULL;

    pthread_mutex_lock(&state->lock);
    for (ccl_channel **place = &state->channels; *place; place = &(*place)->older)
        if (*place == channel) {
            *place = channel->older;
            break;
        }
    pthread_mutex_unlock(&state->lock);
    davit__quiet_begin();
    find_aside(&aside, base);
    davit__quiet_end();
    davit__buffer_free(channel->device[DVT_SEND], aside);
    davit__buffer_free(channel->device[DVT_RECEIVE], aside);
    davit__buffer_free(channel->host, aside);
}

const dvt_transport dvt_ccl_transport = {.kind = DAVIT_TRANSPORT_CCL,
                                         .channel_bytes = sizeof(ccl_channel),
                                         .driver = DVT_DRIVER_STREAM,
                                         .attach = attach,
                                         .open = open_end,
                                         .carry = carry,
                                         .collect = collect,
                                         .progress = progress,
                                         .release = release};

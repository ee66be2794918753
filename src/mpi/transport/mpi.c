/* Through MPI: a host sends what the outbox holds once its flag is up, and raises the inbox's flag.
 *
 *   staged  The header and the data are one message, in pinned memory.
 *   aware   The data is in device memory, where the host could not read a header. That goes as a
 *           second message, and only if it differs from the last: an odd length announces it.
 *
 * One buffer a way is enough, since a message is asked for only when this end's own has been
 * packed, and counts as arrived only when that one has left. But then a late rank holds up both
 * transfers. So a progress thread has two a way. While another exchange is sure to follow, it asks
 * for that one's message early, and lets the stream go on while this one's is still leaving. */
#include "mpi/transport/transport.h"
#include <string.h>

/* A host buffer is a flag with a receipt, a header in cache lines of its own, and then any data. */
enum { HEADER_AT = 128, DATA_AT = 256 };

/* MPI counts in int, so a long message is counted in units, and its buffer is rounded up. */
enum { LONG_BYTES = 1 << 30, UNIT_BYTES = 4096 };

enum { TAG_DATA, TAG_HEADER };
enum { DATA_IN, HEADER_IN, OLDER_OUT, DATA_OUT, HEADER_OUT, LAST_DATA_OUT, LAST_HEADER_OUT };
enum { REQUESTS = LAST_HEADER_OUT + 1 };

typedef struct mpi_channel {
    dvt_channel base;
    dvt_buffer host[DVT_WAYS], device[DVT_WAYS];
    size_t inbox_bytes; /* from its header on */
    MPI_Request requests[REQUESTS];
    uint64_t asked;    /* the number of the last message that was asked for */
    uint64_t sent;     /* and that was sent */
    uint64_t arrived;  /* and of one whose flag is held back, or 0 */
    dvt_envelope said; /* the last that was sent, without its number */
    dvt_envelope last; /* which closes the channel */
    bool doubled;      /* it has two buffers a way */
    bool heard_last;
    bool early;     /* a message is asked for, and this end's own is not yet packed */
    bool announced; /* the data has come, and its header has yet to */
    uint64_t news[DVT_SLOT_BYTES / sizeof(uint64_t)]; /* the next header, which may come early */
} mpi_channel;

static bool is_aware(const mpi_channel *channel)
{
    return channel->base.transport->kind == DAVIT_TRANSPORT_AWARE;
}

static size_t whole_units(size_t bytes)
{
    return bytes < LONG_BYTES ? bytes : (bytes + UNIT_BYTES - 1) / UNIT_BYTES * UNIT_BYTES;
}

static size_t at_least_a_slot(size_t bytes)
{
    return bytes > DVT_SLOT_BYTES ? bytes : DVT_SLOT_BYTES;
}

static davit_status open_way(mpi_channel *channel, int way)
{
    dvt_channel *base = &channel->base;
    dvt_buffer *host = &channel->host[way];
    const size_t staged = is_aware(channel) ? 0 : DATA_AT - HEADER_AT + base->room[way];
    const size_t bytes = HEADER_AT + whole_units(at_least_a_slot(staged));
    const size_t second = channel->doubled ? dvt_inbox_bytes(bytes) : 0;

    DVT_TRY(dvt_buffer_alloc(host, second + bytes,
                             base->on_device ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_HOST,
                             base->device));
    if (is_aware(channel))
        DVT_TRY(dvt_buffer_alloc(&channel->device[way], whole_units(base->room[way] + 2),
                                 DAVIT_MEMORY_DEVICE, base->device));
    if (way == DVT_RECEIVE)
        channel->inbox_bytes = bytes - HEADER_AT;
    for (size_t k = 0; k < 2; k++) {
        char *buffer = memset(host->data + k * second, 0, DATA_AT);

        (way == DVT_SEND ? base->send : base->receive)[k] =
            is_aware(channel) ? channel->device[way].data : buffer + DATA_AT;
        (way == DVT_SEND ? base->out : base->in)[k] =
            (dvt_mailbox){(uint64_t *)host->data, (dvt_envelope *)(buffer + HEADER_AT)};
    }
    base->reachable = base->reachable && host->memory == DAVIT_MEMORY_PINNED;
    return DAVIT_SUCCESS;
}

static davit_status open_end(dvt_channel *base, dvt_endpoint *endpoint, dvt_stream *stream)
{
    mpi_channel *channel = (mpi_channel *)base;

    (void)endpoint;
    (void)stream;
    for (int k = 0; k < REQUESTS; k++)
        channel->requests[k] = MPI_REQUEST_NULL;
    channel->doubled = !is_aware(channel) && base->on_device && base->comm->queued &&
                       base->comm->threaded &&
                       dvt_pinned_is_spare(2 * (base->room[DVT_SEND] + base->room[DVT_RECEIVE]));
    base->reachable = true;
    DVT_TRY(open_way(channel, DVT_SEND));
    DVT_TRY(open_way(channel, DVT_RECEIVE));
    base->receipt = base->in->flag + 1;
    return DAVIT_SUCCESS;
}

/* Starts the request of that index. */
static davit_status post(mpi_channel *channel, int request, void *data, size_t bytes, int tag)
{
    const dvt_channel *base = &channel->base;
    MPI_Request *made = &channel->requests[request];
    MPI_Datatype type = MPI_BYTE;

    if (bytes >= LONG_BYTES) {
        bytes = whole_units(bytes) / UNIT_BYTES;
        DVT_TRY(DVT_MPI(MPI_Type_contiguous, UNIT_BYTES, MPI_BYTE, &type));
        DVT_TRY(DVT_MPI(MPI_Type_commit, &type));
    }
    tag += base->tag;
    const davit_status status =
        request < OLDER_OUT
            ? DVT_MPI(MPI_Irecv, data, (int)bytes, type, base->rank, tag, base->comm->mpi, made)
            : DVT_MPI(MPI_Isend, data, (int)bytes, type, base->rank, tag, base->comm->mpi, made);
    if (type != MPI_BYTE)
        MPI_Type_free(&type);
    return status;
}

static davit_status post_device(mpi_channel *channel, int request, int way, size_t bytes)
{
    return post(channel, request, dvt_mpi_address(channel->device[way].data, bytes), bytes,
                TAG_DATA);
}

/* A length in units has no bit to spare. */
static bool always_has_header(const mpi_channel *channel, int way)
{
    return channel->device[way].bytes >= LONG_BYTES;
}

/* A header's receive stays posted until one comes, so that no sender depends on this end's next
 * call. A channel's last message always has one. */
static davit_status ask(mpi_channel *channel, uint64_t number)
{
    channel->asked = number;
    if (!is_aware(channel))
        return post(channel, DATA_IN, channel->base.in[number % 2].header, channel->inbox_bytes,
                    TAG_DATA);
    if (channel->requests[HEADER_IN] == MPI_REQUEST_NULL)
        DVT_TRY(post(channel, HEADER_IN, channel->news, sizeof channel->news, TAG_HEADER));
    return post_device(channel, DATA_IN, DVT_RECEIVE, channel->device[DVT_RECEIVE].bytes);
}

/* `request` is DATA_OUT or LAST_DATA_OUT. */
static davit_status send(mpi_channel *channel, int request, dvt_envelope *header)
{
    const size_t data = header->kind == DVT_HEADER_DATA ? header->sends : 0;
    const size_t own = header->kind == DVT_HEADER_CONTROL ? DVT_SLOT_BYTES : sizeof *header;
    dvt_envelope said = *header;

    if (!is_aware(channel))
        return post(channel, request, header, data ? DATA_AT - HEADER_AT + data : own, TAG_DATA);

    said.number = 0;
    const bool news = header->kind != DVT_HEADER_DATA || always_has_header(channel, DVT_SEND) ||
                      memcmp(&said, &channel->said, sizeof said) != 0;
    channel->said = said;
    if (news)
        DVT_TRY(post(channel, request + 1, header, own, TAG_HEADER));
    return post_device(channel, request, DVT_SEND, data + data % 2 + news);
}

/* Sets `arrived` if the message that was asked for is whole. */
static davit_status receive(mpi_channel *channel)
{
    MPI_Request *requests = channel->requests;
    dvt_envelope *header = channel->base.in[channel->asked % 2].header;
    MPI_Status envelope;
    int done = 0;
    int bytes = 1;

    if (channel->early) /* this only moves it on */
        return DVT_MPI(MPI_Request_get_status, requests[DATA_IN], &done, &envelope);
    if (requests[DATA_IN] != MPI_REQUEST_NULL)
        DVT_TRY(DVT_MPI(MPI_Test, &requests[DATA_IN], &done, &envelope));
    if (done && is_aware(channel)) {
        if (!always_has_header(channel, DVT_RECEIVE))
            MPI_Get_count(&envelope, MPI_BYTE, &bytes);
        channel->announced = bytes % 2;
        header->number = channel->sent;
    }
    if (channel->announced) {
        DVT_TRY(DVT_MPI(MPI_Test, &requests[HEADER_IN], &done, MPI_STATUS_IGNORE));
        channel->announced = !done;
        if (done)
            memcpy(header, channel->news, sizeof channel->news);
    }
    if (!done)
        return DAVIT_SUCCESS;
    channel->arrived = header->number;
    channel->heard_last = header->number >= DVT_FLAG_CLOSED;
    return DAVIT_SUCCESS;
}

static bool is_receiving(const mpi_channel *channel)
{
    return channel->requests[DATA_IN] != MPI_REQUEST_NULL || channel->announced;
}

static davit_status start_next(mpi_channel *channel)
{
    const uint64_t raised = dvt_flag_get(channel->base.out->flag);

    if (channel->last.number)
        return DAVIT_SUCCESS;
    if (raised >= DVT_FLAG_SPOILT) {
        const uint64_t number = raised > DVT_FLAG_CLOSED ? raised : DVT_FLAG_CLOSED;

        channel->early = false;
        channel->last = (dvt_envelope){.number = number, .kind = DVT_HEADER_SPOILT};
        return send(channel, LAST_DATA_OUT, &channel->last);
    }
    if (raised <= channel->sent || channel->heard_last)
        return DAVIT_SUCCESS;
    channel->sent = raised;
    if (!channel->early)
        DVT_TRY(ask(channel, raised));
    channel->early = false;
    channel->requests[OLDER_OUT] = channel->requests[DATA_OUT];
    channel->requests[DATA_OUT] = MPI_REQUEST_NULL;
    return send(channel, DATA_OUT, channel->base.out[raised % 2].header);
}

static void announce(const dvt_channel *base, uint64_t number)
{
    const dvt_envelope header = *base->in[number % 2].header;

    dvt_flag_set(base->in->flag, number);
    if (header.kind == DVT_HEADER_DATA && header.number == number)
        dvt_flag_set(base->receipt, dvt_tag(header.number, header.signature));
}

static bool is_followed(const mpi_channel *channel)
{
    return channel->base.promised > channel->sent && channel->doubled && !channel->last.number &&
           !channel->heard_last;
}

static davit_status progress(bool *busy, dvt_channel *base)
{
    mpi_channel *channel = (mpi_channel *)base;
    bool left = false;

    DVT_TRY(start_next(channel));
    DVT_TRY(receive(channel));
    DVT_TRY(dvt_test_all(&left, channel->requests + OLDER_OUT, REQUESTS - OLDER_OUT));

    const bool has_outbox =
        left || (is_followed(channel) && channel->requests[OLDER_OUT] == MPI_REQUEST_NULL);

    /* A peer that has closed takes what is still on its way only when it has time. */
    if (channel->arrived && (has_outbox || channel->heard_last)) {
        if (channel->arrived > dvt_flag_get(base->in->flag) || channel->heard_last)
            announce(base, channel->arrived);
        channel->arrived = 0;
    }
    if (channel->last.number && !channel->heard_last && !is_receiving(channel))
        DVT_TRY(ask(channel, channel->asked + 1));
    if (is_followed(channel) && !channel->arrived && !is_receiving(channel)) {
        DVT_TRY(ask(channel, base->promised));
        channel->early = true;
    }
    *busy = !left || is_receiving(channel);
    return DAVIT_SUCCESS;
}

static void release(dvt_channel *base)
{
    mpi_channel *channel = (mpi_channel *)base;

    for (int way = 0; way < DVT_WAYS; way++) {
        dvt_buffer_free(&channel->host[way]);
        dvt_buffer_free(&channel->device[way]);
    }
}

const dvt_transport dvt_staged_transport = {.kind = DAVIT_TRANSPORT_STAGED,
                                            .channel_bytes = sizeof(mpi_channel),
                                            .driver = DVT_DRIVER_THREAD,
                                            .open = open_end,
                                            .progress = progress,
                                            .release = release};

/* A GPU-aware MPI queues work of its own, which could end up behind the wait for it. */
const dvt_transport dvt_aware_transport = {.kind = DAVIT_TRANSPORT_AWARE,
                                           .channel_bytes = sizeof(mpi_channel),
                                           .driver = DVT_DRIVER_CALLER,
                                           .open = open_end,
                                           .progress = progress,
                                           .release = release};

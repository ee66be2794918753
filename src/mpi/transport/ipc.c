/* Within a node: the sender's kernel writes into the receiver's inbox and mailbox. */
#include "backend/exchange.h"
#include "core/copy/private.h"
#include "mpi/transport/node.h"
#include "mpi/transport/transport.h"
#include <string.h>

enum { ALIGNMENT = 256 };

/* The device memory of an end: this, and then its two inboxes. */
typedef struct near_mailbox {
    _Alignas(ALIGNMENT) uint64_t flag;
    _Alignas(128) dvt_near_slot slots[2];
} near_mailbox;

typedef struct ipc_end {
    davit_ipc_handle handle;
    int mailbox;
} ipc_end;

_Static_assert(sizeof(ipc_end) <= sizeof(dvt_endpoint), "an endpoint holds an end");

typedef struct ipc_channel {
    dvt_channel base;
    dvt_buffer memory;
    ipc_end own;
    bool has_mailbox, exported;
    void *mapped;
} ipc_channel;

size_t dvt_inbox_bytes(size_t room)
{
    return (room + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

void dvt_channel_aim(dvt_channel *channel, int way, dvt_node_mailbox *mailbox, char *inboxes)
{
    for (size_t k = 0; k < 2; k++) {
        (way == DVT_SEND ? channel->send : channel->receive)[k] =
            inboxes + k * dvt_inbox_bytes(channel->room[way]);
        (way == DVT_SEND ? channel->out : channel->in)[k] =
            (dvt_mailbox){&mailbox->flag, (dvt_envelope *)mailbox->slots[k]};
    }
}

static davit_status make_known(davit_status status, const dvt_channel *channel)
{
    return dvt_node_make_known(status, channel->comm, channel->rank);
}

static davit_status aim(dvt_channel *channel, int way, near_mailbox *near, int rank, int index)
{
    dvt_node_mailbox *mailbox = NULL;

    DVT_TRY(make_known(dvt_node_reach(&mailbox, channel->comm, rank, index), channel));
    dvt_channel_aim(channel, way, mailbox, (char *)(near + 1));
    for (size_t k = 0; k < 2 && davit__backend()->exchange->sees_peers; k++)
        (way == DVT_SEND ? channel->near_out : channel->near_in)[k] =
            (dvt_mailbox){&near->flag, &near->slots[k].header};
    return DAVIT_SUCCESS;
}

static davit_status open_end(dvt_channel *base, dvt_endpoint *endpoint, dvt_stream *stream)
{
    static const near_mailbox empty;
    ipc_channel *channel = (ipc_channel *)base;
    const dvt_comm *comm = base->comm;
    const char *refusal = dvt_node_refusal(comm, base->rank);

    if (refusal)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "%s", refusal);
    DVT_TRY(dvt_node_take(&channel->own.mailbox, comm));
    channel->has_mailbox = true;
    DVT_TRY(dvt_buffer_alloc(&channel->memory,
                             sizeof empty + 2 * dvt_inbox_bytes(base->room[DVT_RECEIVE]),
                             DAVIT_MEMORY_DEVICE, base->device));

    const davit_status queued = davit__upload(channel->memory.data, &empty, sizeof empty, stream);
    DVT_TRY(davit__stream_sync(stream));
    DVT_TRY(queued);
    DVT_TRY(make_known(davit_ipc_export(&channel->own.handle, channel->memory.data), base));
    channel->exported = true;
    memcpy(endpoint, &channel->own, sizeof channel->own);
    return aim(base, DVT_RECEIVE, (near_mailbox *)channel->memory.data, comm->rank,
               channel->own.mailbox);
}

static davit_status connect_end(dvt_channel *base, const dvt_endpoint *peer)
{
    ipc_channel *channel = (ipc_channel *)base;
    ipc_end theirs;

    memcpy(&theirs, peer, sizeof theirs);
    DVT_TRY(make_known(davit__ipc_import(&channel->mapped, &theirs.handle, base->device), base));
    base->reachable = true;
    return aim(base, DVT_SEND, channel->mapped, base->rank, theirs.mailbox);
}

static void disconnect(dvt_channel *base)
{
    ipc_channel *channel = (ipc_channel *)base;

    if (channel->mapped)
        davit__ipc_close(channel->mapped);
    channel->mapped = NULL;
}

static void release(dvt_channel *base)
{
    ipc_channel *channel = (ipc_channel *)base;

    if (channel->exported)
        davit_ipc_release(&channel->own.handle);
    if (channel->has_mailbox)
        dvt_node_give_back(base->comm, channel->own.mailbox);
    dvt_buffer_free(&channel->memory);
}

const dvt_transport dvt_ipc_transport = {.kind = DAVIT_TRANSPORT_IPC,
                                         .channel_bytes = sizeof(ipc_channel),
                                         .driver = DVT_DRIVER_STREAM,
                                         .open = open_end,
                                         .connect = connect_end,
                                         .disconnect = disconnect,
                                         .release = release};

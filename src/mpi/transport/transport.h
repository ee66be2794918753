/* The table between the exchange engine and a transport.
 *
 * A channel carries numbered messages both ways between two ranks, one each way at a time. A
 * message is a header, and `sends` bytes of data if its kind is DVT_HEADER_DATA. To send number n,
 * a kernel or the host fills `send[n % 2]` and `out[n % 2].header`, and then raises `out`'s flag to
 * n. The transport makes both appear in the peer's `receive[n % 2]` and `in[n % 2]`, and then
 * raises that flag. It may hold the flag back until this end's own message has left.
 *
 * Numbers rise, and odd and even ones take turns. An end sends a message only when it has read all
 * that came before the peer's message of that number. Its last act is to raise its flag to
 * DVT_FLAG_CLOSED or above, and that value arrives like any other. DVT_FLAG_SPOILT may arrive as
 * DVT_FLAG_CLOSED.
 */
#ifndef DVT_MPI_TRANSPORT_H
#define DVT_MPI_TRANSPORT_H

#include "backend/mailbox.h"
#include "mpi/comm.h"

/* Who must act for a message to travel. */
typedef enum dvt_driver { DVT_DRIVER_STREAM, DVT_DRIVER_THREAD, DVT_DRIVER_CALLER } dvt_driver;

typedef enum dvt_carriage {
    DVT_CARRY_FROM_HOST, /* the messages are complete, and the host has written their headers */
    DVT_CARRY_IN_LINE,   /* the stream sends them, and its next work needs the peers' */
    DVT_CARRY_ASIDE      /* the stream sends them, and goes on */
} dvt_carriage;

/* It begins a transport's own state, which is zeroed. */
typedef struct dvt_channel {
    /* The engine sets these, and the two ends have the same but for `rank`, `device` and the last
     * two. */
    const struct dvt_transport *transport;
    dvt_comm *comm;
    int rank; /* of the peer */
    int tag;  /* the first of DVT_CHANNEL_TAGS on the communicator, which other channels never use
               * at the same time */
    int device;
    bool on_device;           /* some data will be; if not, buffers belong on the host */
    size_t room[DVT_WAYS];    /* for data; one end's is the other's in reverse */
    struct dvt_channel *next; /* in a call that takes several */
    uint64_t promised;        /* if above the last number sent, the next, which is queued already */

    /* The transport sets these by the end of `connect`. Both mailboxes of a way have one flag. */
    char *send[2], *receive[2];
    dvt_mailbox out[2], in[2], near_out[2], near_in[2];
    uint64_t *receipt; /* as in dvt_port. It spares a kernel a trip over the bus for the header */
    bool reachable;    /* by kernels on `device`: all of the above */
} dvt_channel;

enum { DVT_CHANNEL_TAGS = 2 };

/* What the peer needs to connect to a channel. */
typedef struct dvt_endpoint {
    uint64_t words[24];
} dvt_endpoint;

typedef struct dvt_transport {
    davit_transport kind;
    size_t channel_bytes;
    dvt_driver driver;

    /* Collective, for a transport that DAVIT_TRANSPORT names. NULL if there is nothing to do. */
    davit_status (*attach)(dvt_comm *comm);
    /* Provides this end. It may wait for `stream`, and never for another rank. */
    davit_status (*open)(dvt_channel *channel, dvt_endpoint *endpoint, dvt_stream *stream);
    /* Finds the peer's end, without waiting for it. NULL if there is nothing to do. */
    davit_status (*connect)(dvt_channel *channel, const dvt_endpoint *peer);
    /* These two are NULL unless messages move only when asked to, all of an exchange together and
     * with all their room. The first queues that. The second makes them arrive for a stream that
     * has gone on, or with NULL for the host. */
    davit_status (*carry)(dvt_channel *first, dvt_carriage how, dvt_stream *stream);
    davit_status (*collect)(dvt_channel *first, dvt_stream *stream);
    /* Moves messages on without waiting, and says whether any of its buffers is in use for that.
     * The progress thread may call it, unless the driver is the caller, so it must never wait for
     * a stream. A transport that streams drive needs it only to close, if at all. */
    davit_status (*progress)(bool *busy, dvt_channel *channel);
    /* Lets go of the peer's buffers; its mailbox is still written. NULL if there is nothing to do.
     * It is also called if `connect` was not, or has failed. */
    void (*disconnect)(dvt_channel *channel);
    /* Frees this end, from which the peer has disconnected. It is also called if `open` has failed.
     */
    void (*release)(dvt_channel *channel);
} dvt_transport;

extern const dvt_transport dvt_ipc_transport, dvt_shared_transport, dvt_staged_transport,
    dvt_aware_transport, dvt_ccl_transport;

/* choose.c: the table that serves a link, for data of which some is on a device or none is. */
const dvt_transport *dvt_transport_of(const dvt_comm *comm, davit_transport kind, bool on_device);

/* ipc.c, for both tables of its kind. The second points one way of a channel to the mailbox and the
 * two inboxes of the end that receives it. */
struct dvt_node_mailbox;
size_t dvt_inbox_bytes(size_t room);
void dvt_channel_aim(dvt_channel *channel, int way, struct dvt_node_mailbox *mailbox,
                     char *inboxes);

/* Flags are shared with kernels and other processes, so they are plain words. */

static inline uint64_t dvt_flag_get(const uint64_t *flag)
{
    return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

static inline void dvt_flag_set(uint64_t *flag, uint64_t value)
{
    __atomic_store_n(flag, value, __ATOMIC_RELEASE);
}

#endif

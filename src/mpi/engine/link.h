/* The engine's state, and the protocol on the link between two neighbours.
 *
 * In every exchange, each end sends one message on the link's channel (mpi/transport/transport.h),
 * also if it has no data or has failed, and reads the other's. Three invariants follow:
 *
 * 1. An end sends only after it has read the peer's last message, which the peer sent only after it
 *    had unpacked the one before. So the inbox that it writes is free, with no further handshake.
 * 2. A header's signature covers both directions. So both ends learn of a mismatch, and neither
 *    unpacks.
 * 3. A link changes only for what both ends have read in the same two headers. So they agree on its
 *    channel and its room, and ends whose signatures agree know alike whether the data fits.
 *
 * If it fits on all links, the exchange is warm: a kernel packs and sends. Then either the stream
 * waits and a kernel judges the headers, or the host does both.
 *
 * If not, the host sends, and binds the link to a larger channel. That takes two more headers:
 *
 *   OFFER    describes this end of the new channel. If the peer's is no OFFER, the shapes differ.
 *   CONFIRM  says whether this end could connect. If both could, the new channel takes over. If
 *            not, the link falls back to the staged transport.
 *
 * Where both ends may wait, they trade these at once, and the data follows. A start that may not
 * wait sends one of them in this exchange and one in the next, and its data in chunks through MPI.
 *
 * An end closes by raising its flag for good, and keeps its buffers until the peer has done so too.
 */
#ifndef DVT_MPI_LINK_H
#define DVT_MPI_LINK_H

#include "backend/exchange.h"
#include "mpi/engine/engine.h"
#include "mpi/transport/transport.h"

enum {
    DVT_CAUSE_BYTES = 320,
    DVT_SCHEDULES = 64,
    /* The numbers of one exchange. The count is odd, so that the inboxes take turns. */
    DVT_ROUNDS = 3
};

enum { DVT_TAG_CHUNKS = DVT_CHANNEL_TAGS, DVT_PLAN_TAGS };

/* The flags of a header that a host writes. */
enum {
    DVT_ON_DEVICE = 1, /* the channel should be one for device memory */
    DVT_OFFER = 2,
    DVT_CONFIRM = 4,
    DVT_WILLING = 8, /* its step of the binding has succeeded */
    DVT_WAITS = 16,  /* it may wait for the peer before it sends its data */
    DVT_WHOLE = 32,  /* it takes the peer's data before it returns */
    DVT_CHUNKED = 64 /* its data is on its way in chunks */
};

/* A header, and what follows it if its kind is DVT_HEADER_CONTROL. */
typedef struct dvt_control {
    dvt_envelope header;
    davit_status status;
    davit_transport transport;
    dvt_endpoint endpoint;
    char cause[DVT_CAUSE_BYTES];   /* of a failed status */
    char refusal[DVT_CAUSE_BYTES]; /* why the transport does not work, or empty */
} dvt_control;

_Static_assert(sizeof(dvt_control) <= DVT_SLOT_BYTES, "a control message fits a slot");

typedef struct dvt_link {
    int rank;
    davit_transport transport;
    char reason[DVT_CAUSE_BYTES + 64];
    bool on_device;
    dvt_channel *channel;
    dvt_channel *draft;   /* the one that is offered */
    dvt_channel *retired; /* the peer has let go of it by its next header */
    bool confirming;      /* both ends have offered */
    bool willing;
    char refusal[DVT_CAUSE_BYTES];
    bool gone;       /* the peer has closed, and all that it sent has been read */
    bool closed;     /* this end has */
    bool ended;      /* and neither the peer nor MPI needs it any more */
    uint64_t queued; /* the number of the last message that a stream was to send */
    uint64_t posted; /* and of the last that the host has */

    uint64_t chunks_sent, chunks_received;
    struct dvt_buffered *buffered; /* the sends of chunks that are not known to be complete */

    /* The present exchange. */
    uint64_t number;             /* of its latest message */
    uint64_t carried, collected; /* the last numbers that have had these steps, if they need them */
    bool sent;
    bool peer_takes_chunks; /* before it returns, so waiting for that is safe */
    dvt_envelope said;      /* the last that this host wrote */
    dvt_buffer landing;     /* for chunks */
} dvt_link;

/* A piece, and its place in its link's message. */
typedef struct dvt_item {
    dvt_piece piece;
    dvt_effect effect;
    size_t wire_size;
    size_t offset;
} dvt_item;

typedef struct dvt_items {
    dvt_item *at;
    size_t count, room;
    size_t bytes;
    uint64_t signature; /* equal ones mean the same types and shapes, in the same order */
} dvt_items;

/* What a schedule has for one link. */
typedef struct dvt_part {
    dvt_items sends, receives;
    uint64_t signature, expected;
} dvt_part;

/* What a stream needs to unpack or combine the messages that lie at certain addresses. */
typedef struct dvt_delivery {
    dvt_batch *batch;
    dvt_folding fold;
} dvt_delivery;

/* A schedule on the present channels, for odd or for even numbers. */
typedef struct dvt_binding {
    uint64_t epoch; /* the engine's, when it was made; 0 if it was not */
    dvt_batch *pack;
    dvt_delivery delivery;
    dvt_contribution own;
    dvt_port *ports;
    const dvt_port *uploaded; /* NULL until a kernel needs them */
} dvt_binding;

/* The pieces of one key. */
typedef struct dvt_schedule {
    char *key;
    size_t key_bytes;
    uint64_t used;
    bool combines;
    davit_op op;
    char *scratch; /* for pieces that cannot be read where they arrive */
    dvt_items fills;
    dvt_binding bindings[2];
    size_t link_count;
    dvt_part parts[]; /* one a link, then this rank's own */
} dvt_schedule;

/* How far the host is part of an exchange. */
typedef enum dvt_mode {
    DVT_HOST_SENDS, /* and waits */
    DVT_HOST_WAITS,
    DVT_STREAM_WAITS
} dvt_mode;

/* How an engine's exchanges lie on its stream. The numbers are those of the last one that: */
typedef struct dvt_backlog {
    const dvt_stream *stream; /* which may be gone, and is only compared */
    uint64_t expected;        /* has had its receive queued */
    uint64_t moved;           /* has had a part on another stream */
    uint64_t split;           /* was queued in halves */
    uint64_t overlapped;      /* was sent while an exchange of the process was open */
    uint64_t stalled;         /* `stall` has waited for */
    bool open;
    dvt_waiter stall;
} dvt_backlog;

struct dvt_engine {
    dvt_comm *comm;
    struct dvt_engine *next; /* of the communicator */
    const char *what;
    int plan;
    int device;
    int tag;
    bool blocking, chained;
    bool shares_device;
    dvt_engine *head;     /* of its chain, or itself */
    dvt_engine *follower; /* in that */
    size_t link_count;
    dvt_link *links; /* by rank */
    uint64_t epoch;  /* counts the changes of channels, from 1 */
    dvt_stages stages;

    char *key;
    size_t key_bytes, key_room;
    dvt_schedule *schedules[DVT_SCHEDULES];
    dvt_schedule *current;
    uint64_t serial;

    /* The present call. */
    davit_stream handle;
    dvt_stream *stream;
    dvt_range *spans; /* of its arrays */
    dvt_hold **holds; /* on them, from a start to its finish */
    size_t array_count, array_room;
    bool on_device, managed, pageable; /* some array is */

    /* The present exchange. */
    uint64_t number;
    dvt_mode mode;
    bool started, whole, warm;
    bool hopeful; /* the kernel that sends also unpacks, if the neighbours are not far behind */
    davit_status failure; /* its first, on this rank */
    char cause[DVT_CAUSE_BYTES];

    /* Queued work. */
    bool pending; /* some may be on the stream of `handle` */
    dvt_backlog backlog;
    dvt_tally *tally;
    _Atomic(dvt_fault *) fault;
    atomic_bool mismatched;
    atomic_bool aborted;           /* a chain has failed in a graph, on the host */
    atomic_bool asked;             /* the fault is being reported, or a chain's has been */
    _Atomic uint64_t awaited;      /* the last number that a stream waits for, or 0 */
    dvt_waiter waiter;             /* that thread's */
    uint64_t waited_for;           /* the number that `waiter` is for */
    _Atomic davit_status breakage; /* a failure after which the links are out of step */
    char breakage_cause[DVT_CAUSE_BYTES];

    /* Graphs. */
    struct dvt_recorded *recorded; /* the steps that they hold */
    struct dvt_recorded *begun;    /* a recorded start that waits for its finish */
    dvt_schedule *fresh; /* of the call that is being recorded, or of a step that is gone */
    const struct dvt_recorded *marked;
    bool replaying;         /* the present call is a launch's */
    dvt_cue cue;            /* after the last recorded exchange */
    uint64_t tallied;       /* the tally's latest, once the stream has got there */
    uint64_t probe, probed; /* a round of probes, and the number that it has got to */

    bool closing;
    bool destroyed; /* only the communicator still knows of it */
};

/* The engines of a communicator, and its progress thread. */
typedef struct dvt_engines {
    /* The thread works under `lock`, so its holder never calls the vendor. It is taken second. */
    pthread_mutex_t lock, closing_lock;
    dvt_engine *open, *closing;
    bool overdue; /* a neighbour has not closed in time */
    unsigned made;
    pthread_t thread;
    pthread_cond_t needed;
    atomic_int wanted; /* callers that wait for `lock`, to whom the thread gives way */
    atomic_bool running, sleeping;
    atomic_bool napping; /* it sleeps, and will look again by itself */
    bool stopping;
} dvt_engines;

static inline dvt_engines *dvt_engines_of(const dvt_comm *comm)
{
    return comm->attached[DVT_ATTACH_ENGINES].state;
}

#define EACH_LINK(link, engine) \
    for (dvt_link *link = (engine)->links; link < (engine)->links + (engine)->link_count; link++)

static inline dvt_part *dvt_part_of(const dvt_engine *engine, const dvt_link *link)
{
    return &engine->current->parts[link ? (size_t)(link - engine->links) : engine->link_count];
}

static inline bool dvt_engine_is_well(const dvt_engine *engine)
{
    return engine->failure == DAVIT_SUCCESS;
}

/* What the last hopeful kernel has written. */
static inline uint64_t dvt_engine_outcome(const dvt_engine *engine)
{
    return dvt_flag_get(&engine->head->fault->outcome);
}

static inline davit_status dvt_engine_run_after(const dvt_engine *engine, const uint32_t *skip)
{
    const dvt_stages *stages = &engine->stages;

    return stages->after ? stages->after(stages->context, skip, engine->stream) : DAVIT_SUCCESS;
}

/* engine.c */

dvt_link *dvt_link_find(const dvt_engine *engine, int rank);
void dvt_engine_free(dvt_engine *engine);

/* Both take NULL. */
void dvt_channel_disconnect(dvt_channel *channel);
void dvt_channel_free(dvt_channel *channel);

/* A link's new channel on that transport. It is to be freed whatever the status. */
davit_status dvt_channel_open(dvt_channel **channel, dvt_endpoint *endpoint,
                              const dvt_channel *wanted, dvt_stream *stream);

static inline davit_status dvt_channel_progress(bool *busy, dvt_channel *channel)
{
    *busy = false;
    return channel->transport->progress ? channel->transport->progress(busy, channel)
                                        : DAVIT_SUCCESS;
}

/* exchange.c */

davit_status dvt_engine_change_stream(dvt_engine *engine, davit_stream handle);

/* send.c. A failure that these return is a breakage; any other becomes the exchange's. */

/* Whether the stream alone would do an exchange of the current schedule. */
bool dvt_engine_would_queue(const dvt_engine *engine);

/* Gives the next exchange its number. */
void dvt_engine_count(dvt_engine *engine);

/* Leaves `started` set unless the receive has been queued too. */
davit_status dvt_exchange_send(dvt_engine *engine, davit_status status, bool whole);

/* After a failure, the host sends what the stream has not. */
davit_status dvt_engine_take_over(dvt_engine *engine, davit_status status);

/* Queues halves of a warm exchange. It returns any failure. */
davit_status dvt_engine_enqueue(dvt_engine *engine, bool sends, bool receives);

/* receive.c */

/* These end an exchange that has been sent: the first on the stream if it can. */
void dvt_exchange_receive(dvt_engine *engine);
void dvt_engine_finish_by_host(dvt_engine *engine);

/* Each link is `ready` once the peer's message of its number has come, if not before. */
davit_status dvt_links_await(dvt_engine *engine,
                             davit_status (*ready)(bool *holds, dvt_engine *, dvt_link *));

/* schedule.c. A NULL stream means that no work uses the schedule. */

void dvt_schedule_destroy(dvt_schedule *schedule, dvt_stream *stream);
void dvt_engine_release_arrays(dvt_engine *engine);

/* pack.c. All of these queue on the call's stream. */

/* The current schedule's binding for the present exchange. */
davit_status dvt_binding_find(dvt_binding **found, dvt_engine *engine);
davit_status dvt_binding_upload(dvt_binding *binding, const dvt_engine *engine);
davit_status dvt_binding_pack(const dvt_binding *binding, const dvt_engine *engine,
                              dvt_stream *stream);
void dvt_binding_clear(dvt_binding *binding, dvt_stream *stream);
dvt_port dvt_link_port(const dvt_engine *engine, const dvt_link *link);

/* Packs one link's message at an address, or with NULL does this rank's own copies; and waits. */
davit_status dvt_link_pack(dvt_engine *engine, const dvt_link *link, char *message);

/* For messages in the links' inboxes or landing buffers. Clear must follow. */
davit_status dvt_delivery_make(dvt_delivery *delivery, dvt_engine *engine);
davit_status dvt_delivery_run(const dvt_delivery *delivery, dvt_stream *stream);
void dvt_delivery_clear(dvt_delivery *delivery, dvt_stream *stream);

/* bind.c: the host's part in an exchange. What these return is a failure of MPI; any other becomes
 * the exchange's. */

bool dvt_link_is_bound(const dvt_engine *engine, const dvt_link *link);
/* Sends the link's first message of this exchange. */
davit_status dvt_link_post(dvt_engine *engine, dvt_link *link, bool packed);
/* Goes on with a binding, and says whether the data has been sent. */
davit_status dvt_link_advance(bool *sent, dvt_engine *engine, dvt_link *link);
/* Whether this end's latest message has left, and the peer's has come. */
davit_status dvt_link_poll(bool *arrived, dvt_engine *engine, dvt_link *link);
/* Judges the peer's message, takes its chunks, and does the binding's next step. */
davit_status dvt_link_conclude(dvt_engine *engine, dvt_link *link);
/* Only the last of those, for an end that is closing. */
void dvt_link_settle(dvt_engine *engine, dvt_link *link);

/* carry.c. The last two do nothing for messages that have had them. */

bool dvt_link_is_carried(const dvt_link *link);
bool dvt_engine_is_carried(const dvt_engine *engine);
davit_status dvt_engine_carry(dvt_engine *engine, dvt_carriage how);
davit_status dvt_engine_collect(dvt_engine *engine, dvt_stream *stream);

/* graph.c */

/* dvt_engine_run(), _start() or _finish() for a call that is being recorded. */
davit_status dvt_engine_record(dvt_engine *engine, bool sends, bool receives);
/* Makes the launches of the engine's steps fail from now on. */
void dvt_steps_disown(dvt_engine *engine);

/* chunks.c */

static inline uint64_t dvt_chunks_in(uint64_t bytes)
{
    return (bytes + DVT_CHUNK_BYTES - 1) / DVT_CHUNK_BYTES;
}

/* Packs and sends the link's data. If that cannot be done, the exchange fails, and nothing is sent
 * unless it was `promised`: the chunks are then empty. */
davit_status dvt_chunks_post(dvt_engine *engine, dvt_link *link, bool promised);
/* Into the landing buffer if the exchange is well, and else nowhere. */
davit_status dvt_chunks_receive(dvt_engine *engine, dvt_link *link, size_t bytes);
/* Drops those that have come, up to a total, and says whether that is all. */
davit_status dvt_chunks_drop(bool *done, const dvt_engine *engine, dvt_link *link, uint64_t total);
/* Frees the sends that are complete, and says whether that is all. */
davit_status dvt_chunks_reap(bool *done, dvt_link *link);

/* fault.c */

/* Keeps an exchange's first failure and its cause. */
void dvt_engine_note(dvt_engine *engine, davit_status status);
/* Passes on a failure after which the engine cannot go on, and keeps it. */
davit_status dvt_engine_break(dvt_engine *engine, davit_status status);
/* The same for its owner, which also closes the links. */
davit_status dvt_engine_give_up(dvt_engine *engine, davit_status status);
davit_status dvt_engine_breakage(const dvt_engine *engine);
/* The error in a header that a port does not accept. */
davit_status dvt_header_blame(const dvt_control *heard, const dvt_port *port, uint64_t number,
                              const dvt_engine *engine);
/* Gives the word that says whether the last exchange has failed, once the stream has got there. */
davit_status dvt_failed_find(uint32_t **failed, dvt_engine *engine, dvt_stream *stream);
/* Provides what kernels need to report to the host. */
davit_status dvt_signals_make(dvt_signals *signals, dvt_engine *engine);
/* A dvt_watcher: the error that a chain's kernels have found, once. */
davit_status dvt_fault_ask(void *head);

/* stall.c */

/* Notes that halves of the present exchange have been queued. */
void dvt_backlog_note(dvt_engine *engine, bool sends, bool receives);
/* dvt_waiter_turn() for a host that polls queued work. False if further turns would be in vain. */
bool dvt_stall_turn(dvt_waiter *waiter, const dvt_host_wait *wait);

/* progress.c */

/* Has the thread look after the present exchange, if that is needed. */
davit_status dvt_progress_serve(dvt_engine *engine);
/* Takes an engine whose stream is idle back from the thread. */
void dvt_progress_withdraw(dvt_engine *engine);
void dvt_progress_stop(dvt_engines *engines);
void dvt_engines_lock(dvt_engines *engines);

#endif

/* Messages, inside.
 *
 * A message starts with a header under the user's tag, so MPI does the matching and the ordering.
 * Its data takes one of four ways:
 *
 * - inline, in the header;
 * - in chunks under a tag of the message's own, which the sender posts from its own buffers;
 * - as an offer on the board, from which the receiver copies straight out of the sender's device
 *   memory;
 * - on the sender's tray, in the host memory that a node shares.
 *
 * A blocking send of host memory also knocks, with an empty synchronous message. A receiver that
 * cannot return before it has everything answers at once, and the chunks then leave straight from
 * the caller's memory. Any other receiver answers after the last chunk.
 *
 * Nothing hangs, because each end can finish alone. When a send's first call returns, all that the
 * receiver needs is posted or mapped. A sender that runs out of patience moves or retracts its
 * offer, and leaves its buffers behind as a parcel. An empty header or chunk tells of a failure,
 * which therefore takes no memory, and a receiver takes every chunk whatever has gone wrong.
 */
#ifndef DVT_MESSENGER_H
#define DVT_MESSENGER_H

#include "mpi/message/board.h"
#include "mpi/message/request.h"
#include "mpi/message/side.h"
#include <sys/queue.h>

enum { DVT_SEGMENT_CHUNKS = 16, DVT_RING = 4 };

typedef enum dvt_way { DVT_WAY_INLINE, DVT_WAY_CHUNKS, DVT_WAY_OFFER, DVT_WAY_TRAY } dvt_way;

typedef struct dvt_header {
    int64_t count;
    uint64_t element_size;
    davit_type type;
    dvt_way way;
    int chunk_tag; /* and that of the knock */
    bool knocks;
    bool strided; /* the source of an offer; if not, its view is not sent */
    int offer;
    union {
        _Alignas(16) char data[DVT_INLINE_BYTES];
        struct {
            dvt_spot spot;
            davit_view view;
        } source;
        size_t tray_offset;
    } body;
} dvt_header;

/* The chunks that one copy packs or unpacks. */
typedef struct dvt_segment {
    dvt_buffer buffer;
    size_t first; /* byte of the message */
    size_t bytes;
    int posted;
    int completed;
    bool spoilt; /* an empty chunk has arrived */
    MPI_Request requests[DVT_SEGMENT_CHUNKS];
    STAILQ_ENTRY(dvt_segment) link;
} dvt_segment;

/* What is under way of a send. It may outlive the call and the request. */
typedef struct dvt_parcel {
    TAILQ_ENTRY(dvt_parcel) link;
    bool attached; /* a send still looks at it */
    MPI_Request header_request;
    MPI_Request knock;
    MPI_Request last_empty_chunk;
    STAILQ_HEAD(, dvt_segment) segments;
    int segment_count;
    dvt_offer *offer;
    dvt_spot spot;  /* of the caller's data */
    uint64_t cells; /* of the tray */
    dvt_buffer packed;
    dvt_spot packed_spot;
    size_t held_bytes;
    uint64_t chunks_taken;
    dvt_header header; /* last, since its body is never cleared */
} dvt_parcel;

typedef struct dvt_empties {
    MPI_Request *requests;
    size_t count;
    size_t room;
} dvt_empties;

/* A communicator's messages. The lock guards all of it, with its parcels and receives. */
typedef struct dvt_messenger {
    dvt_comm *comm;
    MPI_Comm headers;
    MPI_Comm chunks;
    MPI_Comm knocks;
    bool threaded; /* other threads may want the lock; else nobody takes it */
    dvt_board *board;
    int finalize_key; /* of the attribute through which MPI_Finalize calls */
    bool closed;      /* neither MPI nor the board may be touched any more */
    pthread_mutex_t lock;
    TAILQ_HEAD(, dvt_parcel) parcels;
    TAILQ_HEAD(, dvt_receive) receives;
    dvt_parcel *spare;
    dvt_buffer bounce; /* between a device and a header */
    dvt_empties empties;
    uint64_t cells_taken; /* of the tray */
    size_t parcel_count;
    size_t receive_count;
    size_t held_bytes;        /* by the parcels */
    size_t held_device_bytes; /* of those */
    size_t excused_bytes;     /* a backlog up to here has been waited for in vain */
    uint64_t delivered;       /* parcels */
    uint64_t tags_given;
    int64_t balance; /* headers sent less headers received */
} dvt_messenger;

/* How a send or a receive went. It may fail in another call than the one that tells of it. */
typedef struct dvt_outcome {
    bool done;
    davit_status status;
    davit_message_info info;
    char cause[384];
} dvt_outcome;

typedef struct dvt_send {
    dvt_messenger *messenger;
    dvt_side side;
    int dest;
    int tag;
    dvt_parcel *parcel;
    bool announced; /* the header is posted */
    bool in_place;  /* an offer names the caller's memory */
    struct {
        double deadline; /* 0 until the waiting starts */
        uint64_t chunks_taken;
        uint64_t delivered;
        size_t renewals;
    } patience;
    dvt_outcome outcome;
} dvt_send;

typedef struct dvt_receive {
    TAILQ_ENTRY(dvt_receive) link;
    dvt_messenger *messenger;
    dvt_side side;
    int source;     /* the sender, once that is known */
    bool settled;   /* its copies may start */
    bool defers;    /* it leaves the wait for the stream to them */
    bool committed; /* the caller stays until it is done */
    MPI_Request header_request;
    MPI_Request knock;
    size_t bytes;
    size_t bytes_begun; /* posted as chunks, or read from a tray */
    dvt_segment ring[DVT_RING];
    uint64_t segments_posted;
    uint64_t segments_arrived;
    dvt_outcome outcome;
    dvt_header header; /* last, since its body is never cleared */
} dvt_receive;

/* A send, a receive or both; or else a task. */
typedef struct dvt_request {
    dvt_messenger *messenger;
    bool sends;
    bool receives;
    bool listed; /* to find one that an array names twice */
    const dvt_task_kind *kind;
    void *task;
    bool task_ready;
    dvt_hold *holds[2]; /* on the arrays of a request that has a handle */
    dvt_send send;
    dvt_receive receive; /* last, for its header */
} dvt_request;

/* messenger.c */

static inline void dvt_messenger_lock(dvt_messenger *messenger)
{
    if (messenger->threaded)
        pthread_mutex_lock(&messenger->lock);
}

static inline void dvt_messenger_unlock(dvt_messenger *messenger)
{
    if (messenger->threaded)
        pthread_mutex_unlock(&messenger->lock);
}

/* Keeps the first failure, with the thread's cause. Returns whether there is none. */
bool dvt_outcome_note(dvt_outcome *outcome, davit_status status);

/* With the lock: what every call does for the parcels and the board, and what a call that waits
 * also does for other receives. */
void dvt_messenger_tidy(dvt_messenger *messenger);
void dvt_messenger_progress(dvt_messenger *messenger);

/* The transport of a message whose data goes that way. */
davit_transport dvt_messenger_transport(const dvt_messenger *messenger, int rank, dvt_way way);

/* empty.c */

/* Sets some room aside, so that a lack of memory can be told of too. */
davit_status dvt_empties_open(dvt_empties *empties);

/* False if MPI refuses. */
bool dvt_empties_send(dvt_empties *empties, int dest, int tag, MPI_Comm mpi);

/* Whether all are complete. */
bool dvt_empties_test(dvt_empties *empties);

/* segment.c */

/* The size of a message's segments, for buffers of that kind. */
size_t dvt_segment_bytes(size_t message_bytes, davit_memory memory);

/* The kind of buffer through which a side's data goes to or from a rank. */
davit_memory dvt_segment_memory(const dvt_messenger *messenger, const dvt_side *side, int rank);

/* A buffer of that kind, or on the host if the device has none. */
davit_status dvt_segment_alloc(dvt_buffer *buffer, size_t bytes, davit_memory memory,
                               const dvt_side *side);

davit_status dvt_segment_send(dvt_segment *segment, MPI_Comm mpi, int rank, int tag);

/* NULL `data` drops the chunks. */
davit_status dvt_segment_receive(dvt_segment *segment, char *data, MPI_Comm mpi, int rank, int tag);

/* Counts the chunks that are complete, in order. One that fails counts too. */
davit_status dvt_segment_test(dvt_segment *segment, bool receiving);

/* parcel.c, all with the lock. */

dvt_parcel *dvt_parcel_create(dvt_messenger *messenger);
void dvt_parcel_destroy(dvt_messenger *messenger, dvt_parcel *parcel);
bool dvt_parcel_may_hold(const dvt_messenger *messenger, size_t device_bytes);

/* Counts a buffer as the parcel's, and frees such a buffer. */
void dvt_parcel_hold(dvt_messenger *messenger, dvt_parcel *parcel, const dvt_buffer *buffer);
void dvt_parcel_drop(dvt_messenger *messenger, dvt_parcel *parcel, dvt_buffer *buffer);

/* Frees what the receiver is done with, and says whether that is everything. */
davit_status dvt_parcel_advance(bool *delivered, dvt_messenger *messenger, dvt_parcel *parcel);

/* Advances some parcels, in turn. */
void dvt_parcels_advance(dvt_messenger *messenger);

/* send.c and receive.c. Starting and settling take the lock; the others need it. */

/* A failed `status` only tells the receiver. A `patient` send may wait for the receiver a little.
 * Failures go into the outcome. */
void dvt_send_start(dvt_send *send, davit_status status, const davit_view *data,
                    davit_stream stream, bool patient);
void dvt_send_poll(dvt_send *send);
void dvt_send_abandon(dvt_send *send);

/* Posts nothing if it fails. With no `data`, the message is dropped. */
davit_status dvt_receive_start(dvt_receive *receive, const davit_view *data, int tag,
                               davit_stream stream);
void dvt_receive_settle(dvt_receive *receive);
void dvt_receive_poll(dvt_receive *receive);
void dvt_receive_abandon(dvt_receive *receive);

/* patience.c, send_chunks.c and send_offer.c, all with the lock. */

bool dvt_send_has_patience(dvt_send *send);

/* One turn of a wait within the start of a send, in which other threads get the lock. The waiter
 * starts zeroed. */
void dvt_send_give_way(const dvt_send *send, dvt_waiter *waiter);

/* Whether a send that may wait would gain by a knock. */
bool dvt_chunks_want_knock(const dvt_send *send);

/* After the header. Every chunk is posted on return, as an empty one after a failure. */
davit_status dvt_chunks_send(dvt_send *send, bool patient);

/* Posts empty chunks in place of those from byte `first` on. */
void dvt_chunks_give_up(const dvt_send *send, size_t first);

/* Before the header. False if the message must take another way. */
bool dvt_offer_make(dvt_send *send, bool patient);

/* Both free the caller's memory of an open offer, unless the receiver claims it meanwhile. The
 * first buffers the data, and the second fails the message. */
davit_status dvt_offer_withdraw(dvt_send *send);
void dvt_offer_give_up(dvt_send *send);

/* tray.c, all with the lock. */

/* False if the message does not suit a tray, or there is no room. */
bool dvt_tray_reserve(dvt_send *send);

/* Strided data is packed before the header leaves, since that may fail. Contiguous data follows it.
 */
davit_status dvt_tray_pack(dvt_send *send);
void dvt_tray_fill(const dvt_send *send);

/* Reads what the sender has written so far. True when that was all. */
bool dvt_tray_take(dvt_receive *receive);

/* complete.c */

extern const dvt_class dvt_request_class;

/* Waits for a request, and gives its outcome. */
davit_status dvt_request_wait(dvt_request *request, davit_message_info *info);

/* Frees a request that has no handle any more. */
void dvt_request_free(dvt_request *request);

#endif

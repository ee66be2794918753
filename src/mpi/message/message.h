/* Point-to-point messages.
 *
 * A message begins with a header. Headers and control messages share one MPI tag, so they arrive in
 * their sender's order, and match.c matches them by MPI's rules. The data travels in one of two
 * protocols:
 *
 *   eager       in the header;
 *   rendezvous  in chunks under an MPI tag of the message's own, or within a node as an offer: the
 *               receiver copies it out of the sender's device memory.
 *
 * Either end may sit in a plain MPI call, so each must be able to finish alone:
 *
 * 1. When a send's first call returns, its chunks are posted, or its offer is of mapped memory.
 * 2. A send whose receiver does not come in time is buffered, and stays with the communicator.
 * 3. A receiver takes every chunk, whatever has gone wrong. Neither that nor telling of a failure
 *    takes memory.
 * 4. A receive never writes what a send of this rank has yet to read.
 */
#ifndef DVT_MESSAGE_H
#define DVT_MESSAGE_H

#include "mpi/message/request.h"
#include <sys/queue.h>

enum {
    /* A header with this much data stays below the 4 KiB that MPI libraries send without asking. */
    DVT_EAGER_BYTES = 3584,
    DVT_HEADER_TAG = 0,
    DVT_SEGMENT_CHUNKS = 16,
    DVT_PIPELINE_SLOTS = 4,
    DVT_CONTROL_SLOTS = 64,
    DVT_NO_EXPORT = -1,
    DVT_NO_OFFER = -1
};

/* The caller's view, read or written as a run of bytes in element order. */
typedef struct dvt_contents {
    davit_view view;
    int64_t count;
    size_t bytes;
    dvt_place place;
    bool on_host; /* the CPU reaches it, and no device holds it */
    bool contiguous;
    davit_stream stream; /* never NULL */
    int device;          /* that was current in the caller's call */
    bool busy;           /* a copy may still be queued ... */
    int busy_device;     /* ... by a thread that had this device */
} dvt_contents;

/* An address in a sender's device memory, as its receiver finds it. */
typedef struct dvt_location {
    int64_t offset;
    int export; /* DVT_NO_EXPORT within one process, where `offset` is the address */
} dvt_location;

/* The two ends race to change OPEN, by compare-and-swap. */
enum {
    DVT_OFFER_FREE,
    DVT_OFFER_OPEN,      /* the data is where the header says */
    DVT_OFFER_MOVED,     /* the sender has buffered it at `moved` */
    DVT_OFFER_RETRACTED, /* it comes in chunks; the receiver maps both places for the next time */
    DVT_OFFER_CLAIMED,   /* the receiver is at it, and ends that within its present call */
    DVT_OFFER_DECLINED,  /* the receiver could not map it, and waits for chunks */
    DVT_OFFER_DONE       /* the receiver looks at neither the data nor the offer again */
};

/* In the sender's page of the node segment. */
typedef struct dvt_offer {
    atomic_int state;
    dvt_location moved;
} dvt_offer;

typedef enum dvt_message_kind {
    DVT_MESSAGE_EAGER,
    DVT_MESSAGE_CHUNKS,
    DVT_MESSAGE_OFFER,
    DVT_MESSAGE_FAILED, /* stands in for a send that has failed */
    DVT_MESSAGE_WATCH,  /* asks for ENDED, when that is so */
    DVT_MESSAGE_ENDED   /* it takes no offer any more, and drops the message of `chunk_tag` */
} dvt_message_kind;

/* All of a control message. */
typedef struct dvt_message_label {
    dvt_message_kind kind;
    int tag; /* the user's */
    int chunk_tag;
} dvt_message_label;

typedef struct dvt_message_header {
    dvt_message_label label;
    davit_type type;
    int64_t count;
    uint64_t element_size;
    union {
        _Alignas(16) char data[DVT_EAGER_BYTES];
        struct {
            int offer;
            dvt_location location;
            davit_view view;
        } source;
    } body;
} dvt_message_header;

/* The chunks that one copy packs or unpacks. */
typedef struct dvt_segment {
    dvt_buffer buffer;
    size_t first; /* byte of the message */
    size_t bytes;
    int posted, completed;
    MPI_Request requests[DVT_SEGMENT_CHUNKS];
    STAILQ_ENTRY(dvt_segment) link;
} dvt_segment;

/* How a send or a receive went. It may fail in another call than the one that tells of it. */
typedef struct dvt_outcome {
    bool done;
    davit_status status;
    davit_message_info info;
    char cause[384];
} dvt_outcome;

typedef struct dvt_messenger dvt_messenger;

typedef struct dvt_send {
    dvt_messenger *messenger;
    dvt_contents payload;
    int dest, tag;
    struct dvt_transfer *transfer;
    bool tied; /* its offer may still need the caller's memory */
    TAILQ_ENTRY(dvt_send) link;
    double deadline; /* for buffering; 0 until the waiting starts */
    uint64_t chunks_seen;
    dvt_outcome outcome;
} dvt_send;

/* What is under way of a send. */
typedef struct dvt_transfer {
    TAILQ_ENTRY(dvt_transfer) link;
    dvt_send *send; /* NULL once that is done: it is then a buffered send */
    int dest;
    MPI_Request requests[2]; /* of the header, and of an empty chunk that ends it early */
    STAILQ_HEAD(, dvt_segment) segments;
    int segment_count;
    uint64_t chunks_taken;
    dvt_offer *offer;
    dvt_location offered, moved;
    dvt_buffer packed;
    size_t held_bytes;
    dvt_message_header header; /* last, since its body is never cleared */
} dvt_transfer;

typedef struct dvt_receive {
    TAILQ_ENTRY(dvt_receive) link;
    dvt_messenger *messenger;
    dvt_contents payload;
    int source, tag;
    bool matched;
    bool settled;   /* its copies may start */
    bool cut_short; /* an empty chunk has come, and no other will */
    unsigned polls;
    size_t bytes, bytes_posted;
    dvt_segment slots[DVT_PIPELINE_SLOTS];
    uint64_t segments_posted, segments_arrived;
    dvt_outcome outcome;
    dvt_message_header header; /* last, since its body is never cleared */
} dvt_receive;

/* A send, a receive or both; or else a task. */
typedef struct dvt_user_request {
    dvt_messenger *messenger;
    bool sends, receives;
    bool listed; /* to find one that an array names twice */
    const dvt_task_kind *kind;
    void *task;
    bool task_ready;
    dvt_hold *holds[DVT_WAYS]; /* on the arrays of a request that has a handle */
    dvt_send send;
    dvt_receive receive; /* last, for its header */
} dvt_user_request;

typedef struct dvt_partner {
    bool ended : 1;
    bool watched : 1;  /* it has been asked for ENDED */
    bool watching : 1; /* it is owed ENDED */
} dvt_partner;

/* A communicator's messages. The lock guards all of it, with its sends and receives. */
struct dvt_messenger {
    dvt_comm *comm;
    MPI_Comm mpi;
    bool threaded; /* other threads may want the lock; else nobody takes it */
    pthread_mutex_t lock;
    struct dvt_exports *exports;
    dvt_buffer bounce; /* between a device and a header */

    TAILQ_HEAD(, dvt_transfer) outgoing;
    TAILQ_HEAD(, dvt_send) tied;
    dvt_transfer *spare;
    size_t outgoing_count;
    uint64_t tags_given;
    size_t held_bytes, held_device_bytes;
    size_t excused_bytes; /* a backlog up to here has been waited for in vain */

    TAILQ_HEAD(, dvt_receive) posted, matched;
    TAILQ_HEAD(, dvt_unexpected) unexpected;
    MPI_Request inbox_request;
    int inbox_source, inbox_bytes; /* 0 bytes unless a header waits in the inbox */
    dvt_message_header inbox;
    dvt_message_label controls[DVT_CONTROL_SLOTS];
    MPI_Request control_requests[DVT_CONTROL_SLOTS];
    unsigned controls_sent;
    int64_t balance; /* headers and control messages: those sent, less those that have arrived */

    dvt_ending *ending;
    bool closed; /* it has ended, and no rank needs it any more */
    dvt_partner partners[];
};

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

davit_transport dvt_message_transport(const dvt_comm *comm, int rank, dvt_message_kind kind);

/* start.c */

davit_status dvt_messenger_find(dvt_messenger **messenger, davit_comm handle);
davit_status dvt_address_check(const dvt_comm *comm, int rank, int tag, bool wildcards);

/* end.c */

/* NULL for a lack of memory. Once its messenger has lingered, it goes by the second; else by
 * free(). */
dvt_ending *dvt_ending_create(void);
void dvt_ending_release(dvt_ending *ending);

/* The attachment's. */
void dvt_messenger_leave(void *state);
int dvt_messenger_linger(void *state);

/* contents.c */

/* Checks a view and a stream of the caller's. The payload arrives zeroed. */
davit_status dvt_contents_open(dvt_contents *payload, const davit_view *view, davit_stream stream,
                               bool written);

/* Waits for the work that the message comes after, or only asks whether that is complete. */
davit_status dvt_contents_settle(const dvt_contents *payload);
davit_status dvt_contents_query(bool *settled, const dvt_contents *payload);

/* Whether a wait for a copy of the payload is as good as dvt_contents_settle(). */
bool dvt_contents_copies_wait(const dvt_contents *payload);

/* The device for a payload's buffers. */
int dvt_contents_home(const dvt_contents *payload);

/* A contiguous view of `count` elements like the payload's. */
davit_view dvt_contents_line(const dvt_contents *payload, void *data, int64_t count);

/* Packs (DVT_SEND) or unpacks `bytes` from byte `first` on. It queues copies, which
 * dvt_contents_drain() must wait for whether it fails or not; that passes a failed `status` on. */
davit_status dvt_contents_move(dvt_contents *payload, int way, char *packed, size_t first,
                               size_t bytes);
davit_status dvt_contents_drain(davit_status status, dvt_contents *payload);

/* Both in one, for an eager message. The caller keeps `pinned` for the next. */
davit_status dvt_contents_move_eager(dvt_contents *payload, int way, char *pageable, size_t bytes,
                                     dvt_buffer *pinned);

/* Fills the first elements from a view of `count` in device memory, and waits. */
davit_status dvt_contents_pull(dvt_contents *payload, const davit_view *source, int64_t count);

/* segment.c */

/* Places the segment at byte `first` of a message to or from `rank`, and gives the kind of buffer
 * that it goes through. */
davit_memory dvt_segment_cut(dvt_segment *segment, size_t first, size_t message_bytes,
                             const dvt_contents *payload, const dvt_comm *comm, int rank);

/* A buffer of that kind, or on the host if the device has none. */
davit_status dvt_segment_alloc(dvt_segment *segment, davit_memory memory,
                               const dvt_contents *payload);

/* Counts the chunks that are complete, in order; one that fails counts too. A receiver passes
 * `cut_short`, which an empty chunk sets, and which cancels the later ones. */
davit_status dvt_segment_test(dvt_segment *segment, bool *cut_short);

/* All that follows needs the lock, unless it says otherwise. */

/* match.c */

/* Sends the first `bytes` of a header, or a control message. */
davit_status dvt_header_send(MPI_Request *request, dvt_messenger *messenger, int rank,
                             const dvt_message_label *label, size_t bytes);
void dvt_control_send(dvt_messenger *messenger, int rank, dvt_message_label label);

/* Matches a receive with a header that has come, or keeps it for one that will. */
void dvt_match_post(dvt_receive *receive);

/* Whether a header has come that a receive would get. It stays, and the outcome gets its info. */
bool dvt_match_peek(dvt_receive *receive);

/* Takes in what has arrived, up to the first header that finds its receive. */
davit_status dvt_match_arrivals(dvt_messenger *messenger);

/* Drops the receives and the headers that wait, and tells whom it concerns of this rank's end. */
void dvt_match_close(dvt_messenger *messenger);

/* Fails if the source of a posted receive has ended. */
davit_status dvt_match_check_source(dvt_receive *receive);

/* send.c */

/* A failed `status` only tells the receiver. A `blocking` send is polled until it is done. Failures
 * go into the outcome. */
void dvt_send_start(dvt_send *send, davit_status status, bool blocking);
void dvt_send_poll(dvt_send *send);

/* Ends a send, and leaves what is under way to the communicator. */
void dvt_send_detach(dvt_send *send);

/* Buffers the sends that may still read any of a view, and says whether none does any more. */
bool dvt_sends_vacate(dvt_messenger *messenger, const davit_view *view);

/* Frees what has been delivered of some of the buffered sends, in turn. */
void dvt_sends_advance(dvt_messenger *messenger);

/* receive.c */

void dvt_receive_accept(dvt_receive *receive, int source, const void *header, size_t bytes);
void dvt_receive_poll(dvt_receive *receive);

/* Waits for the stream, without the lock. */
void dvt_receive_settle(dvt_receive *receive);

/* Ends a receive that is not done. If it has a message, this rank must be about to end. */
void dvt_receive_cancel(dvt_receive *receive);

/* What a call that waits does for the other sends and receives. */
void dvt_messenger_progress(dvt_messenger *messenger);

/* export.c */

typedef struct dvt_exports dvt_exports;

/* NULL for a lack of memory, which the second takes too. */
dvt_exports *dvt_exports_create(const dvt_comm *comm);
void dvt_exports_destroy(dvt_exports *exports);

/* A free offer of this rank's that reaches `rank`, or DVT_NO_OFFER. Another state takes it. */
int dvt_offer_find(dvt_exports *exports, int rank);
dvt_offer *dvt_offer_at(const dvt_exports *exports, int sender, int index);

/* Exports the slab under an address, if that can be done. Until the release, `rank` may map it, and
 * a mapping that it has stays. */
bool dvt_export_acquire(dvt_location *location, dvt_exports *exports, const void *address,
                        int rank);
bool dvt_export_is_mapped(const dvt_exports *exports, const dvt_location *location, int rank);
void dvt_export_release(dvt_location *location, dvt_exports *exports);

/* The receiver's address of a location, or NULL if it cannot be mapped. */
void *dvt_import(dvt_exports *exports, const dvt_location *location, int sender);

/* Recalls the slabs that the pool wants back, and closes mappings that others have recalled. */
void dvt_exports_tidy(dvt_exports *exports);

/* Closes all mappings, recalls all slabs, and says whether they have come back. */
bool dvt_exports_leave(dvt_exports *exports);

/* complete.c, without the lock */

extern const dvt_class dvt_request_class;

/* Waits for a request, and gives its outcome. */
davit_status dvt_request_wait(dvt_user_request *request, davit_message_info *info);

/* Frees a request that has no handle any more. */
void dvt_request_free(dvt_user_request *request);

#endif

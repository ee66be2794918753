/* The engine's state, and the protocol on the link between two neighbours.
 *
 * In every exchange, each end sends one SENT note once its data has left, also if it has none or
 * has failed. The data takes the first of these routes that is open:
 *
 *   PULLED  by the receiver's kernel. A GPU takes about 150 us to change from one process to
 *           another, so a rank whose neighbours all share its GPU, and have lower ranks, hands its
 *           copies over to them in its READY notes and launches nothing.
 *   DIRECT  into the receiver's own views, which its READY note of this exchange described.
 *           Only a blocking exchange on an ipc link sends READY, after its stream is idle.
 *   MAPPED  into the receiver's inbox on the device, through IPC.
 *   POSTED  by MPI into the receiver's inbox, for which it has posted receives. Staged data comes
 *           in a few slices, which a rank that is late takes while it waits for its own pack.
 *   LATE    by MPI in chunks, which the receiver asks for once it has read the note.
 *
 * An inbox is offered in one exchange's SENT note, for the next exchange only. A sender thus never
 * waits to start, never writes past the room that it was promised, and never meets the inbox that
 * the receiver may still be unpacking. LATE carries a plan's first exchange, one that has grown,
 * one whose mapping failed, and a link whose slices would exceed 1 GiB. The notes say everything,
 * so the ends need not agree beforehand on sizes, on blocking, or on when a transport falls back.
 */
#ifndef DVT_MPI_LINK_H
#define DVT_MPI_LINK_H

#include "mpi/engine.h"

enum {
    DVT_SLOTS = 64,          /* slabs that one end of a link maps at a time: a bit each */
    DVT_TARGET_WORDS = 4096, /* the longest description in a READY note */
    DVT_SLICES = 8,          /* of a POSTED message, at most */
    DVT_CAUSE_BYTES = 320,
    DVT_SCHEDULES = 64,
    DVT_BATCHES = 4 /* of each direction in a schedule: two inboxes, blocking or not */
};

enum { DVT_TAG_NOTE, DVT_TAG_POSTED, DVT_TAG_LATE, DVT_PLAN_TAGS };

typedef enum dvt_route {
    DVT_ROUTE_NONE,
    DVT_ROUTE_PULLED,
    DVT_ROUTE_DIRECT,
    DVT_ROUTE_MAPPED,
    DVT_ROUTE_POSTED,
    DVT_ROUTE_LATE
} dvt_route;

typedef struct dvt_offer {
    dvt_route route; /* NONE, MAPPED or POSTED */
    int slices;      /* the number of messages that POSTED expects */
    int slot;
    int64_t offset; /* from the slot's anchor */
    size_t bytes;
} dvt_offer;

/* What one end sends or expects: equal sums mean the same types and shapes, in the same order. */
typedef struct dvt_total {
    size_t bytes;
    uint64_t signature;
} dvt_total;

typedef enum dvt_note_kind { DVT_NOTE_READY, DVT_NOTE_SENT, DVT_NOTE_BYE } dvt_note_kind;

typedef struct dvt_note {
    dvt_note_kind kind;
    davit_status status;
    dvt_route route;
    bool blocking;
    bool no_ipc;
    bool helps;       /* READY: it would take the peer's copies over */
    bool hands_over;  /* READY: the description goes on with its sends, and its own pairs */
    size_t own_pairs; /* as destinations, and then as sources */
    uint64_t gpu;     /* the same for ranks that share one; 0 if unknown */
    uint64_t heard;   /* how many of the peer's notes have been acted on */
    uint64_t added;   /* slots to map; their handles begin the tail */
    uint64_t dropped; /* slots to unmap */
    uint64_t targets; /* READY: the serial of the description in the tail, or 0 */
    dvt_total sends;
    dvt_total receives;
    dvt_offer offer;
    int64_t tail[]; /* after the handles: the description, or a failure's cause */
} dvt_note;

typedef struct dvt_export {
    davit_ipc_handle handle;
    const char *anchor; /* the address that the handle names */
    dvt_place slab;
    uint64_t used; /* in this exchange last */
    uint64_t told; /* the note that added it, and later the one that dropped it */
} dvt_export;

/* The exporter decides what the importer maps, and holds a slab until its drop has been heard. */
typedef struct dvt_mappings {
    uint64_t live;    /* slots that notes may name */
    uint64_t fresh;   /* to announce */
    uint64_t doomed;  /* to drop */
    uint64_t dropped; /* not yet heard */
    uint64_t export_epoch;
    uint64_t import_epoch; /* each counts the drops on its side */
    dvt_export exports[DVT_SLOTS];
    char *imports[DVT_SLOTS];
} dvt_mappings;

/* Data that went LATE. Its sends end only in the neighbour's finish, so nobody waits for them. */
typedef struct dvt_late {
    dvt_buffer buffer;
    MPI_Request *requests;
    int count;
} dvt_late;

/* Where a link's data lies in one exchange. Prepared batches are found again by these. */
typedef struct dvt_spot {
    char *address;
    uint64_t serial; /* tells apart what has been at that address */
    uint64_t route;
    uint64_t taken; /* the description of the copies that the peer handed over, or 0 */
} dvt_spot;

/* A link's requests; the receives come first. */
enum {
    DVT_NOTE_IN,
    DVT_DATA_IN,
    DVT_READY_OUT = DVT_DATA_IN + DVT_SLICES,
    DVT_NOTE_OUT,
    DVT_DATA_OUT,
    DVT_REQUESTS = DVT_DATA_OUT + DVT_SLICES
};

typedef struct dvt_link {
    int rank;
    davit_transport transport;
    char reason[DVT_CAUSE_BYTES];
    dvt_mappings *mappings; /* NULL unless it began as an ipc link */
    bool on_device;         /* some exchange had device memory, so inboxes belong there */
    bool same_gpu;
    bool closed; /* the peer said BYE */

    size_t note_bytes; /* the room in each of these */
    dvt_note *in, *ready, *out;
    uint64_t notes_sent, notes_heard, peer_heard;
    MPI_Request requests[DVT_REQUESTS];
    MPI_Request parked; /* the last exchange's SENT, if the peer takes it only in its finish */
    dvt_note *spare;    /* takes turns with `out` while there is one; NULL if `ready` is */

    size_t need; /* the most that has had to go through an inbox */
    dvt_buffer inboxes[2];
    int turn;          /* the inbox of this exchange */
    int next_turn;     /* and of the next */
    dvt_offer offered; /* to the peer, for this exchange */
    int slices_posted;
    dvt_offer peer_offer;
    dvt_buffer outbox;
    dvt_buffer landing; /* for LATE data */
    dvt_late late[2];   /* by the exchange's parity */

    bool got_ready, got_sent; /* in this exchange; `in` holds the later of them */
} dvt_link;

/* A piece, and its place in its link's message. */
typedef struct dvt_item {
    dvt_piece piece;
    size_t wire_size;
    size_t offset;
} dvt_item;

typedef struct dvt_items {
    dvt_item *at;
    size_t count, room;
    dvt_total total;
    bool converts;
} dvt_items;

/* What a schedule has for one link. */
typedef struct dvt_part {
    dvt_items sends, receives;
    /* The views as the peer can reach them: slot, offset, size, rank, extents and strides. */
    int64_t *targets;
    size_t target_words;
    uint64_t target_serial; /* 0 if it cannot */
    uint64_t target_slots;
    uint64_t target_epoch; /* the export epoch that they hold for, plus 1 */
    bool handing;          /* they were written for a rank that would hand over */
    bool has_sources;      /* and it can */
} dvt_part;

typedef struct dvt_prepared {
    dvt_spot *spots;  /* one a link; NULL while this is unused */
    dvt_batch *batch; /* NULL if there is nothing to copy */
    uint64_t used;
} dvt_prepared;

/* The pieces of one key. */
typedef struct dvt_schedule {
    char *key;
    size_t key_bytes;
    uint64_t key_hash;
    uint64_t used;
    bool on_device;
    dvt_buffer own; /* for what this rank sends itself, where one copy will not do */
    dvt_prepared packs[DVT_BATCHES], unpacks[DVT_BATCHES];
    dvt_part parts[]; /* one a link, then this rank's own */
} dvt_schedule;

struct dvt_engine {
    dvt_comm *comm;
    struct dvt_engine *next; /* of the communicator */
    const char *what;
    int device;
    uint64_t gpu;
    int tag;
    size_t link_count;
    dvt_link *links; /* by rank */
    dvt_spot *spots;
    dvt_stages stages;

    char *key;
    size_t key_bytes, key_room;
    bool key_on_device;
    struct dvt_used {
        davit_view view;
        dvt_hold *hold;
    } * arrays;
    size_t array_count, array_room;
    bool holding; /* the arrays are those of an open exchange */
    dvt_schedule *schedules[DVT_SCHEDULES];
    dvt_schedule *current;
    uint64_t serial;

    uint64_t exchange; /* counts from 1 */
    bool started;
    bool blocking;
    bool unpacked; /* before this rank said SENT */
    bool leaving;
    double deadline;      /* of an engine that ends alone */
    bool broken;          /* MPI failed half way, so the notes are out of step */
    davit_status failure; /* this exchange's first, on this rank */
    char cause[DVT_CAUSE_BYTES];
};

#define EACH_LINK(link, engine) \
    for (dvt_link *link = (engine)->links; link < (engine)->links + (engine)->link_count; link++)

/* engine.c */

dvt_link *dvt_link_find(const dvt_engine *engine, int rank);

/* leave.c */

/* After this, whatever the status, the engine's memory may be freed. */
davit_status dvt_engine_leave(dvt_engine *engine, bool together);

/* schedule.c */

void dvt_engine_hold(dvt_engine *engine, bool holding);

/* Whether one copy between an item and the other end's view does what the wire would. */
bool dvt_item_joins(const dvt_item *item, const davit_view *other);
void dvt_schedule_destroy(dvt_schedule *schedule, const dvt_engine *engine);

/* mapping.c */

/* Drops the exports that the pool wants back, and the oldest if the slots run short. */
void dvt_exports_sweep(const dvt_engine *engine, dvt_link *link);
/* The slot and the offset by which the peer reaches an address, or -1. */
int dvt_export_find(int64_t *offset, const dvt_engine *engine, dvt_link *link, const void *address);
/* Notes that this exchange uses these slots. True if the peer is known to map them all. */
bool dvt_exports_touch(const dvt_engine *engine, dvt_link *link, uint64_t slots);
/* Writes the changes into a note, and gives where its tail goes on. */
char *dvt_mappings_write(dvt_note *note, dvt_link *link);
void dvt_mappings_read(const dvt_engine *engine, dvt_link *link);
const void *dvt_note_text(const dvt_note *note);
void dvt_imports_close(dvt_link *link);
void dvt_exports_release(dvt_link *link, uint64_t slots);

/* direct.c */

/* Brings a part's description up to date, and fills in what a READY note says of it. */
void dvt_ready_write(dvt_engine *engine, dvt_link *link, dvt_part *part);
/* Whether one end does the other's copies. Both decide so from the same two READY notes. */
bool dvt_ready_hands_over(const dvt_note *giver, const dvt_note *helper);
/* Whether the sends can go to the targets of the READY note that was heard. */
bool dvt_targets_reachable(const dvt_link *link, const dvt_items *sends);
/* Reads one view of a description, and gives the next. Its data is NULL if it is not mapped. */
const int64_t *dvt_target_read(davit_view *view, const int64_t *words, const dvt_link *link,
                               davit_type type);

/* pack.c: these copy between the current schedule's views and engine->spots, and wait. */

davit_status dvt_engine_pack(dvt_engine *engine, dvt_stream *stream);
davit_status dvt_engine_unpack(dvt_engine *engine, dvt_stream *stream);

/* inbox.c */

/* Makes the offer for the next exchange. It is NONE if there is no need or no memory. */
dvt_offer dvt_inbox_offer(dvt_engine *engine, dvt_link *link);
void dvt_inbox_turn(dvt_link *link);
/* Picks the route for the sends, and provides its buffer. */
davit_status dvt_route_choose(dvt_spot *spot, dvt_engine *engine, dvt_link *link,
                              const dvt_items *sends);
/* A buffer for either end of data that goes LATE. */
davit_status dvt_late_alloc(dvt_buffer *buffer, size_t bytes, int device);
void dvt_late_free(dvt_late *late);

/* wire.c: all of the engine's MPI calls. Their failures are MPI's, and break the engine. */

davit_status dvt_link_listen(const dvt_engine *engine, dvt_link *link);
/* Before SENT: takes the slices that have come, and says whether there are more to take. */
davit_status dvt_link_take_early(bool *more, const dvt_engine *engine, dvt_link *link);
/* Lets MPI move this end's slices on, and says whether some have yet to leave. */
davit_status dvt_link_keep_sending(bool *more, const dvt_engine *engine, dvt_link *link);
/* Posts the remaining slices, once this end has spoken. */
davit_status dvt_link_expect_all(const dvt_engine *engine, dvt_link *link);
davit_status dvt_link_say_ready(dvt_engine *engine, dvt_link *link, dvt_part *part);
/* `part` is NULL after a failure. */
davit_status dvt_link_say_sent(const dvt_engine *engine, dvt_link *link, const dvt_part *part,
                               const dvt_spot *spot, dvt_offer offer);
davit_status dvt_link_say_bye(const dvt_engine *engine, dvt_link *link);
/* Between two notes: whether the next has come. It stays unread. */
davit_status dvt_link_note_waits(bool *waits, dvt_engine *engine, dvt_link *link);
/* Acts on the next note if it has come. */
davit_status dvt_link_hear(dvt_engine *engine, dvt_link *link);
/* Whether the peer's note and data are here; and whether this end's have also left. */
davit_status dvt_link_arrived(bool *arrived, dvt_engine *engine, dvt_link *link);
davit_status dvt_link_settled(bool *settled, dvt_engine *engine, dvt_link *link);
/* Once the peer's note has arrived: ends the parked note, and parks this exchange's if need be. */
davit_status dvt_link_park(const dvt_engine *engine, dvt_link *link);
/* Waits for LATE sends, or only frees them if they happen to be complete. */
davit_status dvt_late_end(const dvt_engine *engine, const dvt_link *link, dvt_late *late,
                          bool wait);
/* For an engine that ends alone: withdraws its receives, and leaves its sends to MPI. */
void dvt_link_abandon(dvt_link *link);

/* exchange.c */

/* Keeps an exchange's first failure and its cause. */
void dvt_engine_note_failure(dvt_engine *engine, davit_status status);
/* Ends a started exchange without unpacking it. */
davit_status dvt_engine_discard(dvt_engine *engine);
/* Polls until `ready` has held for every link. */
davit_status dvt_engine_await(dvt_engine *engine,
                              davit_status (*ready)(bool *holds, dvt_engine *, dvt_link *));

static inline bool dvt_totals_agree(dvt_total a, dvt_total b)
{
    return a.bytes == b.bytes && a.signature == b.signature;
}

#endif

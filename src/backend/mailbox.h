/* Mailboxes: how a stream tells another rank that a message is there, and learns of one. The host
 * and the kernels compile this same text. mpi/engine/link.h explains the protocol. */
#ifndef DVT_BACKEND_MAILBOX_H
#define DVT_BACKEND_MAILBOX_H

#include "backend/move_number.h"

/* A flag from these values on ends every wait: nothing more will come. Kernels raise the first when
 * a failure lasts, and the host the second when it has let go of the peer's buffers. */
#define DVT_FLAG_SPOILT (UINT64_C(1) << 61)
#define DVT_FLAG_CLOSED (UINT64_C(1) << 62)

typedef enum dvt_header_kind {
    DVT_HEADER_DATA,
    DVT_HEADER_SPOILT, /* an earlier step of the sender's has failed on its device */
    DVT_HEADER_CONTROL /* only hosts write these, and the rest of the slot says more */
} dvt_header_kind;

typedef struct dvt_envelope {
    uint64_t number;
    uint64_t signature;       /* of the types and shapes, in both directions */
    uint64_t sends, receives; /* bytes */
    uint32_t kind;
    uint32_t flags; /* for hosts */
} dvt_envelope;

enum { DVT_SLOT_BYTES = 960 }; /* the room that each header begins */

/* A message is there once the flag has reached its number. */
typedef struct dvt_mailbox {
    uint64_t *flag;
    dvt_envelope *header;
} dvt_mailbox;

/* What a near header begins. A kernel may repeat a short message there, each 32 bits as they are
 * and xor a tag. Once the two agree, which other data does once in 2^64, the reader knows what the
 * flag and the header would tell it a fence and two loads later. It takes those if they come first.
 *
 * Each block of a kernel may also leave a mark once its part of the data is there: the tag plus the
 * number of blocks. All marks together tell as much, and other data passes for one once in 2^59. */
enum { DVT_TAGGED_WORDS = 32, DVT_MARKS = 32 };

typedef struct dvt_near_slot {
    dvt_envelope header;
    uint64_t unused; /* aligns the pairs */
    uint64_t tagged[DVT_TAGGED_WORDS][2];
    uint64_t marks[DVT_MARKS];
} dvt_near_slot;

DVT_INLINE uint64_t dvt_tag(uint64_t number, uint64_t signature)
{
    return number * UINT64_C(0x9e3779b97f4a7c15) ^ signature;
}

/* One neighbour in one exchange. `out` and `in` are in pinned memory. The near ones, which may be
 * NULL, repeat in device memory what kernels put there, for kernels to see it sooner. */
typedef struct dvt_port {
    dvt_mailbox out, in, near_out, near_in;
    uint64_t signature, expected;
    uint64_t sends, receives;
    int64_t rank;
    char *data;              /* where the message that leaves is packed */
    const uint64_t *receipt; /* NULL, or in pinned memory: the tag of the last data that has come */
} dvt_port;

/* What exchanges keep in device memory. It starts zeroed. */
typedef struct dvt_tally {
    uint64_t latest; /* the number of the last exchange that a kernel has sent */
    uint64_t sent;   /* the number of the last exchange whose pack is complete */
    uint32_t blocks; /* that have done their part of the present one */
    uint32_t failed; /* the last exchange's headers were not as expected */
    uint32_t
        ended; /* the blocks that have ended a hopeful one, and above them those that gave up */
    uint64_t packed[DVT_MARKS]; /* by block, the last number for which it has left its marks */
} dvt_tally;

/* The first bad header that the host has not yet seen, in pinned memory. */
typedef struct dvt_fault {
    uint64_t raised;  /* written last; the host clears it */
    uint64_t outcome; /* of a hopeful exchange: twice its number, and 1 more if all is unpacked */
    uint64_t number;
    dvt_port port;
    uint64_t slot[DVT_SLOT_BYTES / sizeof(uint64_t)];
} dvt_fault;

/* Of an allreduce: the pack only copies `data` to every port. The fold takes the ports' messages in
 * their order, and `data` as the part of that number, if it has so many. */
typedef struct dvt_contribution {
    const char *data; /* NULL in any other exchange */
    int32_t part;
} dvt_contribution;

/* The part of an exchange that is not data. */
typedef struct dvt_signals {
    const dvt_port *ports; /* in device memory */
    dvt_tally *tally;
    uint32_t *failed; /* in that tally, or in another that exchanges share */
    dvt_fault *fault;
    uint64_t number;
    int32_t port_count;
    bool sticky;   /* a failure lasts, and spoils what is sent afterwards */
    bool relative; /* `number` is what a send adds to the tally's latest, so that a graph can repeat
                      it */
    bool hopeful;  /* the receive waits only a moment, and leaves any trouble to the host */
} dvt_signals;

DVT_INLINE uint64_t dvt_signals_number(const dvt_signals *signals, const uint64_t *latest,
                                       bool sends)
{
    return signals->relative ? *latest + (sends ? signals->number : 0) : signals->number;
}

DVT_INLINE dvt_envelope dvt_port_header(const dvt_port *port, uint64_t number, bool spoilt)
{
    const dvt_envelope header = {number,
                                 port->signature,
                                 port->sends,
                                 port->receives,
                                 (uint32_t)(spoilt ? DVT_HEADER_SPOILT : DVT_HEADER_DATA),
                                 0};
    return header;
}

DVT_INLINE bool dvt_port_accepts(const dvt_port *port, uint64_t number, const dvt_envelope *header)
{
    /* Without branches, so that the loads cross the bus together. */
    return ((header->number ^ number) | (header->kind ^ DVT_HEADER_DATA) |
            (header->signature ^ port->expected)) == 0;
}

/* All but raising it. */
DVT_INLINE void dvt_fault_fill(dvt_fault *fault, const dvt_port *port, uint64_t number,
                               const dvt_envelope *header)
{
    const size_t bytes =
        header->kind == DVT_HEADER_CONTROL ? (size_t)DVT_SLOT_BYTES : sizeof *header;

    fault->number = number;
    fault->port = *port;
    for (size_t k = 0; k < bytes / sizeof(uint64_t); k++)
        fault->slot[k] = ((const volatile uint64_t *)header)[k];
}

#endif

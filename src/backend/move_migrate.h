/* The passes that sort particles by destination, and that put arrivals in the leavers' places.
 *
 * A particle stays, or is in a bucket: one for each neighbour, one for those that are dropped, and
 * one for strays, whose destination is neither. The particles are cut into tiles, and a thread goes
 * through a tile in order. Counts for each bucket and tile, summed from the left, then give every
 * leaver a place that no schedule of threads can change. No pass has a barrier or an atomic.
 *
 * All counts stay in the ledger, in device memory, so the host need not look between the passes. */
#ifndef DVT_BACKEND_MOVE_MIGRATE_H
#define DVT_BACKEND_MOVE_MIGRATE_H

#include <stdint.h>

typedef enum dvt_migration_pass {
    DVT_PASS_COUNT,
    DVT_PASS_SUM_TILES,
    DVT_PASS_SUM_GROUPS, /* gives the totals and the offers, and clears the receipts */
    DVT_PASS_LIST,       /* the holes, and which particle goes to which slot */
    DVT_PASS_PACK,
    DVT_PASS_JUDGE,  /* withdraws the receipts unless all arrivals are sure to fit */
    DVT_PASS_SETTLE, /* gives the new count, and the faults */
    DVT_PASS_FILL    /* does nothing unless the new count fits */
} dvt_migration_pass;

/* The ledger is these words, and then the rows. */
enum { DVT_OLD_COUNT, DVT_NEW_COUNT, DVT_HOLES, DVT_ARRIVALS, DVT_A_STRAY, DVT_LEDGER_HEAD };

/* Each has a word for each bucket. An offer or a receipt is a count plus 1, or 0 for none. */
enum {
    DVT_ROW_TOTALS,
    DVT_ROW_OFFERS,
    DVT_ROW_RECEIPTS_OUT, /* the neighbours' offers, if their particles are here */
    DVT_ROW_RECEIPTS_IN,
    DVT_ROW_OUTBOX, /* each neighbour's first slot, unless there is a `room` */
    DVT_ROW_INBOX,
    DVT_ROW_ARRIVALS, /* two rows: the first from each neighbour, and then of those that return */
    DVT_LEDGER_ROWS = DVT_ROW_ARRIVALS + 2
};

/* A fault is one word, so that the host cannot see half of it: twice its value, plus 1. */
enum {
    DVT_FAULT_COUNT,   /* the count, which is out of range */
    DVT_FAULT_LENGTH,  /* that the arrays need */
    DVT_FAULT_ROOM,    /* that the messages need */
    DVT_FAULT_STRAY,   /* the first stray's destination */
    DVT_FAULT_REFUSED, /* a rank that has not taken its particles */
    DVT_MIGRATION_FAULTS
};

enum { DVT_GROUP_TILES = 256, DVT_PASS_FIELDS = 16 };

typedef struct dvt_particle_field {
    char *data;
    int64_t stride;
    int64_t components, component_stride;
    int64_t size;   /* of an element */
    int32_t offset; /* in a slot, where the components lie side by side */
    int32_t unit;   /* a power of two up to 8 that divides all of these but the components */
} dvt_particle_field;

typedef struct dvt_migrating {
    int64_t *ledger;
    int64_t *faults;      /* in pinned memory */
    const int32_t *ranks; /* of the neighbours, ascending */
    const char *destinations;
    int64_t *sums;    /* for each bucket and tile, and then for each bucket and group of tiles */
    int64_t *holes;   /* where the leavers were, ascending */
    int64_t *leavers; /* for each slot of the outbox */
    char *outbox, *inbox;
    int64_t destination_stride;
    int64_t length; /* of the arrays */
    int64_t tiles;
    int64_t room; /* the slots for each neighbour, or 0 if there is one for each leaver */
    int64_t most_holes, out_slots, in_slots, slot_bytes;
    int32_t neighbours, own_rank, no_rank;
    int32_t destination_size; /* 4 or 8 */
    int32_t pass;
    int32_t field_count;
    dvt_particle_field fields[DVT_PASS_FIELDS];
} dvt_migrating;

#if defined(__CUDACC__) || defined(__HIP__)
#define DVT_EITHER_SIDE static __host__ __device__ __forceinline__
#else
#define DVT_EITHER_SIDE static inline
#endif

DVT_EITHER_SIDE int64_t dvt_buckets(const dvt_migrating *job)
{
    return (int64_t)job->neighbours + 2;
}

DVT_EITHER_SIDE int64_t dvt_tile_groups(const dvt_migrating *job)
{
    return (job->tiles + DVT_GROUP_TILES - 1) / DVT_GROUP_TILES;
}

DVT_EITHER_SIDE int64_t dvt_sum_words(const dvt_migrating *job)
{
    return dvt_buckets(job) * (job->tiles + dvt_tile_groups(job));
}

/* Where a row begins in the ledger. That of DVT_LEDGER_ROWS is its length. */
DVT_EITHER_SIDE int64_t dvt_row_at(const dvt_migrating *job, int row)
{
    return DVT_LEDGER_HEAD + row * dvt_buckets(job);
}

/* The most items that a pass can have. They may run in any order. */
DVT_EITHER_SIDE int64_t dvt_pass_most_items(const dvt_migrating *job)
{
    switch (job->pass) {
    case DVT_PASS_COUNT:
    case DVT_PASS_LIST:
        return job->tiles;
    case DVT_PASS_SUM_TILES:
        return dvt_buckets(job) * dvt_tile_groups(job);
    case DVT_PASS_SUM_GROUPS:
        return dvt_buckets(job);
    case DVT_PASS_PACK:
        return job->out_slots;
    case DVT_PASS_FILL:
        return job->most_holes + job->in_slots;
    default:
        return 1;
    }
}

#endif

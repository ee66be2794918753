/* The pools' data. One lock guards all of it; every function here expects it to be held.
 *
 * A pool takes slabs from the back end and cuts them into blocks. A free block lies in a lane:
 * the pool's idle lane if anybody may have it, or the lane of the stream that it was freed on,
 * where that stream alone may reuse it until the free is known to be complete.
 *
 * The vendor may wait for a whole device when it allocates, frees, pins or maps, so the lock is let
 * go for those calls. A thread that takes or releases slabs has the pool's turn meanwhile.
 */
#ifndef DVT_POOL_H
#define DVT_POOL_H

#include "core/core.h"
#include <pthread.h>

#define DVT_GRAIN ((size_t)256)           /* blocks are aligned to it, and a multiple of it */
#define DVT_SLAB_GRAIN ((size_t)2 << 20)  /* below it, vendors share pages between allocations */
#define DVT_SLAB_BYTES ((size_t)64 << 20) /* the largest slab that is cut up */

/* Blocks of very different sizes never share a slab, so that a small one that lives long cannot
 * keep much memory. A block beyond the last tier gets a slab of its own. */
enum { DVT_TIERS = 3 };

static inline int dvt_tier_of(size_t span)
{
    return (span > (size_t)256 << 10) + (span > (size_t)2 << 20) + (span > DVT_SLAB_BYTES / 4);
}

enum { DVT_MEMORY_KINDS = DAVIT_MEMORY_WRITE_COMBINED + 1, DVT_LABEL_BYTES = 48 };

typedef struct dvt_pool dvt_pool;
typedef struct dvt_lane dvt_lane;

/* All that a block touches on its way to a shelf and back comes first, and then what cutting and
 * merging do. */
typedef struct dvt_block {
    char *address;           /* the user's, past the guard */
    struct dvt_block *chain; /* of the index */
    struct dvt_block *next;  /* in a bin, on a shelf, in the quarantine or with a keeper */
    dvt_pool *pool;
    size_t span;
    size_t bytes;    /* as asked for */
    uint64_t ticket; /* the number of its free on the lane's stream */
    uint8_t tier, row, column;
    bool live;
    bool indexed;      /* from its allocation until it is merged */
    bool annotated;    /* it has a label, bounds, padded rows, or to do with a graph */
    bool mirrored;     /* it is a twin or has one, so only the mirrors free it */
    bool kept;         /* a recorded call has freed it, so only its keeper still has it */
    size_t holds;      /* by open exchanges and requests */
    dvt_point birth;   /* where its allocation was queued */
    dvt_lane *free_in; /* NULL unless it lies in a bin */
    struct dvt_block *previous;
    struct dvt_block *before, *after; /* its neighbours in the slab */
    char *start;
    struct dvt_slab *slab;
    dvt_lane *lane; /* the one that it came from, or that the quarantine will give it to */
    dvt_bounds *bounds;
    size_t row_bytes; /* without the padding, if it is pitched and has some; else 0 */
    size_t twins;     /* of the arrays in it */
    uint64_t claim;   /* its number, once a graph uses it */
    uint64_t maker;   /* the number of its keeper, if a recorded call allocated it */
    char label[DVT_LABEL_BYTES];
} dvt_block;

/* A range of addresses that Davit knows: a pool's slab, an import, or memory pinned in place. */
typedef struct dvt_slab {
    char *base;
    size_t bytes;
    davit_memory memory;
    int device;
    dvt_pool *pool;   /* NULL unless it is a pool's */
    dvt_block *first; /* stays first through splits and merges */
    uint64_t id;      /* never reused; the exporter's, in an import */
    uint64_t process; /* the exporter, in an import; else 0 */
    int exports;
    int imports;
    bool unwanted;    /* only exports or imports keep it from the vendor */
    bool kept;        /* a range from a davit_pin() that has returned */
    bool watched;     /* such a range, whose last page is locked */
    bool stale;       /* that page has gone, and a thread is unpinning the range */
    dvt_range locked; /* the pages that Davit has locked */
    struct dvt_slab *next_retired;
    uint64_t starts[]; /* in the first tier, a bit a grain marks the live blocks */
} dvt_slab;

/* Free blocks by size: 16 bins for each power of two, found through two levels of bits. */
enum { DVT_BIN_ROWS = 16, DVT_BIN_COLUMNS = 16 };

typedef struct dvt_bins {
    uint32_t rows;
    uint32_t columns[DVT_BIN_ROWS];
    dvt_block *heads[DVT_BIN_ROWS][DVT_BIN_COLUMNS];
} dvt_bins;

struct dvt_lane {
    dvt_pool *pool;
    dvt_stream *stream; /* NULL for the idle lane */
    dvt_lane *next_of_stream;
    dvt_lane *next_of_pool; /* newest first */
    uint64_t serial;
    uint64_t collected; /* the frees up to this number have moved to the idle lane */
    size_t blocks;
    dvt_bins tiers[DVT_TIERS];
    dvt_block *large;
    /* A stream's frees in the first tier, by bin and not yet merged: most are taken again as they
     * are.
     */
    size_t shelved_bytes;
    dvt_block *shelves[DVT_BIN_ROWS][DVT_BIN_COLUMNS];
    bool awaited; /* the pool has recorded an event on the stream */
};

struct dvt_pool {
    davit_memory memory;
    int device; /* -1 for memory on the host */
    size_t guard;
    davit_pool_info counts;
    size_t small_bytes; /* reserved for the first tier */
    dvt_lane *lanes;
    dvt_block *held_first, *held_last; /* the quarantine */
    size_t held;
    dvt_lane idle;
    pthread_mutex_t turn; /* comes before the lock */
    dvt_slab *retired;    /* out of the books, and not yet given back */
};

/* Most holders keep the lock for nanoseconds, and a mutex would cost them as much again. */
extern atomic_bool dvt_memory_locked;
void dvt_memory_await_lock(void);

static inline void dvt_memory_lock(void)
{
    while (atomic_exchange_explicit(&dvt_memory_locked, true, memory_order_acquire))
        dvt_memory_await_lock();
}

static inline void dvt_memory_unlock(void)
{
    atomic_store_explicit(&dvt_memory_locked, false, memory_order_release);
}

/* bins.c: the free blocks of a lane. */

typedef struct dvt_bin {
    unsigned row;
    unsigned column;
} dvt_bin;

/* Without branches, which sizes in no order would defeat. */
static inline dvt_bin dvt_bin_of(size_t span)
{
    const uint64_t grains = span / DVT_GRAIN;
    const unsigned shift = 59 - (unsigned)__builtin_clzll(grains | DVT_BIN_COLUMNS);

    return (dvt_bin){shift + (grains >= DVT_BIN_COLUMNS),
                     (unsigned)(grains >> shift) % DVT_BIN_COLUMNS};
}

/* The span for so many bytes: the least of a bin, so that any block on that bin's shelf will do. */
static inline size_t dvt_span_for(size_t bytes)
{
    const unsigned row = dvt_bin_of(bytes).row * (dvt_tier_of(bytes) == 0);
    const size_t step = DVT_GRAIN << (row - (row > 0));

    return (bytes + step - 1) & ~(step - 1);
}

static inline dvt_block *dvt_shelf_take(dvt_lane *lane, dvt_bin at)
{
    dvt_block *block = lane->shelves[at.row][at.column];

    if (block) {
        lane->shelves[at.row][at.column] = block->next;
        lane->shelved_bytes -= block->span;
        lane->blocks--;
    }
    return block;
}

/* Spare block records, so that cutting and merging cannot fail. */
davit_status dvt_blocks_reserve(void);
dvt_block *dvt_block_new(void);
void dvt_block_drop(dvt_block *block);
void dvt_blocks_close(void);

void dvt_lane_put(dvt_lane *lane, dvt_block *block);
void dvt_lane_remove(dvt_block *block);
/* Cuts `span` bytes from a free block that is in no bin, and gives the rest to `lane`. */
dvt_block *dvt_lane_cut(dvt_lane *lane, dvt_block *block, size_t span);
/* A block of `span` bytes from the lane where it fits better, or NULL. `own` may be NULL. */
dvt_block *dvt_lanes_take(dvt_lane *own, dvt_lane *idle, size_t span);
/* Moves the blocks whose tickets are at most `ticket` to the idle lane. */
void dvt_lane_drain(dvt_lane *lane, uint64_t ticket);

/* index.c: from addresses to slabs and live blocks. */

davit_status dvt_slab_add(dvt_slab *slab);
void dvt_slab_remove(const dvt_slab *slab);
dvt_slab *dvt_slab_find(const void *address);
/* The first slab with a byte in the range, or NULL. */
dvt_slab *dvt_slab_overlapping(const void *address, size_t bytes);
size_t dvt_slab_count(void);
uint64_t dvt_slab_removals(void);
dvt_slab *dvt_slab_at(size_t position);

davit_status dvt_live_reserve(void);
void dvt_live_add(dvt_block *block);
void dvt_live_remove(dvt_block *block);
/* The live block with exactly this address, or NULL. */
dvt_block *dvt_live_find(const void *address);
/* The live block whose span holds the address, or NULL. */
dvt_block *dvt_live_around(const dvt_slab *slab, const void *address);
void dvt_index_close(void);

/* slab.c: memory from and to the back end. */

/* Both let go of the lock: the first to wait, and the second to give the retired slabs back. */
void dvt_turn_begin(dvt_pool *pool);
void dvt_turn_end(dvt_pool *pool);

/* Gives the new slab's one block, which is in no bin. It needs the turn, and lets go of the lock.
 */
davit_status dvt_slab_create(dvt_block **block, dvt_pool *pool, size_t bytes, int tier, int device);
/* Retires a pool's slab if it is unused and nobody maps it. */
void dvt_slab_retire(dvt_slab *slab);
/* Gives the retired slabs back. If there are any, it takes the turn and lets go of the lock. */
void dvt_slabs_release(dvt_pool *pool);
/* Releases the slabs of every sort, whatever is in them. For davit_finalize(), without the lock. */
void dvt_slabs_close(void);

/* lanes.c */

static inline dvt_lane *dvt_lane_find(const dvt_pool *pool, const dvt_stream *stream)
{
    dvt_lane *lane = stream->lanes;

    while (lane && lane->pool != pool)
        lane = lane->next_of_stream;
    return lane;
}

/* The lane for a free on `stream`, which may be NULL. */
dvt_lane *dvt_lane_for(dvt_pool *pool, dvt_stream *stream);
void dvt_quarantine_end(dvt_pool *pool, size_t keep);
/* These make blocks everybody's: those whose frees are known to be complete, those that the streams
 * say are, or all. The last lets go of the lock while it waits. */
void dvt_lanes_collect(dvt_pool *pool);
davit_status dvt_lanes_poll(dvt_pool *pool);
davit_status dvt_lanes_await(dvt_pool *pool);

/* sizing.c. All but dvt_pool_lack() may let go of the lock. */

/* No machine has this much, and sums of such sizes cannot overflow. */
#define DVT_ABSURD_BYTES ((size_t)1 << 60)

typedef struct dvt_request {
    dvt_pool *pool;
    size_t span;
    int device;
    const dvt_stream *stream;
    dvt_block *block; /* the answer */
} dvt_request;

davit_status dvt_pool_carve(dvt_request *want, size_t bytes);
davit_status dvt_pool_lack(size_t bytes, const dvt_pool *pool);
davit_status dvt_pool_trim(dvt_pool *pool, size_t keep_bytes);
void dvt_pool_obey_threshold(dvt_pool *pool);

/* pool.c */

/* Each pool is at one place only, and NULL until it has been used. */
dvt_pool *dvt_pool_at(int device, int memory);
dvt_pool *dvt_pool_find(davit_memory memory, int device);
davit_status dvt_pool_alloc(void **address, size_t bytes, davit_memory memory, int device,
                            const char *label, dvt_stream *stream);
/* Ends a block's life in two steps, so that a wait fits between them. The second may let go of the
 * lock. */
void dvt_pool_detach(dvt_block *block);
void dvt_pool_return(dvt_block *block, dvt_stream *stream);
void dvt_pools_close(void);

/* locate.c: the live block at `address`, or NULL and an error line that says what it is instead. */
dvt_block *dvt_allocation_find(const void *address);
/* The same, for a caller that means to free it. */
dvt_block *dvt_allocation_own(const void *address);
/* The live block around any address, or NULL and no error line. */
dvt_block *dvt_allocation_around(const void *address);

/* alloc.c, without the lock. */

davit_status dvt_size_check(size_t bytes);
/* The host may touch its own kinds of memory at once, so only a stream that is named delays those.
 */
static inline bool dvt_alloc_is_queued(davit_stream handle, davit_memory memory)
{
    return handle || memory == DAVIT_MEMORY_DEVICE;
}
/* davit__stream_given() for an allocation. */
static inline davit_stream dvt_alloc_stream(davit_stream handle, davit_memory memory)
{
    return dvt_alloc_is_queued(handle, memory) ? davit__stream_given(handle) : NULL;
}
/* Frees what a call that then failed with `status` had allocated. */
davit_status dvt_alloc_undo(davit_status status, void *pointer, davit_stream handle);

/* claim.c */

/* A recorded call's free: false unless its own recording has allocated the block. */
bool dvt_keeper_take(dvt_block *block);
void dvt_claims_forget(dvt_block *block);

/* hold.c: refuses to free a block that is held. */
davit_status dvt_hold_check(const dvt_block *block);

/* sentinel.c, without the lock. The second takes any range from dvt_pin_begin(). */

davit_status dvt_sentinel_set(dvt_slab *range);
void dvt_sentinel_clear(const dvt_slab *range);

/* tombstone.c, which needs no lock. */

/* For davit_finalize(), once memory that the program still had has been given back. */
void dvt_tombstone_add(char *base, size_t bytes);
/* Refuses such an address, which neither Davit nor the vendor knows as anything else. */
davit_status dvt_tombstone_check(const void *address);

/* report.c */
void dvt_leaks_report(void);

const char *dvt_memory_name(davit_memory memory);

#endif

/* The memory of the check back end.
 *
 * A device slab has two addresses. The program gets one that cannot be read, and work uses an
 * alias. A ledger beside the slab lists its allocations as the queued work has left them so far;
 * processes that map the slab share the ledger too.
 */
#ifndef DVT_CHECK_SLAB_H
#define DVT_CHECK_SLAB_H

#include "backend/check/race.h"
#include <pthread.h>
#include <sys/queue.h>

enum {
    DVT_GUARD_BYTES = 512,
    DVT_MOAT_BYTES = 1 << 20, /* unreadable, on each side of a slab */
    DVT_NAME_BYTES = 48,
    DVT_PHRASE_BYTES = 200,
    DVT_ANY_DEVICE = -1 /* a copy engine, which reaches every device */
};

typedef struct dvt_check_block {
    size_t offset; /* in the slab */
    size_t bytes;
    uint32_t serial;
    bool live;
    dvt_stamp birth; /* in the process that allocated it */
    char label[DVT_NAME_BYTES];
} dvt_check_block;

typedef struct dvt_ledger {
    pthread_mutex_t lock;
    bool pooled; /* only its allocations may be touched */
    size_t count;
    dvt_check_block blocks[]; /* by offset; a freed one stays until its place is taken */
} dvt_ledger;

typedef enum dvt_origin {
    DVT_SLAB_ALLOCATED,
    DVT_SLAB_IMPORTED,
    DVT_SLAB_PINNED, /* a range of the program's own */
    DVT_SLAB_WINDOW
} dvt_origin;

typedef struct dvt_check_slab {
    LIST_ENTRY(dvt_check_slab) link;
    dvt_origin origin;
    davit_memory memory;
    int device;
    char *base;
    char *alias; /* the same as `base` for memory that the host may touch */
    size_t bytes;
    dvt_ledger *ledger; /* NULL for a pinned range and a window */
    int file;           /* that holds a device slab, or -1 */
    uint64_t inode;     /* of that file */
    bool exported;
    bool watched; /* a pinned range whose last whole page is locked for as long as it is mapped */
    bool locked;  /* by this back end */
    char label[DVT_NAME_BYTES];
} dvt_check_slab;

/* slab.c. The lock guards the list and the slabs in it, and comes before a ledger's. */

extern pthread_mutex_t dvt_check_slabs_lock;
extern LIST_HEAD(dvt_slab_list, dvt_check_slab) dvt_check_slabs;

/* Maps a slab as `wanted` describes it, and lists it. Takes the file, also on failure. The caller
 * holds the lock for these two. */
davit_status dvt_check_slab_add(void **base, const dvt_check_slab *wanted);
dvt_check_slab *dvt_check_slab_find(const void *address);

/* Removes the slab that starts at `base`, and stops the program if there is no such slab. */
void dvt_check_slab_release(void *base, dvt_origin origin);

/* The core keeps a slab that may have importers until the process ends, so a closing back end
 * forgets those. Any other that is left is a leak, and stays counted. */
void dvt_check_slabs_close(void);

/* The bytes allocated on a device, or on the host for -1. The caller holds the lock. */
size_t dvt_check_slabs_bytes(int device);

/* Both take a slab without a ledger too. */
void dvt_ledger_lock(const dvt_check_slab *slab);
void dvt_ledger_unlock(const dvt_check_slab *slab);

/* The index of the first block that ends, with its guard, after `offset`. */
size_t dvt_ledger_search(const dvt_ledger *ledger, size_t offset);

/* The bytes from the end of a block to the end of its guard. */
size_t dvt_check_block_tail(const dvt_check_block *block);

/* memory.c: stops the program if the pages of a pinned range have gone. */
void dvt_check_pinned_pages(const dvt_check_slab *slab);

/* watch.c */

/* Stops the program if a guard was written. The caller holds both locks, as for the next. */
void dvt_watch_guards(const dvt_check_slab *slab, const dvt_check_block *block);

/* Words for a place in or near a slab: `offset 8 of allocation "u" (64 bytes on device 0)`. */
void dvt_watch_describe(char phrase[DVT_PHRASE_BYTES], const dvt_check_slab *slab, int64_t offset);

/* Stops the program unless the running work, which `does` something to the block, comes after its
 * allocation. */
void dvt_watch_birth(const dvt_check_slab *slab, const dvt_check_block *block, const char *does);

void dvt_watch_close(void);

/* reach.c */

void *dvt_check_expose(const void *address, size_t bytes);

/* As dvt_watch_describe(), for an address that work has reached. The caller holds no lock. */
void dvt_check_describe(char phrase[DVT_PHRASE_BYTES], uintptr_t address);

/* Checks the guards of what this thread's work has reached, and its use against the history. */
void dvt_watch_work_ended(void);

/* ipc.c */

davit_status dvt_check_ipc_export(unsigned char handle[DVT_IPC_BYTES], void *base, int device);
davit_status dvt_check_ipc_open(void **base, const unsigned char handle[DVT_IPC_BYTES], int device);
void dvt_check_ipc_close(void *base, int device);

extern const dvt_memory_ops dvt_check_memory_ops;
extern const dvt_watch_ops dvt_check_watch_ops;

#endif

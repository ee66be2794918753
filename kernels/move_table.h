/* The parameters of the move kernels: what backend/gpu/move.c writes, and the kernels read.
 *
 * A table is an array of entries, and then the jobs that they point to. Each job is followed by
 * its axes, and owns a range of blocks in proportion to its size.
 */
#ifndef DVT_KERNELS_MOVE_TABLE_H
#define DVT_KERNELS_MOVE_TABLE_H

#include "backend/mailbox.h"
#include "backend/move_total.h"

enum {
    DVT_THREADS = 256, /* in a block */
    DVT_ITEMS = 4,     /* that a thread loads before it stores any */
    DVT_BLOCK_ITEMS = DVT_THREADS * DVT_ITEMS
};

/* The side of a square tile of source elements. A row in shared memory is one element longer, which
 * spreads a column over the banks. */
#define DVT_TILE_SIDE(size) ((size) == 16 ? 32 : 64)

/* The plain kernels do the kinds up to DVT_JOB_WIDEN, and need fewer registers for it. */
typedef enum dvt_job_kind {
    DVT_JOB_COPY,
    DVT_JOB_FILL,
    DVT_JOB_NEGATE, /* one aligned real */
    DVT_JOB_NARROW, /* one or two aligned doubles to floats */
    DVT_JOB_WIDEN,  /* and back */
    DVT_JOB_CONVERT,
    DVT_JOB_ADD, /* converts, and adds to what is there */
    DVT_JOB_TILE /* a transpose of the first two axes, which may also convert */
} dvt_job_kind;

typedef struct dvt_entry {
    uint32_t end;  /* the first block of the next job */
    uint32_t word; /* where the job starts in the table */
} dvt_entry;

typedef struct dvt_job_axis {
    uint32_t extent;       /* in tiles, on the first two axes of a transpose */
    uint32_t magic, shift; /* n / extent is (2 n magic) >> (32 + shift), for n below 2^31 */
    uint32_t length;       /* in items */
    int64_t dst, src;
} dvt_job_axis;

typedef struct dvt_job {
    char *dst;
    const char *src;
    dvt_bits value; /* of a fill; else the low word is the factor */
    uint32_t count; /* of items */
    uint8_t kind, rank;
    uint8_t dst_type, src_type;
    uint8_t dst_size, src_size;
    uint8_t dst_grain, src_grain; /* the widest access that is aligned */
} dvt_job;

typedef struct dvt_table_head {
    uint32_t first_block; /* of this launch */
    uint32_t entries;
} dvt_table_head;

/* A word in pinned memory, which becomes 1 once later work on the device is sure to see all of a
 * launch's writes. Launches that run at the same time have different numbers. */
typedef struct dvt_completion {
    uint32_t *word; /* NULL for no flag */
    uint64_t number;
} dvt_completion;

enum { DVT_COMPLETIONS = 64 };

/* A launch costs more with more parameters, which must stay below 4 KB with the vendor's own. */
enum { DVT_SMALL_WORDS = 31, DVT_LARGE_WORDS = 472 };

typedef struct dvt_small_table {
    dvt_table_head head;
    uint64_t words[DVT_SMALL_WORDS];
} dvt_small_table;

typedef struct dvt_flagged_table {
    dvt_small_table table;
    dvt_completion flag;
} dvt_flagged_table;

typedef struct dvt_large_table {
    dvt_table_head head;
    uint64_t words[DVT_LARGE_WORDS];
} dvt_large_table;

/* A kept table up to this size can be read into shared memory in one step. */
enum { DVT_BRIEF_WORDS = 4 * DVT_THREADS };

typedef struct dvt_kept_table {
    dvt_table_head head;
    const uint64_t *words;
    uint64_t count;
    const uint32_t *skip;
    dvt_completion flag; /* only the brief kernel rings it */
} dvt_kept_table;

/* A kept table of plain jobs, of at most DVT_BRIEF_WORDS. Zeros are none. */
typedef struct dvt_brief_table {
    const uint64_t *words;
    uint32_t count, entries, blocks;
} dvt_brief_table;

typedef struct dvt_exchange_launch {
    dvt_signals signals;
    dvt_brief_table pack, unpack;
    dvt_folding fold; /* of at most DVT_THREADS parts, and only if there is no unpack */
    bool sends, receives;
} dvt_exchange_launch;

/* The most ports of an exchange whose blocks leave marks. */
enum { DVT_MARKED_PORTS = 8 };

/* Both halves of an allreduce, with a thread for each 32 bits of each port's message. */
enum { DVT_ALLREDUCE_WORDS = DVT_THREADS / 2 };

typedef struct dvt_allreduce_launch {
    dvt_signals signals;
    dvt_folding fold;
    dvt_contribution own;
    uint32_t words; /* of a message, and at most DVT_TAGGED_WORDS */
} dvt_allreduce_launch;

typedef struct dvt_index_launch {
    dvt_indexing job;
    int64_t claiming; /* this pass only settles which entry gets each element */
} dvt_index_launch;

typedef struct dvt_reduce_launch {
    dvt_bits *totals; /* one for each block */
    dvt_bits neutral;
    int32_t op;
    int32_t resume; /* the totals already hold those of earlier pieces */
    dvt_job job;
    dvt_job_axis axes[DAVIT_MAX_RANK];
} dvt_reduce_launch;

typedef struct dvt_locate_launch {
    dvt_reduce_launch pass;
    uint64_t before;        /* the items of earlier pieces */
    davit_location *result; /* NULL but in the last launch, which reads the totals and no job */
    uint64_t candidates;
    dvt_frame frame;
} dvt_locate_launch;

/* An item is a line. */
typedef struct dvt_along_launch {
    dvt_reduce_launch pass;
    int64_t length, step;
} dvt_along_launch;

/* Merges `count` locations or exact sums from each part, of which there is at least one. */
typedef struct dvt_records_launch {
    char *dst;
    const char *const *parts; /* or NULL, if they lie `stride` apart from `line` on */
    const char *line;
    int64_t stride, part_count, count;
    const uint32_t *skip;
    int32_t op;
} dvt_records_launch;

#endif

/* A side is one way to do the work of the cases: through Davit, or directly through CUDA. Only the
 * files named davit*.c see Davit's headers. A function that meets an error fails the task. */
#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include "../bench.h"
#include "stencil.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { POISON = 0xff }; /* bytes that make a NaN of any real */

enum { SUM_BLOCKS = 1024 };

enum place { DEVICE, PINNED };
enum direction { UPLOAD, DOWNLOAD, ON_DEVICE };

/* A box in a cube of doubles, to be copied into a contiguous array on the device. */
struct section {
    int64_t edge;  /* of the cube */
    int64_t first; /* the box's first index, on every axis */
    int64_t extent[3];
    enum direction direction;
    bool to_float, swap_xz; /* for Davit only: CUDA has no such copies */
};

struct side {
    /* These are complete on return. */
    void *(*alloc)(enum place place, size_t bytes);
    void (*release)(enum place place, void *memory);
    void (*copy)(void *dst, const void *src, size_t bytes, enum direction direction);
    void (*poison)(void *device, size_t bytes);
    size_t (*device_bytes_used)(void); /* by all processes */
    void (*set_section)(void *dst, void *src, const struct section *section);
    void (*set_stencil)(const struct stencil *stencil);

    /* These go to the side's one non-blocking stream. */
    void *(*queue_alloc)(enum place place, size_t bytes);
    void (*queue_free)(enum place place, void *memory);
    void (*queue_copy)(void *dst, const void *src, size_t bytes, enum direction direction);
    void (*queue_section)(void);                    /* the one that was set last */
    void (*queue_stencil)(void);                    /* likewise */
    void (*queue_empty)(void);                      /* a kernel that does nothing */
    void (*queue_store)(double *dst, double value); /* a kernel that stores a value */
    /* Into the first of 2 + SUM_BLOCKS doubles; the others are scratch. The count is even. */
    void (*queue_sum)(double *total, const double *terms, int64_t count);
    void (*wait)(void);

    bool sums_exactly;

    void (*close)(void);
};

/* Each returns NULL, with a note of the reason, if it cannot run here. */
const struct side *side_open_davit(enum setup setup);
const struct side *side_open_cuda(void);

/* Ordinary memory in the place of the device's. It has only alloc, release, copy, queue_store
 * and wait. */
const struct side *side_open_host(void);

void side_finalize_davit(void);

#endif

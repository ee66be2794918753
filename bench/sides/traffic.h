/* The ways to do the work of several ranks, other than a halo exchange. */
#ifndef BENCH_TRAFFIC_H
#define BENCH_TRAFFIC_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/* What to move. The ranks are those of MPI_COMM_WORLD. */
struct load {
    int runs; /* since the data was last reset */
    void *dst, *src;
    size_t bytes; /* at most 1 GiB in a message */
    /* A transpose's array has twice this edge. Rank r holds half r % 2 of z, and half r / 2 first
     * of y and then of x. Both of its arrays are contiguous in x. */
    int half;
    /* A gather-scatter works in `dst`. Of two ranks, both hold the ids 0 to shared - 1. */
    const int64_t *ids;
    int entries, shared;
};

/* All three are collective, and one method is in use at a time. `run` is complete on return. Its
 * load is the one that `create` got, except that a message may be shorter and lie elsewhere. */
struct method {
    void (*create)(const struct load *load);
    void (*run)(const struct load *load);
    void (*destroy)(void);
};

/* From `src` of rank 0 to `dst` of rank 1. */
extern const struct method send_davit, send_davit_staged, send_mpi, send_staging;
extern const struct method allreduce_davit, allreduce_davit_host, allreduce_mpi, allreduce_staging;
extern const struct method transpose_davit, transpose_mpi;
extern const struct method gather_scatter_davit, gather_scatter_mpi, gather_scatter_loops;

#endif

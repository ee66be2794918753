/* What the cases get from the worker that runs them: its ranks, a timing loop and test data. */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include "bench.h"
#include "sides/side.h"

#include <stdint.h>

/* Reports the running task as failed, and ends all ranks. */
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);

/* Adds a remark to the running task's result. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Gives the number that the running task has arrived at, and its case's other side must too. */
void outcome(double value);

/* What a case returns in place of its seconds if it cannot run here, after a note of why. */
#define NO_FIGURE (-1.0)

/* Adds a point to the running task's result. Every rank calls these, and the first is heard. */
void point(const char *label, double value, const char *unit);
void point_time(const char *label, double seconds);

/* The clock before the running task's side was opened. */
extern double task_began;

/* This worker's place. Without MPI it is the only rank. */
struct ranks {
    bool mpi;
    int rank, count;
    int node_rank, node_count;
};
extern struct ranks ranks;

void ranks_start(bool threaded);
void ranks_stop(void);
_Noreturn void ranks_abort(void);
void ranks_barrier(void);
double ranks_max(double value);

/* Whether the MPI that runs says that it takes CUDA pointers. When in doubt, no, with a note. */
bool ranks_gpu_aware(void);

/* An operation to time. Every function gets `context`. */
struct trial {
    /* If set, it comes before each sample, and is not timed. */
    void (*prepare)(void *);
    void (*run)(void *);
    /* If set, `run` only queues, and a sample is a batch of runs and one wait. */
    void (*wait)(void);
    /* Poisons the output, or NULL if there is none. */
    void (*reset)(void *);
    /* Fails the task unless the last run's result is right. */
    void (*check)(void *);
    void *context;
    long least_batch;
    bool brief; /* a run is many operations already, so a third of the time is enough */
};

/* The `wait` of runs that are complete on return, and too short to be timed one by one. */
void nothing_queued(void);

/* Collective. The median over samples of the slowest rank's seconds for one run. */
double trial_measure(const struct trial *trial);

/* The same for one or two trials, which take turns of about a millisecond. A core's speed can
 * change by a fifth from one moment to the next, and this way both meet the same moments. */
void trial_measure_in_turns(double *seconds, const struct trial *trials, int count);

/* For a case that is IN_TURNS: the baseline's side, if it runs beside the task's, or else NULL. The
 * case then reports the baseline's figure or points too. */
extern const struct side *partner;
void partner_result(double seconds);
void partner_outcome(double value);
void partner_point_time(const char *label, double seconds);

/* The contents of a contiguous 3D array, made a row at a time. */
struct pattern {
    int64_t extent[3];
    size_t element_size;
    void (*make_row)(void *row, const struct pattern *pattern, int64_t j, int64_t k);
    /* For the patterns that pattern_strided() makes. */
    int64_t first, stride[3];
    const void *context; /* for others */
};

/* Never zero, different for every index below 2^32, and not exact as a float. */
static inline double pattern_value(int64_t index)
{
    return 1.0 / 3 + (uint32_t)((uint64_t)index * 2654435761U);
}

/* The next of a sequence of random numbers. */
static inline uint32_t pattern_draw(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* Element (i, j, k) is pattern_value(first + i * stride[0] + ...), as a double or a float. */
struct pattern pattern_strided(const int64_t extent[3], size_t element_size, int64_t first,
                               const int64_t stride[3]);

/* Doubles whose values follow their place in memory. */
struct pattern pattern_contiguous(int64_t nx, int64_t ny, int64_t nz);

size_t pattern_bytes(const struct pattern *pattern);

/* Write or check an array in device memory of `side`, or on the host if that is NULL. */
void pattern_write(const struct pattern *pattern, void *array, const struct side *side);
void pattern_check(const struct pattern *pattern, void *array, const struct side *side);

/* malloc() that does not return NULL. */
void *host_alloc(size_t bytes);

/* Ordinary memory that lasts until the next call; reusing it saves a page fault for every page. */
void *host_scratch(size_t bytes);

#endif

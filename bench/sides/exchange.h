/* The ways to exchange a halo. */
#ifndef BENCH_EXCHANGE_H
#define BENCH_EXCHANGE_H

#include <mpi.h>
#include <stdbool.h>

enum {
    WIDTH = 2,
    DIRECTIONS = 27, /* direction d points (d % 3 - 1, d / 3 % 3 - 1, d / 9 - 1) */
    CENTRE = 13
};

struct grid {
    MPI_Comm comm; /* Cartesian and periodic; its axis k is the field's, and axis 0 is fastest */
    int n;         /* the edge of a rank's block, without the ghosts; even */
    double *field;
};

/* All three are collective, and one exchange exists at a time. After `run` the ghosts are there
 * for the next work on the side's stream. */
struct exchange {
    void (*create)(const struct grid *grid);
    void (*run)(void);
    void (*destroy)(void);
};

extern const struct exchange exchange_davit, exchange_davit_staged, exchange_davit_aware;
extern const struct exchange exchange_fused, exchange_fused_staged, exchange_subarrays;

/* Geometry for the baselines. */

struct box {
    int first[3], extent[3];
};

static inline int opposite(int direction)
{
    return DIRECTIONS - 1 - direction;
}

int grid_neighbour(const struct grid *grid, int direction);

/* The ghosts that lie in that direction, or the cells that the neighbour there needs. */
struct box grid_box(const struct grid *grid, int direction, bool ghosts);

#endif

/* The halo plan, as its files share it. */
#ifndef DVT_MPI_HALO_H
#define DVT_MPI_HALO_H

#include "mpi/plan/plan.h"

/* A direction is an offset of -1, 0 or 1 on each of three axes, as a number in base 3. */
enum { DVT_AXES = 3, DVT_DIRECTIONS = 27, DVT_CENTRE = DVT_DIRECTIONS / 2 };
enum { DVT_LOWER, DVT_UPPER };

/* What a rank knows of its place in the grid; neighbours tell each other all of it. */
typedef struct dvt_halo_site {
    int neighbours[DVT_DIRECTIONS]; /* MPI_PROC_NULL where there is none, and at the centre */
    int64_t block[DVT_AXES];        /* -1 where the fields tell */
} dvt_halo_site;

/* The latest blocks that the fields have told along one axis; 0 is none. */
enum { DVT_BLOCKS_KEPT = 32 };
typedef struct dvt_blocks {
    int64_t cells[DVT_BLOCKS_KEPT];
    size_t count; /* that were ever added */
} dvt_blocks;

typedef struct dvt_halo {
    dvt_plan_base front;
    int axes;
    int width[DVT_AXES][2];
    int field_axes[DVT_AXES];
    bool faces_only;
    bool along_walls;
    bool as_float;
    dvt_halo_site site;
    dvt_blocks told[DVT_AXES];
} dvt_halo;

/* One exchange, as the caller gave it. */
typedef struct dvt_halo_job {
    dvt_halo *halo;
    const davit_view *fields;
    int count;
    davit_halo_exchange_options options;
    int depth[DVT_AXES][2];
} dvt_halo_job;

static inline int dvt_step(int axis)
{
    return axis == 0 ? 1 : axis == 1 ? 3 : 9;
}

static inline int dvt_offset(int direction, int axis)
{
    return direction / dvt_step(axis) % 3 - 1;
}

static inline int dvt_face(int axis, int side)
{
    return DVT_CENTRE + (side == DVT_LOWER ? -dvt_step(axis) : dvt_step(axis));
}

static inline int dvt_opposite(int direction)
{
    return DVT_DIRECTIONS - 1 - direction;
}

static inline bool dvt_is_face(int direction)
{
    int moved = 0;

    for (int axis = 0; axis < DVT_AXES; axis++)
        moved += dvt_offset(direction, axis) != 0;
    return moved == 1;
}

/* neighbours.c */

/* Finds the neighbours across the faces: the given ones, or else the communicator's. */
davit_status dvt_halo_find_faces(dvt_halo *halo, const int *given);

/* Collective. Finds the diagonal neighbours, checks all of them and their blocks, and names them
 * in the front. */
davit_status dvt_halo_meet(dvt_halo *halo);

/* fit.c */

/* A field along one decomposed axis: ghosts, then `inner` cells from `first` on, then ghosts. */
typedef struct dvt_line {
    int axis; /* of the field */
    int64_t first;
    int64_t inner;
    int64_t shared;
} dvt_line;

/* Adds to the key what the fields' views do not say about their lines. */
davit_status dvt_halo_key_padding(dvt_engine *engine, const dvt_halo_job *job);

/* Checks the fields against the plan and each other, and finds each one's lines. */
davit_status dvt_halo_fit(dvt_line (*lines)[DVT_AXES], const dvt_halo_job *job);

/* pieces.c: the engine's `list`, for a dvt_halo_job. */
davit_status dvt_halo_list(dvt_engine *engine, const void *context);

#endif

/* The halo plan, as its files share it.
 *
 * An exchange is a list of transfers, each a box of ghosts and the points that fill it. pieces.c
 * turns them into the engine's pieces, in either direction. They have two sources:
 *
 *   grid.c, trace.c   a plan that knows where all blocks lie follows its ghosts to their owners,
 *                     once, and tells those.
 *   neighbours.c      a plan that knows only its neighbours, and learns its block from the fields,
 *                     takes them to mirror itself.
 */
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

/* Its lists go by the axes of the ghosts' block. */
typedef struct dvt_transfer {
    int64_t rank;  /* of the other end, or MPI_PROC_NULL for ghosts that get `value` */
    int64_t order; /* of the ghosts' block among all */
    /* The first ghost: its distance from the block on an axis along which `direction` leaves that,
     * and else its index. */
    int64_t layer[DVT_AXES];
    int64_t extent[DVT_AXES];
    int64_t from[DVT_AXES]; /* the owner's index for the lowest ghost, on the owner's axis `axis` */
    double value;
    int32_t block, field;             /* of the ghosts; a block is counted within its rank */
    int32_t owner_block, owner_field; /* of the points */
    int32_t pass;                     /* in which a reverse exchange adds it */
    int8_t axis[DVT_AXES];
    int8_t step[DVT_AXES]; /* -1, 0 or 1 */
    int8_t direction;
    bool negates;
} dvt_transfer;

/* Between two ranks, the nth that one gives is the nth that the other takes. */
typedef struct dvt_transfers {
    dvt_records takes, gives;
} dvt_transfers;

#define DVT_TRANSFERS ((dvt_transfers){DVT_RECORDS(dvt_transfer), DVT_RECORDS(dvt_transfer)})

static inline void dvt_transfers_free(dvt_transfers *transfers)
{
    dvt_records_free(&transfers->takes);
    dvt_records_free(&transfers->gives);
}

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

    bool traced; /* it has `transfers`: of its described fields, or else of one in the cells */
    dvt_transfers transfers;
    davit_halo_field *described; /* NULL unless it was made on a grid */
    int field_count;
    davit_box *blocks; /* this rank's, on a grid */
    int block_count;
} dvt_halo;

/* One exchange, as the caller gave it. */
typedef struct dvt_halo_job {
    dvt_halo *halo;
    const davit_view *fields;
    int count;
    davit_halo_exchange_options options;
    int depth[DVT_AXES][2];
    bool reverse;
} dvt_halo_job;

/* A field along one decomposed axis: ghosts, then `inner` points from `first` on, then ghosts. */
typedef struct dvt_line {
    int axis; /* of the field */
    int64_t first;
    int64_t inner;
    int64_t shared;
} dvt_line;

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

/* Whether the block is its own neighbour along an axis. */
static inline bool dvt_wraps(const dvt_halo *halo, int axis)
{
    return halo->site.neighbours[dvt_face(axis, DVT_LOWER)] == halo->front.comm->rank &&
           halo->site.neighbours[dvt_face(axis, DVT_UPPER)] == halo->front.comm->rank;
}

/* neighbours.c */

/* Finds the neighbours across the faces: the given ones, or else the communicator's. */
davit_status dvt_halo_find_faces(dvt_halo *halo, const int *given);

/* Collective. Finds the diagonal neighbours, checks all of them and their blocks, and names them
 * in the front. */
davit_status dvt_halo_meet(dvt_halo *halo);

/* Adds the transfers of one field of a plan that has described none. */
void dvt_halo_surround(dvt_transfers *transfers, const dvt_halo_job *job, int field,
                       const dvt_line *lines);

/* fit.c */

/* Adds to the key what the fields' views do not say about their lines. */
davit_status dvt_halo_key_padding(dvt_engine *engine, const dvt_halo_job *job);

/* The arrays of an exchange, which on a grid are the fields of each block in turn. */
size_t dvt_halo_arrays(const dvt_halo_job *job);
davit_view dvt_halo_array(const dvt_halo_job *job, size_t array);

/* Checks the fields against the plan and each other, and finds each array's lines. */
davit_status dvt_halo_fit(dvt_line (*lines)[DVT_AXES], const dvt_halo_job *job);

/* pieces.c: the engine's `list`, for a dvt_halo_job. */
davit_status dvt_halo_list(dvt_engine *engine, const void *context);

#endif

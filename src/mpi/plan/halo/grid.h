/* A grid, for as long as a halo plan is being made on it.
 *
 * A position counts half cells, so that one rule serves every stagger: cell i has its centre at
 * 2i + 1, and its lower face at 2i. On an axis that the grid lacks, every box is the one cell 0.
 */
#ifndef DVT_MPI_HALO_GRID_H
#define DVT_MPI_HALO_GRID_H

#include "mpi/plan/halo/halo.h"

#define DVT_FAR (INT64_C(1) << 50) /* beyond every position */

enum { DVT_MOST_ITEMS = 1 << 24 }; /* blocks, panels or seams */

/* Positions from `low` to `high`, with both. */
typedef struct dvt_region {
    int64_t low[DVT_AXES], high[DVT_AXES];
} dvt_region;

/* One direction of a seam. Position x on axis k becomes shift[k] + sign[k] x on axis[k]. */
typedef struct dvt_crossing {
    int64_t side;      /* that it leaves through, as dvt_side_of() counts them */
    dvt_region region; /* that it takes, which goes on for ever where it ends with its panel */
    int64_t shift[DVT_AXES];
    int axis[DVT_AXES], sign[DVT_AXES];
    int panel; /* that it leads into */
    int seam;  /* its number, or -1 on a periodic axis */
} dvt_crossing;

typedef struct dvt_block {
    davit_box box;
    int64_t panel, rank, number; /* within its rank */
    int64_t key;
} dvt_block;

typedef struct dvt_grid {
    int axes;
    dvt_records panels;    /* davit_box */
    dvt_records crossings; /* by side */
    dvt_records blocks;    /* this rank's at first, and then all that are not empty */
    dvt_records bounds;    /* of the blocks' tree */
    int64_t *looks;        /* counts the nodes that searches visit */
    uint64_t panel_sum, seam_sum, field_sum;
} dvt_grid;

#define DVT_GRID                                        \
    ((dvt_grid){.panels = DVT_RECORDS(davit_box),       \
                .crossings = DVT_RECORDS(dvt_crossing), \
                .blocks = DVT_RECORDS(dvt_block)})

static inline int64_t dvt_side_of(int panel, int axis, int side)
{
    return 2 * ((int64_t)DVT_AXES * panel + axis) + side;
}

static inline const davit_box *dvt_panel_at(const dvt_grid *grid, int64_t panel)
{
    return (const davit_box *)grid->panels.at + panel;
}

static inline int64_t dvt_box_end(const davit_box *box, int axis)
{
    return box->first[axis] + box->extent[axis];
}

/* grid.c */

/* Checks a description, and takes it into the grid and the plan. */
davit_status dvt_grid_read(dvt_grid *grid, dvt_halo *halo, const davit_halo_grid *given,
                           const davit_halo_field *fields, int field_count);

/* Collective. The grid of a Cartesian communicator whose ranks have each given their block. */
davit_status dvt_grid_of_topology(dvt_grid *grid, const dvt_halo *halo);

void dvt_grid_free(dvt_grid *grid);

/* The field that is, beyond a crossing, what `field` is before it; or -1. */
int dvt_field_beyond(const davit_halo_field *fields, int count, int field,
                     const dvt_crossing *crossing);

/* blocks.c */

/* Collective. Replaces this rank's blocks with those of all, in the order of the ranks. */
davit_status dvt_grid_gather(dvt_grid *grid, const dvt_comm *comm);

/* Drops the empty blocks, puts the rest in an order that only their places decide, and makes sure
 * that those of `rank` overlap no other. */
davit_status dvt_grid_index(dvt_grid *grid, int rank);

/* A search for the blocks of a panel that have a cell or a face in a region. */
typedef struct dvt_search {
    const dvt_grid *grid;
    int64_t panel;
    dvt_region region;
    int depth;
    uint32_t first[32], end[32];
} dvt_search;

void dvt_search_start(dvt_search *search, const dvt_grid *grid, int64_t panel,
                      const dvt_region *region);
const dvt_block *dvt_search_next(dvt_search *search);

/* trace.c */

/* Collective. Gives the plan its transfers and its neighbours. */
davit_status dvt_grid_trace(dvt_halo *halo, dvt_grid *grid);

#endif
